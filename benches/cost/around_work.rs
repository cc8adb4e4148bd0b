//! What a timer adds to real work. There the counter's reads hide behind the work, and the
//! instructions are what is paid; in an empty loop it is the other way round.

use std::hint::black_box;

use timeprofile::{Kind, TimeProfile, region};

use crate::counter;
use crate::harness::{Bench, Table, medians, nanos_per_call};
use crate::kernels::Kernel;
use crate::peers::Peers;

const TITLE: &str = "Added around work";
const BATCH: usize = 200;

/// A heading, the kernel, and the most that our main calls may add to it, in floors.
type Column = (&'static str, fn() -> Kernel, Option<f64>);

const COLUMNS: [Column; 4] = [
    ("fits L1", || Kernel::streaming(2048), Some(0.55)),
    ("evicts L1", || Kernel::streaming(8192), Some(0.9)),
    ("latency-bound", || Kernel::latency_bound(256), None),
    ("branchy", || Kernel::branchy(128), None),
];

struct AroundWork<'a>(&'a Bench);

fn print_line(name: &str, cell: impl FnMut(Column) -> String) {
    let cells = COLUMNS.map(cell).map(|cell| format!("{cell:>16}"));
    println!("{name:<52}{}", cells.concat());
}

impl AroundWork<'_> {
    fn row(
        &self,
        name: &str,
        has_target: bool,
        mut timed: impl FnMut(&mut Kernel),
        mut upkeep: impl FnMut(),
    ) {
        if !self.0.wants(&format!("{TITLE} {name}")) {
            return;
        }
        print_line(&format!("  {name}"), |(_, kernel, target)| {
            let mut kernel = kernel();
            let [added, ratio] = medians(|| {
                // A batch on either side, so that a steady drift cancels.
                let before = nanos_per_call(BATCH / 2, || kernel.run());
                let with_timer = nanos_per_call(BATCH, || timed(&mut kernel));
                let after = nanos_per_call(BATCH / 2, || kernel.run());
                let floor = nanos_per_call(BATCH, counter::floor);
                upkeep();
                kernel.run();
                let added = with_timer - before.midpoint(after);
                [added, added / floor]
            });
            let is_missed = has_target && target.is_some_and(|target| ratio > target);
            format!("{added:.1} {ratio:>5.2}{}", if is_missed { '!' } else { ' ' })
        });
    }
}

impl Table for AroundWork<'_> {
    type Work = Kernel;

    #[inline(always)]
    fn work(kernel: &mut Kernel) {
        kernel.run();
    }

    fn peer(&self, name: &str, timed: impl FnMut(&mut Kernel), upkeep: impl FnMut()) {
        self.row(name, false, timed, upkeep);
    }
}

pub fn timing(bench: &Bench, peers: &Peers) {
    if bench.wants(TITLE) {
        heading();
    }
    rows(bench, peers);
}

fn heading() {
    println!();
    print_line(&format!("{TITLE}: ns, × floor"), |(heading, ..)| format!("{heading} "));
    print_line("  the kernel alone, ns", |(_, kernel, _)| {
        let mut kernel = kernel();
        format!("{:.0} ", medians(|| [nanos_per_call(BATCH, || kernel.run())])[0])
    });
    print_line("  target for *, marked ! where missed", |(.., target)| {
        target.map(|target| format!("{target:.2} ")).unwrap_or_default()
    });
}

fn rows(bench: &Bench, peers: &Peers) {
    let (table, tp) = (AroundWork(bench), black_box(TimeProfile::new("work")));
    let bare_reads = |kernel: &mut Kernel| {
        black_box(counter::read());
        kernel.run();
        black_box(counter::read());
    };
    let kind = |kernel: &mut Kernel| {
        tp.start(Kind::Compute).unwrap();
        kernel.run();
        tp.stop(Kind::Compute).unwrap();
    };
    let scope = |kernel: &mut Kernel| {
        let _scope = tp.scope(Kind::Compute);
        kernel.run();
    };
    let literal = |kernel: &mut Kernel| {
        region!("work");
        kernel.run();
    };
    table.row("two bare reads of the counter", false, bare_reads, || ());
    table.row("a kind with automatic TOTAL *", true, kind, || ());
    let total = tp.scope(Kind::Total);
    table.row("a scope under TOTAL", false, scope, || ());
    drop(total);
    table.row("a literal region *", true, literal, || ());
    peers.add_to(&table);
}
