//! What each call costs, as a multiple of two raw reads of the counter. In this folder,
//! `cargo bench --bench cost -- WORD` runs the cases with WORD in their name; `Over`, `around`,
//! `listener` and `Accuracy` are those four tables.

mod accuracy;
mod annotating;
mod around_work;
mod counter;
mod gptl;
mod harness;
mod kernels;
mod over_gptl;
mod peers;
mod profiles;
mod regions;
mod traced;
mod workers;

fn main() {
    if std::env::args().any(|argument| argument == traced::ONE_SIDE) {
        return traced::one_side();
    }
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    profiles::first_call();
    let (bench, peers) = (harness::Bench::new(), peers::Peers::new());
    over_gptl::timing(&bench, peers.gptl.as_ref());
    around_work::timing(&bench, &peers);
    profiles::timing(&bench);
    regions::timing(&bench);
    workers::timing(&bench);
    annotating::timing(&bench);
    traced::timing(&bench);
    profiles::other_calls(&bench);
    bench.section("Peers, for a start and stop");
    peers.add_to(&bench);
    accuracy::table(&bench);
}
