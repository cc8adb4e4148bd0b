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

/// A heading and the kernel.
type Column = (&'static str, fn() -> Kernel);

const COLUMNS: [Column; 4] = [
    ("fits L1", || Kernel::streaming(2048)),
    ("evicts L1", || Kernel::streaming(8192)),
    ("latency-bound", || Kernel::latency_bound(256)),
    ("branchy", || Kernel::branchy(128)),
];

struct AroundWork<'a>(&'a Bench);

fn print_line(name: &str, cell: impl FnMut(Column) -> String) {
    let cells = COLUMNS.map(cell).map(|cell| format!("{cell:>16}"));
    println!("{name:<52}{}", cells.concat());
}

impl AroundWork<'_> {
    fn row(&self, name: &str, mut timed: impl FnMut(&mut Kernel), mut upkeep: impl FnMut()) {
        if !self.0.wants(&format!("{TITLE} {name}")) {
            return;
        }
        print_line(&format!("  {name}"), |(_, kernel)| {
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
            format!("{added:.1} {ratio:>5.2} ")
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
        self.row(name, timed, upkeep);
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
    print_line("  the kernel alone, ns", |(_, kernel)| {
        let mut kernel = kernel();
        format!("{:.0} ", medians(|| [nanos_per_call(BATCH, || kernel.run())])[0])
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
    table.row("two bare reads of the counter", bare_reads, || ());
    table.row("a kind with automatic TOTAL", kind, || ());
    let total = tp.scope(Kind::Total);
    table.row("a scope under TOTAL", scope, || ());
    drop(total);
    table.row("a literal region", literal, || ());
    peers.add_to(&table);
}
