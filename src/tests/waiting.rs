//! Waiting. Random programs are compared, to the tick, with a model that looks at every tick.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{at, scripted};
use crate::Kind::{self, Comms, CommsQuery, Compute, Gather, Total};
use crate::{Region, Report, TimeProfile};

#[derive(Default)]
struct Model {
    /// Each open kind with its profile, in the order of opening; and each open region, if it waits.
    kinds: Vec<(usize, Kind)>,
    regions: Vec<(&'static str, bool)>,
    of_kinds: BTreeMap<(usize, Kind), u128>,
    of_globals: BTreeMap<Kind, u128>,
    of_regions: BTreeMap<Vec<&'static str>, u128>,
    of_thread: u128,
}

impl Model {
    fn latest(&self, applies: impl Fn(usize, Kind) -> bool) -> Option<Kind> {
        let mut open = self.kinds.iter().rev();
        open.find(|&&(profile, kind)| kind != Total && applies(profile, kind)).map(|open| open.1)
    }

    fn pass(&mut self, ticks: u128) {
        let kind_waits = matches!(self.latest(|_, _| true), Some(Comms | CommsQuery));
        if !(kind_waits || self.regions.last().is_some_and(|region| region.1)) {
            return;
        }
        for profile in (0..2).filter(|&profile| self.kinds.iter().any(|open| open.0 == profile)) {
            let kind = self.latest(|other, _| other == profile).unwrap_or(Total);
            *self.of_kinds.entry((profile, kind)).or_default() += ticks;
        }
        if !self.kinds.is_empty() {
            let global = self.latest(|_, kind| matches!(kind, Comms | Compute)).unwrap_or(Total);
            *self.of_globals.entry(global).or_default() += ticks;
        }
        *self.of_regions.entry(self.regions.iter().map(|it| it.0).collect()).or_default() += ticks;
        self.of_thread += ticks;
    }

    fn check(&self, profiles: &[TimeProfile; 2]) {
        let report = Report::capture();
        let waiting = |stats: Option<crate::Stats>| stats.unwrap_or_default().waiting().as_nanos();
        for kind in KINDS {
            for profile in 0..2 {
                let expected = self.of_kinds.get(&(profile, kind)).copied().unwrap_or(0);
                assert_eq!(waiting(report.profile(["a", "b"][profile], kind)), expected, "{kind}");
            }
            let expected = self.of_kinds.get(&(0, kind)).copied().unwrap_or(0);
            assert_eq!(waiting(Some(profiles[0].stats(kind))), expected, "{kind}");
            let expected = self.of_globals.get(&kind).copied().unwrap_or(0);
            assert_eq!(waiting(report.global(kind)), expected, "{kind}");
            assert_eq!(waiting(Some(TimeProfile::global_stats(kind))), expected, "{kind}");
        }
        for row in report.rows().filter(|row| row.section() == crate::Section::Regions) {
            let expected = self.of_regions.get(&row.path()).copied().unwrap_or(0);
            assert_eq!(waiting(Some(row.stats())), expected, "{:?}", row.path());
        }
        assert_eq!(report.measurements.activity.as_ref().unwrap().waiting, self.of_thread);
    }
}

const KINDS: [Kind; 5] = [Compute, Comms, Gather, CommsQuery, Total];

fn open_wait(name: &str) -> Region {
    Region::open_wait(crate::region!(@site), format_args!("{name}"))
}

#[test]
fn kinds_and_regions_have_the_waiting_of_a_model_that_looks_at_every_tick() {
    for seed in 0..60 {
        scripted(|| {
            println!("seed {seed}");
            let (mut model, mut random, mut now) = (Model::default(), Rng::with_seed(seed), 0);
            let mut profiles = ["a", "b"].map(TimeProfile::new);
            let (mut scopes, mut regions) = (Vec::new(), Vec::new());
            drop(profiles[0].scope(Total));
            for step in 1..=200 {
                let ticks = random.u64(..20);
                model.pass(ticks.into());
                now += ticks;
                at(now);
                match random.u8(..100) {
                    0..20 => {
                        let open = (random.usize(..2), random.choice(KINDS).unwrap());
                        scopes.push(profiles[open.0].scope(open.1));
                        model.kinds.push(open);
                    }
                    20..45 if !scopes.is_empty() => {
                        let which = random.usize(..scopes.len());
                        drop((scopes.remove(which), model.kinds.remove(which)));
                    }
                    45..65 => {
                        let (name, waits) = (random.choice(["x", "y"]).unwrap(), random.bool());
                        regions.push(if waits { open_wait(name) } else { Region::new(name) });
                        model.regions.push((name, waits));
                    }
                    65..95 => drop((regions.pop(), model.regions.pop())),
                    95..99 if model.kinds.iter().all(|open| open.0 == 0) => {
                        profiles[1] = TimeProfile::new("b");
                    }
                    99 => {
                        crate::reset();
                        model = Model {
                            kinds: model.kinds,
                            regions: model.regions,
                            ..Model::default()
                        };
                    }
                    _ => {}
                }
                if step % 20 == 0 {
                    model.check(&profiles);
                }
            }
            regions.into_iter().rev().for_each(drop);
        });
    }
}

#[test]
fn a_wait_inside_compute_and_comms_inside_a_region_are_waiting_in_both_tables() {
    scripted(|| {
        let tp = TimeProfile::new("cg");
        for start in [0, 100] {
            at(start);
            let _compute = tp.scope(Compute);
            crate::region!("stencil");
            at(start + 10);
            {
                crate::wait!("halo");
                at(start + 30);
            }
            at(start + 60);
            let comms = tp.scope(Comms);
            at(start + 67);
            drop(comms);
            at(start + 100);
        }
        let report = Report::capture();
        let rows = [
            report.profile("cg", Compute),
            report.profile("cg", Comms),
            report.region(&["stencil"]),
            report.region(&["stencil", "halo"]),
        ];
        assert_eq!(rows.map(|row| row.unwrap().waiting().as_nanos()), [40, 14, 14, 40]);
    });
}
