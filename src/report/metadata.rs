//! What the user says about a run.

use std::collections::BTreeMap;
use std::fmt;

/// Up to here, every JSON reader holds an integer exactly.
pub(crate) const MAX_EXACT_INTEGER: u128 = 1 << 53;

/// A value of metadata. It is made from text, any number, or a `bool`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Text. So that nothing is lost, also an integer past 2⁵³, an infinity and NaN.
    Text(String),
    /// A number.
    Number(f64),
    /// A boolean.
    Bool(bool),
}

pub(crate) type Metadata = BTreeMap<String, Value>;

pub(crate) const VARIES: &str = "(varies)";

/// Adds their keys to ours. `combine` gives the value of a key that is in both.
pub(super) fn merge(
    ours: &mut Metadata,
    theirs: &Metadata,
    combine: impl Fn(&str, &Value, &Value) -> Value,
) {
    for (key, theirs) in theirs {
        match ours.get_mut(key) {
            Some(ours) => *ours = combine(key, ours, theirs),
            None => drop(ours.insert(key.clone(), theirs.clone())),
        }
    }
}

/// The value if both agree, and otherwise `(varies)`: neither may pass for that of all processes.
pub(super) fn common(ours: &Value, theirs: &Value) -> Value {
    if ours == theirs { ours.clone() } else { VARIES.into() }
}

/// Sets every key that only one side has to `(varies)`.
pub(super) fn mark_unshared(ours: &mut Metadata, theirs: &Metadata) {
    let keys = ours.keys().chain(theirs.keys());
    let unshared = keys.filter(|&key| ours.contains_key(key) != theirs.contains_key(key));
    let marked: Vec<_> = unshared.map(|key| (key.clone(), VARIES.into())).collect();
    ours.extend(marked);
}

impl Value {
    pub(crate) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.pad(text),
            Self::Number(number) if *number != 0.0 && !(1e-4..1e16).contains(&number.abs()) => {
                fmt::LowerExp::fmt(number, f)
            }
            Self::Number(number) => number.fmt(f),
            Self::Bool(truth) => truth.fmt(f),
        }
    }
}

macro_rules! values_from {
    ($($($source:ty),+ => |$value:ident| $conversion:expr;)+) => {$($(
        impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $conversion
            }
        }
    )+)+};
}

values_from! {
    bool => |truth| Self::Bool(truth);
    String => |text| Self::Text(text);
    &str, &String, std::borrow::Cow<'_, str>, char => |text| Self::Text(text.into());
    f64 => |number| if number.is_finite() { Self::Number(number) } else { number.to_string().into() };
    // Through its digits, or 0.1 would become 0.10000000149.
    f32 => |number| number.to_string().parse().unwrap_or(f64::from(number)).into();
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => |integer| {
        let is_exact = (integer as f64).abs() < MAX_EXACT_INTEGER as f64;
        if is_exact { Self::Number(integer as f64) } else { integer.to_string().into() }
    };
}
