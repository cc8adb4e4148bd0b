//! Times a case in batches, each followed by a batch of the floor, so that both meet the same
//! state of the machine. Targets are judged by the median. If the best batch is far below that,
//! something else was using the core.

use std::hint::black_box;
use std::time::{Duration, Instant};

const BATCH: usize = 1000;
const TIME_PER_CASE: Duration = Duration::from_millis(300);
const MAX_BATCHES: usize = 2000;

pub struct Bench {
    clock: quanta::Clock,
    filter: String,
}

fn nanos_per_call(mut call: impl FnMut()) -> f64 {
    let begun = Instant::now();
    for _ in 0..BATCH {
        call();
    }
    begun.elapsed().as_nanos() as f64 / BATCH as f64
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}

impl Bench {
    pub fn new() -> Self {
        let filter = std::env::args().skip(1).find(|word| !word.starts_with('-'));
        let bench = Self { clock: quanta::Clock::new(), filter: filter.unwrap_or_default() };
        println!("NVTX built in: {}", timeprofile::tools::nvtx_enabled());
        bench.section("Floor");
        bench.case("two raw clock reads", None, || bench.floor());
        bench
    }

    fn floor(&self) {
        black_box(self.clock.raw());
        black_box(self.clock.raw());
    }

    pub fn section(&self, title: &str) {
        println!("\n{title:<46} {:>9} {:>8} {:>8} {:>7}", "median ns", "× floor", "best", "target");
    }

    pub fn case(&self, name: &str, target: Option<f64>, call: impl FnMut()) {
        self.case_with_upkeep(name, target, call, || ());
    }

    /// `upkeep` runs between batches, and is not timed.
    #[inline(never)]
    pub fn case_with_upkeep(
        &self,
        name: &str,
        target: Option<f64>,
        mut call: impl FnMut(),
        mut upkeep: impl FnMut(),
    ) {
        if !name.contains(&self.filter) {
            return;
        }
        let (begun, mut costs, mut floors) = (Instant::now(), Vec::new(), Vec::new());
        while costs.len() < 3 || (costs.len() < MAX_BATCHES && begun.elapsed() < TIME_PER_CASE) {
            costs.push(nanos_per_call(&mut call));
            floors.push(nanos_per_call(|| self.floor()));
            upkeep();
        }
        let ratio = median(costs.iter().zip(&floors).map(|(cost, floor)| cost / floor).collect());
        let (best, cost) = (least(&costs) / least(&floors), median(costs));
        let verdict =
            |target| format!("{target:>7.2}{}", if ratio > target { "  missed" } else { "" });
        println!(
            "  {name:<44} {cost:>9.1} {ratio:>8.2} {best:>8.2} {}",
            target.map(verdict).unwrap_or_default()
        );
    }
}
