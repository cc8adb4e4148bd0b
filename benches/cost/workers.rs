use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};

use timeprofile::{Kind, TimeProfile, future, here, region};

use crate::harness::Bench;

pub fn timing(bench: &Bench) {
    bench.section("Workers and futures");
    let tp = TimeProfile::new("bench");
    region!("caller");
    let (plain, compute) = (here(), tp.scope(Kind::Compute));
    let in_profile = here();
    bench.case("here, in a profile", None, || drop(black_box(here())));
    drop(compute);
    let enter = || {
        bench.case("enter and leave", Some(1.5), || drop(plain.enter()));
        bench.case("enter and leave, with a profile", Some(1.5), || drop(in_profile.enter()));
    };
    std::thread::scope(|threads| _ = threads.spawn(enter));

    let mut context = Context::from_waker(Waker::noop());
    let mut pending = pin!(future("pending", std::future::pending::<()>()));
    bench.case("a future's poll", None, || _ = black_box(pending.as_mut().poll(&mut context)));
    bench.case("a future that is ready at once", None, || {
        _ = black_box(pin!(future("ready", async {})).poll(&mut context))
    });
}
