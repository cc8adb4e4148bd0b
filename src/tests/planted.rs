//! Random jobs with one planted flaw, or none. The flaw must be the first finding.

use fastrand::Rng;

use super::jobs::{MS, Part, barrier, job, place, steps_mut, team, work};
use crate::FindingKind::{self, *};
use crate::{Kind, Report};

const FLAWS: [FindingKind; 10] = [
    SlowRank,
    MovingImbalance,
    Waiting,
    RanksDiffer,
    IdleThreads,
    SlowStep,
    Jump,
    Drift,
    Descheduled,
    MemoryGrowth,
];
const LEAVES: [&str; 6] = ["flux", "limiter", "sources", "smooth", "restrict", "pack"];
const WRAPPERS: [&str; 3] = ["step", "advance", "solve"];

#[derive(Debug)]
struct Plan {
    seed: u64,
    flaw: Option<FindingKind>,
    ranks: u32,
    turns: u64,
    /// The regions that do the work.
    leaves: Vec<Leaf>,
    /// Each call is up to this share longer than planned.
    noise: f64,
    /// Every so many turns, all ranks write for as long as a turn takes.
    output_period: Option<u64>,
    /// The ranks meet in the kind `Comms`, and not in a waiting region.
    uses_kinds: bool,
    /// Where the flaw is, and the share that it adds to the time of the run.
    leaf: usize,
    rank: u32,
    turn: u64,
    size: f64,
}

#[derive(Debug)]
struct Leaf {
    /// How many of the wrappers are around it.
    depth: usize,
    nanos: u64,
    threads: usize,
}

