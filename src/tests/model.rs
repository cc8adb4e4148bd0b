//! Random use and misuse of several profiles, compared to the tick with a model that only stores
//! intervals and works everything out from the rules.

use std::sync::Arc;

use fastrand::Rng;

use super::{at, scripted};
use crate::Kind::{self, Comms, Compute, Gather, Io, Total};
use crate::account::label::Label;
use crate::threads::{Settings, with_registry};
use crate::tools::trace::Trace;
use crate::{Error, Kinds, Report, Scope, Stats, TimeProfile};

const KINDS: [Kind; 5] = [Compute, Comms, Io, Gather, Total];
const OPEN: usize = usize::MAX;

/// Runs from one step to another. Within a step, what closes does so first.
#[derive(Clone, Copy, Debug)]
struct Interval {
    profile: usize,
    kind: Kind,
    by_start: bool,
    from: usize,
    to: usize,
}

struct Profile {
    name: String,
    is_global: bool,
    reset_at: usize,
    /// The step and the amount of each `add_flops` for Compute.
    flops: Vec<(usize, u64)>,
}

#[derive(Default)]
struct Model {
    /// The time of each step.
    times: Vec<u64>,
    intervals: Vec<Interval>,
    profiles: Vec<Profile>,
    reset_at: usize,
    /// The steps that were `switch(Total, Total)`.
    total_laps: Vec<usize>,
}

#[derive(Debug, Default, PartialEq)]
struct Expected {
    finished: Vec<u64>,
    total: u64,
    self_time: u64,
    running: bool,
}

impl Model {
    fn step(&self) -> usize {
        self.times.len() - 1
    }

    fn running(&self) -> impl DoubleEndedIterator<Item = &Interval> {
        self.intervals.iter().filter(|interval| interval.to == OPEN)
    }

    fn started(&self, profile: usize, kind: Kind) -> Option<usize> {
        self.intervals
            .iter()
            .position(|it| (it.profile, it.kind, it.by_start, it.to) == (profile, kind, true, OPEN))
    }

    fn runs(&self, profile: usize, kind: Kind) -> bool {
        self.running().any(|it| it.profile == profile && (kind == Total || it.kind == kind))
    }

    fn refuses_start(&self, profile: usize, kind: Kind) -> Option<&'static str> {
        let is_double = if kind == Total {
            self.started(profile, kind).is_some()
        } else {
            self.runs(profile, kind)
        };
        is_double.then_some("AlreadyRunning")
    }

    fn refuses_stop(&self, profile: usize, kind: Kind) -> Option<&'static str> {
        let is_in_use =
            kind == Total && self.running().any(|it| it.profile == profile && it.kind != Total);
        if self.started(profile, kind).is_none() {
            Some("NotStarted")
        } else {
            is_in_use.then_some("TotalInUse")
        }
    }

    fn open(&mut self, profile: usize, kind: Kind, by_start: bool) -> usize {
        self.intervals.push(Interval { profile, kind, by_start, from: self.step(), to: OPEN });
        self.intervals.len() - 1
    }

    fn close(&mut self, interval: usize) {
        self.intervals[interval].to = self.step();
    }

    fn switch(&mut self, interval: usize, to: Kind) -> usize {
        let old = self.intervals[interval];
        if (old.kind, to) == (Total, Total) {
            self.total_laps.push(self.step());
        }
        self.close(interval);
        self.open(old.profile, to, old.by_start)
    }

    /// For one profile, or for the global timers.
    fn expected(&self, profile: Option<usize>, kind: Kind) -> Expected {
        let belongs = |it: &&Interval| {
            profile.map_or(self.profiles[it.profile].is_global, |profile| it.profile == profile)
        };
        let has_timer =
            |it: &&Interval| it.kind != Total && (profile.is_some() || it.kind != Gather);
        let ours: Vec<&Interval> = self.intervals.iter().filter(belongs).collect();
        let holders: Vec<_> = ours
            .iter()
            .copied()
            .filter(|it| kind == Total || (it.kind == kind && has_timer(it)))
            .collect();
        let reset_at =
            self.reset_at.max(profile.map_or(0, |profile| self.profiles[profile].reset_at));

        let (mut expected, mut length) = (Expected::default(), 0);
        let mut is_cut = holders.iter().any(|it| it.from < reset_at && reset_at < it.to);
        for step in reset_at..=self.step() {
            let runs_on = |it: &&Interval| it.from <= step && step < it.to;
            let is_lap = kind != Total || self.total_laps.contains(&step);
            let goes_on = holders.iter().any(|it| runs_on(it) && (it.from < step || !is_lap));
            if holders.iter().any(|it| it.to == step) && !goes_on {
                let length = std::mem::take(&mut length);
                expected.finished.extend((!std::mem::take(&mut is_cut)).then_some(length));
            }
            expected.running = holders.iter().any(runs_on);
            let elapsed = self.times.get(step + 1).map_or(0, |next| next - self.times[step]);
            if expected.running {
                let latest = ours
                    .iter()
                    .copied()
                    .filter(runs_on)
                    .rfind(has_timer)
                    .map_or(Total, |it| it.kind);
                length += elapsed;
                expected.total += elapsed;
                expected.self_time += if latest == kind { elapsed } else { 0 };
            }
        }
        expected
    }
}

