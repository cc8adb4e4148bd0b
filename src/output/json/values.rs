//! Numbers and metadata in a form that survives any JSON tool.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use serde::{Serialize, Serializer};

use crate::report::Value;
use crate::report::metadata::MAX_EXACT_INTEGER;

/// A number up to 2⁵³, and a string of digits beyond: jq and JavaScript would round it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Integer<T>(pub T);

impl<T: Copy + Into<u128>> Serialize for Integer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.into() {
            exact @ ..MAX_EXACT_INTEGER => serializer.serialize_u64(exact as u64),
            large => serializer.collect_str(&large),
        }
    }
}

impl<'de, T: TryFrom<u128>> Deserialize<'de> for Integer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wide = deserializer.deserialize_any(IntegerVisitor)?;
        wide.try_into()
            .map(Self)
            .map_err(|_| de::Error::custom(format_args!("{wide} is too large")))
    }
}

struct IntegerVisitor;

impl Visitor<'_> for IntegerVisitor {
    type Value = u128;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number that is not negative")
    }

    fn visit_u64<E>(self, number: u64) -> Result<u128, E> {
        Ok(number.into())
    }

    /// Tools write `1e+15` and `3.0`.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u128, E> {
        let is_exact = number.fract() == 0.0 && (0.0..=MAX_EXACT_INTEGER as f64).contains(&number);
        is_exact
            .then_some(number as u128)
            .ok_or_else(|| E::invalid_value(Unexpected::Float(number), &self))
    }

    fn visit_str<E: de::Error>(self, digits: &str) -> Result<u128, E> {
        digits.parse().map_err(|_| E::invalid_value(Unexpected::Other("text"), &self))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(ref text) => serializer.serialize_str(text),
            Self::Number(whole)
                if whole.fract() == 0.0 && whole.abs() < MAX_EXACT_INTEGER as f64 =>
            {
                serializer.serialize_i64(whole as i64)
            }
            Self::Number(number) => serializer.serialize_f64(number),
            Self::Bool(truth) => serializer.serialize_bool(truth),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number or a boolean")
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }
}
