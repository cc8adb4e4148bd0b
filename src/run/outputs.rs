//! Which files a run writes, and what goes into them.
//!
//! [`Outputs::prepare`] turns the options into paths when the run opens, so that a bad path is an
//! error then and not hours later. The other methods capture the run's report, and render it in
//! each file's format. `writer.rs` does the writing.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::ending::Ending;
use super::launcher::Placement;
use super::options::{Content, OnSlip, Options};
use super::share::RunShare;
use super::{RunError, paths};
use crate::account::Skipped;
use crate::output::Format;
use crate::output::table::Tables;
use crate::output::table::layout::TextLayout;
use crate::report::{Count, Report, collected};
use crate::sys::file_name_lock::FileNameLock;
use crate::sys::lock::Lock;
use crate::sys::stream::is_stream;
use crate::sys::{console, file};
use crate::tools::trace::{TimeOrigin, Trace};

#[derive(Debug)]
pub struct OutputFile {
    pub content: Content,
    /// This process's own file.
    pub own: PathBuf,
    /// Where the report of a whole MPI job goes, unless each rank is meant to have a file.
    pub job: Option<PathBuf>,
    /// Whether a snapshot has gone to `own`.
    pub has_snapshot: AtomicBool,
}

/// A process's rank in the group that it reports with, and in the whole job. The two differ when a
/// run is opened on a communicator that has only some of the job's ranks.
#[derive(Clone, Copy, Debug)]
pub struct Membership {
    pub group: Placement,
    pub world: Placement,
    /// Whether the group is going to merge its reports into one.
    pub merges: bool,
}

/// Everything about a run that is fixed when it opens.
#[derive(Debug)]
pub struct Outputs {
    pub options: Options,
    pub membership: Membership,
    pub trace: Option<Arc<Trace>>,
    pub skipped: Vec<Arc<Skipped>>,
    #[cfg_attr(not(feature = "json"), allow(dead_code))]
    pub origin: TimeOrigin,
    pub files: Vec<OutputFile>,
    share: RunShare,
    /// The session keeps these for good when the run ends, unless it is cancelled.
    pub name_locks: Lock<Vec<FileNameLock>>,
}

impl Outputs {
    /// Resolves and reserves the paths. A file that cannot be written now is a slip. If that is
    /// forgiven, the file is still tried later, when the program may have made its folder.
    pub fn prepare(
        options: Options,
        membership: Membership,
        on_slip: OnSlip<'_>,
    ) -> Result<Self, RunError> {
        let Membership { group, world, merges } = membership;
        let mut files: Vec<OutputFile> = Vec::new();
        for (content, template) in &options.files {
            let own = template.resolve(world.rank, world.has_company());
            // Several groups each write a report, told apart by their first rank.
            let job = (merges && !template.has("{rank}") && !content.is_trace())
                .then(|| template.resolve(world.rank, group.ranks != world.ranks));
            if files.iter().any(|earlier| file::is_same(&earlier.own, &own)) {
                let cause = io::Error::other("two outputs would be written to it");
                on_slip(RunError::Write { path: own, cause })?;
                continue;
            }
            let check_job =
                |()| job.as_deref().filter(|_| group.rank == 0).map_or(Ok(()), check_writable);
            check_writable(&own).and_then(check_job).or_else(on_slip)?;
            files.push(OutputFile { content: *content, own, job, has_snapshot: false.into() });
        }
        let is_traced = files.iter().any(|output| output.content.is_trace());
        let trace = is_traced.then(|| Arc::new(Trace::new(options.trace_bytes)));
        let (share, origin, name_locks) = (RunShare::begin(), TimeOrigin::now(), Lock::default());
        let skipped = options.skipped_crates.iter().map(|name| Skipped::new(name).into()).collect();
        let mut outputs =
            Self { options, membership, trace, skipped, origin, files, share, name_locks };
        outputs.lock_names();
        Ok(outputs)
    }

