use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;

use super::Trace;
use super::chunk::{Chunk, ChunkHeader, NO_TURN, Slice, pack, pack_name, unpack};
use crate::account::Listener;
use crate::account::label::{Label, Subject};
use crate::sys::clock::{Ticks, scripted::at};
use crate::tests::scripted;
use crate::tools::RangeStack;

/// A thread's number, and a slice's start and end.
type ThreadSlice = (u64, Ticks, Ticks);

/// One thread's stream, and all that it has closed.
struct TracedThread {
    range_stack: RangeStack,
    label: &'static Label,
    number: u64,
    now: Ticks,
    open: Vec<Ticks>,
    closed: Vec<ThreadSlice>,
}

impl TracedThread {
    fn new(trace: &Arc<Trace>) -> Self {
        let mut range_stack = RangeStack::new();
        range_stack.set_trace(Some(Arc::clone(trace)), 0);
        let label = Label::of("slice".to_owned(), Subject::Region { id: None });
        let number = trace.threads.load(Relaxed);
        Self { range_stack, label, number, now: 0, open: Vec::new(), closed: Vec::new() }
    }

    /// Tickets are starts, which all differ.
    fn open(&mut self) {
        self.now += 1;
        self.range_stack.opened(self.now, self.label, None, self.now);
        self.open.push(self.now);
    }

    fn close_after(&mut self, ticks: Ticks) {
        if let Some(start) = self.open.pop() {
            self.now += ticks;
            self.range_stack.closed(start, self.now);
            self.closed.push((self.number, start, self.now));
        }
    }

    /// Lengths spread over five powers of ten.
    fn step(&mut self, random: &mut Rng) {
        if random.usize(..8) > self.open.len() {
            self.open();
        } else {
            self.close_after((random.f64() * 12.0).exp() as Ticks);
        }
    }

    fn finish(mut self) -> Vec<ThreadSlice> {
        (0..self.open.len()).for_each(|_| self.close_after(1));
        self.closed
    }
}

fn spans(trace: &Trace) -> Vec<ThreadSlice> {
    let spans = |chunk: Chunk<'_>| -> Vec<ThreadSlice> {
        chunk.slices().map(|slice| (chunk.header().thread, slice.start, slice.end)).collect()
    };
    trace.contents().chunks().into_iter().flat_map(spans).collect()
}

fn bytes(trace: &Trace) -> usize {
    let timeline = trace.timeline();
    timeline.store.lock().allocated_bytes() + timeline.buffer_bytes.load(Relaxed)
}

#[test]
fn a_full_trace_keeps_every_slice_above_the_length_that_it_names() {
    // Lives of 20 steps make thousands of threads.
    for (seed, limit, life) in [(1, 200_000, 100_000), (2, 200_000, 20), (3, 50_000, 3000)] {
        scripted(|| {
            let (trace, mut random) = (Arc::new(Trace::new(limit)), Rng::with_seed(seed));
            let (mut writers, mut all) = ([(); 4].map(|()| TracedThread::new(&trace)), Vec::new());
            for step in 0..150_000 {
                let writer = &mut writers[random.usize(..4)];
                writer.step(&mut random);
                if random.usize(..life) == 0 {
                    all.extend(std::mem::replace(writer, TracedThread::new(&trace)).finish());
                }
                assert!(step % 50 != 0 || bytes(&trace) <= limit, "seed {seed}, step {step}");
            }
            all.extend(writers.into_iter().flat_map(TracedThread::finish));

            let (kept, missing) = (spans(&trace), trace.missing());
            assert_eq!(kept.len() as u64 + missing.slices, all.len() as u64);
            let long = |spans: &[ThreadSlice]| -> BTreeSet<ThreadSlice> {
                let is_long = |(_, start, end): &ThreadSlice| end - start >= missing.below_nanos;
                spans.iter().copied().filter(is_long).collect()
            };
            assert_eq!(long(&kept), long(&all));
            assert!(missing.slices > 0 && bytes(&trace) > limit / 2, "seed {seed}");
            assert!(long(&kept).len() > kept.len() / 2, "seed {seed}");
        });
    }
}

