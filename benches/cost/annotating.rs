use std::pin::pin;
use std::task::{Context, Waker};

use timeprofile::timed;
use tracing::dispatcher::{Dispatch, with_default};
use tracing::info_span;
use tracing_subscriber::layer::{Identity, SubscriberExt};

use crate::harness::{Bench, nanos_per_call};

#[timed]
#[inline(never)]
fn annotated() {}

#[timed]
async fn annotated_async() {}

fn span() {
    drop(info_span!("span").entered());
}

pub fn timing(bench: &Bench) {
    bench.section("Annotating, for one call");
    bench.case("#[timed]", Some(1.15), annotated);
    let mut context = Context::from_waker(Waker::noop());
    bench.case("#[timed] async fn, polled once", None, || {
        assert!(pin!(annotated_async()).poll(&mut context).is_ready());
    });

    let ours = Dispatch::new(tracing_subscriber::registry().with(timeprofile::tracing::layer()));
    let empty = Dispatch::new(tracing_subscriber::registry().with(Identity::new()));
    with_default(&empty, || bench.case("a span, with an empty layer", None, span));
    let batch = |dispatch, calls| with_default(dispatch, || nanos_per_call(calls, span));
    bench.difference(
        "a span, what our layer adds",
        2.0,
        [&|calls| batch(&ours, calls), &|calls| batch(&empty, calls)],
    );
    timeprofile::reset();
}
