//! Kinds as numbers, and sets of them that are named at run time.

use std::collections::BTreeSet;

use super::interned::{Interned, Interner};
use super::refusal::{Fault, Status, attempt};
use super::{SourceLine, Text};
use crate::account::KindTable;
use crate::sys::text::fit;
use crate::{Kinds, ProfileKind, report};

/// TOTAL's number, in every set.
pub const TOTAL: i32 = -1;
const MAX_KINDS: usize = 4096;

/// Each set comes with its number of kinds. Asking a table for that may fill it, which the fast
/// path must not do.
static TABLES: Interned<(KindTable, usize)> = Interned::new();
static INTERNER: Interner<(KindTable, usize)> = Interner::new(&TABLES, "set of kinds");

/// The labels of the built-in kinds, in the order of their numbers.
pub fn built_in() -> impl Iterator<Item = &'static str> {
    let kinds = ProfileKind::table();
    (0..kinds.total()).map(|kind| kinds.label(kind))
}

/// Makes a set of kinds. Each text has labels between commas.
pub fn new(top_level: Text<'_>, lower_level: Text<'_>, at: SourceLine) -> usize {
    let made = attempt(at, || {
        let mut labels = split(top_level.check("the list of kinds")?);
        let top_level = labels.len();
        labels.extend(split(lower_level.check("the list of lower-level kinds")?));
        check(&labels)?;
        let owned = labels.iter().map(|&label| label.into());
        let table = |_| (KindTable::of(owned.collect(), top_level), labels.len());
        INTERNER.intern((&labels.join(","), top_level as u64), false, table)
    });
    made.unwrap_or(REFUSED)
}

/// The handle of a set that was refused. Null would mean the built-in kinds, and time would go to
/// those under wrong labels.
const REFUSED: usize = 1;

fn split(list: &str) -> Vec<&str> {
    let labels = list.split(',').map(str::trim).take(MAX_KINDS + 1);
    if list.trim().is_empty() { Vec::new() } else { labels.collect() }
}

fn check(labels: &[&str]) -> Result<(), Fault> {
    if labels.len() > MAX_KINDS {
        return Err(Status::PastLimit.because(format!("a set has at most {MAX_KINDS} kinds")));
    }
    let mut taken = BTreeSet::from(["", report::TOTAL]);
    labels.iter().find(|label| !taken.insert(label)).map_or(Ok(()), |label| {
        Err(Status::BadKind.because(format!(
            "cannot name a kind {:?}: each needs a label of its own, which is not \"total\"",
            fit(label, 60)
        )))
    })
}

/// A set and the index of its TOTAL. Null is the built-in one.
#[inline(always)]
pub(super) fn find(set: usize) -> Option<(&'static KindTable, usize)> {
    match set {
        0 => Some((ProfileKind::table(), ProfileKind::Total.index())),
        _ => TABLES.get(set).map(|(kinds, total)| (kinds, *total)),
    }
}

pub(super) fn get(set: usize) -> Result<&'static KindTable, Fault> {
    if set == 0 { Ok(ProfileKind::table()) } else { Ok(&INTERNER.get(set)?.0) }
}

/// The index of a kind, in a set where that of TOTAL is `total`.
#[inline(always)]
pub(super) fn index(kind: i32, total: usize) -> Option<usize> {
    let index = kind as u32 as usize;
    if index < total { Some(index) } else { (kind == TOTAL).then_some(total) }
}

pub(super) fn checked_index(kind: i32, kinds: &KindTable) -> Result<usize, Fault> {
    let count = kinds.total();
    index(kind, count).ok_or_else(|| {
        Status::BadKind.because(format!("there is no kind {kind}: the set has {count}, from 0"))
    })
}
