//! Other timers, each doing one start and stop. What they need between batches is not timed.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use tracing::span::Id;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::harness::Bench;

/// The least that `tracing` needs in order to time a span.
struct Summing(AtomicU64);

impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Summing {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        context.span(id).unwrap().extensions_mut().replace(Instant::now());
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let elapsed = context.span(id).unwrap().extensions().get::<Instant>().unwrap().elapsed();
        self.0.fetch_add(elapsed.as_nanos() as u64, Relaxed);
    }
}

pub fn all(bench: &Bench) {
    bench.section("Peers, for a start and stop");
    for (reads, when) in [(4, "TOTAL by hand"), (6, "automatic TOTAL")] {
        bench.case(&format!("QUDA's {reads} system clock reads ({when})"), None, || {
            (0..reads).for_each(|_| _ = black_box(SystemTime::now()));
        });
    }

    bench.case("coarse-prof", None, || {
        coarse_prof::profile!("peer");
    });

    let firestorm_section = || {
        firestorm::profile_section!(peer);
    };
    bench.case_with_upkeep("firestorm", None, firestorm_section, firestorm::clear);

    puffin::set_scopes_on(true);
    // Inside an outer scope, which is puffin's cheaper case.
    let outer = || puffin::profile_scope_custom!("outer");
    let mut frame = outer();
    let puffin_scope = || {
        puffin::profile_scope!("peer");
    };
    bench.case_with_upkeep("puffin", None, puffin_scope, || {
        frame = None;
        puffin::GlobalProfiler::lock().new_frame();
        frame = outer();
    });
    drop(frame);

    let subscriber = tracing_subscriber::registry().with(Summing(AtomicU64::new(0)));
    tracing::subscriber::set_global_default(subscriber).unwrap();
    bench.case("tracing, with a layer that sums", None, || {
        drop(tracing::info_span!("peer").entered())
    });

    let _worker = hotpath::HotpathGuardBuilder::new("bench").format(hotpath::Format::None).build();
    bench.case("hotpath", None, || hotpath::measure_block!("peer", ()));
}
