//! A histogram as one short list: a count for each bucket, and `-N` for N empty ones.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::report::histogram::{BUCKETS, Histogram};

#[derive(Debug, Default)]
pub struct SavedHistogram<'a>(pub std::borrow::Cow<'a, Histogram>);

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
        let mut next = 0.0;
        let buckets = Vec::<f64>::deserialize(deserializer)?.into_iter().map(|number| {
            let bucket = next;
            next += (-number).max(1.0);
            let is_sound = number == (number as i64) as f64 && next <= BUCKETS as f64;
            is_sound.then_some((bucket as u16, number as u64))
        });
        let histogram: Option<Histogram> = buckets.collect();
        let problem = || {
            D::Error::custom(format_args!(
                "a histogram is not of whole numbers, or has over {BUCKETS} buckets"
            ))
        };
        histogram.map(|histogram| Self(std::borrow::Cow::Owned(histogram))).ok_or_else(problem)
    }
}
