//! Whether a loop's turns changed: in one slow step, at a jump, or in a steady drift.
//!
//! A busy machine slows any loop now and then, and many loops do extra work in every tenth turn. So
//! lengths are compared by their middle values, and a change must stand out from the loop's own scatter.

use super::echoes::echoes;
use super::quantile;
use crate::output::findings::FindingKind;
use crate::report::Steps;
use crate::sys::sort;

/// A busy machine can hold a thread up for this many nanoseconds.
const STALL: f64 = 1e8;
/// A turn that lost more than `STALL` is slow at this many times the usual length. The less it
/// lost, the larger the ratio must be, up to `SURE_RATIO`.
const SLOW_RATIO: f64 = 2.0;
const SURE_RATIO: f64 = 20.0;
/// A slow step loses this many times as much as the loop's regular slow turns.
const STANDING_OUT: f64 = 2.5;
/// More turns like it than this are regular work.
const MOST_SLOW_STEPS: usize = 3;
/// The usual length is taken from this many bins on one side, so that a drift has no slow step.
const NEIGHBOURS: usize = 8;
/// After a jump or a drift, turns take at least this many times as long.
const GROWTH_RATIO: f64 = 1.15;
/// The growth adds at least this share to the loop's time.
const GROWTH_SHARE: f64 = 0.08;

/// A quantity that a loop has a sum of for each bin, as a function of the bin's index.
pub type Series<'a> = &'a dyn Fn(usize) -> f64;

/// Turns that were slower than the usual ones.
pub struct Change<'a> {
    pub what: FindingKind,
    pub steps: &'a Steps,
    /// The slow step, or the first turn after a jump.
    pub turn: Option<u64>,
    /// The nanoseconds of a usual turn, and of the slow step or the last turns.
    pub from: f64,
    pub to: f64,
    usual: Vec<usize>,
    /// The slow bins, in stretches that each have about one length of turn. A slow step has the bin
    /// of its stall first, and then those in which other ranks waited that out.
    pub slow: Vec<Vec<usize>>,
}

impl<'a> Change<'a> {
    /// The loop's slow steps, and the jump or drift that it has when it is `unloaded`.
    pub fn all(steps: &'a Steps, unloaded: &'a Steps) -> Vec<Self> {
        let mut bins: Vec<_> = steps.filled().collect();
        let (echoes, mut changes) = (echoes(steps, &bins), Vec::new());
        let mut own_turns = bins.clone();
        own_turns.retain(|&at| echoes.iter().all(|echo| echo.bin != at));
        while changes.len() < MOST_SLOW_STEPS
            && let Some(mut step) = Self::slow_step(steps, &own_turns)
        {
            let stall = step.slow[0][0];
            step.slow.extend(
                echoes.iter().filter(|echo| echo.stall == stall).map(|echo| vec![echo.bin]),
            );
            own_turns.retain(|&at| at != stall);
            bins.retain(|&at| !step.slow.contains(&vec![at]));
            changes.push(step);
        }
        changes.extend(Self::growth(unloaded, &bins));
        changes
    }

    /// How much of `series` a usual turn has.
    pub fn usual(&self, series: Series<'_>) -> f64 {
        let usual = typical(self.steps, &self.usual, series);
        let (FindingKind::Drift, [first, second, ..]) = (self.what, &self.slow[..]) else {
            return usual;
        };
        // A drift is under way in its first stretch, so the line is followed back to the first turn.
        let back = (first.len() - 1) as f64 / (first.len() + second.len()) as f64;
        usual - back * (typical(self.steps, second, series) - usual)
    }

    /// How much more of `series` the slow turns have in all than so many usual ones.
    pub fn extra(&self, series: Series<'_>) -> f64 {
        let usual = self.usual(series);
        let of_stretch = |bins: &Vec<usize>| {
            let turns: f64 = bins.iter().map(|&at| self.steps.bins[at].turns as f64).sum();
            turns * (typical(self.steps, bins, series) - usual)
        };
        self.slow.iter().map(of_stretch).sum()
    }

    fn slow_step(steps: &'a Steps, bins: &[usize]) -> Option<Self> {
        let slowest = (0..bins.len()).rev().max_by_key(|&place| steps.bins[bins[place]].max)?;
        let (bin, to) = (bins[slowest], steps.bins[bins[slowest]].max as f64);
        let is_longest = steps.scale.bin_of(steps.slowest_turn()) == bin;
        let turn = if is_longest { steps.slowest_turn() } else { steps.scale.start_of(bin) };
        // The slower side counts: the first turn after a jump is no slow step.
        let around = |place: usize| {
            let (before, after) =
                (&bins[place.saturating_sub(NEIGHBOURS)..place], &bins[place + 1..]);
            let after = &after[..after.len().min(NEIGHBOURS)];
            if length(steps, before) > length(steps, after) { before } else { after }
        };
        let from = length(steps, around(slowest));
        let ratio = (SLOW_RATIO * (STALL / (to - from)).powi(2)).clamp(SLOW_RATIO, SURE_RATIO);
        (bins.len() >= 4 && from > 0.0 && to >= ratio * from).then_some(())?;

        // Only a long loop may have more turns like it.
        let alike = (0..bins.len()).filter(|&place| {
            let lost = steps.bins[bins[place]].max as f64 - length(steps, around(place));
            STANDING_OUT * lost > to - from
        });
        (alike.count() <= 1 + (bins.len() / 16).min(MOST_SLOW_STEPS - 1)).then(|| Self {
            what: FindingKind::SlowStep,
            steps,
            turn: Some(turn),
            from,
            to,
            usual: around(slowest).to_vec(),
            slow: vec![vec![bin]],
        })
    }

