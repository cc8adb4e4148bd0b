//! What a timer costs on this machine, for the tables to mark the rows that it distorts.

use std::sync::Arc;

use crate::account::{Edge, Identity, Ledger};
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::sys::clock;

/// The nanoseconds of a start and stop, on a ledger that nobody else sees.
pub fn measure_timer_cost() -> u64 {
    const PAIRS: u64 = 100;
    let mut ledger = Ledger::default();
    let kinds = ProfileKind::table();
    ledger.profiles.adopt(&Arc::new(Identity {
        index: 0,
        name: "".into(),
        kinds,
        is_global: true,
    }));
    ledger.profiles.make_room();
    let edge = || Edge { now: ledger.advance(clock::now()), ticket: 2, listener: None };
    let batch = |_| {
        let begun = clock::now();
        for _ in 0..PAIRS {
            ledger.profiles.start(0, 0, std::panic::Location::caller(), &mut edge());
            ledger.profiles.stop(0, 0, &mut edge());
        }
        clock::now().saturating_sub(begun)
    };
    clock::nanos((0..5).map(batch).min().unwrap_or(0)).div_ceil(PAIRS)
}
