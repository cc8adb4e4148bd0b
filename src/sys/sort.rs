//! Stable sorting that is compiled once.
//!
//! Each call of a sort in `std` compiles the whole algorithm again, about 10 KB for every type and
//! closure. Here one copy sorts indices, and a caller compiles only its comparison and a swap.

use std::cmp::Ordering;

/// As `slice::sort`.
pub fn ascending<T: Ord>(items: &mut [T]) {
    by(items, T::cmp);
}

/// As `slice::sort_by_key`.
pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |a, b| key(a).cmp(&key(b)));
}

/// As `slice::sort_by`.
pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    rearrange(order, &mut |a, b| items.swap(a, b));
}

/// The first `most` of `items` in ascending order. For a few of many, it is far quicker than a sort.
pub fn smallest<T: Ord>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut first = Vec::new();
    for item in items {
        if first.len() < most || first.last().is_some_and(|last| item < *last) {
            first.insert(first.partition_point(|other| *other <= item), item);
            first.truncate(most);
        }
    }
    first
}

/// The numbers below `len`, sorted by `compare`. Those that compare equal stay in their order.
#[inline(never)]
#[expect(clippy::disallowed_methods)]
fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    order
}

/// Brings the item at `order[at]` to `at`, for every `at`, by following each cycle of `order`.
#[inline(never)]
fn rearrange(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let source = std::mem::replace(&mut order[at], at);
            swap(at, source);
            at = source;
        }
        order[at] = at;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[expect(clippy::disallowed_methods)]
    fn it_agrees_with_the_stable_sort_of_std() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let mut ours: Vec<_> = (0..len).map(|at| (random.u8(..20), at)).collect();
            let mut expected = ours.clone();
            expected.sort_by_key(|pair| pair.0);
            assert_eq!(super::smallest(ours.iter().copied(), len / 3), expected[..len / 3]);
            super::by_key(&mut ours, |pair| pair.0);
            assert_eq!(ours, expected);
        }
    }
}
