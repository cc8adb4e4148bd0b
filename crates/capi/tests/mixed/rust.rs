//! Rust calls C, which calls Fortran, which calls Rust. It is built as a program and as a library.

use timeprofile::{Kind, TimeProfile, region};
use timeprofile_capi as _;

unsafe extern "C" {
    safe fn in_c();
}

#[unsafe(no_mangle)]
extern "C" fn in_rust_again() {
    region!("rust again");
}

#[unsafe(no_mangle)]
extern "C" fn in_rust() {
    let solver = TimeProfile::new("solver");
    let _compute = solver.scope(Kind::Compute);
    region!("rust");
    in_c();
}

#[allow(dead_code, reason = "the library's main is in C")]
fn main() {
    let _run = timeprofile::init("json=mixed.json").unwrap();
    in_rust();
}
