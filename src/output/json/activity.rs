//! What a saved report says of its processes as a whole.

use super::parsed::{Fault, Field};
use super::writer::JsonWriter;
use crate::report::rank_ranges::{RankRange, RankRanges};
use crate::report::{Activity, Efficiency, MinMax, RunQueue};

/// It follows from the activity, and is not read back.
pub fn write_efficiency(json: &mut JsonWriter, efficiency: Efficiency) {
    let Efficiency { load_balance, communication, threads } = efficiency;
    json.open("{");
    for (key, part) in
        [("load_balance", load_balance), ("communication", communication), ("threads", threads)]
    {
        part.inspect(|_| json.key(key).float(part));
    }
    json.close("}");
}

pub fn write(json: &mut JsonWriter, mut activity: Activity) {
    let Activity { busy_range: busy, run_queue: queue, longest_wall, most_threads, .. } = activity;
    json.open("{");
    activity.sums().into_iter().for_each(|(key, sum)| json.key(key).integer(*sum));
    write_busy(json, busy);
    json.key("by_rank").open("[");
    for range in activity.ranks.0 {
        json.open("{").key("count").integer(range.count);
        json.key("busy_ns").integer(range.sum);
        write_busy(json, range.busy);
        json.close("}");
    }
    json.close("]");
    json.key("shortest_wall_ns").integer(activity.shortest_wall);
    json.key("longest_wall_ns").integer(longest_wall);
    json.key("most_threads").integer(most_threads);
    json.key("run_queue").open("{").key("ns").integer(queue.nanos);
    json.optional("all_threads_ns", Some(queue.of_all_threads).filter(|&sum| sum > 0));
    json.key("rank").integer(queue.rank);
    json.key("thread").integer(queue.thread);
    json.key("cpus").integer(queue.cpus);
    json.key("cpu_set").integer(queue.cpu_set);
    json.key("threads").integer(queue.threads);
    json.key("ranks").integer(queue.ranks);
    json.close("}}");
}

fn write_busy(json: &mut JsonWriter, busy: MinMax) {
    json.key("least_busy_ns").integer(busy.min);
    json.key("most_busy_ns").integer(busy.max);
    json.key("busiest_rank").integer(busy.slowest);
}

fn read_busy(saved: Field<'_>) -> Result<MinMax, Fault> {
    let [min, max] =
        [saved.get("least_busy_ns")?.integer()?, saved.get("most_busy_ns")?.integer()?];
    Ok(MinMax { min, max, slowest: saved.get("busiest_rank")?.integer()?, thread: 0 })
}

#[inline]
pub fn read(saved: Field<'_>) -> Result<Activity, Fault> {
    let (queue, longest_wall) = (saved.get("run_queue")?, saved.get("longest_wall_ns")?.integer()?);
    let mut activity = Activity {
        busy_range: read_busy(saved)?,
        shortest_wall: saved.read("shortest_wall_ns", Field::integer)?.unwrap_or(longest_wall),
        longest_wall,
        most_threads: saved.get("most_threads")?.integer()?,
        run_queue: RunQueue {
            nanos: queue.get("ns")?.integer()?,
            of_all_threads: queue.read("all_threads_ns", Field::integer)?.unwrap_or(0),
            rank: queue.get("rank")?.integer()?,
            thread: queue.get("thread")?.integer()?,
            cpus: queue.get("cpus")?.integer()?,
            cpu_set: queue.get("cpu_set")?.integer()?,
            threads: queue.get("threads")?.integer()?,
            ranks: queue.get("ranks")?.integer()?,
        },
        ..Activity::default()
    };
    for (key, sum) in activity.sums() {
        *sum = saved.get(key)?.integer()?;
    }
    for range in saved.get("by_rank")?.items()? {
        let (count, sum) = (range.get("count")?.integer()?, range.get("busy_ns")?.integer()?);
        // Merging keeps them in order and few, whatever the file has.
        activity.ranks.merge(&RankRanges(vec![RankRange { count, sum, busy: read_busy(range)? }]));
    }
    Ok(activity)
}
