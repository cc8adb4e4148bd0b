//! `tp_group` of `timeprofile.h`. `crates/hooks` fills one in, and compiles this file too.

use std::ffi::{c_int, c_void};

#[derive(Clone, Copy)]
#[repr(C)]
#[allow(non_camel_case_types)]
pub struct tp_group {
    pub comm: c_int,
    pub rank: c_int,
    pub ranks: c_int,
    pub world_rank: c_int,
    pub world_ranks: c_int,
    pub is_inter: c_int,
    pub is_alive: Option<extern "C" fn() -> c_int>,
    pub least: Option<extern "C" fn(c_int, i64) -> i64>,
    pub begin_barrier: Option<extern "C" fn(c_int) -> c_int>,
    pub is_done: Option<extern "C" fn(c_int) -> c_int>,
    pub send: Option<unsafe extern "C" fn(c_int, c_int, *const c_void, c_int)>,
    pub probe: Option<extern "C" fn(c_int, c_int) -> c_int>,
    pub receive: Option<unsafe extern "C" fn(c_int, c_int, *mut c_void, c_int)>,
    pub release: Option<extern "C" fn(c_int)>,
}
