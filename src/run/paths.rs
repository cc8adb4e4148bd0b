//! From the path in an option to the name of this process's own file.
//!
//! Many processes may be given the same option. Placeholders are filled in, and a rank or an array
//! task is added to the name where processes would otherwise write over each other's files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::launcher;
use crate::sys::file_name_lock::FileNameLock;
use crate::sys::process::FIRST_USE;
use crate::sys::stream::{self, is_stream};
use crate::sys::text::fit;
use crate::sys::usage;

/// How far a file's modification time may lag behind, since it comes from a coarse clock.
const FILE_TIME_LAG: Duration = Duration::from_millis(10);

const PLACEHOLDERS: [&str; 6] = ["{{", "}}", "{rank}", "{pid}", "{job}", "{host}"];

/// A path with placeholders. Each piece is one of [`PLACEHOLDERS`], or a single letter.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Vec<String>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rest = match text {
            "-" | "stdout" => stream::STDOUT,
            "stderr" => stream::STDERR,
            _ => text,
        };
        let mut pieces = Vec::new();
        while let Some(letter) = rest.chars().next() {
            let placeholder = PLACEHOLDERS.into_iter().find(|text| rest.starts_with(text));
            if placeholder.is_none() && "{}".contains(letter) {
                return Err(format!(
                    "unknown placeholder in `{}`; they are {{rank}}, {{pid}}, {{job}} and {{host}}, and a brace itself is written twice",
                    fit(text, 60)
                ));
            }
            let (piece, after) = rest.split_at(placeholder.map_or(letter.len_utf8(), str::len));
            pieces.push(piece.to_owned());
            rest = after;
        }
        Ok(Self(pieces))
    }

    pub fn has(&self, placeholder: &str) -> bool {
        self.0.iter().any(|piece| piece == placeholder)
    }

    /// The path is made absolute, in case the program changes its folder.
    pub fn resolve(&self, rank: u32, needs_rank: bool) -> PathBuf {
        let word = |text: Option<String>| {
            text.map_or("none".to_owned(), |text| text.replace(std::path::is_separator, "_"))
        };
        let filled = self.0.iter().map(|piece| match piece.as_str() {
            "{{" | "}}" => piece[1..].to_owned(),
            "{rank}" => rank.to_string(),
            "{pid}" => std::process::id().to_string(),
            "{job}" => word(launcher::job_id()),
            "{host}" => word(usage::host()),
            _ => piece.clone(),
        });
        let mut path = PathBuf::from(filled.collect::<String>());
        // Windows would put a drive before the name of a standard stream.
        if !path.has_root() {
            path = std::path::absolute(&path).unwrap_or(path);
        }
        if is_stream(&path) || path.is_dir() {
            return path;
        }
        // The tasks of an array may run on other nodes, or at other times, so no lock keeps them
        // apart.
        if let Some(task) = launcher::later_array_task().filter(|_| !self.has("{job}")) {
            path = marked(&path, &format!("task{task}"));
        }
        // `{pid}` is not enough: processes on two nodes may have the same.
        if needs_rank && !self.has("{rank}") {
            path = marked(&path, &rank.to_string());
        }
        path
    }
}

/// `run.json` becomes `run.MARK.json`.
pub fn marked(path: &Path, mark: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{mark}"));
    name.extend(path.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
    path.with_file_name(name)
}

/// Reserves the name of a file. `None` if it belongs to another run of this launch.
pub fn lock_name(path: &Path) -> Option<FileNameLock> {
    let modified = || path.metadata().and_then(|file| file.modified()).ok();
    let (before, lock_name, after) = (modified(), FileNameLock::take(path), modified());
    // A sibling that was forked earlier may have written the file and exited, which ended its lock.
    // So a forked child leaves alone any file that is newer than its parent's start.
    let is_siblings = !FIRST_USE.is_of_this_process()
        && after.is_some_and(|time| time + FILE_TIME_LAG > FIRST_USE.date);
    lock_name.filter(|_| before == after && !is_siblings)
}
