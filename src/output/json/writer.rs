//! Writes compact JSON piece by piece. It is not generic, so it is compiled only once, however many
//! shapes are written with it. `serde_json` escapes the text and formats the numbers.

use std::io::{self, Write};

use crate::report::Value;
use crate::report::metadata::{MAX_EXACT_INTEGER, Metadata};

/// It puts in the commas. The caller closes what it opens, and gives each key one value.
#[derive(Default)]
pub struct JsonWriter {
    text: Vec<u8>,
    /// How many bytes have been moved out of `text`.
    flushed: u64,
    /// A value has just ended, so whatever comes next needs a comma before it.
    needs_comma: bool,
    /// Only this library will read the text.
    pub omits_derived: bool,
}

impl JsonWriter {
    /// Moves the text so far to `out`, so that a large document is never all in memory.
    pub fn flush_to(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.text)?;
        self.flushed = self.size();
        self.text.clear();
        Ok(())
    }

    /// The bytes of the whole document so far.
    pub fn size(&self) -> u64 {
        self.flushed + self.text.len() as u64
    }

    /// Writes what comes before a value: an opening bracket, a line break, or nothing.
    pub fn open(&mut self, opening: &str) -> &mut Self {
        self.next().extend_from_slice(opening.as_bytes());
        self
    }

    /// The text, ready for the next key or value.
    fn next(&mut self) -> &mut Vec<u8> {
        if std::mem::take(&mut self.needs_comma) {
            self.text.push(b',');
        }
        &mut self.text
    }

    /// Writes what ends a value, such as a closing bracket.
    pub fn close(&mut self, closing: &str) {
        self.text.extend_from_slice(closing.as_bytes());
        self.needs_comma = true;
    }

    /// One of the format's own keys, which need no escaping.
    pub fn key(&mut self, key: &'static str) -> &mut Self {
        self.next().push(b'"');
        self.text.extend_from_slice(key.as_bytes());
        self.text.extend_from_slice(b"\":");
        self
    }

    /// A key that may be any text.
    pub fn text_key(&mut self, key: &str) -> &mut Self {
        self.text(key);
        self.needs_comma = false;
        self.open(":")
    }

    fn scalar(&mut self, write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>) {
        // Writing text or a number to memory cannot fail.
        _ = write(self.next());
        self.needs_comma = true;
    }

    pub fn text(&mut self, text: &str) {
        self.scalar(|out| serde_json::to_writer(out, text));
    }

    pub fn flag(&mut self, truth: bool) {
        self.open("").close(if truth { "true" } else { "false" });
    }

    /// `None` is `null`.
    pub fn float(&mut self, number: Option<f64>) {
        self.scalar(|out| serde_json::to_writer(out, &number));
    }

    pub fn signed(&mut self, number: i64) {
        self.scalar(|out| serde_json::to_writer(out, &number));
    }

    /// From 2⁵³ on it is a string of digits, because jq and JavaScript would round a number.
    pub fn integer(&mut self, number: impl Into<u128>) {
        match number.into() {
            exact @ ..MAX_EXACT_INTEGER => self.signed(exact as i64),
            large => self.text(&large.to_string()),
        }
    }

    /// A key and its integer, or neither if it is `None`.
    pub fn optional(&mut self, key: &'static str, number: Option<u64>) {
        if let Some(number) = number {
            self.key(key).integer(number);
        }
    }

    pub fn integers(&mut self, numbers: &[u64]) {
        self.open("[");
        numbers.iter().for_each(|&number| self.integer(number));
        self.close("]");
    }

    /// Adds every key and its value to the object that is open.
    pub fn metadata(&mut self, metadata: &Metadata) -> &mut Self {
        let is_integer =
            |number: f64| number.fract() == 0.0 && number.abs() < MAX_EXACT_INTEGER as f64;
        for (key, value) in metadata {
            self.text_key(key);
            match *value {
                Value::Text(ref text) => self.text(text),
                Value::Number(number) if is_integer(number) => self.signed(number as i64),
                Value::Number(number) => self.float(Some(number)),
                Value::Bool(truth) => self.flag(truth),
            }
        }
        self
    }
}
