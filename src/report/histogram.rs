//! How many intervals had each length. Buckets are the same in every process, so counts add and
//! subtract exactly.

/// A bucket is the exponent and the top four bits of the length plus one nanosecond, as a float. So
/// each doubling has sixteen, and the middle of one is within 3.2% of all that it holds.
pub const FLOAT_SHIFT: u32 = 48;
/// Those bits of 1.0, which begins bucket 0.
pub const FLOAT_OF_FIRST: u64 = 1023 << 4;
#[cfg(feature = "json")]
pub const BUCKETS: u64 = 65 << 4;

/// Buckets and their counts, in order, and none empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram(Vec<FilledBucket>);

/// A bucket and its count. Large reports hold millions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, packed(2))]
struct FilledBucket(u16, u64);

impl FromIterator<(u16, u64)> for Histogram {
    /// From buckets in order.
    fn from_iter<I: IntoIterator<Item = (u16, u64)>>(buckets: I) -> Self {
        let buckets = buckets.into_iter();
        let mut list = Vec::with_capacity(buckets.size_hint().0);
        let filled = buckets.filter(|&(_, count)| count > 0);
        list.extend(filled.map(|(bucket, count)| FilledBucket(bucket, count)));
        list.shrink_to_fit();
        Self(list)
    }
}

impl Histogram {
    pub fn iter(&self) -> impl Iterator<Item = (u16, u64)> {
        self.0.iter().map(|&FilledBucket(bucket, count)| (bucket, count))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The nanoseconds at which a bucket begins.
    pub fn start_of(bucket: u16) -> f64 {
        f64::from_bits((FLOAT_OF_FIRST + u64::from(bucket)) << FLOAT_SHIFT) - 1.0
    }

    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        // A sum of many ranks soon has every bucket, and then needs no new list.
        let mut ours = self.0.iter();
        if other.iter().all(|(bucket, _)| ours.any(|filled| { filled.0 } == bucket)) {
            let mut ours = self.0.iter_mut();
            for (bucket, count) in other.iter() {
                if let Some(filled) = ours.find(|filled| { filled.0 } == bucket) {
                    filled.1 = count.saturating_add(filled.1);
                }
            }
        } else {
            self.combine(other, u64::saturating_add);
        }
    }

    pub fn subtract(&mut self, earlier: &Self) {
        self.combine(earlier, u64::saturating_sub);
    }

    fn combine(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) {
        if other.is_empty() {
            return;
        }
        let (ours, theirs) = (&self.0[..], &other.0[..]);
        let mut both = Vec::with_capacity(ours.len() + theirs.len());
        let (mut at, mut other_at) = (0, 0);
        while at < ours.len() || other_at < theirs.len() {
            let [a, b] = [ours.get(at), theirs.get(other_at)]
                .map(|filled| filled.copied().unwrap_or(FilledBucket(u16::MAX, 0)));
            let (is_ours, is_theirs) = ({ a.0 } <= { b.0 }, { b.0 } <= { a.0 });
            let count = combine(if is_ours { a.1 } else { 0 }, if is_theirs { b.1 } else { 0 });
            both.extend((count > 0).then_some(FilledBucket(a.0.min(b.0), count)));
            (at, other_at) = (at + usize::from(is_ours), other_at + usize::from(is_theirs));
        }
        both.shrink_to_fit();
        self.0 = both;
    }

    /// For each of these rising percentages, the nanoseconds that it of the intervals did not pass.
    pub fn percentiles<const N: usize>(&self, percents: [u8; N]) -> Option<[u64; N]> {
        let all = self.iter().fold(0u64, |all, (_, count)| all.saturating_add(count));
        let (mut buckets, mut seen, mut bucket) = (self.iter(), 0u64, 0);
        (all > 0).then(|| {
            percents.map(|percent| {
                let percent = u64::from(percent);
                let wanted = all / 100 * percent + (all % 100 * percent).div_ceil(100);
                while seen < wanted
                    && let Some((next, count)) = buckets.next()
                {
                    (bucket, seen) = (next, seen.saturating_add(count));
                }
                Self::start_of(bucket).midpoint(Self::start_of(bucket + 1)) as u64
            })
        })
    }
}
