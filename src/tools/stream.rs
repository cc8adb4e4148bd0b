//! Turns one thread's ranges, which may overlap, into the well-nested stream that tools take.

use std::sync::Arc;

use super::Tool;
use super::trace::{Recorder, SliceRef, Trace};
use crate::account::{Listener, Ticket};
use crate::sys::clock::Ticks;
use crate::tools::label::Label;

#[derive(Clone, Copy, Debug)]
struct Range {
    ticket: Ticket,
    label: &'static Label,
    turn: Option<u64>,
    slice: Option<SliceRef>,
}

pub struct Stream {
    tools: &'static [(&'static str, Box<dyn Tool>)],
    trace: Option<Recorder>,
    open: Vec<Range>,
}

impl Stream {
    pub fn new() -> Self {
        Self { tools: &super::TOOLS.present, trace: None, open: Vec::new() }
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
            self.open[above - 1] =
                Range { slice: self.push(range.label, range.turn, now), ..range };
        }
        self.open.pop();
    }

    #[inline(always)]
    fn push(&mut self, label: &'static Label, turn: Option<u64>, now: Ticks) -> Option<SliceRef> {
        for ((_, tool), handle) in self.tools.iter().zip(&label.handles) {
            tool.push(label, *handle.get_or_init(|| tool.register(label)), turn);
        }
        self.trace.as_mut()?.begin(label, turn, now)
    }

    #[inline(always)]
    fn pop(&self, range: Range, now: Ticks) {
        for ((_, tool), handle) in self.tools.iter().zip(&range.label.handles) {
            tool.pop(handle.get().copied().unwrap_or_default());
        }
        if let (Some(trace), Some(slice)) = (&self.trace, range.slice) {
            trace.end(slice, now);
        }
    }
}

impl Listener for Stream {
    fn opened(&mut self, ticket: Ticket, label: &'static Label, turn: Option<u64>, now: Ticks) {
        let slice = self.push(label, turn, now);
        self.open.push(Range { ticket, label, turn, slice });
    }

    fn closed(&mut self, ticket: Ticket, now: Ticks) {
        match self.open.pop_if(|range| range.ticket == ticket) {
            Some(range) => self.pop(range, now),
            None => self.close_covered(ticket, now),
        }
    }
}
