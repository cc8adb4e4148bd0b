//! Where a run's files go, and writing them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RunError;
use super::options::{Content, Options};
use super::share::Share;
use crate::output::table::page::Page;
use crate::report::Count;
use crate::report::Report;
use crate::run::launcher::Placement;
use crate::sys::{console, file};
use crate::tools::trace::{Origin, Trace};

#[derive(Debug)]
struct Output {
    content: Content,
    /// This process's own file.
    own: PathBuf,
    /// Where the report of a whole MPI job goes, unless each rank is meant to have a file.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code))]
    job: Option<PathBuf>,
}

/// A process's place among those that it reports with, and in the whole job. They differ for a
/// run on a part of an MPI job.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub group: Placement,
    pub world: Placement,
}

#[derive(Debug)]
pub struct Outputs {
    pub options: Options,
    pub position: Position,
    pub share: Share,
    pub trace: Option<Arc<Trace>>,
    #[cfg_attr(not(feature = "json"), allow(dead_code))]
    pub origin: Origin,
    files: Vec<Output>,
}

impl Outputs {
    /// Fails now if a file could not be written later.
    pub fn prepare(options: Options, position: Position) -> Result<Self, RunError> {
        let Position { group, world } = position;
        let mut files: Vec<Output> = Vec::new();
        for (content, template) in &options.files {
            let is_per_rank = template.contains("{rank}") || !matches!(content, Content::Report(_));
            let own = resolve(template, world.rank, world.has_company())?;
            // Several groups each write a report, told apart by their first rank.
            let job = (!is_per_rank)
                .then(|| resolve(template, world.rank, group.ranks != world.ranks))
                .transpose()?;
            check_writable(&own)?;
            if files.iter().any(|earlier| file::is_same(&earlier.own, &own)) {
                let cause = io::Error::other("two outputs would be written to it");
                return Err(RunError::Write { path: own, cause });
            }
            files.push(Output { content: *content, own, job });
        }
        let is_traced = files.iter().any(|output| !matches!(output.content, Content::Report(_)));
        let trace = is_traced.then(|| Arc::new(Trace::new(options.trace_bytes)));
        Ok(Self { options, position, share: Share::begin(), trace, origin: Origin::now(), files })
    }

    /// Fails now if the report of the whole job could not be written later.
    #[cfg(feature = "mpi")]
    pub fn check_job_files(&self) -> Result<(), RunError> {
        self.files.iter().filter_map(|output| output.job.as_deref()).try_for_each(check_writable)
    }

    pub fn capture(&self) -> Report {
        self.captured_by(Share::so_far)
    }

    pub fn capture_final(&self) -> Report {
        self.captured_by(Share::close)
    }

    fn captured_by(&self, capture: fn(&Share, Placement) -> Report) -> Report {
        crate::tools::device::settle();
        let mut report = capture(&self.share, self.position.group);
        let missing = self.trace.as_ref().map(|trace| trace.missing()).unwrap_or_default();
        report.figures.counts[Count::UntracedSlices] = missing.slices;
        report.figures.counts[Count::UntracedBelowNs] = missing.below_nanos;
        report
    }

    /// A stream cannot be rewritten, so it gets only the final report.
    pub fn write_snapshot(&self) -> Result<(), RunError> {
        let report = Report { is_partial: true, ..self.capture() };
        let files = self.files.iter().filter(|output| !file::is_stream(&output.own));
        self.write_all(files.map(|output| (output.content, &output.own)), &report)
    }

    /// The end of a run in which each process stands alone.
    pub fn write_own(&self, report: &Report) -> Result<(), RunError> {
        let written =
            self.write_all(self.files.iter().map(|output| (output.content, &output.own)), report);
        self.print(report, self.position.group.rank == 0, written)
    }

    /// The end of a run whose ranks have merged their reports; only rank 0 has the `job`'s.
    #[cfg(feature = "mpi")]
    pub fn write_merged(&self, own: &Report, job: Option<&Report>) -> Result<(), RunError> {
        // A snapshot must not stay behind as if its rank had been killed.
        let has_snapshots =
            |output: &Output| self.options.every.is_some() && !file::is_stream(&output.own);
        let per_rank =
            self.files.iter().filter(|output| output.job.is_none() || has_snapshots(output));
        let written = self.write_all(per_rank.map(|output| (output.content, &output.own)), own);
        let Some(job) = job else { return self.print(own, false, written) };
        let per_job =
            self.files.iter().filter_map(|output| Some((output.content, output.job.as_ref()?)));
        self.print(job, true, self.write_all(per_job, job).and(written))
    }

    /// Prints the table if it is asked for, or if it is all that is left of the result.
    fn print(
        &self,
        report: &Report,
        is_speaker: bool,
        written: Result<(), RunError>,
    ) -> Result<(), RunError> {
        if (self.options.prints_table && is_speaker) || written.is_err() {
            let _ =
                console::Stream::Error.print(report.tables().on(Page::of(console::Stream::Error)));
        }
        written
    }

    /// Tries every file, and returns the first error.
    fn write_all<'a>(
        &self,
        files: impl Iterator<Item = (Content, &'a PathBuf)>,
        report: &Report,
    ) -> Result<(), RunError> {
        let write = |(content, path): (Content, &PathBuf)| {
            self.write(content, path, report)
                .map_err(|cause| RunError::Write { path: path.clone(), cause })
        };
        files.map(write).fold(Ok(()), Result::and)
    }

    fn write(&self, content: Content, path: &Path, report: &Report) -> io::Result<()> {
        match (content, &self.trace) {
            (Content::Report(format), _) => report.export(format, path),
            #[cfg(feature = "json")]
            (Content::Trace, trace) => {
                let (rank, has_company) =
                    (self.position.world.rank, self.position.world.has_company());
                let program =
                    report.collected.get("executable").map(ToString::to_string).unwrap_or_default();
                let name = if has_company { format!("{program} rank {rank}") } else { program };
                let Some(trace) = trace else { return Ok(()) };
                file::replace(path, |out| {
                    crate::tools::chrome_trace::write(trace, self.origin, rank, &name, out)
                })
            }
        }
    }
}

fn check_writable(path: &Path) -> Result<(), RunError> {
    file::check_writable(path).map_err(|cause| RunError::Write { path: path.to_owned(), cause })
}

/// The path is made absolute, in case the program changes its folder.
fn resolve(template: &str, rank: u32, needs_rank: bool) -> Result<PathBuf, RunError> {
    let filled = template
        .replace("{rank}", &rank.to_string())
        .replace("{pid}", &std::process::id().to_string());
    let mut path = PathBuf::from(filled);
    // Windows would put a drive before the name of a standard stream.
    if !path.has_root() {
        path = std::path::absolute(&path).map_err(|cause| RunError::Write { path, cause })?;
    }
    // `{pid}` is not enough: processes on two nodes may have the same.
    if needs_rank && !template.contains("{rank}") && !file::is_stream(&path) && !path.is_dir() {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{rank}"));
        name.extend(path.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
        path.set_file_name(name);
    }
    Ok(path)
}
