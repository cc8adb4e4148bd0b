//! What a library needs to time a program on its behalf, as `crates/hooks` does.

use timeprofile::bindings::{default_run, regions, teams};

use crate::types::*;

#[unsafe(no_mangle)]
extern "C" fn tp_open_default_run(group: Option<&tp_group>) -> tp_status {
    crate::loading::link();
    default_run::open(tp_group::checked(group).ok())
}

#[unsafe(no_mangle)]
extern "C" fn tp_close_default_run() -> tp_status {
    default_run::close()
}

#[unsafe(no_mangle)]
extern "C" fn tp_has_own_run() -> c_int {
    default_run::has_own_run().into()
}

#[unsafe(no_mangle)]
extern "C" fn tp_abort_run() -> tp_status {
    default_run::abort()
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_close_with_bytes(span: tp_span, bytes: u64) {
    regions::close_span_with_bytes(span, bytes);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tp_team_open(team: tp_team, region: tp_region) {
    // SAFETY: the header asks for room for one.
    unsafe { team.write(teams::open(region)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tp_team_close(team: tp_team) {
    // SAFETY: the header asks that it is open, and is closed once.
    teams::close(unsafe { team.read() });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tp_team_join(team: tp_team, share: tp_share) {
    // SAFETY: the header asks for an open team, and room for a share.
    unsafe { share.write(teams::join(&*team)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tp_team_leave(share: tp_share) {
    // SAFETY: the header asks that this thread has joined, and leaves once.
    teams::leave(unsafe { share.read() });
}
