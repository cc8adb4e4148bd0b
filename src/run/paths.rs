//! From the path in an option to the name of this run's own file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{RunError, launcher};
use crate::sys::file_name_lock::FileNameLock;
use crate::sys::process::FIRST_USE;
use crate::sys::stream::{self, is_stream};
use crate::sys::text::fit;
use crate::sys::usage;

/// A file's time comes from a coarse clock.
const FILE_TIME_LAG: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Letter(char),
    Rank,
    Pid,
    Job,
    Host,
}

const SPELLINGS: [(&str, Piece); 6] = [
    ("{{", Piece::Letter('{')),
    ("}}", Piece::Letter('}')),
    ("{rank}", Piece::Rank),
    ("{pid}", Piece::Pid),
    ("{job}", Piece::Job),
    ("{host}", Piece::Host),
];

/// A path with placeholders.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Vec<Piece>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rest = match text {
            "-" | "stdout" => stream::STDOUT,
            "stderr" => stream::STDERR,
            _ => text,
        };
        let mut pieces = Vec::new();
        while let Some(letter) = rest.chars().next() {
            let (length, piece) = match SPELLINGS.iter().find(|(text, _)| rest.starts_with(text)) {
                Some((text, piece)) => (text.len(), piece.clone()),
                None if !"{}".contains(letter) => (letter.len_utf8(), Piece::Letter(letter)),
                None => {
                    return Err(format!(
                        "unknown placeholder in `{}`; they are {{rank}}, {{pid}}, {{job}} and {{host}}, and a brace itself is written twice",
                        fit(text, 60)
                    ));
                }
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
        Ok(Self(pieces))
    }

    pub fn has_rank(&self) -> bool {
        self.0.contains(&Piece::Rank)
    }

    /// The path is made absolute, in case the program changes its folder.
    pub fn resolve(&self, rank: u32, needs_rank: bool) -> Result<PathBuf, RunError> {
        let word = |text: Option<String>| {
            text.map_or("none".to_owned(), |text| text.replace(std::path::is_separator, "_"))
        };
        let filled = self.0.iter().map(|piece| match piece {
            Piece::Letter(letter) => letter.to_string(),
            Piece::Rank => rank.to_string(),
            Piece::Pid => std::process::id().to_string(),
            Piece::Job => word(launcher::job_id()),
            Piece::Host => word(usage::host()),
        });
        let mut path = PathBuf::from(filled.collect::<String>());
        // Windows would put a drive before the name of a standard stream.
        if !path.has_root() {
            path = std::path::absolute(&path).map_err(|cause| RunError::Write { path, cause })?;
        }
        if is_stream(&path) || path.is_dir() {
            return Ok(path);
        }
        // These may run on other nodes, or at other times, where no claim reaches.
        if let Some(task) = launcher::later_array_task().filter(|_| !self.0.contains(&Piece::Job)) {
            path = marked(&path, &format!("task{task}"));
        }
        // `{pid}` is not enough: processes on two nodes may have the same.
        if needs_rank && !self.has_rank() {
            path = marked(&path, &rank.to_string());
        }
        Ok(path)
    }
}

/// `run.json` becomes `run.MARK.json`.
pub fn marked(path: &Path, mark: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{mark}"));
    name.extend(path.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
    path.with_file_name(name)
}

/// `None` if the name belongs to another run of this launch.
pub fn lock_name(path: &Path) -> Option<FileNameLock> {
    let modified = || path.metadata().and_then(|file| file.modified()).ok();
    let (before, lock_name, after) = (modified(), FileNameLock::take(path), modified());
    // The claim of a worker that was forked before this one has ended with it.
    let is_siblings = !FIRST_USE.is_of_this_process()
        && after.is_some_and(|time| time + FILE_TIME_LAG > FIRST_USE.date);
    lock_name.filter(|_| before == after && !is_siblings)
}
