//! Turns one thread's ranges, which may overlap, into the well-nested stream that tools take.

use std::sync::Arc;

use super::trace::{Recorder, SliceRef, Trace};
use super::{CANDIDATES, Present, USER};
use crate::account::{Listener, Ticket};
use crate::sys::clock::Ticks;
use crate::tools::label::Label;

#[derive(Clone, Copy, Debug)]
struct Range {
    ticket: Ticket,
    label: &'static Label,
    turn: Option<u64>,
    slice: Option<SliceRef>,
    /// Which tools took it.
    is_pushed: [bool; CANDIDATES.len()],
}

pub struct Stream {
    tools: &'static [Present],
    trace: Option<Recorder>,
    open: Vec<Range>,
}

impl Stream {
    /// For a caller that is inside the library.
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

    pub fn set_trace(&mut self, trace: Option<Arc<Trace>>) {
        self.trace = trace.map(Recorder::new);
        self.open.iter_mut().for_each(|range| range.slice = None);
        if !self.is_active() {
            self.open.clear();
        }
    }

    /// After a reset, the open ranges go on from `now` in the emptied trace.
    pub fn restart_trace(&mut self, now: Ticks) {
        let Some(trace) = &mut self.trace else { return };
        trace.restart();
        for range in &mut self.open {
            range.slice = trace.begin(range.label, range.turn, now);
        }
    }

    pub fn close_all(&mut self, now: Ticks) {
        while let Some(range) = self.open.pop() {
            self.pop(range, now);
        }
    }

    /// The ranges above it are popped and pushed again, so that every label stays true.
    #[cold]
    fn close_covered(&mut self, ticket: Ticket, now: Ticks) {
        // A range that opened before the trace began is unknown here.
        let Some(at) = self.open.iter().rposition(|range| range.ticket == ticket) else { return };
        self.open[at..].iter().rev().for_each(|&range| self.pop(range, now));
        for above in at + 1..self.open.len() {
            let range = self.open[above];
            self.open[above - 1] = self.push(range.ticket, range.label, range.turn, now);
        }
        self.open.pop();
    }

    /// A forked child inherits its thread's stream, and must leave the tools alone.
    #[inline(always)]
    fn has_tools(&self) -> bool {
        !self.tools.is_empty() && USER.is_this_process()
    }

    #[inline(always)]
    fn push(
        &mut self,
        ticket: Ticket,
        label: &'static Label,
        turn: Option<u64>,
        now: Ticks,
    ) -> Range {
        let mut is_pushed = [false; CANDIDATES.len()];
        if self.has_tools() {
            for (((_, tool), handle), is_pushed) in
                self.tools.iter().zip(&label.handles).zip(&mut is_pushed)
            {
                *is_pushed = tool.push(label, *handle.get_or_race(|| tool.register(label)), turn);
            }
        }
        let slice = self.trace.as_mut().and_then(|trace| trace.begin(label, turn, now));
        Range { ticket, label, turn, slice, is_pushed }
    }

    #[inline(always)]
    fn pop(&self, range: Range, now: Ticks) {
        if self.has_tools() {
            for (((_, tool), handle), is_pushed) in
                self.tools.iter().zip(&range.label.handles).zip(range.is_pushed)
            {
                if let Some(&handle) = handle.get().filter(|_| is_pushed) {
                    tool.pop(handle);
                }
            }
        }
        if let (Some(trace), Some(slice)) = (&self.trace, range.slice) {
            trace.end(slice, now);
        }
    }
}

impl Listener for Stream {
    fn opened(&mut self, ticket: Ticket, label: &'static Label, turn: Option<u64>, now: Ticks) {
        let range = self.push(ticket, label, turn, now);
        self.open.push(range);
    }

    fn closed(&mut self, ticket: Ticket, now: Ticks) {
        match self.open.pop_if(|range| range.ticket == ticket) {
            Some(range) => self.pop(range, now),
            None => self.close_covered(ticket, now),
        }
    }
}
