//! What a saved row says about its timer: its figures, spreads, histogram and series. Each writer
//! stands beside its reader.

use super::parsed::{Fault, Field, Json};
use super::steps;
use super::writer::JsonWriter;
use crate::report::figures::{FIGURES, Figure, Saved, Unit};
use crate::report::histogram::{BUCKETS, Histogram};
use crate::report::{COMPARED_TIMES, MAX_THREADS_HERE, MinMax, Row, Spread, Stats};

/// Every spread has these of the [`COMPARED_TIMES`], in every version of the format.
const REQUIRED_TIMES: [&str; 2] = ["total", "self"];

/// Only a merged report needs `ranks`. In that of one process it follows from the rest.
pub fn write(json: &mut JsonWriter, Row { stats, detail, .. }: &Row, is_merged: bool) {
    write_figures(json, stats);
    if is_merged && stats.ranks.count > 0 {
        write_spread(json.key("ranks"), stats.ranks);
    }
    if stats.over_threads.count > 0 {
        // Usually each process had the row on one thread, and then that thread's number says it all.
        let thread = stats.over_threads.total.thread;
        if stats.over_threads == stats.ranks.on_thread(thread) {
            json.key("thread").integer(thread);
        } else {
            write_spread(json.key("over_threads"), stats.over_threads);
        }
    }
    if !detail.histogram.is_empty() {
        write_histogram(json.key("histogram"), &detail.histogram);
    }
    if let Some(steps) = &detail.steps {
        steps::write(json.key("steps"), steps);
    }
    if !detail.who_is_here.is_empty() {
        let numbers: Vec<_> = detail.who_is_here.iter().flatten().map(|&it| it.into()).collect();
        json.key("who_is_here").integers(&numbers);
    }
}

/// Fills in a row that is still empty.
#[inline]
pub fn read(saved: Field<'_>, Row { stats, detail, .. }: &mut Row) -> Result<(), Fault> {
    read_figures(saved, stats)?;
    let here = saved.read("who_is_here", Field::integers)?.unwrap_or_default();
    let pairs = here.as_chunks::<2>().0.iter().take(MAX_THREADS_HERE);
    detail.who_is_here = pairs.map(|pair| pair.map(|number| number as u32)).collect();
    if let Some(spread) = saved.optional("ranks")? {
        stats.ranks = read_spread(spread)?;
    }
    if let Some(spread) = saved.optional("over_threads")? {
        stats.over_threads = read_spread(spread)?;
    } else if let Some(thread) = saved.read("thread", Field::integer)? {
        // The rank of a single process is not known here. `Report::sealed` puts it in.
        let ranks = if stats.ranks.count > 0 { stats.ranks } else { Spread::of_one_rank(stats, 0) };
        stats.over_threads = ranks.on_thread(thread);
    }
    detail.histogram = saved.read("histogram", read_histogram)?.unwrap_or_default();
    detail.steps = saved.read("steps", steps::read)?.map(Box::new);
    detail.set_percentiles(stats);
    Ok(())
}

fn write_figures(json: &mut JsonWriter, stats: &Stats) {
    for figure in FIGURES {
        match ((figure.get)(stats), figure.saved) {
            (None, _) | (_, Saved::Never) | (Some(0), Saved::UnlessZero) => (),
            (_, Saved::WriteOnly) if json.omits_derived => (),
            (Some(value), Saved::UnlessEqualTo(other)) if value == other(stats) => (),
            (Some(value), _) if figure.unit == Unit::Flag => json.key(figure.name).flag(value > 0),
            (Some(value), _) => json.key(figure.name).integer(value),
        }
    }
}

