//! HPE's CrayPat, whose regions are numbered.

use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicBool;

use hashbrown::HashSet;

use super::Tool;
use super::symbols::Symbols;
use crate::sys::console::warn_once;
use crate::sys::lock::Lock;
use crate::tools::label::{Label, Subject};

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

/// Ours are counted down from the limit, away from the small ones that users pick.
struct Ids {
    /// Those above this are ours, or past the limit.
    highest_free: usize,
    users: HashSet<usize>,
}

pub(super) fn find() -> Option<Box<dyn Tool>> {
    let symbols = Symbols::in_process();
    let limit =
        std::env::var(LIMIT_VARIABLE).ok().and_then(|limit| limit.trim().parse::<c_int>().ok());
    let highest_free = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(DEFAULT_LIMIT);
    // SAFETY: the fields have the types that `pat_api.h` declares.
    unsafe {
        Some(Box::new(CrayPat {
            begin: symbols.function("PAT_region_begin")?,
            end: symbols.function("PAT_region_end")?,
            record: symbols.function("PAT_record"),
            ids: Lock::new(Ids { highest_free, users: HashSet::new() }),
        }))
    }
}

impl Tool for CrayPat {
    fn register(&self, label: &'static Label) -> usize {
        static EXHAUSTED: AtomicBool = AtomicBool::new(false);
        let mut ids = self.ids.lock();
        if let Subject::Region { id: Some(id) } = label.subject
            && (1..=ids.highest_free).contains(&(id as usize))
        {
            ids.users.insert(id as usize);
            return id as usize;
        }
        let id = (1..=ids.highest_free).rfind(|id| !ids.users.contains(id));
        match id {
            Some(id) => ids.highest_free = id - 1,
            None => warn_once(
                &EXHAUSTED,
                format_args!(
                    "CrayPat has no region ids left, and gets no further names: raise {LIMIT_VARIABLE}"
                ),
            ),
        }
        id.unwrap_or(NO_ID)
    }

    fn push(&self, label: &'static Label, id: usize, _: Option<u64>) {
        if id != NO_ID {
            // SAFETY: the text is a C string that is never freed.
            unsafe { (self.begin)(id as c_int, label.c_text.as_ptr()) };
        }
    }

    fn pop(&self, id: usize) {
        if id != NO_ID {
            (self.end)(id as c_int);
        }
    }

    fn capture(&self, on: bool) {
        if let Some(record) = self.record {
            record(on.into());
        }
    }
}
