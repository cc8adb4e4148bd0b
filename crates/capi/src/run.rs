//! Runs, metadata, tools and errors.

use timeprofile::bindings::{self, run};
use timeprofile::{Report, tools};

use crate::types::*;

#[unsafe(no_mangle)]
extern "C" fn tp_open_run(options: tp_text) -> tp_status {
    crate::loading::link();
    run::init(options)
}

#[unsafe(no_mangle)]
extern "C" fn tp_open_job(group: Option<&tp_group>, options: tp_text) -> tp_status {
    crate::loading::link();
    run::init_job(tp_group::checked(group), options)
}

#[unsafe(no_mangle)]
extern "C" fn tp_fail_job(reason: tp_text) -> tp_status {
    run::fail_job(reason)
}

#[unsafe(no_mangle)]
extern "C" fn tp_close_run() -> tp_status {
    run::finalize()
}

#[unsafe(no_mangle)]
extern "C" fn tp_set_metadata_text_at(key: tp_text, value: tp_text, at: tp_place) -> tp_status {
    run::set_metadata_text(key, value, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_set_metadata_number_at(key: tp_text, value: f64, at: tp_place) -> tp_status {
    run::set_metadata(key, value, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_set_metadata_integer_at(key: tp_text, value: i64, at: tp_place) -> tp_status {
    run::set_metadata(key, value, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_set_metadata_bool_at(key: tp_text, value: c_int, at: tp_place) -> tp_status {
    run::set_metadata(key, value != 0, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_reset() -> tp_status {
    run::simply(timeprofile::reset)
}

#[unsafe(no_mangle)]
extern "C" fn tp_write_report() -> tp_status {
    run::simply(|| Report::capture().print())
}

#[unsafe(no_mangle)]
extern "C" fn tp_save_report_at(path: tp_text, at: tp_place) -> tp_status {
    run::save_report(path, at)
}

#[unsafe(no_mangle)]
extern "C" fn tp_start_capture() -> tp_status {
    run::simply(tools::start_capture)
}

#[unsafe(no_mangle)]
extern "C" fn tp_stop_capture() -> tp_status {
    run::simply(tools::stop_capture)
}

#[unsafe(no_mangle)]
extern "C" fn tp_set_device_sync(wait: tp_wait) -> tp_status {
    run::simply(|| timeprofile::set_device_sync(move || wait.map_or((), |wait| wait())))
}

#[unsafe(no_mangle)]
extern "C" fn tp_last_error() -> *const c_char {
    bindings::last_error()
}

#[unsafe(no_mangle)]
extern "C" fn tp_last_status() -> tp_status {
    bindings::last_status()
}
