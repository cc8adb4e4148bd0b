//! The runs that a saved report came from.

use std::ops::RangeInclusive;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::values::Integer;
use crate::report::RunId;

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedSource {
    run: Hexadecimal,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<Hexadecimal>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    forked: bool,
    first_rank: Integer<u32>,
    last_rank: Integer<u32>,
}

impl SavedSource {
    pub fn new((id, ranks): (RunId, RangeInclusive<u32>)) -> Self {
        Self {
            run: Hexadecimal(id.run),
            launch: id.launch.map(Hexadecimal),
            forked: id.is_forked,
            first_rank: Integer(*ranks.start()),
            last_rank: Integer(*ranks.end()),
        }
    }

    pub fn id(&self) -> RunId {
        RunId {
            is_forked: self.forked,
            run: self.run.0,
            launch: self.launch.map(|launch| launch.0),
        }
    }

    pub fn ranks(&self) -> RangeInclusive<u32> {
        self.first_rank.0..=self.last_rank.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hexadecimal(pub u64);

impl Serialize for Hexadecimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:016x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Hexadecimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u64::from_str_radix(&String::deserialize(deserializer)?, 16);
        number.map(Self).map_err(|_| D::Error::custom("an id is not 16 hexadecimal digits"))
    }
}
