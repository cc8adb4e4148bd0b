//! Turns one thread's ranges, which may overlap, into the well-nested stream that tools take.

use std::sync::Arc;

use super::trace::{Recorder, SliceRef, Trace};
use super::{CANDIDATES, Present, USER};
use crate::account::label::Label;
use crate::account::{Listener, RangeId};
use crate::sys::clock::Ticks;
use crate::sys::lock::Once;

/// Which tools took a range.
type Pushed = [bool; CANDIDATES.len()];

#[derive(Clone, Copy, Debug)]
struct OpenRange {
    range_id: RangeId,
    label: &'static Label,
    turn: Option<u64>,
    slice: Option<SliceRef>,
    is_pushed: Pushed,
}

pub struct RangeStack {
    tools: &'static [Present],
    trace: Option<Recorder>,
    open: Vec<OpenRange>,
    /// Empty but while a covered range closes. It is kept for its memory.
    lifted: Vec<OpenRange>,
}

impl RangeStack {
    /// For a caller that is inside the library.
    pub fn new() -> Self {
        Self { tools: super::present(), trace: None, open: Vec::new(), lifted: Vec::new() }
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
        self.open.iter_mut().for_each(|range| range.slice = None);
        if !self.is_active() {
            self.open.clear();
        }
    }

    /// After a reset, the open ranges go on from `now` in the emptied trace.
    pub fn restart_trace(&mut self, now: Ticks) {
        let Some(trace) = &mut self.trace else { return };
        trace.restart();
        for at in 0..self.open.len() {
            let (OpenRange { label, turn, .. }, below) = (self.open[at], &mut self.open[..at]);
            self.open[at].slice = Some(trace.begin(label, turn, now, || slices(below)));
        }
    }

    pub fn close_all(&mut self, now: Ticks) {
        while let Some(range) = self.open.pop() {
            self.pop(range, now);
        }
    }

    /// The ranges above it are popped and pushed again, so that every label stays true.
    #[cold]
    fn close_covered(&mut self, range_id: RangeId, now: Ticks) {
        // A range that opened before the trace began is unknown here.
        let Some(at) = self.open.iter().rposition(|range| range.range_id == range_id) else {
            return;
        };
        self.open[at..].iter().rev().for_each(|&range| self.pop(range, now));
        let mut lifted = std::mem::take(&mut self.lifted);
        lifted.extend(self.open.drain(at..).skip(1));
        lifted
            .drain(..)
            .for_each(|range| self.opened(range.range_id, range.label, range.turn, now));
        self.lifted = lifted;
    }

    /// A forked child inherits its thread's stream, and must leave the tools alone.
    #[inline(always)]
    fn has_tools(&self) -> bool {
        !CANDIDATES.is_empty() && !self.tools.is_empty() && USER.is_this_process()
    }

    #[inline(never)]
    fn push_in_tools(&self, label: &'static Label, turn: Option<u64>) -> Pushed {
        let handles =
            label.handles.get_or_init(|| self.tools.iter().map(|_| Once::new()).collect());
        std::array::from_fn(|at| {
            self.tools.get(at).is_some_and(|(_, tool)| {
                tool.push(label, *handles[at].get_or_race(|| tool.register(label)), turn)
            })
        })
    }

    #[inline(never)]
    fn pop_in_tools(&self, label: &Label, is_pushed: Pushed) {
        let handles = label.handles.get().into_iter().flatten();
        for (((_, tool), handle), is_pushed) in self.tools.iter().zip(handles).zip(is_pushed) {
            if let Some(&handle) = handle.get().filter(|_| is_pushed) {
                tool.pop(handle);
            }
        }
    }

    #[inline(always)]
    fn pop(&self, range: OpenRange, now: Ticks) {
        if self.has_tools() {
            self.pop_in_tools(range.label, range.is_pushed);
        }
        if let (Some(trace), Some(slice)) = (&self.trace, range.slice) {
            trace.end(slice, now);
        }
    }
}

impl Drop for RangeStack {
    fn drop(&mut self) {
        // A signal handler has called `exit`, and this thread may hold the trace's locks.
        if crate::sys::reentry::is_in_library() {
            std::mem::forget(self.trace.take());
        }
    }
}

fn slices(ranges: &mut [OpenRange]) -> impl Iterator<Item = &mut SliceRef> {
    ranges.iter_mut().filter_map(|range| range.slice.as_mut())
}

impl Listener for RangeStack {
    fn opened(&mut self, range_id: RangeId, label: &'static Label, turn: Option<u64>, now: Ticks) {
        let is_pushed = if self.has_tools() {
            self.push_in_tools(label, turn)
        } else {
            [false; CANDIDATES.len()]
        };
        let below = &mut self.open;
        let slice =
            self.trace.as_mut().map(|trace| trace.begin(label, turn, now, || slices(below)));
        self.open.push(OpenRange { range_id, label, turn, slice, is_pushed });
    }

    fn closed(&mut self, range_id: RangeId, now: Ticks) {
        match self.open.pop_if(|range| range.range_id == range_id) {
            Some(range) => self.pop(range, now),
            None => self.close_covered(range_id, now),
        }
    }
}