#[test]
fn a_trace_with_no_room_still_shows_what_is_open() {
    scripted(|| {
        let trace = Arc::new(Trace::new(0));
        let mut writer = TracedThread::new(&trace);
        for _ in 0..3000 {
            writer.open();
            writer.open();
            writer.close_after(5);
        }
        at(writer.now + 100);
        let open = spans(&trace).into_iter().filter(|(.., end)| *end == writer.now + 100);
        assert_eq!(open.map(|(_, start, _)| start).collect::<Vec<_>>(), writer.open);
    });
}

#[test]
fn a_sweep_is_spread_over_many_filings() {
    scripted(|| {
        let (trace, mut random) = (Arc::new(Trace::new(4 << 20)), Rng::with_seed(1));
        let (mut writer, mut most) = (TracedThread::new(&trace), 0);
        let timeline = trace.timeline();
        for _ in 0..1_000_000 {
            let before = timeline.dropped.load(Relaxed);
            writer.step(&mut random);
            most = most.max(timeline.dropped.load(Relaxed) - before);
        }
        assert!(trace.missing().slices > 100_000 && most < 8192, "{most}");
    });
}

#[test]
fn slices_ahead_of_the_clock_are_kept_and_open_ones_enclose_them() {
    scripted(|| {
        let trace = Arc::new(Trace::new(1 << 20));
        let mut writer = TracedThread::new(&trace);
        writer.now = 1000;
        writer.open();
        writer.open();
        writer.close_after(50);
        at(10);
        assert_eq!(spans(&trace), [(1, 1001, 1052), (1, 1002, 1052)]);
    });
}

#[test]
fn a_reader_beside_a_writer_gets_each_slice_once_and_outer_ones_first() {
    scripted(|| {
        let (trace, is_done) = (Arc::new(Trace::new(40_000)), AtomicBool::new(false));
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let (mut writer, mut random) = (TracedThread::new(&trace), Rng::with_seed(1));
                (0..400_000).for_each(|_| writer.step(&mut random));
                is_done.store(true, Relaxed);
            });
            while !is_done.load(Relaxed) {
                let mut spans: Vec<_> = spans(&trace).into_iter().enumerate().collect();
                crate::sys::sort::by_key(&mut spans, |(_, span)| *span);
                let mut around: Vec<(usize, ThreadSlice)> = Vec::new();
                for (place, span @ (_, start, end)) in spans {
                    around.retain(|(_, outer)| outer.2 > start);
                    let is_in_library = |(outer_place, outer): &(usize, ThreadSlice)| {
                        *outer_place < place && outer.1 < start && end <= outer.2
                    };
                    assert!(around.iter().all(is_in_library));
                    around.push((place, span));
                }
            }
        });
    });
}

#[test]
fn packing_keeps_slices_of_any_size_and_cuts_a_long_name() {
    let mut random = Rng::with_seed(1);
    let mut ticks = || random.u64(..1 << 62) >> random.u32(..62);
    let slices =
        [NO_TURN, 0, NO_TURN - 1].repeat(1000).into_iter().zip(0..).map(|(turn, label)| {
            let start = ticks();
            Slice { start, end: start + ticks(), label, turn }
        });
    let (slices, mut words) = (slices.collect::<Vec<_>>(), Vec::new());
    let header = ChunkHeader { thread: 1, batch: 0, piece: 0, base: 1 << 31 };
    pack(header, &pack_name(&"€".repeat(100)), slices.iter().copied(), &mut words);
    let (unpacked, sizes): (Vec<_>, BTreeSet<_>) =
        unpack(&words).flat_map(Chunk::sized_slices).unzip();
    assert_eq!((unpacked, sizes), (slices, [3, 4, 5, 6].into()));
    assert!(unpack(&words).all(|chunk| chunk.thread_name() == "€".repeat(85)));
}
