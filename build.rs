//! Cargo asks for a build script beside the key `links`, which is all that this is for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
