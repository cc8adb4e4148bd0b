//! What a start and stop adds to a kernel, over what GPTL adds in the batches next to it.

use std::ffi::CString;
use std::hint::black_box;

use timeprofile::{Kind, TimeProfile, region};

use crate::gptl::{Gptl, Timer};
use crate::harness::{Bench, medians, nanos_per_call};
use crate::kernels::Kernel;

const TITLE: &str = "Over GPTL";
/// Short, so that neighbouring batches meet the same state of the machine.
const BATCH: usize = 32;
const WARM_UP: usize = 4;
const TARGET: f64 = 0.5;

fn nanos(mut call: impl FnMut()) -> f64 {
    nanos_per_call(WARM_UP, &mut call);
    nanos_per_call(BATCH, &mut call)
}

fn row(name: &str, mut ours: impl FnMut(&mut Kernel), mut theirs: impl FnMut(&mut Kernel)) {
    let kernels = [Kernel::streaming(2048), Kernel::streaming(8192), Kernel::branchy(128)];
    let cells = kernels.map(|mut kernel| {
        let [ours, theirs] = medians(|| {
            let before = nanos(|| kernel.run());
            let ours = nanos(|| ours(&mut kernel));
            let between = nanos(|| kernel.run());
            let theirs = nanos(|| theirs(&mut kernel));
            let after = nanos(|| kernel.run());
            [ours - before.midpoint(between), theirs - between.midpoint(after)]
        });
        let ratio = ours / theirs;
        format!("{ours:>8.1} {ratio:.2}{}", if ratio > TARGET { '!' } else { ' ' })
    });
    println!("  {name:<40}{}", cells.concat());
}

fn around(timer: &mut Timer, work: impl FnOnce()) {
    timer.start();
    work();
    timer.stop();
}

pub fn timing(bench: &Bench, gptl: Option<&Gptl>) {
    let Some(gptl) = gptl.filter(|_| bench.wants(TITLE)) else { return };
    println!(
        "\n{TITLE}: ns, ratio; ! above {TARGET}           fits L1     evicts L1       branchy"
    );
    let timer = |number| gptl.timer(CString::new(format!("timer {number}")).unwrap());
    let profile = |number| black_box(TimeProfile::new(format!("profile {number}")));
    let (mut timers, profiles): ([_; 20], [_; 20]) =
        (std::array::from_fn(timer), std::array::from_fn(profile));
    let kind = |tp: &TimeProfile, kernel: &mut Kernel| {
        tp.start(Kind::Compute).unwrap();
        kernel.run();
        tp.stop(Kind::Compute).unwrap();
    };
    let [tp, ..] = &profiles;
    let mut one = |kernel: &mut Kernel| around(&mut timers[0], || kernel.run());

    let bare_reads = |kernel: &mut Kernel| {
        black_box(crate::counter::read());
        kernel.run();
        black_box(crate::counter::read());
    };
    row("two bare reads of the counter", bare_reads, &mut one);
    row("a kind", |kernel| kind(tp, kernel), &mut one);
    let scope = |kernel: &mut Kernel| {
        let _scope = tp.scope(Kind::Compute);
        kernel.run();
    };
    row("a scope", scope, &mut one);
    let literal = |kernel: &mut Kernel| {
        region!("work");
        kernel.run();
    };
    row("a region", literal, &mut one);

    let (mut ours, mut theirs) = ((0..20).cycle(), (0..20).cycle());
    row(
        "20 timers in turn",
        |kernel| kind(&profiles[ours.next().unwrap()], kernel),
        |kernel| around(&mut timers[theirs.next().unwrap()], || kernel.run()),
    );

    let [outer, middle, inner, ..] = &mut timers;
    let mut three =
        |kernel: &mut Kernel| around(outer, || around(middle, || around(inner, || kernel.run())));
    let kinds = |kernel: &mut Kernel| {
        let _outer = tp.scope(Kind::Init);
        let _middle = tp.scope(Kind::Eigen);
        kind(tp, kernel);
    };
    row("kinds nested three deep", kinds, &mut three);
    let regions = |kernel: &mut Kernel| {
        region!("outer");
        region!("middle");
        literal(kernel);
    };
    row("regions nested three deep", regions, &mut three);
}
