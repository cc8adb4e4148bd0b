//! Turns one thread's ranges, which may overlap, into the well-nested pushes and pops that vendors'
//! tools and the trace need.
//!
//! Timers may stop in any order. For `start A, start B, stop A, stop B`, the tools see `push A,
//! push B`, then `pop B, pop A, push B`, and at last `pop B`. So B appears in two pieces, but at
//! every moment the stack holds exactly the timers that are running.

use std::sync::Arc;

use super::trace::{Recorder, Trace};
use super::{CANDIDATES, Present, TOOLS};
use crate::account::label::Label;
use crate::account::{Listener, RangeId};
use crate::sys::clock::Ticks;
use crate::sys::host::undisturbed;
use crate::sys::lock::Once;

/// For each tool that took a range, the handle with which to pop it.
type Pushed = [Option<usize>; CANDIDATES.len()];

#[derive(Clone, Copy, Debug)]
struct OpenRange {
    range_id: RangeId,
    label: &'static Label,
    turn: Option<u64>,
    pushed: Pushed,
}

pub struct RangeStack {
    tools: &'static [Present],
    trace: Option<Recorder>,
    open: Vec<OpenRange>,
}

impl RangeStack {
    /// The caller holds the re-entry guard.
    pub fn new() -> Self {
        Self { tools: super::present(), trace: None, open: Vec::new() }
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        !self.tools.is_empty() || self.trace.is_some()
    }

    #[inline]
    pub fn as_listener(&mut self) -> Option<&mut (dyn Listener + 'static)> {
        if self.is_active() { Some(self) } else { None }
    }

    /// `place` is the thread's number in reports.
    pub fn set_trace(&mut self, trace: Option<Arc<Trace>>, place: u32) {
        self.trace = trace.map(|trace| Recorder::new(trace, place));

        if !self.is_active() {
            self.open.clear();
        }
    }

    /// After a reset, the open ranges go on from `now` in the emptied trace.
    pub fn restart_trace(&mut self, now: Ticks) {
        let Some(trace) = &mut self.trace else { return };
        trace.restart();
        self.open.iter().for_each(|range| trace.begin(range.label, range.turn, now));
    }

    pub fn close_all(&mut self, now: Ticks) {
        (0..self.open.len()).rev().for_each(|at| self.pop(at, now));
        self.open.clear();
    }

    /// Closes a range that is not the innermost. The ranges above it are popped and pushed again.
    #[cold]
    fn close_covered(&mut self, range_id: RangeId, now: Ticks) {
        // A range that opened before the trace began is unknown here.
        let Some(at) = self.open.iter().rposition(|range| range.range_id == range_id) else {
            return;
        };
        (at..self.open.len()).rev().for_each(|above| self.pop(above, now));
        self.open.remove(at);
        for above in at..self.open.len() {
            let OpenRange { label, turn, .. } = self.open[above];
            self.open[above].pushed = self.push(label, turn, now);
        }
    }

    /// A forked child inherits its thread's stack, and must leave the tools alone.
    #[inline(always)]
    fn has_tools(&self) -> bool {
        !CANDIDATES.is_empty() && !self.tools.is_empty() && TOOLS.is_ours()
    }

    #[inline(never)]
    fn push_in_tools(&self, label: &'static Label, turn: Option<u64>) -> Pushed {
        undisturbed(|| {
            let handles =
                label.handles.get_or_init(|| self.tools.iter().map(|_| Once::new()).collect());
            let mut pushed = Pushed::default();
            for (((_, tool), handle), pushed) in self.tools.iter().zip(handles).zip(&mut pushed) {
                let handle = *handle.get_or_race(|| tool.register(label));
                *pushed = tool.push(label, handle, turn).then_some(handle);
            }
            pushed
        })
    }

    #[inline(never)]
    fn pop_in_tools(&self, pushed: &Pushed) {
        undisturbed(|| {
            for ((_, tool), handle) in self.tools.iter().zip(pushed) {
                handle.inspect(|&handle| tool.pop(handle));
            }
        });
    }

    #[inline(always)]
    fn push(&mut self, label: &'static Label, turn: Option<u64>, now: Ticks) -> Pushed {
        let pushed =
            if self.has_tools() { self.push_in_tools(label, turn) } else { Pushed::default() };
        if let Some(trace) = &mut self.trace {
            trace.begin(label, turn, now);
        }
        pushed
    }

    #[inline(always)]
    fn pop(&mut self, at: usize, now: Ticks) {
        if self.has_tools() {
            self.pop_in_tools(&self.open[at].pushed);
        }
        if let Some(trace) = &mut self.trace {
            trace.end(now);
        }
    }
}

impl Drop for RangeStack {
    fn drop(&mut self) {
        // If a signal handler has called `exit`, this thread may already hold the locks that
        // dropping the recorder takes.
        if crate::sys::reentry::is_in_library() {
            std::mem::forget(self.trace.take());
        }
    }
}

impl Listener for RangeStack {
    #[inline(always)]
    fn opened(&mut self, range_id: RangeId, label: &'static Label, turn: Option<u64>, now: Ticks) {
        let pushed = self.push(label, turn, now);
        self.open.push(OpenRange { range_id, label, turn, pushed });
    }

    #[inline(always)]
    fn closed(&mut self, range_id: RangeId, now: Ticks) {
        if self.open.last().is_none_or(|range| range.range_id != range_id) {
            return self.close_covered(range_id, now);
        }
        self.pop(self.open.len() - 1, now);
        self.open.pop();
    }
}
