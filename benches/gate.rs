//! How often `Diff` raises a false alarm, and how often it catches a slowdown, on a multigrid solver.
//!
//! Each trial runs the solver in processes of its own, by turns: as it is, as it is again, and with
//! five sweeps in place of four in one row. Usage: gate [TRIALS [RUNS_A_SIDE]]

use std::process::Command;

use timeprofile::{Diff, Format, Merger, Report, Verdict, region};

const LEVELS: u32 = 8;
const CYCLES: usize = 60;
const SWEEPS_BEFORE: usize = 4;
const SWEEPS_AFTER: usize = 10;
const SLOWED: [&str; 3] = ["cycle", "level 8", "smooth before"];

/// Poisson's equation on a square of `side` points, with the mesh width taken into `rhs`.
struct Level {
    name: String,
    side: usize,
    solution: Vec<f64>,
    rhs: Vec<f64>,
    residual: Vec<f64>,
}

impl Level {
    fn new(level: u32) -> Self {
        let side = (1 << level) + 1;
        let [solution, rhs, residual] = [0.0, 1.0, 0.0].map(|value| vec![value; side * side]);
        Self { name: format!("level {level}"), side, solution, rhs, residual }
    }

    fn for_each_inside(side: usize, mut visit: impl FnMut(usize, usize)) {
        (1..side - 1).for_each(|y| (1..side - 1).for_each(|x| visit(x, y)));
    }

    /// Gauss-Seidel.
    fn smooth(&mut self, sweeps: usize) {
        let (n, u) = (self.side, &mut self.solution);
        for _ in 0..sweeps {
            Self::for_each_inside(n, |x, y| {
                let at = y * n + x;
                u[at] = 0.25 * (self.rhs[at] + u[at + 1] + u[at - n] + u[at + n] + u[at - 1]);
            });
        }
    }

    fn find_residual(&mut self) {
        let (n, u) = (self.side, &self.solution);
        Self::for_each_inside(n, |x, y| {
            let at = y * n + x;
            self.residual[at] =
                self.rhs[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4.0 * u[at];
        });
    }

    fn restrict(&self, coarse: &mut Self) {
        let (n, r) = (self.side, &self.residual);
        let along = |at: usize| r[at] + 0.5 * (r[at - 1] + r[at + 1]);
        coarse.solution.fill(0.0);
        Self::for_each_inside(coarse.side, |x, y| {
            let at = 2 * (y * n + x);
            coarse.rhs[y * coarse.side + x] = along(at) + 0.5 * (along(at - n) + along(at + n));
        });
    }

    fn prolong(&mut self, coarse: &Self) {
        Self::for_each_inside(self.side, |x, y| {
            let along = |y: usize| {
                let row = &coarse.solution[y * coarse.side..];
                row[x / 2] + row[x.div_ceil(2)]
            };
            self.solution[y * self.side + x] += 0.25 * (along(y / 2) + along(y.div_ceil(2)));
        });
    }
}

fn timed(name: &str, work: impl FnOnce()) {
    timeprofile::begin(name);
    work();
    timeprofile::end(name).unwrap();
}

fn v_cycle(levels: &mut [Level], sweeps: usize) {
    let Some((fine, rest)) = levels.split_last_mut() else { return };
    timed(&fine.name.clone(), || {
        timed("smooth before", || fine.smooth(sweeps));
        if let Some(coarser) = rest.len().checked_sub(1) {
            timed("residual", || fine.find_residual());
            timed("restrict", || fine.restrict(&mut rest[coarser]));
            v_cycle(rest, SWEEPS_BEFORE);
            timed("prolong", || fine.prolong(&rest[coarser]));
        }
        timed("smooth after", || fine.smooth(SWEEPS_AFTER));
    });
}

/// Prints its report.
fn solve(sweeps: usize) {
    let mut levels = Vec::new();
    timed("set up", || levels.extend((1..=LEVELS).map(Level::new)));
    for _ in 0..CYCLES {
        region!("cycle");
        v_cycle(&mut levels, sweeps);
    }
    let left = levels[LEVELS as usize - 1].residual.iter().map(|r| r.abs()).fold(0.0, f64::max);
    assert!(left < 1e-8, "the solver left a residual of {left}");
    Report::capture().write_to(Format::Json, std::io::stdout().lock()).unwrap();
}

fn run(sweeps: usize) -> Report {
    let mut solver = Command::new(std::env::current_exe().unwrap());
    let output = solver.args(["solve", &sweeps.to_string()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Report::read_from(&output.stdout[..]).unwrap()
}

/// The old runs against the same again, and against the slower.
fn trial(runs: usize) -> [Diff; 2] {
    let mut sides =
        [SWEEPS_BEFORE, SWEEPS_BEFORE, SWEEPS_BEFORE + 1].map(|sweeps| (sweeps, Merger::default()));
    for turn in 0..runs {
        sides.iter_mut().for_each(|(sweeps, side)| side.add(turn, run(*sweeps)).unwrap());
    }
    let [old, again, slower] = sides.map(|(_, side)| side.finish().unwrap());
    [again, slower].map(|new| Diff::new(&old, &new).fail_above(10.0))
}

fn measure(trials: usize, runs: usize) {
    let mut verdicts = Vec::new();
    for number in 1..=trials {
        let [same, slowed] = trial(runs);
        let row = slowed.rows().find(|row| row.path() == SLOWED).unwrap();
        let wall =
            slowed.rows().find(|row| row.name() == "(wall time)").unwrap().old_time().unwrap();
        println!(
            "{number:2}: unchanged: {:9}  slowed: {:9}  ({} rows in {wall:.0?}; the row has {:.0}%, changed {:+.0}%, scatters {:.0}%)",
            same.verdict(),
            slowed.verdict(),
            slowed.rows().count(),
            100.0 * row.old_time().unwrap().div_duration_f64(wall),
            row.percent().unwrap(),
            row.scatter().unwrap(),
        );
        verdicts.push([same.verdict(), slowed.verdict()]);
    }
    for (side, what) in ["False alarms", "Slowdowns caught"].into_iter().enumerate() {
        let count = |verdict| verdicts.iter().filter(|both| both[side] == verdict).count();
        let (failed, noisy) = (count(Verdict::Slower), count(Verdict::TooNoisy));
        println!("{what}: {failed} of {trials}, and {noisy} too noisy to tell");
    }
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let number = |at: usize| words.get(at).map(|word| word.parse().expect("a whole number"));
    match words.first().map(String::as_str) {
        Some("solve") => solve(number(1).unwrap_or(SWEEPS_BEFORE)),
        _ => measure(number(0).unwrap_or(20), number(1).unwrap_or(5)),
    }
}
