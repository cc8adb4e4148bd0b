//! [`Stats`] and [`Finding`] for a program's own serde formats, with the keys of the saved report.

use serde_core::ser::{Serialize, SerializeMap, Serializer};

use super::writer::JsonWriter;
use crate::output::findings::Finding;
use crate::report::figures::{FIGURES, Unit};
use crate::report::{Stats, saturate};

/// A map of the figures that are known, under their names in CSV. Times are in nanoseconds.
impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let listed = FIGURES.iter().filter(|figure| figure.is_in_csv);
        let known = listed.filter_map(|figure| Some((figure, (figure.get)(self)?)));
        let mut map = serializer.serialize_map(Some(known.clone().count()))?;
        for (figure, value) in known {
            match u64::try_from(value) {
                _ if figure.unit == Unit::Flag => map.serialize_entry(figure.name, &(value > 0)),
                // Many formats have no wider integers, so those are used only where they must be.
                Ok(narrow) => map.serialize_entry(figure.name, &narrow),
                Err(_) => map.serialize_entry(figure.name, &value),
            }?;
        }
        map.end()
    }
}

/// A map of `what`, `cost_ns`, `text` and `path`, and of `rank`, `thread` and `turn` if it has them.
impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = numbers(self);
        let mut map = serializer.serialize_map(Some(3 + numbers.len()))?;
        map.serialize_entry("what", <&str>::from(self.what()))?;
        numbers.iter().try_for_each(|(key, number)| map.serialize_entry(key, number))?;
        map.serialize_entry("path", self.path())?;
        map.serialize_entry("text", self.text())?;
        map.end()
    }
}

/// The same for the saved report. Going through serde would compile its whole serializer.
pub fn write_finding(json: &mut JsonWriter, finding: &Finding) {
    json.open("\n{").key("what").text(finding.what().into());
    numbers(finding).into_iter().for_each(|(key, number)| json.key(key).integer(number));
    json.key("path").open("[");
    finding.path().iter().for_each(|name| json.text(name));
    json.close("]");
    json.key("text").text(finding.text());
    json.close("}");
}

fn numbers(finding: &Finding) -> Vec<(&'static str, u64)> {
    let mut numbers = vec![("cost_ns", saturate(finding.cost().as_nanos()))];
    numbers.extend(finding.rank().map(|rank| ("rank", rank.into())));
    numbers.extend(finding.thread().map(|thread| ("thread", thread.into())));
    numbers.extend(finding.turn().map(|turn| ("turn", turn)));
    numbers
}
