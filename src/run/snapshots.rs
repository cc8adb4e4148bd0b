//! When the snapshots of an open run are written.
//!
//! A snapshot is the run's files as they would be if it ended now, so that a process that is killed
//! keeps its profile. The writer thread calls [`Snapshots::write_if_due`] in a loop, and sleeps in
//! between. Reports and traces have a schedule each, since a trace takes far longer to write.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::ending::EndState;
use super::outputs::Outputs;
use super::writer::OutputWriter;
use crate::sys::console::warn_once;

/// After a snapshot, its schedule rests at least this many times as long as the snapshot took. So
/// the two schedules together take at most a twentieth of the run's time.
const REST: u32 = 39;

pub struct Snapshots {
    period: Duration,
    /// When the next snapshot is due, and whether it is of the traces or of the reports.
    schedules: Vec<(Instant, bool)>,
    has_failed: AtomicBool,
}

impl Snapshots {
    pub fn new(outputs: &Outputs) -> Self {
        let (every, mut schedules) = (outputs.options.every, Vec::new());
        for of_traces in [false, true] {
            if outputs.snapshot_files(of_traces).next().is_some() {
                schedules.extend(every.map(|period| (Instant::now() + period, of_traces)));
            }
        }
        Self { period: every.unwrap_or_default(), schedules, has_failed: false.into() }
    }

    /// Writes the next snapshot if its time has come. Returns how long the caller may sleep.
    pub fn write_if_due(&mut self, outputs: &Outputs, state: &EndState) -> Duration {
        let Some((due, of_traces)) = self.schedules.iter_mut().min() else { return Duration::MAX };
        let begun = Instant::now();
        if *due <= begun {
            let written = OutputWriter::new(outputs, state).write_snapshot(*of_traces);
            // It is no failure if the snapshot gave way to the final report.
            if let (Err(error), None) = (written, state.requested()) {
                warn_once(&self.has_failed, error);
            }
            *due = Instant::now() + (begun.elapsed() * REST).max(self.period);
            return Duration::ZERO;
        }
        *due - begun
    }
}
