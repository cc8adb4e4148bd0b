//! The saved report. `docs/formats.md` and `Report::save` describe it. A change that an older
//! release could misread needs a new version, and every older version must still be read.
//!
//! This file writes the top level and `read` reads it. `runs`, `tree` and `row` each write and read
//! one part. `writer` and `parsed` know JSON, but nothing of the format.

mod activity;
mod limits;
mod parsed;
mod read;
mod row;
mod runs;
mod serialize;
mod steps;
mod tree;
pub(super) mod writer;

use std::io::{self, Write};
use std::path::Path;

pub use read::ReadError;
use strum::IntoEnumIterator;
use writer::JsonWriter;

use super::Format;
use crate::report::metadata::Metadata;
use crate::report::{Count, Report, Section};

const FORMAT: &str = "timeprofile";
const VERSION: u64 = 3;

/// The lists of rows, by their keys. The last is left out if it is empty.
const TREES: [(&str, Section); 4] = [
    ("profiles", Section::Profiles),
    ("global", Section::Global),
    ("regions", Section::Regions),
    ("erased", Section::Profiles),
];

impl Report {
    /// Saves the report as JSON, which [`load`](Self::load) reads back without loss. The file is
    /// replaced atomically. A report that is too large to be loaded is an error.
    ///
    /// A report may have 512 MiB, and a million entries in each list. One that jq or an editor has
    /// saved again reads the same, also with a byte order mark, as UTF-16 or with other line ends.
    /// A truncated, foreign, damaged or newer file gets an error that says which.
    ///
    /// # The format
    ///
    /// The manual's page `formats.md` has the fields that scripts usually want. These are the
    /// others. `findings`, `efficiency`, the percentiles and `stddev_ns` follow from the rest, and
    /// are not read back.
    ///
    /// | Field | Meaning |
    /// |---|---|
    /// | `sources` | Whose work it holds: a list of `run`, `launch`, `first_rank` and `last_rank`, with `forked: true` for a forked worker |
    /// | `repeats` | Only in a report of several runs: each one's own times |
    /// | `counts` | Those above zero of `threads`, `region_threads`, `resets`, `untimed_scopes`, `untimed_regions`, `regions_closed_early`, `untraced_slices`, `clock_jumps` and `interrupted_threads`; and `untraced_below_ns`, which merges as a maximum |
    /// | `misuses` | The calls from C, C++ or Fortran that were refused: a list of `place`, `message` and `count`. Past 100 entries, one more stands for all others |
    /// | `activity` | What the processes did as a whole |
    /// | `erased` | The rows that `tp.reset()` took out of `profiles`. Only [`since`](Self::since) uses them |
    ///
    /// A source's `run` is 16 hexadecimal digits that no other run has. The ranks of a run under
    /// the feature `mpi` share them. Its `launch` is the same for all processes that were started
    /// together, and differs for a repeat. It is a hash of the launcher's variables, and is left
    /// out if there are none that tell, as under MPICH without the feature.
    ///
    /// The date and the times in `run` cover what the timers do. They count from the first use of
    /// the library, the last `reset`, or where a later or forked run begins. The peak memory is the
    /// process's since it started, and in a merged report that of the largest process. Windows
    /// gives none.
    ///
    /// ## Activity
    ///
    /// | Field | Meaning |
    /// |---|---|
    /// | `busy_ns`, `waiting_ns` | Summed over processes: the wall time less the main thread's waiting, and that waiting |
    /// | `least_busy_ns`, `most_busy_ns`, `busiest_rank`, `longest_wall_ns` | The extremes over processes |
    /// | `by_rank` | For up to 64 ranges of ranks: `count`, `busy_ns` and the extremes of that |
    /// | `thread_work_ns`, `thread_capacity_ns`, `most_threads` | The two sides of the threads' efficiency, and the largest team |
    /// | `least_untimed_ns`, `most_untimed_ns` | Bounds on the wall time outside every timer |
    /// | `run_queue` | The thread that waited longest for a CPU: `ns`, `rank` and `thread`; how many `cpus` it may use, and their hash `cpu_set`; and the `threads` and `ranks` that share them. `all_threads_ns` is the wait of all threads together. What a worker may have waited with no task, while the main thread ran serial code, is left out |
    ///
    /// ## Rows
    ///
    /// | Field | Meaning |
    /// |---|---|
    /// | `squares` | The sum of the squared intervals, in ns², which merging needs |
    /// | `finished_ns` | The sum of the finished intervals, if one was open |
    /// | `threads` | For a region or a TOTAL, the threads that timed it |
    /// | `workers` | Other threads worked here, so `self_ns` includes any waiting for them |
    /// | `over_threads` | As `ranks`, over the threads of all processes: `count`, and for `total` and `self` the `min_ns`, `max_ns`, and the `slowest` rank and `thread` (0 if left out) |
    /// | `thread` | In its place, if each process had the row on one thread: that thread's number |
    /// | `slowest_ranks_work_ns` | `work_ns` on the rank that was busy longest, if that differs |
    /// | `threads_here`, `who_is_here` | How many threads had it as their innermost region, and the rank and thread of up to 8 of them, in one flat list |
    /// | `histogram` | The lengths of its intervals |
    /// | `steps` | On the row `iteration` of a loop, its series |
    ///
    /// In a histogram, each doubling of the length has 16 buckets. Bucket `b = 16e + m`, with `m`
    /// below 16, begins at `2^e × (1 + m/16) − 1` nanoseconds and ends where the next begins. There
    /// are 1,040. The list has a count for each bucket from 0 on, and `-N` stands for `N` empty
    /// ones: `[-160, 3, -1, 5]` is 3 intervals from 1,023 ns and 5 from 1,151 ns. A percentile is
    /// the middle of the bucket in which the running count reaches that share, kept between
    /// `min_ns` and `max_ns`.
    ///
    /// ## Steps
    ///
    /// | Field | Meaning |
    /// |---|---|
    /// | `outermost` | Whether the loop ran inside no other |
    /// | `slowest_turn`, `slowest_ns` | The longest turn's number and length |
    /// | `turns_per_bin`, `first_turn` | Bin `i` begins at turn `first_turn + i × turns_per_bin`. The width is a power of two, and the first turn is 0 if left out |
    /// | `turns`, `total_ns`, `max_ns` | For each of up to 256 bins: its finished turns, their sum and the longest |
    /// | `work_ns`, `most_work_ns`, `slowest_rank` | For each bin of an outermost loop: its time less its waiting, the most that any rank did, and that rank. These lists and the next two are left out if they are all zeros |
    /// | `cpu_ns` | The CPU time of the loop's thread, which is read at most once a millisecond |
    /// | `memory_growth_bytes`, `memory_rank` | How far the peak memory had grown since the loop began, on the rank where that is most |
    /// | `regions_ns` | For the regions directly inside an outermost loop, by name: the time in each bin |
    /// | `inner` | For those and deeper ones: `path`, the `calls` in each bin, and for the deeper ones `total_ns`. `work_ns` is that time less its waiting, and `of_slowest_ns` the part of that work on each bin's slowest rank. Each is left out if it equals the one before |
    ///
    /// ## Repeats
    ///
    /// The first 100 runs are kept. Past 10,000 rows fewer are, down to 5.
    ///
    /// | Field | Meaning |
    /// |---|---|
    /// | `launch`, `job_id`, `started_s`, `wall_ns`, `executable`, `threads`, `stated_threads` | As for the report, where known. The last is its metadata `threads` |
    /// | `processes`, `ranks`, `forked` | Its processes, the first and last of each range of their ranks, and its forked workers |
    /// | `longest_ns` | The longest busy time and wall time of its ranks |
    /// | `times_ns` | For each row: the most total, self time and own work of any rank; then its work and own work, with idle time, summed over ranks. The key is the 64-bit FNV-1a hash of `profiles` or `regions` and the names on its path, each followed by the byte 0xff |
    /// | `slowest_ns` | In its place in version 2: total and self time on the busiest thread, then on the slowest rank |
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.export(Format::Json, path)
    }

    /// What one rank sends to another: the saved report without the findings and figures that follow from the rest.
    #[doc(hidden)]
    pub fn write_message(&self, out: &mut Vec<u8>) -> io::Result<()> {
        write(self, true, out)
    }
}

