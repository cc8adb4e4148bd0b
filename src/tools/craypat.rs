//! HPE's CrayPat. It knows a region by a number as well as a name, so each label is given an id.

use std::ffi::{c_char, c_int};

use hashbrown::{HashMap, HashSet};
use libloading::os::unix::Library;

use super::Tool;
use super::symbols::{Symbols, function};
use crate::account::label::{Label, Subject};
use crate::sys::console::warn_first_time;
use crate::sys::lock::Lock;

const LIMIT_VARIABLE: &str = "PAT_RT_REGION_MAX";
const DEFAULT_LIMIT: usize = 100;
/// The handle of a label for which no id was left.
const NO_ID: usize = 0;

struct CrayPat {
    begin: unsafe extern "C" fn(c_int, *const c_char) -> c_int,
    end: extern "C" fn(c_int) -> c_int,
    record: Option<extern "C" fn(c_int) -> c_int>,
    ids: Lock<Ids>,
}

/// The ids in use. Those that we choose count down from CrayPat's limit, away from the small ones
/// that users choose.
struct Ids {
    /// All ids above this are taken, or past the limit.
    highest_free: usize,
    by_label: HashMap<u32, usize>,
    taken: HashSet<usize>,
}

impl Ids {
    /// A region keeps its user's id unless another name has it.
    fn of(&mut self, label: &Label) -> Option<usize> {
        if let Some(&id) = self.by_label.get(&label.number) {
            return Some(id);
        }
        while self.taken.contains(&self.highest_free) {
            self.highest_free -= 1;
        }
        let wanted = match label.subject {
            Subject::Region { id } => id.map(|id| id as usize),
            Subject::Kind { .. } => None,
        };
        let is_free = |id: &usize| (1..=self.highest_free).contains(id) && !self.taken.contains(id);
        let id = wanted.into_iter().chain([self.highest_free]).find(is_free)?;
        self.taken.insert(id);
        self.by_label.insert(label.number, id);
        Some(id)
    }
}

pub(super) fn find() -> Option<Box<dyn Tool>> {
    let symbols = Symbols::new(Library::this());
    let limit =
        std::env::var(LIMIT_VARIABLE).ok().and_then(|limit| limit.trim().parse::<c_int>().ok());
    let highest_free = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(DEFAULT_LIMIT);
    // SAFETY: the fields have the types that `pat_api.h` declares.
    unsafe {
        Some(Box::new(CrayPat {
            begin: function(&symbols, "PAT_region_begin")?,
            end: function(&symbols, "PAT_region_end")?,
            record: function(&symbols, "PAT_record"),
            ids: Lock::new(Ids { highest_free, by_label: HashMap::new(), taken: HashSet::new() }),
        }))
    }
}

impl Tool for CrayPat {
    fn register(&self, label: &'static Label) -> usize {
        let id = self.ids.lock().of(label);
        if id.is_none() {
            warn_first_time!(
                "CrayPat has no region ids left, and gets no further names: raise {LIMIT_VARIABLE}"
            );
        }
        id.unwrap_or(NO_ID)
    }

    fn push(&self, label: &'static Label, id: usize, _: Option<u64>) -> bool {
        if id != NO_ID {
            // SAFETY: the text is a C string that is never freed.
            unsafe { (self.begin)(id as c_int, label.c_text.as_ptr()) };
        }
        id != NO_ID
    }

    fn pop(&self, id: usize) {
        (self.end)(id as c_int);
    }

    fn capture(&self, on: bool) {
        if let Some(record) = self.record {
            record(on.into());
        }
    }
}
