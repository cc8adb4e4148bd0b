//! A region's name as the fast path compares it. Most names are short, and then comparing and
//! hashing them takes a few instructions and no call.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::sys::lock::Lazy;

/// A name of up to this many bytes is wholly described by its length and its ends.
const SHORT: usize = 16;

/// The first and the last bytes, which may overlap.
pub type Ends = [u64; 2];

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub(super) ends: Ends,
}

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let ends = if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [u64::from_le_bytes(*first), u64::from_le_bytes(*last)]
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into()]
        } else if let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) {
            [u16::from_le_bytes([first, bytes[bytes.len() / 2]]).into(), last.into()]
        } else {
            [0, 0]
        };
        Self { text, ends }
    }

    #[inline(always)]
    pub(super) fn is(self, ends: Ends, text: &str) -> bool {
        self.ends[0] == ends[0]
            && self.ends[1] == ends[1]
            && self.text.len() == text.len()
            && (text.len() <= SHORT || self.text == text)
    }

    #[inline(always)]
    pub(super) fn hash(self) -> u64 {
        match self.text.len() {
            ..=SHORT => self.ends[0].wrapping_add(self.ends[1].rotate_left(29)),
            _ => hash_long(self.text),
        }
    }
}

#[inline(never)]
fn hash_long(text: &str) -> u64 {
    static HASHER: Lazy<DefaultHashBuilder> = Lazy::new(DefaultHashBuilder::default);
    HASHER.hash_one(text)
}
