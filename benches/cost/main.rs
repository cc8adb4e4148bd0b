//! What each call costs, as a multiple of two raw clock reads. `cargo bench --bench cost -- WORD`
//! runs the cases with WORD in their name.

mod harness;
mod peers;
mod profiles;
mod regions;
mod traced;

fn main() {
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    profiles::first_call();
    let bench = harness::Bench::new();
    profiles::timing(&bench);
    regions::timing(&bench);
    traced::timing(&bench);
    profiles::other_calls(&bench);
    peers::all(&bench);
}
