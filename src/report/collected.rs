//! The names of the facts that are recorded about a run without asking, and how they merge.

use super::metadata::{self, Value};

pub const EXECUTABLE: &str = "executable";
pub const WALL: &str = "wall_ns";
pub const USER: &str = "user_ns";
pub const SYSTEM: &str = "system_ns";
/// The most resident memory that any one process has had since it started.
pub const PEAK_MEMORY: &str = "peak_memory_bytes";
pub const STARTED: &str = "started";
pub const RANKS: &str = "ranks";
/// In place of [`RANKS`], if the launcher did not tell.
pub const LEAST_RANKS: &str = "ranks_at_least";
pub const THREADS: &str = "threads";
pub const TIMER_COST: &str = "timer_cost_ns";
pub const JOB_ID: &str = "job_id";
/// How the run ended, in words. Version 1 and a report captured in the program have none.
pub const ENDED: &str = "ended";
/// The crates of the option `skip` that matched no region, as text.
pub const UNMATCHED_SKIPS: &str = "unmatched_skips";
#[cfg(feature = "json")]
pub const NUMBERS: [&str; 8] =
    [PEAK_MEMORY, WALL, USER, SYSTEM, RANKS, LEAST_RANKS, THREADS, TIMER_COST];

/// The value of a fact in the merge of two reports that both have it.
pub fn combine(key: &str, ours: &Value, theirs: &Value) -> Value {
    match (key, ours, theirs) {
        (USER | SYSTEM | THREADS, Value::Number(a), Value::Number(b)) => (a + b).into(),
        (
            WALL | PEAK_MEMORY | RANKS | LEAST_RANKS | TIMER_COST,
            Value::Number(a),
            Value::Number(b),
        ) => a.max(*b).into(),
        (STARTED, Value::Text(a), Value::Text(b)) => a.min(b).into(),
        _ => metadata::common(ours, theirs),
    }
}
