//! A piece of a file that has been parsed but not yet understood, and the ways to ask it for a value.
//!
//! Deriving `Deserialize` for each part of a report would compile `serde_json`'s parser once for each
//! of them. `serde_json::Value` would copy every key, and put every row's keys in a B-tree.

use std::borrow::Cow;
use std::fmt;
use std::mem::take;

use serde_core::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::limits::MAX_ENTRIES;
use crate::report::metadata::MAX_EXACT_INTEGER;
use crate::sys::text::fit;

/// What is wrong, in words that go on from "the row" or "it", such as "has no `id`".
pub type Fault = String;

/// Any JSON value. It borrows its text from the file, unless that has escapes.
#[derive(Debug, Default)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Unsigned(u64),
    /// Every other number.
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    /// Each key, which is text, and its value.
    Object(Vec<[Json<'a>; 2]>),
}

/// A value, with the key that it was found under for the messages of errors.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'a str,
    pub value: &'a Json<'a>,
}

impl<'a> Field<'a> {
    #[cold]
    pub fn is_not(self, expected: &str) -> Fault {
        format!("has a value in `{}` that is not {expected}", fit(self.key, 60))
    }

    #[cold]
    pub fn too_large(self) -> Fault {
        format!("has a number in `{}` that is too large", fit(self.key, 60))
    }

    /// The fields of an object.
    pub fn fields(self) -> Result<impl Iterator<Item = Self>, Fault> {
        let Json::Object(fields) = self.value else { return Err(self.is_not("an object")) };
        Ok(fields.iter().filter_map(|[key, value]| match key {
            Json::Text(key) => Some(Self { key, value }),
            _ => None,
        }))
    }

    /// The items of a list.
    pub fn items(self) -> Result<impl ExactSizeIterator<Item = Self>, Fault> {
        let Json::List(items) = self.value else { return Err(self.is_not("a list")) };
        Ok(items.iter().map(move |value| Self { value, ..self }))
    }

    /// A field of an object that may be left out, or be `null`.
    pub fn optional(self, key: &str) -> Result<Option<Self>, Fault> {
        let mut matches = self.fields()?.filter(|field| field.key == key);
        match (matches.next(), matches.next()) {
            (_, Some(_)) => Err(format!("has `{key}` twice")),
            (found, None) => Ok(found.filter(|field| !matches!(field.value, Json::Null))),
        }
    }

    /// A field that an object must have.
    pub fn get(self, key: &str) -> Result<Self, Fault> {
        self.optional(key)?.ok_or_else(|| format!("has no `{key}`"))
    }

    /// Reads an [`optional`](Self::optional) field with one of the methods below.
    pub fn read<T>(
        self,
        key: &str,
        read: fn(Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.optional(key)?.map(read).transpose()
    }

    pub fn text(self) -> Result<&'a str, Fault> {
        if let Json::Text(text) = self.value { Ok(text) } else { Err(self.is_not("text")) }
    }

    pub fn flag(self) -> Result<bool, Fault> {
        if let Json::Bool(truth) = *self.value { Ok(truth) } else { Err(self.is_not("a boolean")) }
    }

    /// Any finite number. Like an integer, it may come as a string of its digits.
    pub fn float(self) -> Option<f64> {
        match *self.value {
            Json::Unsigned(number) => Some(number as f64),
            Json::Float(number) => Some(number),
            Json::Text(ref digits) => digits.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    pub fn integer<T: TryFrom<u128>>(self) -> Result<T, Fault> {
        let is_exact = |number: f64| (0.0..=MAX_EXACT_INTEGER as f64).contains(&number);
        let wide = match *self.value {
            Json::Unsigned(number) => Some(number.into()),
            // Tools write `1e+15` and `3.0`.
            Json::Float(number) if number.fract() == 0.0 && is_exact(number) => {
                Some(number as u128)
            }
            Json::Text(ref digits) => digits.parse::<u128>().ok(),
            _ => None,
        };
        let wide = wide.ok_or_else(|| self.is_not("a whole number that is not negative"))?;
        wide.try_into().map_err(|_| self.too_large())
    }

    pub fn integers(self) -> Result<Vec<u64>, Fault> {
        let mut numbers = Vec::with_capacity(self.items()?.len());
        for item in self.items()? {
            numbers.push(if let Json::Unsigned(number) = *item.value {
                number
            } else {
                item.integer()?
            });
        }
        Ok(numbers)
    }
}

pub fn check_length<E: Error>(entries: usize) -> Result<(), E> {
    if entries > MAX_ENTRIES {
        return Err(E::custom(format_args!("a list is past the limit of {MAX_ENTRIES} entries")));
    }
    Ok(())
}

/// A value is parsed over an earlier one, whose lists it reuses. The rows of a file have much the
/// same shape, so parsing one after another into one place hardly allocates.
impl<'de> DeserializeSeed<'de> for &mut Json<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Json<'de> {
    #[inline]
    fn set<E>(&mut self, value: Self) -> Result<(), E> {
        // Most values are numbers, which need no call to drop them.
        match std::mem::replace(self, value) {
            old @ (Json::Null | Json::Unsigned(_)) => std::mem::forget(old),
            old => drop(old),
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Json<'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.set(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<(), E> {
        self.set(Json::Bool(truth))
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.set(Json::Unsigned(number))
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.set(Json::Float(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.set(Json::Float(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<(), E> {
        self.set(Json::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.set(Json::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut items = if let Json::List(old) = self { take(old) } else { Vec::new() };
        refill(&mut items, |item| source.next_element_seed(item))?;
        self.set(Json::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut fields = if let Json::Object(old) = self { take(old) } else { Vec::new() };
        refill(&mut fields, |[key, value]| Ok(source.next_entry_seed(key, value)?.map(drop)))?;
        self.set(Json::Object(fields))
    }
}

/// Overwrites the entries of a list with `parse_next`, until that gives `None`.
fn refill<T: Default, E: Error>(
    list: &mut Vec<T>,
    mut parse_next: impl FnMut(&mut T) -> Result<Option<()>, E>,
) -> Result<(), E> {
    let mut length = 0;
    loop {
        check_length(length)?;
        if length == list.len() {
            list.resize_with(length + 1 + length / 32, T::default);
        }
        let Some(()) = parse_next(&mut list[length])? else { break };
        length += 1;
    }
    list.truncate(length);
    Ok(())
}
