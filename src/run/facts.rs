//! The facts that every report records by itself, such as the host and the wall time. People share
//! reports, so these never include the arguments, the environment or the user's name.

use super::launcher::{self, Placement};
use super::timer_cost::measure_timer_cost;
use crate::report::collected::{
    JOB_ID, LEAST_RANKS, PEAK_MEMORY, RANKS, STARTED, SYSTEM, THREADS, TIMER_COST, USER, WALL,
};
use crate::report::metadata::{Metadata, Value};
use crate::sys::lock::Lazy;
use crate::sys::process::Moment;
use crate::sys::{clock, usage};

static UNCHANGING: Lazy<Metadata> = Lazy::new(|| {
    let executable = std::env::current_exe().ok();
    let executable = executable.as_deref().and_then(|path| path.file_name());
    known([
        ("executable", executable.map(|name| name.to_string_lossy().into())),
        ("host", usage::host().map(Value::from)),
        (JOB_ID, launcher::job_id().map(Value::from)),
        ("version", Some(env!("CARGO_PKG_VERSION").into())),
        ("clock", Some(clock::source().into())),
        (TIMER_COST, Some(measure_timer_cost().into())),
    ])
});

/// Leaves out the facts that have no value. It inserts them one by one, since collecting into a map
/// would compile a sort.
fn known<const N: usize>(facts: [(&str, Option<Value>); N]) -> Metadata {
    let mut known = Metadata::new();
    known.extend(facts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    known
}

pub fn current(since: Moment, placement: Placement, threads: u64) -> Metadata {
    let nanos = |time: std::time::Duration| Value::Number(time.as_nanos() as f64);
    let cpu_times = since.cpu_times_since();
    let started = since.date.max(std::time::UNIX_EPOCH);
    let mut facts = known([
        (STARTED, Some(humantime::format_rfc3339_seconds(started).to_string().into())),
        (WALL, Some(nanos(since.instant.elapsed()))),
        (USER, cpu_times.map(|(user, _)| nanos(user))),
        (SYSTEM, cpu_times.map(|(_, system)| nanos(system))),
        (PEAK_MEMORY, usage::peak_memory().map(Value::from)),
        (RANKS, placement.ranks.map(Value::from)),
        (LEAST_RANKS, placement.ranks.is_none().then(|| (u64::from(placement.rank) + 1).into())),
        (THREADS, Some(threads.into())),
    ]);
    facts.extend(UNCHANGING.clone());
    facts
}

/// The one fact that the table of a single profile needs.
pub fn timer_cost_only() -> Metadata {
    known([(TIMER_COST, UNCHANGING.get(TIMER_COST).cloned())])
}
