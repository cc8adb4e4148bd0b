//! How many intervals had each length. Buckets are the same in every process, so counts add and
//! subtract exactly.

/// To find a length's bucket, add one nanosecond, convert it to `f64` and shift its bits right by
/// this much. That leaves the exponent and the top four bits of the fraction. So each doubling has
/// sixteen buckets, and the middle of one is within 3.2% of every length in it.
pub const FLOAT_SHIFT: u32 = 48;
/// What that shift leaves of 1.0. It is subtracted, so that a length of zero is in bucket 0.
pub const FLOAT_OF_FIRST: u64 = 1023 << 4;
#[cfg(feature = "json")]
pub const BUCKETS: u64 = 65 << 4;

/// Buckets and their counts, in order, and none empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram(Vec<FilledBucket>);

/// A bucket's number and its count. It is packed, because a large report holds millions.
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
        self.combine(other, u64::saturating_add);
    }

    pub fn subtract(&mut self, earlier: &Self) {
        self.combine(earlier, u64::saturating_sub);
    }

    /// It works in place. A sum of many ranks soon has every bucket, and then nothing is inserted.
    fn combine(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) {
        let mut at = 0;
        for (bucket, count) in other.iter() {
            at += self.0[at..].iter().take_while(|ours| ours.0 < bucket).count();
            if self.0.get(at).is_none_or(|ours| ours.0 != bucket) {
                self.0.insert(at, FilledBucket(bucket, 0));
            }
            self.0[at].1 = combine(self.0[at].1, count);
        }
        self.0.retain(|ours| ours.1 > 0);
        self.0.shrink_to_fit();
    }

    /// For each percentage, the length in nanoseconds that so many of the intervals did not exceed.
    /// The percentages must rise.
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