    /// Reserves the name of each file. If another run has the name, this run's id is added to it.
    fn lock_names(&mut self) {
        let is_first = self.membership.group.rank == 0;
        let mark = format!("also-{:08x}", self.share.id.run >> 32);
        let lock_name = |path: &mut PathBuf| match paths::lock_name(path) {
            Some(lock_name) => self.name_locks.lock().push(lock_name),
            None => {
                let taken = std::mem::replace(path, paths::marked(path, &mark));
                if is_first {
                    let (taken, ours) = (taken.display(), path.display());
                    console::warn(format_args!("{taken} is another run's; this one writes {ours}"));
                }
            }
        };
        for OutputFile { own, job, .. } in &mut self.files {
            let is_both = job.as_ref() == Some(own);
            if !is_stream(own) {
                lock_name(own);
            }
            match job {
                Some(job) if is_both => job.clone_from(own),
                Some(job) if is_first && !is_stream(job) => lock_name(job),
                _ => {}
            }
        }
    }

    /// The files that a snapshot rewrites: the traces, or else the reports. A stream cannot be
    /// rewritten, so it gets only the final report.
    pub fn snapshot_files(&self, of_traces: bool) -> impl Iterator<Item = &OutputFile> {
        self.files
            .iter()
            .filter(move |file| file.content.is_trace() == of_traces && !is_stream(&file.own))
    }

    /// Removes the snapshots whose figures are in the job's files, which must have been written.
    #[cfg(any(feature = "mpi", feature = "bindings"))]
    pub fn remove_merged_snapshots(&self) {
        for OutputFile { own, job, has_snapshot, .. } in &self.files {
            let is_merged = job.as_ref().is_some_and(|job| job != own);
            if is_merged && has_snapshot.load(std::sync::atomic::Ordering::Relaxed) {
                let _ = std::fs::remove_file(own);
            }
        }
    }

    /// The run's report so far. It does not wait for device time: the caller has, if it could.
    pub fn capture(&self) -> Report {
        self.completed(self.share.so_far(self.membership.group))
    }

    /// The same, as the run's last report.
    pub fn capture_final(&self, ending: Ending) -> Report {
        let mut report = self.completed(self.share.close(self.membership.group));
        ending.stamp(&mut report);
        report
    }

    /// Adds what only the run knows: what the trace has dropped, and which `skip` options matched
    /// nothing.
    fn completed(&self, mut report: Report) -> Report {
        let missing = self.trace.as_ref().map(|trace| trace.missing()).unwrap_or_default();
        report.measurements.counts[Count::UntracedSlices] = missing.slices;
        report.measurements.counts[Count::UntracedBelowNs] = missing.below_nanos;
        let unmatched = self.skipped.iter().filter(|skipped| !skipped.has_matched());
        let unmatched: Vec<_> = unmatched.map(|skipped| skipped.name.as_str()).collect();
        if !unmatched.is_empty() {
            report.collected.insert(collected::UNMATCHED_SKIPS.into(), unmatched.join(", ").into());
        }
        report
    }

    pub fn render(&self, content: Content, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        let page = match content {
            Content::Console => TextLayout::of(console::StandardStream::Error),
            Content::Report(Format::Table) => TextLayout::PLAIN,
            Content::Report(Format::Markdown) => TextLayout::MARKDOWN,
            Content::Report(format) => return report.write_to(format, out),
            #[cfg(feature = "json")]
            Content::Trace => return self.render_trace(report, out),
        };

        let Options { shows_all, depth, min_share, width, .. } = self.options;
        let tables = if shows_all { report.tables().show_all() } else { report.tables() };
        let tables = depth.into_iter().fold(tables, Tables::depth);
        let tables = min_share.into_iter().fold(tables, Tables::min_share);
        write!(out, "{}", width.into_iter().fold(tables, Tables::width).on(page))
    }

    #[cfg(feature = "json")]
    fn render_trace(&self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        let Some(trace) = &self.trace else { return Ok(()) };
        let fact = |key| report.collected.get(key).map(ToString::to_string).unwrap_or_default();
        let (world, mut name) = (self.membership.world, fact("executable"));
        let ended = fact(crate::report::collected::ENDED);
        if world.has_company() {
            name += &format!(" rank {}", world.rank);
        }
        if report.is_partial {
            name += &format!(" (partial: {ended})");
        }
        crate::tools::chrome_trace::write(trace, self.origin, world.rank, &name, &ended, out)
    }
}

fn check_writable(path: &Path) -> Result<(), RunError> {
    file::check_writable(path).map_err(|cause| RunError::Write { path: path.to_owned(), cause })
}
