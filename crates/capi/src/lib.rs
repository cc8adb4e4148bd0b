//! The functions of `include/timeprofile.h`, which describes them. They hold no logic.
//!
//! A program must have one copy of the library. So one that has Rust parts depends on this crate,
//! names it with `use timeprofile_capi as _;`, and links its C and Fortran parts to nothing else.

mod by_thread;
mod figures;
mod group;
mod group_type;
mod loading;
mod on_behalf;
mod profiles;
mod regions;
mod run;

// The header's names for the types, so that a test can compare the two.
#[allow(non_camel_case_types)]
mod types {
    pub use std::ffi::{c_char, c_int, c_void};

    pub use timeprofile::bindings::{
        FastPath as tp_state, SourceLine as tp_place, Status as tp_status, Text as tp_text,
    };

    pub use crate::figures::Out;
    pub use crate::group_type::tp_group;

    // To C these four are pointers, which point nowhere.
    pub type tp_profile = usize;
    pub type tp_kinds = usize;
    pub type tp_region = usize;
    pub type tp_here = usize;

    pub type tp_team = *mut timeprofile::bindings::teams::Team;
    pub type tp_share = *mut timeprofile::bindings::teams::Share;

    pub type tp_scope = u64;
    pub type tp_span = u64;
    pub type tp_guard = u64;
    pub type tp_wait = Option<extern "C" fn()>;
}
