//! The commonest calls, for a caller that has read `tp_thread` itself.

use timeprofile::bindings::{profiles, regions, scopes};

use crate::types::*;

#[unsafe(no_mangle)]
extern "C" fn tp_start_by(
    profile: tp_profile,
    kind: c_int,
    at: tp_place,
    thread: tp_state,
) -> tp_status {
    profiles::start(profile, kind, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_stop_by(
    profile: tp_profile,
    kind: c_int,
    at: tp_place,
    thread: tp_state,
) -> tp_status {
    profiles::stop(profile, kind, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_open_by(
    profile: tp_profile,
    kind: c_int,
    at: tp_place,
    thread: tp_state,
) -> tp_scope {
    scopes::open(profile, kind, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_scope_close_by(scope: tp_scope, thread: tp_state) -> tp_status {
    scopes::close(scope, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_begin_by(region: tp_region, at: tp_place, thread: tp_state) -> tp_status {
    regions::begin(region, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_end_by(region: tp_region, at: tp_place, thread: tp_state) -> tp_status {
    regions::end(region, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_open_by(region: tp_region, at: tp_place, thread: tp_state) -> tp_span {
    regions::open_span(region, at, thread)
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_close_by(span: tp_span, thread: tp_state) {
    regions::close_span(span, thread);
}
