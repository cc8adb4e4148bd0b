//! OpenMP's parallel regions as rows. `gomp.rs` hooks GCC's runtime and `ompt.rs` listens to LLVM's,
//! and both describe what happens with the guards in this file.
//!
//! The thread that meets a region opens its row, as a [`Team`]. Every thread of the team, that one
//! included, then enters the row for its share of the [`Work`]. The share ends when the thread
//! reaches the closing barrier, so the row's time less the shares is idle time. An earlier barrier
//! is a [`Wait`]. A task that runs in either kind of barrier is `Work` again.

mod gomp;
mod ompt;
mod trampolines;

use std::cell::Cell;

use crate::timing::{Region, Share, Span, StaticRegion, Team, Time};
use crate::{process, symbols};
pub use ompt::has_ompt;

static BARRIER: StaticRegion = StaticRegion::new("omp barrier", Time::Waiting);
static TASKWAIT: StaticRegion = StaticRegion::new("omp taskwait", Time::Waiting);

/// A thread's part in its innermost team.
struct Member {
    /// It stays set after the thread's share, for the tasks that it runs in the closing barrier. So a
    /// worker's dangles between two regions.
    team: Cell<*const Team>,
    is_working: Cell<bool>,
}

impl Member {
    const fn new() -> Self {
        Self { team: Cell::new(std::ptr::null()), is_working: Cell::new(false) }
    }

    /// For the thread that meets a parallel region. It takes up its outer team again afterwards.
    #[inline(always)]
    fn suspend(&self) -> Suspended<'_> {
        (Restore::new(&self.team, std::ptr::null()), self.set_working(false))
    }

    /// Begins the thread's share of a team's work.
    #[inline(always)]
    fn join(&self, team: &Team) -> Work<'_> {
        self.team.set(team);
        Work { _share: team.join(), _restore: self.set_working(true) }
    }

    /// Begins a task. If the thread is working already, the task is just more of that.
    ///
    /// # Safety
    /// If the thread has a team, the task is that team's. Its region cannot end before the task does.
    #[inline(always)]
    unsafe fn run_task(&self) -> Option<Work<'_>> {
        // SAFETY: by the caller's promise, the team is still open.
        let team = (!self.is_working.get()).then(|| unsafe { self.team.get().as_ref() })?;
        team.map(|team| self.join(team))
    }

    /// Outside a team there is nobody to wait for.
    #[inline(always)]
    fn wait(&self, region: &StaticRegion) -> Option<Wait<'_>> {
        let wait = || Wait { _span: region.open(), _restore: self.set_working(false) };
        self.is_working.get().then(wait)
    }

    #[inline(always)]
    fn set_working(&self, is_working: bool) -> Restore<'_, bool> {
        Restore::new(&self.is_working, is_working)
    }
}

/// Puts a cell's earlier value back when it is dropped.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    #[inline(always)]
    fn new(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

type Suspended<'a> = (Restore<'a, *const Team>, Restore<'a, bool>);

struct Work<'a> {
    _share: Share,
    _restore: Restore<'a, bool>,
}

struct Wait<'a> {
    _span: Span,
    _restore: Restore<'a, bool>,
}

/// The row for a parallel region whose code is at this address, if the process is profiled.
fn new_row(address: usize) -> Option<Region> {
    process::begin_alone().then(|| Region::new(&symbols::function_at(address), Time::Work))
}
