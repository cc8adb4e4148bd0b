//! The labels of an enum's kinds.

use crate::report::TOTAL;
use crate::sys::lock::Lazy;

/// One enum's kinds: top-level ones, lower-level ones, then TOTAL. Its address names the enum.
#[derive(Debug)]
pub struct KindTable(Lazy<Labels>);

/// The labels of an enum's kinds, without TOTAL.
#[derive(Debug)]
pub struct Labels {
    all: Vec<String>,
    top_level: usize,
}

impl Labels {
    /// Makes labels of the names of variants.
    pub fn new(top_level: &[&str], lower_level: &[&str]) -> Self {
        let all = top_level.iter().chain(lower_level).map(|name| snake_case(name)).collect();
        Self { all, top_level: top_level.len() }
    }
}

impl KindTable {
    /// A table that is filled at its first use.
    pub const fn new(labels: fn() -> Labels) -> Self {
        Self(Lazy::new(labels))
    }

    /// A table of labels that a program gave at run time, which stay as they are.
    #[cfg(feature = "bindings")]
    pub(crate) fn of(all: Vec<String>, top_level: usize) -> Self {
        Self(Lazy::ready(Labels { all, top_level }))
    }

    /// The index of TOTAL, which is also the number of other kinds.
    pub(crate) fn total(&self) -> usize {
        self.0.all.len()
    }

    pub(crate) fn top_level(&self) -> &[String] {
        &self.0.all[..self.0.top_level]
    }

    pub(crate) fn is_lower_level(&self, kind: usize) -> bool {
        (self.0.top_level..self.total()).contains(&kind)
    }

    pub(crate) fn label(&self, kind: usize) -> &str {
        self.0.all.get(kind).map_or(TOTAL, String::as_str)
    }
}

/// Unlike the usual conversion, a digit does not end a word: `H2D` is `h2d`.
fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.trim_start_matches("r#").chars().collect();
    let mut label = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_uppercase() && letters[at - 1] != '_' {
            let word_follows = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
            if letters[at - 1].is_lowercase() || word_follows {
                label.push('_');
            }
        }
        label.extend(letter.to_lowercase());
    }
    label
}
