//! Profiles, their kinds and their scopes.

use timeprofile::bindings::{guards, kinds, profiles, scopes};

use crate::figures::deliver;
use crate::types::*;

#[unsafe(no_mangle)]
extern "C" fn tp_kinds_new_at(top_level: tp_text, lower_level: tp_text, at: tp_place) -> tp_kinds {
    kinds::new(top_level, lower_level, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_profile_new_at(
    name: tp_text,
    kinds: tp_kinds,
    is_local: c_int,
    at: tp_place,
) -> tp_profile {
    profiles::new(name, kinds, is_local == 0, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_profile_free_at(profile: tp_profile, at: tp_place) -> tp_status {
    profiles::free(profile, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_start_at(profile: tp_profile, kind: c_int, at: tp_place) -> tp_status {
    profiles::start(profile, kind, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_stop_at(profile: tp_profile, kind: c_int, at: tp_place) -> tp_status {
    profiles::stop(profile, kind, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_switch_at(profile: tp_profile, from: c_int, to: c_int, at: tp_place) -> tp_status {
    profiles::switch(profile, from, to, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_add_flops_at(
    profile: tp_profile,
    kind: c_int,
    flops: u64,
    at: tp_place,
) -> tp_status {
    profiles::add_flops(profile, kind, flops, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_add_bytes_at(
    profile: tp_profile,
    kind: c_int,
    bytes: u64,
    at: tp_place,
) -> tp_status {
    profiles::add_bytes(profile, kind, bytes, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_stats_at(
    profile: tp_profile,
    kind: c_int,
    figures: Out,
    at: tp_place,
) -> tp_status {
    deliver(profiles::stats(profile, kind, at), figures, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_global_stats_at(
    kinds: tp_kinds,
    kind: c_int,
    figures: Out,
    at: tp_place,
) -> tp_status {
    deliver(profiles::global(kinds, kind, at), figures, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_last_at(profile: tp_profile, kind: c_int, at: tp_place) -> f64 {
    profiles::last(profile, kind, at).as_secs_f64()
}

#[unsafe(no_mangle)]
extern "C" fn tp_is_running_at(profile: tp_profile, kind: c_int, at: tp_place) -> c_int {
    profiles::is_running(profile, kind, at).into()
}

#[unsafe(no_mangle)]
extern "C" fn tp_profile_reset_at(profile: tp_profile, at: tp_place) -> tp_status {
    profiles::reset(profile, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_write_profile_at(profile: tp_profile, at: tp_place) -> tp_status {
    profiles::print(profile, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_write_global() -> tp_status {
    profiles::print_global()
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_open_at(profile: tp_profile, kind: c_int, at: tp_place) -> tp_scope {
    scopes::open(profile, kind, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_open_current_at(kinds: tp_kinds, kind: c_int, at: tp_place) -> tp_scope {
    scopes::open_current(kinds, kind, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_switch_at(scope: tp_scope, to: c_int, at: tp_place) -> tp_scope {
    scopes::switch(scope, to, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_close(scope: tp_scope) -> tp_status {
    scopes::close(scope, tp_state::of_this_thread())
}

/// # Safety
/// As for `TimeProfile::scope_on_raw`.
#[unsafe(no_mangle)]
unsafe extern "C" fn tp_scope_on_at(
    profile: tp_profile,
    kind: c_int,
    stream: *mut c_void,
    at: tp_place,
) -> tp_guard {
    // SAFETY: the header asks the same of the caller.
    unsafe { guards::open_on_stream(profile, kind, stream, at) }
}
