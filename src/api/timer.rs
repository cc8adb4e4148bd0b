//! A stopwatch that stands alone.

use std::panic::Location;
use std::time::Duration;

use crate::account::{Accumulator, Caller, Intervals, NO_TURN};
use crate::api::error::Error;
use crate::report::Stats;
use crate::sys::clock::{self, Ticks};
use crate::sys::enable::Live;

/// A stopwatch with a profile's statistics, which appears in no report and no tool.
///
/// ```
/// let mut timer = timeprofile::Timer::new();
/// timer.start()?;
/// timer.stop()?;
/// println!("{:?} of {:?}", timer.last(), timer.stats().total());
/// # Ok::<(), timeprofile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Timer(Live<Stopwatch>);

#[derive(Clone, Debug)]
struct Stopwatch {
    intervals: Accumulator,
    started_at: Option<Caller>,
}

impl Stopwatch {
    #[inline]
    fn now(&self) -> Ticks {
        clock::now().max(self.intervals.started())
    }

    #[inline]
    #[track_caller]
    fn check_idle(&self) -> Result<(), Error> {
        let at = Location::caller();
        self.started_at.map_or(Ok(()), |started_at| Err(Error::TimerRunning { at, started_at }))
    }
}

impl Timer {
    /// A timer that has not run.
    #[inline]
    pub fn new() -> Self {
        Self(Live::new(|| Stopwatch { intervals: Accumulator::default(), started_at: None }))
    }

    /// Begins an interval. It is an error if one is open.
    #[inline]
    #[track_caller]
    pub fn start(&mut self) -> Result<(), Error> {
        let Some(state) = self.0.get_mut() else { return Ok(()) };
        state.check_idle()?;
        state.started_at = Some(Location::caller());
        state.intervals.start(clock::now());
        Ok(())
    }

    /// Ends the open interval. It is an error if there is none.
    #[inline]
    #[track_caller]
    pub fn stop(&mut self) -> Result<(), Error> {
        let Some(state) = self.0.get_mut() else { return Ok(()) };
        if state.started_at.take().is_none() {
            return Err(Error::TimerNotRunning { at: Location::caller() });
        }
        let now = state.now();
        while state
            .intervals
            .add(state.intervals.elapsed(now), NO_TURN, clock::tick_length())
            .is_none()
        {
            state.intervals.make_room(true);
        }
        Ok(())
    }

    /// The length of the open interval so far, or zero if there is none.
    #[inline]
    pub fn peek(&self) -> Duration {
        let running = self.0.get().filter(|state| state.started_at.is_some());
        running
            .map_or(Duration::ZERO, |state| clock::duration(state.intervals.elapsed(state.now())))
    }

    /// The length of the last finished interval, or zero if there is none.
    #[inline]
    pub fn last(&self) -> Duration {
        self.0.get().map_or(Duration::ZERO, |state| clock::duration(state.intervals.last()))
    }

    /// Whether an interval is open.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.0.get().is_some_and(|state| state.started_at.is_some())
    }

    /// Forgets all intervals. It is an error while one is open.
    #[inline]
    #[track_caller]
    pub fn reset(&mut self) -> Result<(), Error> {
        if let Some(state) = self.0.get() {
            state.check_idle()?;
        }
        *self = Self::new();
        Ok(())
    }

    /// The figures of all intervals, an open one included.
    #[inline]
    pub fn stats(&self) -> Stats {
        let Some(state) = self.0.get() else { return Stats::default() };
        let open = state.started_at.map(|_| state.intervals.elapsed(state.now()));
        Intervals::of(&state.intervals).into_row(open).0
    }
}

impl Default for Timer {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}