impl Plan {
    fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        // A third of the jobs are healthy.
        let flaw = FLAWS.get(random.usize(..15)).copied();
        let needs_ranks = matches!(flaw, Some(SlowRank | MovingImbalance | Waiting | RanksDiffer));
        let ranks = [1, 2, 3, 4, 7, 16][random.usize(usize::from(needs_ranks)..6)];
        // Each worker of each turn is a real thread, so jobs with teams are kept short.
        let has_teams = flaw == Some(IdleThreads) || (ranks < 7 && random.u8(..4) == 0);
        let (least, most) = [(10, 20), (20, 50), (50, 250), (250, 700)]
            [random.usize(..if has_teams { 1 } else { 4 })];
        let turns = random.u64(least..most);
        let (count, scale) = (random.usize(1..=LEAVES.len()), [3, 20, 500][random.usize(..3)] * MS);
        let leaf = random.usize(..count);
        // The shortest runs take a second, so that every flaw is above the scheduler's jitter.
        let scale = scale.max(1000 * MS / turns / count as u64);
        let of_leaf = |at| Leaf {
            depth: random.usize(..=WRAPPERS.len()),
            nanos: random.u64(scale..4 * scale),
            threads: if has_teams && (at == leaf || random.u8(..4) == 0) {
                random.usize(2..=6)
            } else {
                1
            },
        };
        Self {
            leaves: (0..count).map(of_leaf).collect(),
            noise: 0.03 * random.f64(),
            output_period: (turns >= 50 && random.bool()).then(|| random.u64(5..=12)),
            uses_kinds: random.bool(),
            rank: random.u32(..ranks),
            // A jump needs a few usual turns before it, besides the warm-up.
            turn: random.u64((turns / 4).max(4)..turns * 3 / 4),
            size: 0.15 + 0.6 * random.f64(),
            seed,
            flaw,
            ranks,
            turns,
            leaf,
        }
    }

    fn turn_length(&self) -> f64 {
        self.leaves.iter().map(|leaf| leaf.nanos as f64).sum()
    }

    /// The nanoseconds that the flaw adds to a turn of a rank.
    fn added(&self, rank: u32, turn: u64) -> u64 {
        let (turns, on_rank) = (self.turns as f64, f64::from(rank == self.rank));
        // Half of the changes in time are on one rank alone.
        let on_some = if self.seed.is_multiple_of(2) { on_rank } else { 1.0 };
        let factor = match self.flaw {
            Some(SlowRank | RanksDiffer) => on_rank,
            Some(MovingImbalance) => f64::from(rank == self.slow_rank_of(turn)),
            Some(Waiting | IdleThreads) => 1.0,
            Some(SlowStep) => on_some * f64::from(turn == self.turn) * turns,
            Some(Jump) => {
                on_some * f64::from(turn >= self.turn) * turns / (turns - self.turn as f64)
            }
            Some(Drift | Descheduled) => on_some * 2.0 * turn as f64 / turns,
            _ => 0.0,
        };
        (factor * self.size * self.turn_length()) as u64
    }

    /// Each rank is the slow one as often as the others, in a random order. A long loop cannot show
    /// imbalance that evens out within a bin, so there each stays slow for six turns.
    fn slow_rank_of(&self, turn: u64) -> u32 {
        let turn = turn / if self.turns > 256 { 6 } else { 1 };
        let mut order: Vec<_> = (0..self.ranks).collect();
        let round = turn / u64::from(self.ranks);
        Rng::with_seed(self.seed ^ round << 32).shuffle(&mut order);
        order[(turn % u64::from(self.ranks)) as usize]
    }

    fn script(&self, rank: u32, turn: u64) -> Vec<Part> {
        let random = &mut Rng::with_seed(self.seed ^ turn << 24 ^ u64::from(rank) << 48);
        let (added, mut parts) = (self.added(rank, turn), Vec::new());
        for (at, leaf) in self.leaves.iter().enumerate() {
            let added = if at == self.leaf && self.flaw != Some(Waiting) { added } else { 0 };
            // The first turn warms up, and now and then the scheduler takes a time slice away.
            let warm_up = if turn == 0 { leaf.nanos / 3 } else { 0 };
            let mut noisy = |nanos: u64| {
                let is_stalled = random.f64() < 0.0005 * nanos as f64 / (4 * MS) as f64;
                nanos
                    + (nanos as f64 * self.noise * random.f64()) as u64
                    + u64::from(is_stalled) * 4 * MS
            };
            let mut tasks: Vec<_> =
                (0..leaf.threads).map(|_| noisy(leaf.nanos + warm_up)).collect();
            if self.flaw == Some(IdleThreads) {
                tasks[(self.seed % 2 * turn) as usize % leaf.threads] += 2 * added;
            } else {
                tasks.iter_mut().for_each(|task| *task += added);
            }
            let mut part = if leaf.threads > 1 {
                team(LEAVES[at], &tasks)
            } else {
                work(LEAVES[at], tasks[0])
            };
            for name in WRAPPERS[..leaf.depth].iter().rev() {
                part = Part::Region(name, vec![part]);
            }
            parts.push(part);
        }
        if self.output_period.is_some_and(|period| turn.is_multiple_of(period)) {
            parts.push(work("output", self.turn_length() as u64));
        }
        let network =
            if self.flaw == Some(Waiting) { added } else { self.turn_length() as u64 / 200 };
        let meet = vec![Part::Meet(network)];
        match (self.flaw, self.uses_kinds) {
            (Some(RanksDiffer), _) => [parts, vec![Part::Region("barrier", meet)]].concat(),
            (_, false) => [parts, vec![barrier(network)]].concat(),
            (_, true) => vec![
                Part::Kind(Kind::Compute, parts),
                Part::Region("barrier", vec![Part::Kind(Kind::Comms, meet)]),
            ],
        }
    }

    fn run(&self) -> Report {
        let mut report = job(self.ranks, self.turns, |rank, turn| self.script(rank, turn));
        let is_descheduled = self.flaw == Some(Descheduled);
        let wall = report.collected_number("wall_ns").unwrap();
        let queue = &mut report.measurements.activity.as_mut().unwrap().run_queue;
        let lost: u64 = (0..self.turns).map(|turn| self.added(self.rank, turn)).sum();
        queue.nanos = (wall * self.noise / 2.0) as u64 + if is_descheduled { lost } else { 0 };
        queue.rank = self.rank;
        let steps = steps_mut(&mut report);
        steps.memory_rank = self.rank;
        let bins = steps.bins.len() as u64;
        for (bin, at) in steps.bins.iter_mut().zip(0..) {
            bin.cpu = if is_descheduled { bin.turns * self.turn_length() as u64 } else { bin.work };
            // Every program fills its buffers at first.
            let leaked = if self.flaw == Some(MemoryGrowth) { at * 400 / bins } else { 0 };
            bin.memory_growth = (100 * at.min(1) + (leaked as f64 * self.size) as u64) << 20;
        }
        report
    }

    /// Whether the report has the planted flaw as its first finding, with its row, rank and turn.
    fn is_found_in(&self, report: &Report) -> bool {
        let findings = report.findings();
        let (Some(flaw), Some(first)) = (self.flaw, findings.first()) else {
            return self.flaw.is_none() && findings.is_empty();
        };
        let leaf = &self.leaves[self.leaf];
        let path = [&WRAPPERS[..leaf.depth], &[LEAVES[self.leaf]]].concat().join(" > ");
        let is_at_leaf = [format!("{path} > task"), path].contains(&place(first));
        let on_one_rank = (self.ranks > 1 && self.seed.is_multiple_of(2)).then_some(self.rank);
        // A long loop's bin holds up to four turns, and output just before a jump looks like its start.
        let follows_output = self.output_period.is_some_and(|period| self.turn % period == 1);
        let is_near = |turn: u64| {
            turn.abs_diff(self.turn) <= if self.turns > 256 { 3 } else { follows_output.into() }
        };
        first.what() == flaw
            && match flaw {
                SlowRank => is_at_leaf && first.rank() == Some(self.rank),
                MovingImbalance | Drift => is_at_leaf,
                Waiting => place(first) == "barrier",
                RanksDiffer => first.text().contains(LEAVES[self.leaf]) && first.rank().is_none(),
                // Where teams differ in size, their new threads take over each other's numbers.
                IdleThreads
                    if self.leaves.iter().any(|it| ![1, leaf.threads].contains(&it.threads)) =>
                {
                    is_at_leaf
                }
                IdleThreads => {
                    is_at_leaf && first.thread().is_some() == (self.seed.is_multiple_of(2))
                }
                SlowStep => {
                    is_at_leaf && (first.turn(), first.rank()) == (Some(self.turn), on_one_rank)
                }
                Jump => is_at_leaf && first.turn().is_some_and(is_near),
                Descheduled | MemoryGrowth => first.rank() == Some(self.rank),
            }
    }
}

