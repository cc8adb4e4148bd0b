//! Several copies of this crate in one program.

use std::ffi::CString;
use std::path::Path;
use std::process::{Command, Output};

use crate::support::{Printed, child, scenario, succeeded};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const PLUGIN: &str = r#"
#[unsafe(no_mangle)]
pub extern "C" fn solve() {
    let run = timeprofile::init("table=run.txt,every=0.001").unwrap();
    drop(timeprofile::TimeProfile::new("cg").scope(timeprofile::Kind::Compute));
    run.finalize().unwrap();
}
"#;

fn write_package(folder: &Path, manifest: &str, source: &str) {
    std::fs::create_dir_all(folder.join("src")).unwrap();
    std::fs::write(folder.join("Cargo.toml"), format!("[package]\nedition = '2024'\n{manifest}"))
        .unwrap();
    std::fs::write(folder.join("src/lib.rs"), source).unwrap();
}

/// Builds a shared library on this crate and `more`.
fn build_plugin(folder: &Path, more: &str) -> Output {
    let ours = format!("path = '{ROOT}', default-features = false, features = ['enable']");
    let manifest = format!(
        "name = 'plugin'\n[workspace]\nexclude = ['other']\n[lib]\ncrate-type = ['cdylib']\n\
         [dependencies]\ntimeprofile = {{ {ours} }}\n{more}"
    );
    write_package(folder, &manifest, PLUGIN);
    std::fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--offline", "--target-dir", "target"])
        .current_dir(folder)
        .output()
        .unwrap()
}

#[test]
fn two_versions_in_one_program_do_not_build() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other");
    write_package(&other, "name = 'timeprofile'\nversion = '99.0.0'\nlinks = 'timeprofile'", "");
    std::fs::write(other.join("build.rs"), "fn main() {}").unwrap();
    let built = build_plugin(folder.path(), "later = { package = 'timeprofile', path = 'other' }");
    let message = Printed::of(&built).stderr;
    assert!(message.contains("links to the native library `timeprofile`"), "{message}");
}

#[test]
#[ignore = "builds a shared library"]
fn shared_libraries_each_keep_their_report_and_can_be_closed() {
    let mut program = child(|| {
        for name in ["one.so", "other.so"] {
            let path = CString::new(format!("{}/{name}", scenario())).unwrap();
            // A thread that has timed anything would keep the library loaded.
            let on_thread = |solve: extern "C" fn()| std::thread::spawn(move || solve()).join();
            // SAFETY: the library is `PLUGIN`, and its function is not used after it is closed.
            unsafe {
                let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
                let solve = libc::dlsym(library, c"solve".as_ptr());
                on_thread(std::mem::transmute::<*mut libc::c_void, extern "C" fn()>(solve))
                    .unwrap();
                libc::dlclose(library);
            }
        }
    });
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin");
    succeeded(build_plugin(&folder, ""));
    for name in ["one.so", "other.so"] {
        std::fs::copy(folder.join("target/debug/libplugin.so"), folder.join(name)).unwrap();
    }
    for _ in 0..30 {
        let program = program.scenario(folder.to_str().unwrap()).again();
        program.run();
        let files = program.files();
        assert!(files.len() == 2 && files.contains(&"run.txt".to_owned()), "{files:?}");
    }
}
