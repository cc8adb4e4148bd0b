//! Regions, loops and workers.

use timeprofile::bindings::{guards, regions};

use crate::figures::deliver;
use crate::types::*;

#[unsafe(no_mangle)]
extern "C" fn tp_region_begin_at(name: tp_text, id: c_int, at: tp_place) -> tp_status {
    regions::begin_name(name, id, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_region_end_at(name: tp_text, at: tp_place) -> tp_status {
    regions::end_name(name, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_region_new_at(name: tp_text, id: c_int, at: tp_place) -> tp_region {
    regions::new(name, id, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_begin_at(region: tp_region, at: tp_place) -> tp_status {
    regions::begin(region, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_end_at(region: tp_region, at: tp_place) -> tp_status {
    regions::end(region, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_open_at(region: tp_region, at: tp_place) -> tp_span {
    regions::open_span(region, at, tp_state::of_this_thread())
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_open_name_at(name: tp_text, id: c_int, at: tp_place) -> tp_span {
    regions::open_span_name(name, id, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_span_close(span: tp_span) {
    regions::close_span(span, tp_state::of_this_thread());
}

#[unsafe(no_mangle)]
extern "C" fn tp_region_stats_at(path: tp_text, figures: Out, at: tp_place) -> tp_status {
    deliver(regions::stats(path, at), figures, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_loop_begin_at(name: tp_text, at: tp_place) -> tp_guard {
    guards::begin_loop(name, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_region_add_bytes(bytes: u64) -> tp_status {
    regions::add_bytes(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn tp_loop_start_from_at(guard: tp_guard, turn: u64, at: tp_place) -> tp_status {
    guards::number_next_turn(guard, turn, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_loop_turn_at(guard: tp_guard, at: tp_place) -> tp_status {
    guards::turn(guard, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_here_new_at(at: tp_place) -> tp_here {
    guards::new_here(at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_here_free_at(here: tp_here, at: tp_place) -> tp_status {
    guards::free_here(here, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_enter_at(here: tp_here, at: tp_place) -> tp_guard {
    guards::enter(here, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_guard_close_at(guard: tp_guard, at: tp_place) -> tp_status {
    guards::close(guard, at)
}
