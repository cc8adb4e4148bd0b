//! What a timer costs on this machine, for the tables to mark the rows that it distorts.

use std::sync::Arc;

use crate::account::{Account, Action, Edge, KindTable, Labels, OpenTimerId, ProfileInfo, Verb};
use crate::sys::clock;

/// The nanoseconds of a start and stop, in an account that nobody else sees.
pub fn measure_timer_cost() -> u64 {
    const PAIRS: u64 = 100;
    static KINDS: KindTable = KindTable::new(|| Labels::new(&["work"], &[]));
    let (mut account, timer_id) = (Account::new(0), OpenTimerId::of_profile(1));
    account.profiles.adopt(&Arc::new(ProfileInfo {
        index: 1,
        name: "".into(),
        kinds: &KINDS,
        is_global: true,
    }));
    let mut batch = || {
        let begun = clock::now();
        for action in (0..PAIRS)
            .flat_map(|_| [Action::new(Verb::Start, timer_id), Action::new(Verb::Close, timer_id)])
        {
            let edge = &mut Edge::unheard(
                account.advance_to(account.present(clock::now())),
                &account.tick,
            );
            account.profiles.learn_and_follow(action, None, edge);
        }
        clock::now().saturating_sub(begun)
    };
    clock::nanos((0..5).map(|_| batch()).min().unwrap_or(0)).div_ceil(PAIRS)
}
