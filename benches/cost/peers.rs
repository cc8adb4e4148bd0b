//! Other timers, each doing one start and stop. What they need between batches is not timed.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use tracing::span::Id;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::gptl::{self, Gptl};
use crate::harness::Table;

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

pub struct Peers {
    pub gptl: Option<Gptl>,
    _hotpath: hotpath::HotpathGuard,
}

impl Peers {
    pub fn new() -> Self {
        let subscriber = tracing_subscriber::registry().with(Summing(AtomicU64::new(0)));
        tracing::subscriber::set_global_default(subscriber).unwrap();
        puffin::set_scopes_on(true);
        let gptl = Gptl::load();
        if gptl.is_none() {
            println!("GPTL is left out: {} names its shared library", gptl::VARIABLE);
        }
        let hotpath = hotpath::HotpathGuardBuilder::new("bench").format(hotpath::Format::None);
        Self { gptl, _hotpath: hotpath.build() }
    }

    pub fn add_to<T: Table>(&self, table: &T) {
        self.gptl.iter().for_each(|gptl| gptl.add_to(table));

        for (reads, when) in [(4, "TOTAL by hand"), (6, "automatic TOTAL")] {
            let edge = || (0..reads / 2).for_each(|_| _ = black_box(SystemTime::now()));
            let quda = |work: &mut T::Work| {
                edge();
                T::work(work);
                edge();
            };
            table.peer(&format!("QUDA's {reads} system clock reads ({when})"), quda, || ());
        }

        let coarse_prof = |work: &mut T::Work| {
            coarse_prof::profile!("peer");
            T::work(work);
        };
        table.peer("coarse-prof", coarse_prof, || ());

        let firestorm = |work: &mut T::Work| {
            firestorm::profile_section!(peer);
            T::work(work);
        };
        table.peer("firestorm", firestorm, firestorm::clear);

        // Inside an outer scope, which is puffin's cheaper case.
        let outer = || puffin::profile_scope_custom!("outer");
        let mut frame = outer();
        let puffin = |work: &mut T::Work| {
            puffin::profile_scope!("peer");
            T::work(work);
        };
        table.peer("puffin", puffin, || {
            frame = None;
            puffin::GlobalProfiler::lock().new_frame();
            frame = outer();
        });
        drop(frame);

        let tracing = |work: &mut T::Work| {
            let _span = tracing::info_span!("peer").entered();
            T::work(work);
        };
        table.peer("tracing, with a layer that sums", tracing, || ());

        table.peer("hotpath", |work| hotpath::measure_block!("peer", T::work(work)), || ());
    }
}