#[inline]
fn read_figures(row: Field<'_>, stats: &mut Stats) -> Result<(), Fault> {
    // One pass over the row is much faster than a search of it for each figure.
    let mut found = [None; FIGURES.len()];
    for field in row.fields()? {
        let at = FIGURES.iter().position(|figure| figure.name == field.key);
        if at.is_some_and(|at| found[at].replace(field.value).is_some()) {
            return Err(format!("has `{}` twice", field.key));
        }
    }
    for (figure, value) in FIGURES.iter().zip(found) {
        match (value, figure.saved) {
            (_, Saved::WriteOnly | Saved::Never) => (),
            (None | Some(Json::Null), Saved::Always) => {
                return Err(format!("has no `{}`", figure.name));
            }
            (None | Some(Json::Null), Saved::IfKnown) => (figure.set)(stats, None),
            (None | Some(Json::Null), _) => (),
            (Some(value), _) => read_figure(figure, Field { key: figure.name, value }, stats)?,
        }
    }
    // Backwards, because `finished_ns` falls back on `elapsed_ns`, which comes after it.
    for (figure, value) in FIGURES.iter().zip(found).rev() {
        if let (None | Some(Json::Null), Saved::UnlessEqualTo(other)) = (value, figure.saved) {
            (figure.set)(stats, Some(other(stats)));
        }
    }
    Ok(())
}

fn read_figure(figure: &Figure, field: Field<'_>, stats: &mut Stats) -> Result<(), Fault> {
    let value = if figure.unit == Unit::Flag { field.flag()?.into() } else { field.integer()? };
    (figure.set)(stats, Some(value));
    let is_cut_short = (figure.get)(stats).is_some_and(|stored| stored != value);
    if is_cut_short { Err(field.too_large()) } else { Ok(()) }
}

fn write_spread(json: &mut JsonWriter, mut spread: Spread) {
    json.open("{").key("count").integer(spread.count);
    for ((key, _), range) in COMPARED_TIMES.into_iter().zip(spread.ranges()) {
        if REQUIRED_TIMES.contains(&key) || *range != MinMax::default() {
            json.key(key).open("{").key("min_ns").integer(range.min);
            json.key("max_ns").integer(range.max);
            json.key("slowest").integer(range.slowest);
            json.optional("thread", (range.thread > 0).then_some(range.thread.into()));
            json.close("}");
        }
    }
    json.close("}");
}

#[inline]
fn read_spread(saved: Field<'_>) -> Result<Spread, Fault> {
    let mut spread = Spread { count: saved.get("count")?.integer()?, ..Spread::default() };
    for ((key, _), place) in COMPARED_TIMES.into_iter().zip(spread.ranges()) {
        if REQUIRED_TIMES.contains(&key) || saved.optional(key)?.is_some() {
            let range = saved.get(key)?;
            *place = MinMax {
                min: range.get("min_ns")?.integer()?,
                max: range.get("max_ns")?.integer()?,
                slowest: range.get("slowest")?.integer()?,
                thread: range.read("thread", Field::integer)?.unwrap_or(0),
            };
        }
    }
    Ok(spread)
}

/// One short list: a count for each bucket, and `-N` for N empty ones.
fn write_histogram(json: &mut JsonWriter, histogram: &Histogram) {
    let mut next = 0;
    json.open("[");
    for (bucket, count) in histogram.iter() {
        if bucket > next {
            json.signed(-i64::from(bucket - next));
        }
        json.signed(count.try_into().unwrap_or(i64::MAX));
        next = bucket + 1;
    }
    json.close("]");
}

#[inline]
fn read_histogram(list: Field<'_>) -> Result<Histogram, Fault> {
    let (mut counts, mut next) = (Vec::with_capacity(list.items()?.len()), 0u64);
    for item in list.items()? {
        let number = item.float().unwrap_or(f64::NAN);
        let (bucket, whole) = (next, number as i64);
        next += whole.min(-1).unsigned_abs();
        if whole as f64 != number || next > BUCKETS {
            return Err(format!(
                "has a histogram that is not of whole numbers, or has over {BUCKETS} buckets"
            ));
        }
        counts.extend((whole > 0).then_some((bucket as u16, whole as u64)));
    }
    Ok(counts.into_iter().collect())
}
