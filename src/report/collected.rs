//! What is recorded about a run without asking. People share reports, so this never includes the
//! arguments, the environment or the user's name.

use std::sync::Arc;

use super::metadata::{self, Metadata, Value};
use crate::account::{Edge, Identity, Ledger};
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::run::launcher::Placement;
use crate::sys::clock::{self, Clock};
use crate::sys::lock::Lazy;
use crate::sys::process::{self, FIRST_USE};

pub const WALL: &str = "wall_ns";
pub const USER: &str = "user_ns";
pub const SYSTEM: &str = "system_ns";
pub const STARTED: &str = "started";
pub const RANKS: &str = "ranks";
/// In place of [`RANKS`], if the launcher did not tell.
pub const LEAST_RANKS: &str = "ranks_at_least";
pub const THREADS: &str = "threads";
pub const TIMER_COST: &str = "timer_cost_ns";
pub const JOB_ID: &str = "job_id";
/// How the run ended, in words. Version 1 and a report captured in the program have none.
pub const ENDED: &str = "ended";
#[cfg(feature = "json")]
pub const NUMBERS: [&str; 7] = [WALL, USER, SYSTEM, RANKS, LEAST_RANKS, THREADS, TIMER_COST];

const JOB_ID_VARIABLES: [&str; 4] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"];

static UNCHANGING: Lazy<Metadata> = Lazy::new(|| {
    let executable = std::env::current_exe().ok();
    let executable = executable.as_deref().and_then(|path| path.file_name());
    let started = FIRST_USE.date.max(std::time::UNIX_EPOCH);
    known([
        ("executable", executable.map(|name| name.to_string_lossy().into())),
        ("host", process::host().map(Value::from)),
        (STARTED, Some(humantime::format_rfc3339_seconds(started).to_string().into())),
        (
            JOB_ID,
            JOB_ID_VARIABLES.iter().find_map(|name| std::env::var(name).ok()).map(Value::from),
        ),
        ("version", Some(env!("CARGO_PKG_VERSION").into())),
        ("clock", Some(clock::source().into())),
        (TIMER_COST, Some(measure_timer_cost().into())),
    ])
});

fn known<const N: usize>(facts: [(&str, Option<Value>); N]) -> Metadata {
    facts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

pub fn current(placement: Placement, threads: u64) -> Metadata {
    let nanos = |time: std::time::Duration| Value::Number(time.as_nanos() as f64);
    let cpu_times = FIRST_USE.cpu_times_since();
    let mut facts = known([
        (WALL, Some(nanos(FIRST_USE.instant.elapsed()))),
        (USER, cpu_times.map(|(user, _)| nanos(user))),
        (SYSTEM, cpu_times.map(|(_, system)| nanos(system))),
        (RANKS, placement.ranks.map(Value::from)),
        (LEAST_RANKS, placement.ranks.is_none().then(|| (u64::from(placement.rank) + 1).into())),
        (THREADS, Some(threads.into())),
    ]);
    facts.extend(UNCHANGING.clone());
    facts
}

/// Just what a table of one profile needs.
pub fn timer_cost_only() -> Metadata {
    known([(TIMER_COST, UNCHANGING.get(TIMER_COST).cloned())])
}

pub fn combine(key: &str, ours: &Value, theirs: &Value) -> Value {
    match (key, ours, theirs) {
        (USER | SYSTEM | THREADS, Value::Number(a), Value::Number(b)) => (a + b).into(),
        (WALL | RANKS | LEAST_RANKS | TIMER_COST, Value::Number(a), Value::Number(b)) => {
            a.max(*b).into()
        }
        (STARTED, Value::Text(a), Value::Text(b)) => a.min(b).into(),
        _ => metadata::common(ours, theirs),
    }
}

/// The nanoseconds of a start and stop, on a ledger that nobody else sees.
fn measure_timer_cost() -> u64 {
    const PAIRS: u64 = 100;
    let (clock, mut ledger) = (Clock::new(), Ledger::default());
    let kinds = ProfileKind::table();
    ledger.profiles.adopt(&Arc::new(Identity {
        index: 0,
        name: "".into(),
        kinds,
        is_global: true,
    }));
    ledger.profiles.make_room();
    let edge = || Edge { now: ledger.advance(clock.now()), ticket: 2, listener: None };
    let batch = |_| {
        let begun = clock.now();
        for _ in 0..PAIRS {
            ledger.profiles.start(0, 0, std::panic::Location::caller(), &mut edge());
            ledger.profiles.stop(0, 0, &mut edge());
        }
        clock.now().saturating_sub(begun)
    };
    clock::nanos((0..5).map(batch).min().unwrap_or(0)).div_ceil(PAIRS)
}
