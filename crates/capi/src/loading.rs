//! What runs as the library is loaded, on Linux.

/// The number puts this before the constructors of a program that links the library statically.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array.00100"))]
static ON_LOAD: extern "C" fn() = timeprofile::bindings::run::on_load;

/// Whatever opens a run calls this, since a linker takes from a static library only what is used.
pub fn link() {
    std::hint::black_box(&ON_LOAD);
}
