//! When the snapshots of an open run are written.
//!
//! A snapshot is the run's files as they would be if it ended now, so that a process keeps its
//! profile whatever kills it. Writing them is the writer thread's life until the run ends.
//!
//! By default, each snapshot comes a fifth later in the run than the one before: at 2 s, 2.4 s,
//! 2.88 s and so on. The latest then always holds five sixths of the run, which leaves some time for
//! writing it before that falls to four fifths.

use std::time::{Duration, Instant};

use super::ending::Ending;
use super::launcher::Placement;
use super::options::Every;

use super::session::Session;
use super::writer::write_snapshot;
use crate::sys::console::warn_first_time;

const FIRST: Duration = Duration::from_secs(2);
/// How many ranks of a job write snapshots by default.
const MAX_WRITERS: u32 = 1000;
/// Those ranks take turns, which are spread over the time until the next snapshot, but at most over
/// this. So the file system gets them one by one, and yet they show nearly the same moment.
const LONGEST_ROUND: Duration = Duration::from_secs(10);
/// With `every=`, a schedule rests at least this many times as long as its snapshot took. So the two
/// schedules together take at most a twentieth of the run's time.
const REST: u32 = 39;

/// Returns when the run is asked to end. In between it calls `sleep`, which may return early.
pub fn write_until_the_end(session: &Session, sleep: impl Fn(Duration)) -> Ending {
    let (outputs, begun) = (&session.outputs, Instant::now());
    // How far into the run the next snapshot is due, if the last `took` so long and has ended `now`.
    let next = |of_traces, now, took: Duration| match (
        outputs.options.every,
        turn(outputs.membership.world),
    ) {
        _ if outputs.snapshot_files(of_traces).next().is_none() => Duration::MAX,
        (Every::Period(period), _) => now + period.max(took * REST),
        (Every::Growing, Some(turn)) if !of_traces => next_by_default(now, turn),
        _ => Duration::MAX,
    };
    // Reports and traces have a schedule each, since a trace takes far longer to write.
    let mut schedules =
        [false, true].map(|of_traces| next(of_traces, Duration::ZERO, Duration::ZERO));
    loop {
        let (of_traces, now) = (schedules[1] < schedules[0], begun.elapsed());
        let due = &mut schedules[usize::from(of_traces)];
        if let Some(ending) = session.ending.get() {
            return ending;
        } else if now < *due {
            sleep(*due - now);
            continue;
        }
        let written = write_snapshot(session, of_traces);
        // It is no failure if the snapshot gave way to the final report.
        if let (Err(error), None) = (written, session.ending.get()) {
            warn_first_time!("{error}");
        }
        *due = next(of_traces, begun.elapsed(), begun.elapsed() - now);
    }
}

fn next_by_default(now: Duration, turn: u32) -> Duration {
    let mut round = FIRST;
    loop {
        let due = round + (round / 5).min(LONGEST_ROUND) * turn / MAX_WRITERS;
        if due > now {
            return due;
        }
        round += round / 5;
    }
}

/// This rank's number among those that write snapshots by default, if it is one. A large job is cut
/// into [`MAX_WRITERS`] equal stretches of ranks, and the first of each writes.
fn turn(Placement { rank, ranks }: Placement) -> Option<u32> {
    let (writers, ranks) = (u64::from(MAX_WRITERS), ranks.unwrap_or(0).max(MAX_WRITERS));
    let (scaled, size) = (u64::from(rank) * writers, u64::from(ranks));
    (rank < ranks && scaled % size < writers).then_some((scaled / size) as u32)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Placement, next_by_default, turn};

    fn day(turn: u32) -> Vec<f64> {
        let next = |&now: &Duration| Some(next_by_default(now, turn));
        let times = std::iter::successors(next(&Duration::ZERO), next);
        times.map(|time| time.as_secs_f64()).take_while(|&time| time < 86_400.0).collect()
    }

    #[test]
    fn a_day_has_59_snapshots_and_the_latest_always_holds_five_sixths() {
        for times in [0, 1, 500, 999].map(day) {
            assert!(times.len() == 59 && (2.0..2.4).contains(&times[0]), "{times:?}");
            assert!(times.windows(2).all(|pair| pair[0] / pair[1] > 0.8333), "{times:?}");
        }
    }

    #[test]
    fn ranks_take_turns_and_stay_within_ten_seconds() {
        let days: Vec<_> = (0..1000).map(day).collect();
        for round in 0..59 {
            assert!(days.windows(2).all(|pair| pair[1][round] - pair[0][round] > 0.00039));
            assert!(days[999][round] - days[0][round] < 10.0);
        }
    }

    #[test]
    fn at_most_1000_ranks_write_and_they_are_evenly_chosen() {
        for (ranks, is_told) in [
            (1, true),
            (7, true),
            (1000, true),
            (1001, true),
            (1999, true),
            (123_457, true),
            (5000, false),
        ] {
            let place = |rank| Placement { rank, ranks: is_told.then_some(ranks) };
            let writers: Vec<_> =
                (0..ranks).filter_map(|rank| Some((rank, turn(place(rank))?))).collect();
            assert!(writers.iter().map(|&(_, turn)| turn).eq(0..ranks.min(1000)), "{ranks}");
            let step = if is_told { f64::from(ranks.max(1000)) / 1000.0 } else { 1.0 };
            assert!(
                writers
                    .iter()
                    .all(|&(rank, turn)| (f64::from(rank) - f64::from(turn) * step).abs() < 1.0)
            );
        }
    }
}
