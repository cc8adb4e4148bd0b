//! A refused call in the saved report.

use serde::{Deserialize, Serialize};

use super::values::Integer;
use crate::report::Misuses;

#[derive(Deserialize, Serialize)]
pub struct SavedMisuse {
    place: String,
    message: String,
    count: Integer<u64>,
}

pub fn save(misuses: &Misuses) -> Vec<SavedMisuse> {
    let saved = misuses.iter().map(|(misuse, count)| SavedMisuse {
        place: misuse.place.clone(),
        message: misuse.message.clone(),
        count: Integer(count),
    });
    saved.collect()
}

pub fn restore(saved: &[SavedMisuse]) -> Misuses {
    let mut misuses = Misuses::default();
    saved.iter().for_each(|misuse| misuses.add(&misuse.place, &misuse.message, misuse.count.0));
    misuses
}