fn compare(stats: Stats, parts: &[Expected], has_spread: bool) {
    let finished: Vec<u128> =
        parts.iter().flat_map(|part| &part.finished).map(|&length| length.into()).collect();
    let sum = |figure: fn(&Expected) -> u64| u128::from(parts.iter().map(figure).sum::<u64>());
    let (count, running) = (finished.len() as u128, parts.iter().any(|part| part.running));
    assert_eq!(
        super::sums(stats),
        (count as u64, sum(|part| part.total), sum(|part| part.self_time))
    );
    assert_eq!(stats.is_running(), running);

    let nanos = |time: Option<std::time::Duration>| time.map(|time| time.as_nanos());
    let total: u128 = finished.iter().sum();
    assert_eq!(nanos(stats.mean()), total.checked_div(count));
    let spread = (has_spread && count > 0).then(|| {
        let squares: u128 = finished.iter().map(|length| length * length).sum();
        (
            *finished.iter().min().unwrap(),
            *finished.iter().max().unwrap(),
            ((squares - total * total / count) / count).isqrt(),
        )
    });
    let found = nanos(stats.min()).zip(nanos(stats.max())).zip(nanos(stats.stddev()));
    assert_eq!(found.map(|((min, max), stddev)| (min, max, stddev)), spread);
}

fn verdict(result: Result<(), Error>) -> Option<&'static str> {
    result.err().map(|error| match error {
        Error::AlreadyRunning { .. } => "AlreadyRunning",
        Error::NotStarted { .. } => "NotStarted",
        Error::TotalInUse { .. } => "TotalInUse",
        Error::ResetWhileRunning { .. } => "ResetWhileRunning",
        other => panic!("{other}"),
    })
}

struct Driver {
    model: Model,
    random: Rng,
    live: Vec<(usize, TimeProfile)>,
    guards: Vec<(usize, Scope)>,
}

impl Driver {
    fn create(&mut self) {
        let (name, is_global) = (format!("p{}", self.random.u8(..3)), self.random.u8(..4) > 0);
        let profile = if is_global { TimeProfile::new(&name) } else { TimeProfile::local(&name) };
        self.live.push((self.model.profiles.len(), profile));
        self.model.profiles.push(Profile { name, is_global, reset_at: 0, flops: Vec::new() });
    }

    fn act(&mut self) {
        let Self { model, random, live, guards } = self;
        let now = model.times[model.step()] + random.u64(..50);
        model.times.push(now);
        at(now);
        let place = random.usize(..live.len());
        let (profile, tp) = (live[place].0, &live[place].1);
        let (kind, other) = (random.choice(KINDS).unwrap(), random.choice(KINDS).unwrap());
        let check = |result, refusal: Option<&str>| {
            assert_eq!(verdict(result), refusal);
            refusal.is_none()
        };
        match random.u8(..100) {
            0..16 => {
                if check(tp.start(kind), model.refuses_start(profile, kind)) {
                    model.open(profile, kind, true);
                }
            }
            16..46 => {
                if check(tp.stop(kind), model.refuses_stop(profile, kind)) {
                    model.close(model.started(profile, kind).unwrap());
                }
            }
            46..60 => {
                let refusal = model
                    .refuses_stop(profile, kind)
                    .or(model.refuses_start(profile, other).filter(|_| other != kind));
                if check(tp.switch(kind, other), refusal) {
                    model.switch(model.started(profile, kind).unwrap(), other);
                }
            }
            60..68 => guards.push((model.open(profile, kind, false), tp.scope(kind))),
            68..71 => {
                let latest = model.running().next_back().map(|latest| latest.profile);
                guards.extend(
                    latest.map(|latest| (model.open(latest, kind, false), crate::scope(kind))),
                );
            }
            71..86 if !guards.is_empty() => {
                model.close(guards.swap_remove(random.usize(..guards.len())).0)
            }
            86..91 if !guards.is_empty() => {
                let chosen = random.usize(..guards.len());
                guards[chosen].1.switch(kind);
                guards[chosen].0 = model.switch(guards[chosen].0, kind);
            }
            91..94 => {
                if check(tp.reset(), model.runs(profile, Total).then_some("ResetWhileRunning")) {
                    model.profiles[profile].reset_at = model.step();
                }
            }
            94 => {
                crate::reset();
                model.reset_at = model.step();
            }
            95..97 => {
                live.remove(place);
                KINDS.iter().for_each(|&kind| {
                    model
                        .started(profile, kind)
                        .into_iter()
                        .for_each(|started| model.close(started))
                });
                self.create();
            }
            _ => {
                tp.add_flops(Compute, now);
                let step = model.step();
                model.profiles[profile].flops.push((step, now));
            }
        }
    }

