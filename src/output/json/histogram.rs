//! A histogram as one short list: a count for each bucket, and `-N` for N empty ones.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::report::Value;
use crate::report::histogram::{BUCKETS, Histogram};

#[derive(Debug, Default)]
pub struct SavedHistogram<'a>(pub Cow<'a, Histogram>);

impl SavedHistogram<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for SavedHistogram<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut next = 0;
        serializer.collect_seq(self.0.iter().flat_map(|(bucket, count)| {
            let skipped = i64::from(bucket) - std::mem::replace(&mut next, i64::from(bucket) + 1);
            (skipped > 0)
                .then_some(-skipped)
                .into_iter()
                .chain([count.try_into().unwrap_or(i64::MAX)])
        }))
    }
}

impl<'de> Deserialize<'de> for SavedHistogram<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Buckets).map(|histogram| Self(Cow::Owned(histogram)))
    }
}

struct Buckets;

impl<'de> Visitor<'de> for Buckets {
    type Value = Histogram;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of counts")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<Histogram, A::Error> {
        let (mut filled, mut next) = (Vec::with_capacity(64), 0u64);
        while let Some(value) = numbers.next_element::<Value>()? {
            // As in the rows, a number may come as its digits.
            let number = value.number().or_else(|| value.to_string().parse().ok());
            let number = number.unwrap_or(f64::NAN);
            let (bucket, whole) = (next, number as i64);
            next += whole.min(-1).unsigned_abs();
            if whole as f64 != number || next > BUCKETS {
                return Err(A::Error::custom(format_args!(
                    "a histogram is not of whole numbers, or has over {BUCKETS} buckets"
                )));
            }
            filled.push((bucket as u16, whole.max(0) as u64));
        }
        Ok(filled.into_iter().collect())
    }
}
