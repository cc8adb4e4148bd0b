//! How a kind or a region appears in other tools.

use std::ffi::{CStr, CString};

use hashbrown::HashMap;

use crate::sys::lock::{Lazy, Lock, Once};

const KIND_COLOURS: [u32; 7] =
    [0x00FF00, 0x0000FF, 0xFFFF00, 0xFF00FF, 0x00FFFF, 0xFF0000, 0xFFFFFF];

/// ColorBrewer's Paired and Set3, by Cynthia Brewer, in the order that Neko uses.
const REGION_COLOURS: [u32; 24] = [
    0xA6CEE3, 0x1F78B4, 0xB2DF8A, 0x33A02C, 0xFB9A99, 0xE31A1C, 0xFDBF6F, 0xFF7F00, 0xCAB2D6,
    0x6A3D9A, 0xFFFF99, 0xB15928, 0x8DD3C7, 0xFFFFB3, 0xBEBADA, 0xFB8072, 0x80B1D3, 0xFDB462,
    0xB3DE69, 0xFCCDE5, 0xD9D9D9, 0xBC89BD, 0xCCEBC5, 0xFFED6F,
];

/// The memory for all labels of the process. That is about 130,000 names of ordinary length.
const MAX_BYTES: usize = 32 << 20;
/// The bytes that a label takes in the two tables, beside itself and its text.
const OVERHEAD: usize = 128;
/// The text of every name that comes after that memory is used up.
const TOO_MANY: &str = "(too many names)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Kind { index: u32, label: &'static str },
    Region { id: Option<u32> },
}

/// There is one for each distinct name, and it is never freed: tools keep pointers to its text.
#[derive(Debug)]
#[allow(dead_code, reason = "which fields are read depends on the tools that are built in")]
pub struct Label {
    pub text: &'static str,
    pub c_text: &'static CStr,
    pub subject: Subject,
    pub argb: u32,
    /// How many labels were made before it.
    pub number: u32,
    /// What each tool answered when it was told of this label.
    pub handles: Once<Box<[Once<usize>]>>,
}

#[derive(Default)]
struct LabelTable {
    by_name: HashMap<(&'static str, Subject), &'static Label>,
    by_number: Vec<&'static Label>,
    bytes: usize,
}

static INTERNED: Lazy<Lock<LabelTable>> = Lazy::new(Lock::default);

impl Label {
    #[cold]
    pub fn of(text: String, subject: Subject) -> &'static Self {
        INTERNED.lock().label(&text, subject)
    }

    /// The labels from this number on.
    #[cfg(any(feature = "json", all(test, feature = "enable")))]
    pub fn all_from(number: usize) -> Vec<&'static Self> {
        INTERNED.lock().by_number[number..].to_vec()
    }
}

impl LabelTable {
    fn label(&mut self, text: &str, subject: Subject) -> &'static Label {
        let bytes = size_of::<Label>() + OVERHEAD + text.len();
        let too_many = (TOO_MANY, Subject::Region { id: None });
        // The lookup needs keys of no longer life than `text`.
        let by_name: &HashMap<(&str, Subject), _> = &self.by_name;
        if let Some(label) = by_name.get(&(text, subject)) {
            return label;
        }
        if self.bytes + bytes > MAX_BYTES && (text, subject) != too_many {
            return self.label(too_many.0, too_many.1);
        }
        let c_text: &CStr = Box::leak(c_string(text).into_boxed_c_str());
        let same_text = c_text.to_str().ok().filter(|same| *same == text);
        let label = Box::leak(Box::new(Label {
            text: same_text.unwrap_or_else(|| text.to_owned().leak()),
            c_text,
            subject,
            argb: 0xFF00_0000 | colour(text, subject),
            number: self.by_number.len() as u32,
            handles: Once::new(),
        }));
        self.bytes += bytes;
        self.by_name.insert((label.text, subject), label);
        self.by_number.push(label);
        label
    }
}

fn colour(text: &str, subject: Subject) -> u32 {
    let pick = |colours: &[u32], number: u32| colours[number as usize % colours.len()];
    match subject {
        Subject::Kind { index, .. } => pick(&KIND_COLOURS, index),
        Subject::Region { id } => pick(&REGION_COLOURS, id.unwrap_or_else(|| fnv1a(text))),
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// A hash that is the same in every run and release, so that a region keeps its colour.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