/// `PLANTED_SEEDS=5000..7000` scores other seeds, and `--nocapture` shows the counts.
#[test]
fn the_planted_flaw_is_the_first_finding_and_a_healthy_job_has_none() {
    let seeds = std::env::var("PLANTED_SEEDS").unwrap_or("0..150".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    // For each flaw, and last for none: jobs, those that came out right, and those with no more.
    let (mut scores, mut wrong) = ([[0; 3]; FLAWS.len() + 1], Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let plan = Plan::new(seed);
        let report = plan.run();
        let (is_right, findings) = (plan.is_found_in(&report), report.findings());
        let flaw = FLAWS.iter().position(|&flaw| Some(flaw) == plan.flaw).unwrap_or(FLAWS.len());
        for (count, holds) in
            scores[flaw].iter_mut().zip([true, is_right, is_right && findings.len() < 2])
        {
            *count += u32::from(holds);
        }
        if !is_right {
            let texts: Vec<_> = findings.iter().map(|it| format!("{it} [{}]", place(it))).collect();
            wrong.push(format!("{plan:?}\n  {texts:?}"));
        }
    }
    println!("{:?}", FLAWS.map(Some).iter().chain([&None]).zip(scores).collect::<Vec<_>>());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(scores.iter().all(|[jobs, ..]| *jobs > 0), "{scores:?}");
}
