//! How a kind or a region appears in other tools.

use std::ffi::CString;

use crate::sys::lock::{Lazy, Lock, Once};

use hashbrown::HashMap;

const KIND_COLOURS: [u32; 7] =
    [0x00FF00, 0x0000FF, 0xFFFF00, 0xFF00FF, 0x00FFFF, 0xFF0000, 0xFFFFFF];

/// ColorBrewer's Paired and Set3, by Cynthia Brewer, in the order that Neko uses.
const REGION_COLOURS: [u32; 24] = [
    0xA6CEE3, 0x1F78B4, 0xB2DF8A, 0x33A02C, 0xFB9A99, 0xE31A1C, 0xFDBF6F, 0xFF7F00, 0xCAB2D6,
    0x6A3D9A, 0xFFFF99, 0xB15928, 0x8DD3C7, 0xFFFFB3, 0xBEBADA, 0xFB8072, 0x80B1D3, 0xFDB462,
    0xB3DE69, 0xFCCDE5, 0xD9D9D9, 0xBC89BD, 0xCCEBC5, 0xFFED6F,
];

/// How many tools can be active at once.
pub const MAX_TOOLS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Kind { index: u32, label: &'static str },
    Region { id: Option<u32> },
}

/// There is one for each distinct name, and it is never freed: tools keep pointers to its text.
#[derive(Debug)]
#[allow(dead_code, reason = "which fields are read depends on the tools that are built in")]
pub struct Label {
    pub text: String,
    pub c_text: CString,
    pub subject: Subject,
    pub argb: u32,
    /// How many labels were made before it.
    pub number: u32,
    /// What each tool answered when it was told of this label.
    pub handles: [Once<usize>; MAX_TOOLS],
}

type Interned = HashMap<(String, Subject), &'static Label>;
static INTERNED: Lazy<Lock<Interned>> = Lazy::new(Lock::default);

impl Label {
    #[cold]
    pub fn of(text: String, subject: Subject) -> &'static Self {
        let mut interned = INTERNED.lock();
        let number = interned.len() as u32;
        interned.entry((text, subject)).or_insert_with_key(|(text, _)| {
            let (c_text, argb) = (c_string(text), 0xFF00_0000 | colour(text, subject));
            Box::leak(Box::new(Self {
                text: text.clone(),
                c_text,
                subject,
                argb,
                number,
                handles: Default::default(),
            }))
        })
    }

    #[cfg(any(feature = "json", all(test, feature = "enable")))]
    pub fn all() -> Vec<&'static Self> {
        let interned = INTERNED.lock();
        let mut all: Vec<_> = interned.values().copied().collect();
        drop(interned);
        all.sort_unstable_by_key(|label| label.number);
        all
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
