//! The calls from C, C++ and Fortran that were refused. Such programs often ignore what a call
//! returns, so the report lists them.

use crate::sys::text::fit;

/// The most misuses that are listed one by one.
pub(crate) const MAX_MISUSES: usize = 100;
/// The most columns of a place, and of a message.
const MAX_COLUMNS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misuse {
    pub place: String,
    pub message: String,
}

/// Each misuse once, with its count, sorted by place.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Misuses(Vec<(Misuse, u64)>);

impl Misuse {
    /// Stands for all that the list has no room for.
    fn others() -> Self {
        let message = format!("others, past the limit of {MAX_MISUSES} that are listed");
        Self { place: "…".to_owned(), message }
    }
}

impl Misuses {
    pub fn add(&mut self, place: &str, message: &str, count: u64) {
        let mut misuse =
            Misuse { place: fit(place, MAX_COLUMNS), message: fit(message, MAX_COLUMNS) };
        if self.0.len() >= MAX_MISUSES && self.find(&misuse).is_err() {
            misuse = Misuse::others();
        }
        match self.find(&misuse) {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(count),
            Err(at) => self.0.insert(at, (misuse, count)),
        }
    }

    fn find(&self, misuse: &Misuse) -> Result<usize, usize> {
        self.0.binary_search_by(|(listed, _)| listed.cmp(misuse))
    }

    /// The entry that stands for all others comes last.
    pub fn iter(&self) -> impl Iterator<Item = (&Misuse, u64)> {
        let is_listed = |(misuse, _): &(&Misuse, u64)| **misuse != Misuse::others();
        let all = self.0.iter().map(|(misuse, count)| (misuse, *count));
        all.clone().filter(is_listed).chain(all.filter(move |entry| !is_listed(entry)))
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(misuse, count)| self.add(&misuse.place, &misuse.message, count));
    }

    pub fn subtract(&mut self, earlier: &Self) {
        self.0.retain_mut(|(misuse, count)| {
            *count = count.saturating_sub(earlier.find(misuse).map_or(0, |at| earlier.0[at].1));
            *count > 0
        });
    }
}

#[test]
fn the_list_is_bounded_and_loses_no_count_in_merges() {
    let (mut list, mut merged) = (Misuses::default(), Misuses::default());
    (0..3000).for_each(|call| list.add(&format!("a.c:{}", call % 1000), &"x\n".repeat(999), 1));
    merged.merge(&list);
    assert_eq!(merged, list);
    merged.merge(&list);
    let counts: Vec<_> = merged.iter().map(|(_, count)| count).collect();
    assert_eq!(counts, [vec![6; MAX_MISUSES], vec![5400]].concat());
    assert!(merged.iter().all(|(misuse, _)| misuse.message.len() < 2 * MAX_COLUMNS));
    merged.subtract(&list);
    assert_eq!(merged, list);
    merged.subtract(&list);
    assert_eq!(merged, Misuses::default());
}