/// Each field and each row gets one line, which keeps a file short and suits `grep` and `diff`.
pub fn write(report: &Report, omits_derived: bool, out: &mut dyn Write) -> io::Result<()> {
    limits::check_entries(report)?;
    let (json, measurements) = (&mut JsonWriter::default(), &report.measurements);
    json.omits_derived = omits_derived;
    line(json.open("{"), "format").text(FORMAT);
    line(json, "version").integer(VERSION);
    line(json, "partial").flag(report.is_partial);
    line(json, "rank").integer(report.rank);
    line(json, "processes").integer(report.processes);
    runs::write_sources(line(json, "sources"), &report.sources);
    if !report.each_run.is_empty() {
        line(json, "repeats").open("[");
        report.each_run.iter().for_each(|repeat| runs::write_repeat(json, repeat));
        json.close("]");
    }
    line(json, "run").open("{").metadata(&report.collected).close("}");
    line(json, "metadata").open("{").metadata(&report.metadata).close("}");
    let mut counts = Metadata::new();
    for count in Count::iter().filter(|&count| report.counts()[count] > 0) {
        counts.insert(<&str>::from(count).into(), report.counts()[count].into());
    }
    line(json, "counts").open("{").metadata(&counts).close("}");
    if measurements.misuses.iter().next().is_some() {
        line(json, "misuses").open("[");
        for (misuse, count) in measurements.misuses.iter() {
            json.open("{").key("place").text(&misuse.place);
            json.key("message").text(&misuse.message);
            json.key("count").integer(count);
            json.close("}");
        }
        json.close("]");
    }
    line(json, "findings").open("[");
    let findings = if omits_derived { Vec::new() } else { report.findings() };
    findings.iter().for_each(|finding| serialize::write_finding(json, finding));
    json.close("]");
    if let Some(measured) = measurements.activity.clone() {
        activity::write_efficiency(line(json, "efficiency"), report.efficiency());
        activity::write(line(json, "activity"), measured);
    }
    let erased = Some(&measurements.erased).filter(|tree| !tree.rows().is_empty());
    for (tree, (key, section)) in measurements.trees().into_iter().chain(erased).zip(TREES) {
        tree::write(line(json, key), section, tree, report.processes > 1, out)?;
    }
    json.close("\n}\n");
    limits::flush(json, out)
}

/// Begins a field of the top level.
fn line<'a>(json: &'a mut JsonWriter, key: &'static str) -> &'a mut JsonWriter {
    json.open("\n").key(key)
}
