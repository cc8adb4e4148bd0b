//! Times a case in batches, each beside a batch of what it is compared with, so that both meet the
//! same state of the machine. Targets are judged by the median.

use std::time::{Duration, Instant};

use crate::counter::floor;

const BATCH: usize = 1000;
const TIME_PER_CASE: Duration = Duration::from_millis(300);
const MAX_BATCHES: usize = 2000;

pub struct Bench {
    filter: String,
}

/// A table that sets peers side by side. Each times its `Work`.
pub trait Table {
    type Work;

    fn work(work: &mut Self::Work);

    /// `upkeep` runs between batches, and is not timed.
    fn peer(&self, name: &str, timed: impl FnMut(&mut Self::Work), upkeep: impl FnMut());
}

#[inline(never)]
pub fn nanos_per_call(calls: usize, mut call: impl FnMut()) -> f64 {
    let begun = Instant::now();
    for _ in 0..calls {
        call();
    }
    begun.elapsed().as_nanos() as f64 / calls as f64
}

/// Takes samples for a while, and returns the median of each of their figures.
pub fn medians<const N: usize>(mut sample: impl FnMut() -> [f64; N]) -> [f64; N] {
    let (begun, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || (samples.len() < MAX_BATCHES && begun.elapsed() < TIME_PER_CASE) {
        samples.push(sample());
    }
    std::array::from_fn(|figure| {
        samples.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        samples[samples.len() / 2][figure]
    })
}

impl Bench {
    pub fn new() -> Self {
        let filter = std::env::args().skip(1).find(|word| !word.starts_with('-'));
        let [floor] = medians(|| [nanos_per_call(BATCH, floor)]);
        println!("The tools' features are built in: {}", cfg!(feature = "tools"));
        println!("The floor, two raw reads of the counter: {floor:.1} ns");
        Self { filter: filter.unwrap_or_default() }
    }

    pub fn wants(&self, name: &str) -> bool {
        name.contains(&self.filter)
    }

    pub fn section(&self, title: &str) {
        println!("\n{title:<52} {:>9} {:>8} {:>7}", "ns", "× floor", "target");
    }

    pub fn case(&self, name: &str, target: Option<f64>, call: impl FnMut()) {
        self.case_with_upkeep(name, target, call, || ());
    }

    fn case_with_upkeep(
        &self,
        name: &str,
        target: Option<f64>,
        mut call: impl FnMut(),
        mut upkeep: impl FnMut(),
    ) {
        if !self.wants(name) {
            return;
        }
        let [cost, ratio] = medians(|| {
            let (cost, floor) = (nanos_per_call(BATCH, &mut call), nanos_per_call(BATCH, floor));
            upkeep();
            [cost, cost / floor]
        });
        Self::print(name, target, [cost, ratio]);
    }

    /// What the first of `batches` costs beyond the second. Each times so many calls.
    pub fn difference(&self, name: &str, target: f64, batches: [&dyn Fn(usize) -> f64; 2]) {
        if self.wants(name) {
            let figures = medians(|| {
                let cost = batches[0](BATCH) - batches[1](BATCH);
                [cost, cost / nanos_per_call(BATCH, floor)]
            });
            Self::print(name, Some(target), figures);
        }
    }

    fn print(name: &str, target: Option<f64>, [cost, ratio]: [f64; 2]) {
        let verdict =
            |target| format!("{target:>7.2}{}", if ratio > target { "  missed" } else { "" });
        let verdict = target.map(verdict).unwrap_or_default();
        println!("  {name:<50} {cost:>9.1} {ratio:>8.2} {verdict}");
    }
}

/// In an empty loop.
impl Table for Bench {
    type Work = ();

    #[inline(always)]
    fn work((): &mut ()) {}

    fn peer(&self, name: &str, mut timed: impl FnMut(&mut ()), upkeep: impl FnMut()) {
        self.case_with_upkeep(name, None, || timed(&mut ()), upkeep);
    }
}
