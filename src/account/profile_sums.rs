//! One thread's array of timers, for a profile or for the global timers.

use super::LabelCache;
use super::accumulator::Accumulator;
use super::word::{WideWord, Word};
use crate::report::{Role, Stats, Tree};
use crate::sys::clock::{self, Ticks};

/// The index of no kind. As [`Sheet::latest`], it leaves the time unaccounted.
pub const NO_KIND: usize = u32::MAX as usize;

#[derive(Clone, Debug, Default)]
pub struct KindTimer {
    intervals: Accumulator,
    /// The starts and scopes that keep it running.
    holders: Word,
    self_time: Word,
    pub last: Word,
    /// Its index among the global timers, or [`NO_KIND`].
    pub global: usize,
    pub label: LabelCache,
    pub flops: WideWord,
    pub bytes: WideWord,
}

impl KindTimer {
    #[inline]
    pub fn new(global: usize) -> Self {
        Self { global, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.holders.get() != 0
    }

    /// Returns whether this started it.
    #[inline(always)]
    pub fn hold(&self, now: Ticks) -> bool {
        let holders = self.holders.get();
        self.holders.set(holders.wrapping_add(1));
        if holders == 0 {
            self.intervals.start(now);
        }
        holders == 0
    }

    /// Whether the last holder has let go.
    #[inline(always)]
    fn let_go(&self) -> bool {
        let holders = self.holders.get().wrapping_sub(1);
        self.holders.set(holders);
        holders == 0
    }

    /// Returns whether this stopped it.
    #[inline(always)]
    pub fn release(&self, now: Ticks) -> bool {
        let stops = self.let_go();
        if stops {
            self.last.set(self.intervals.stop(now));
        }
        stops
    }

    #[inline(always)]
    pub fn release_global(&self, now: Ticks) {
        if self.let_go() {
            self.intervals.stop_without_spread(now);
        }
    }

    #[inline]
    fn is_used(&self) -> bool {
        u128::from(self.holders.get() | self.intervals.count())
            | self.flops.get()
            | self.bytes.get()
            != 0
    }

    fn stats(&self, now: Ticks) -> Stats {
        let stats = self.intervals.stats(self.is_running(), now);
        Stats { flops: self.flops.get(), bytes: self.bytes.get(), ..stats }
    }

    fn reset(&mut self, now: Ticks) {
        let (intervals, holders) = (Accumulator::started_at(now), self.holders.clone());
        *self = Self { intervals, holders, ..Self::new(self.global) };
    }
}

#[derive(Clone, Debug)]
pub struct Sheet {
    pub kinds: Vec<KindTimer>,
    /// The latest opened of the running kinds, which is earning self time.
    pub latest: Word,
    /// Self time has been handed out up to here.
    charged_until: Word,
    pub total: KindTimer,
}

impl Sheet {
    pub fn new(kinds: Vec<KindTimer>) -> Self {
        let latest = Word::new(NO_KIND as u64);
        Self { kinds, latest, charged_until: Word::default(), total: KindTimer::new(NO_KIND) }
    }

    /// Any index past the kinds is TOTAL.
    #[inline(always)]
    pub fn timer(&self, kind: usize) -> &KindTimer {
        self.kinds.get(kind).unwrap_or(&self.total)
    }

    /// Hands out self time to `latest`, and returns that. Call it before `latest` changes.
    #[inline(always)]
    pub fn charge(&self, now: Ticks) -> u64 {
        let (latest, since) = (self.latest.get(), self.charged_until.replace(now));
        if let Some(timer) = self.kinds.get(latest as usize) {
            timer.self_time.add(now.wrapping_sub(since));
        }
        latest
    }

    pub fn reset(&mut self, now: Ticks) {
        self.kinds.iter_mut().filter(|timer| timer.is_used()).for_each(|timer| timer.reset(now));
        self.total.reset(now);
        self.charged_until.set(now);
    }

    /// The latest opened of the running kinds, or else TOTAL if that runs.
    pub fn running_kind(&self) -> Option<usize> {
        self.total.is_running().then(|| self.latest.index().min(self.kinds.len()))
    }

    /// A thread may also only count flops for one that times.
    pub fn has_timed(&self) -> bool {
        self.total.is_running() || self.total.intervals.count() > 0
    }

    pub fn is_used(&self) -> bool {
        self.total.is_used() || self.kinds.iter().any(KindTimer::is_used)
    }

    fn self_nanos(&self, kind: usize, now: Ticks) -> u128 {
        let is_latest = self.latest.index() == kind;
        let uncharged = if is_latest { now.wrapping_sub(self.charged_until.get()) } else { 0 };
        match self.kinds[kind].self_time.get().wrapping_add(uncharged) {
            0 => 0,
            ticks => clock::nanos(ticks).into(),
        }
    }

    pub fn stats(&self, kind: usize, now: Ticks) -> Stats {
        match self.kinds.get(kind) {
            Some(timer) => Stats { self_time: self.self_nanos(kind, now), ..timer.stats(now) },
            None => self.total_stats(
                (0..self.kinds.len()).map(|kind| self.self_nanos(kind, now)).sum(),
                now,
            ),
        }
    }

    /// TOTAL's self time is what the kinds leave, so the sum is exact in nanoseconds too.
    fn total_stats(&self, accounted: u128, now: Ticks) -> Stats {
        let stats = self.total.stats(now);
        Stats { self_time: stats.total.saturating_sub(accounted), ..stats }
    }

    /// Adds this sheet to the profile `name` in `tree`.
    pub fn add_to<'a>(
        &self,
        tree: &mut Tree,
        name: &str,
        now: Ticks,
        describe: impl Fn(usize) -> (&'a str, Role),
    ) {
        if !self.is_used() {
            return;
        }
        let (root, mut accounted) = (tree.row(None, name, Role::Total), 0);
        for (kind, _) in self.kinds.iter().enumerate().filter(|(_, timer)| timer.is_used()) {
            let ((label, role), stats) = (describe(kind), self.stats(kind, now));
            tree.add(Some(root), label, role, &stats);
            accounted += stats.self_time;
        }
        let threads = self.has_timed().into();
        tree.stats_at(root).merge(&Stats { threads, ..self.total_stats(accounted, now) });
    }
}