    fn check(&self) {
        let (model, report) = (&self.model, Report::capture());
        for kind in KINDS {
            for (profile, tp) in &self.live {
                let expected = model.expected(Some(*profile), kind);
                assert_eq!(tp.is_running(kind), expected.running);
                assert_eq!(
                    tp.last(kind).as_nanos(),
                    expected.finished.last().map_or(0, |&last| last.into())
                );
                compare(tp.stats(kind), &[expected], true);
            }
            for name in ["p0", "p1", "p2"] {
                let named: Vec<_> = model
                    .profiles
                    .iter()
                    .enumerate()
                    .filter(|(_, profile)| profile.name == name)
                    .collect();
                let stats = report.profile(name, kind).unwrap_or_default();
                compare(
                    stats,
                    &named
                        .iter()
                        .map(|(at, _)| model.expected(Some(*at), kind))
                        .collect::<Vec<_>>(),
                    true,
                );
                let counted = |profile: &Profile| -> u64 {
                    let since_reset = profile
                        .flops
                        .iter()
                        .filter(|(step, _)| *step > profile.reset_at.max(model.reset_at));
                    since_reset.filter(|_| kind == Compute).map(|(_, flops)| flops).sum()
                };
                assert_eq!(
                    stats.flops(),
                    named.iter().map(|(_, profile)| u128::from(counted(profile))).sum()
                );
            }
            compare(TimeProfile::global_stats(kind), &[model.expected(None, kind)], false);
            compare(report.global(kind).unwrap_or_default(), &[model.expected(None, kind)], false);
        }
    }

    /// Between any two steps, the tools' open ranges are the open intervals, in the same order.
    fn check_stream(&self, trace: &Trace) {
        let (model, labels) = (&self.model, Label::all_from(0));
        let slices: Vec<_> =
            trace.contents().chunks().into_iter().flat_map(|chunk| chunk.slices()).collect();
        assert!(slices.iter().all(|slice| slice.start >= model.times[model.reset_at]));
        let steps = model.times.windows(2).enumerate().skip(model.reset_at);
        for (step, pair) in steps.filter(|(_, pair)| pair[0] < pair[1]) {
            let shown =
                slices.iter().filter(|slice| slice.start <= pair[0] && pair[1] <= slice.end);
            let open = model.intervals.iter().filter(|it| it.from <= step && step < it.to);
            let expected: Vec<_> = open
                .map(|it| format!("{}.{}", model.profiles[it.profile].name, it.kind.label()))
                .collect();
            assert_eq!(
                shown.clone().map(|slice| labels[slice.label as usize].text).collect::<Vec<_>>(),
                expected
            );
            assert!(shown.map(|slice| std::cmp::Reverse(slice.end)).is_sorted(), "the ranges nest");
        }
    }
}

#[test]
fn every_figure_matches_a_model_of_intervals() {
    for seed in 0..120 {
        scripted(|| {
            println!("seed {seed}");
            // A listener puts every call on the slow path, so half of the seeds go without one.
            let trace = (seed % 2 == 1).then(|| Arc::new(Trace::new(1 << 20)));
            with_registry(|registry| {
                registry.configure(Settings { trace: trace.clone(), ..Settings::default() })
            });
            let model = Model { times: vec![0], ..Model::default() };
            let mut driver = Driver {
                model,
                random: Rng::with_seed(seed),
                live: Vec::new(),
                guards: Vec::new(),
            };
            (0..=seed % 3).for_each(|_| driver.create());
            for step in 1..=300 {
                driver.act();
                if step % 30 == 0 {
                    driver.check();
                }
            }
            trace.inspect(|trace| driver.check_stream(trace));
        });
    }
}