    fn growth(steps: &'a Steps, bins: &[usize]) -> Option<Self> {
        (bins.len() >= 8).then_some(())?;
        let is_warming_up = length(steps, &bins[..1]) > length(steps, &bins[1..2]);
        let bins = &bins[usize::from(is_warming_up)..];
        let parts = stretches(bins);
        let levels: Vec<_> = parts.iter().map(|bins| length(steps, bins)).collect();
        let (from, to) = (levels[0].min(levels[1]), levels[levels.len() - 1]);
        // Turns that speed up again were only slow for a while. The first ones may be a warm-up,
        // and a spell of turns that are even quicker than those takes nothing back.
        let mut highest = from;
        let is_lasting = levels[1..].iter().all(|&level| {
            highest = highest.max(level);
            highest - level.max(from) <= (to - from) / 3.0
        });
        let each: Vec<_> = bins.chunks(1).map(|bin| length(steps, bin)).collect();
        // Work that comes regularly is no scatter, and cancels between bins that are a period apart.
        let at_lag = |lag: usize| {
            quantile(each.iter().zip(&each[lag..]).map(|(bin, later)| (later - bin).abs()), 0.5)
        };
        let scatter = (1..=parts[0].len()).map(at_lag).fold(f64::MAX, f64::min);
        let is_clear = to - from >= 4.0 * scatter / (parts[0].len() as f64).sqrt();
        (from > 0.0 && to >= GROWTH_RATIO * from && is_lasting && is_clear).then_some(())?;

        // If it was a jump, this split leaves the fewest turns on the wrong side. A slow turn before
        // it counts for less than a fast one after it, since any turn may be held up.
        let progress = |place: usize| ((each[place] - from) / (to - from)).clamp(0.0, 1.0);
        let (mut split, mut balance, mut lowest) = (0, 0.0, 0.0);
        for place in 0..bins.len() - 1 {
            balance += progress(place) - 0.6;
            if balance < lowest {
                (split, lowest) = (place + 1, balance);
            }
        }
        let (before, after) = bins.split_at(split);
        let near = (bins.len() / 32).max(3);
        let (just_before, just_after) =
            (&before[split.saturating_sub(near)..], &after[..near.min(after.len())]);
        let step = length(steps, just_after) - length(steps, just_before);
        let change = if split > 0 && step >= (to - from) * 2.0 / 3.0 {
            // A wide bin that holds the jump is slow in proportion to its turns after it.
            let (start, width) =
                (steps.scale.start_of(after[0]), (1u64 << steps.scale.shift) as f64);
            let inside = (1.0 - progress(split) - progress(split - 1)) * width;
            let shift = if steps.scale.shift > 0 { inside.round() as i64 } else { 0 };
            let turn = Some(start.saturating_add_signed(shift));
            let (usual, slow) = (before.to_vec(), vec![after.to_vec()]);
            let (from, to) = (length(steps, before), length(steps, after));
            Self { what: FindingKind::Jump, steps, turn, from, to, usual, slow }
        } else {
            let slow = parts[usize::from(levels[1] < levels[0])..].to_vec();
            let usual = slow[0].clone();
            Self { what: FindingKind::Drift, steps, turn: None, from, to, usual, slow }
        };
        let total = |at: usize| steps.bins[at].total as f64;
        let (extra, whole) = (change.extra(&total), bins.iter().map(|&at| total(at)).sum::<f64>());
        // The sums are over all the threads and ranks that ran the loop, and a stall is not.
        let runs = steps.bins[bins[0]].turns.div_ceil(1 << steps.scale.shift) as f64;
        (extra >= GROWTH_SHARE * whole && extra / runs >= STALL / 2.0).then_some(change)
    }
}

/// Cuts `bins` into 3 to 20 stretches of nearly one length, which is 3 or more if it can be.
fn stretches(bins: &[usize]) -> Vec<Vec<usize>> {
    let count = (bins.len() / 3).clamp(3, 20);
    let edge = |at: usize| at * bins.len() / count;
    (0..count).map(|at| bins[edge(at)..edge(at + 1)].to_vec()).collect()
}

/// How much of `series` a turn has, in the mean of the middle half of `bins`, or 0 if there are none.
/// A median would flip between two values where every other bin holds some regular work.
fn typical(steps: &Steps, bins: &[usize], series: Series<'_>) -> f64 {
    let mut values: Vec<_> =
        bins.iter().map(|&at| series(at) / steps.bins[at].turns as f64).collect();
    sort::by(&mut values, f64::total_cmp);
    let cut = (values.len() + 1) / 4;
    let middle = &values[cut..values.len() - cut];
    middle.iter().sum::<f64>() / middle.len().max(1) as f64
}

/// The typical length of a turn in `bins`.
fn length(steps: &Steps, bins: &[usize]) -> f64 {
    typical(steps, bins, &|at| steps.bins[at].total as f64)
}
