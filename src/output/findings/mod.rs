//! Conclusions drawn from a report: what slowed the run, and which rows are worth showing. The text
//! tables and the HTML page both use them.
//!
//! `summary` gathers the findings of `loops`, `ranks`, `teams` and `machine`, and `cause` chooses
//! the row that each of them names.

mod breakdown;
mod cause;
mod finding;
pub mod flat;
pub mod loops;
mod machine;
mod ranks;
mod selection;
mod summary;
mod teams;

pub use breakdown::{Breakdown, wall_or_total};
pub use finding::{Finding, FindingKind};
pub use selection::{Hidden, Selection, TreeLine, Visibility};

use super::names::{shorten, without_modules};
use crate::report::metadata::VARIES;
use crate::report::{Overload, Report, Role, TURN, Tree, collected};
use crate::sys::text::fit;

/// A share below this is not worth a reader's attention.
pub const NEGLIGIBLE: f64 = 0.01;

/// How the run ended, as a short line of text.
pub fn ending(report: &Report) -> Option<String> {
    report.collected.get(collected::ENDED).map(|how| fit(&how.to_string(), 50))
}

/// The warning that a partial report carries in every format.
pub fn partial_warning(report: &Report) -> Option<String> {
    let how = ending(report).map(|how| match how == VARIES {
        true => " (its processes ended in different ways)".to_owned(),
        false => format!(" ({how})"),
    });
    report
        .is_partial
        .then(|| format!("PARTIAL: the run had not finished{}.", how.unwrap_or_default()))
}

/// The caveat on one side of a comparison, which `whose` names, if its machine was overloaded.
pub fn overload_note(whose: &str, overload: Overload) -> String {
    format!(
        "{whose}, a thread was ready but had no CPU for {} of a run.",
        summary::percent(overload.share)
    )
}

/// The wall time in nanoseconds, if there was any.
pub fn wall(report: &Report) -> Option<f64> {
    report.collected_number(collected::WALL).filter(|wall| *wall > 0.0)
}

/// A row's name for use outside its tree. It is preceded by up to three ancestors, those that tell
/// it from other regions of the same name: `level 1 > … > network::jacobian`.
pub fn label(tree: &Tree, row: usize) -> String {
    /// Bounds the work in a deep recursion.
    const FURTHEST: usize = 16;
    let rows = tree.rows();
    let names = |row: usize| {
        let path = std::iter::successors(Some(row), |&at| rows[at].parent);
        path.take(FURTHEST).map(|at| &*rows[at].name)
    };
    let path: Vec<_> = names(row).collect();
    // For each step up the path, whether the path of another region first differs there.
    let mut is_telling = [false; FURTHEST + 1];
    is_telling[..2].copy_from_slice(&[true, path[0] == TURN]);
    for other in (0..rows.len()).filter(|&other| other != row && rows[other].role == Role::Region) {
        is_telling[names(other).zip(&path).take_while(|(a, b)| a == *b).count()] = true;
    }
    let (mut parts, mut next) = (Vec::new(), 0);
    for at in (0..path.len()).filter(|&at| is_telling[at]).take(4) {
        parts.extend((at > next).then(|| "…".to_owned()));
        parts.push(shorten(without_needless_modules(tree, path[at]), 40));
        next = at + 1;
    }
    parts.reverse();
    parts.join(" > ")
}

fn without_needless_modules<'a>(tree: &'a Tree, name: &'a str) -> &'a str {
    let Some((_, function)) = name.rsplit_once("::") else { return name };
    let all = tree.rows().iter().map(|row| &*row.name);
    let alike = all.filter(|other| other.ends_with(function) && *other != name);
    without_modules(&[name].into_iter().chain(alike).collect::<Vec<_>>())[0]
}
