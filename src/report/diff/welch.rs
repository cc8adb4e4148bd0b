//! Welch's t-test, and Holm's correction for many of them.

use std::f64::consts::FRAC_PI_2;

use crate::report::comparison::mean;
use crate::sys::sort;

/// The times of one side's runs.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub mean: f64,
    pub variance: f64,
    pub size: f64,
}

impl Sample {
    pub fn of(values: &[f64]) -> Self {
        let (mean, size) = (mean(values), values.len() as f64);
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, variance: squares / (size - 1.0).max(1.0), size }
    }
}

/// The chance that scatter alone moves the difference of the means up by `excess` or more.
pub fn chance_of(excess: f64, samples: [Sample; 2]) -> f64 {
    let [a, b] = samples.map(|sample| sample.variance / sample.size);
    if a + b == 0.0 {
        return if excess > 0.0 { 0.0 } else { 1.0 };
    }
    let freedom =
        (a + b).powi(2) / (a * a / (samples[0].size - 1.0) + b * b / (samples[1].size - 1.0));
    upper_tail(excess / (a + b).sqrt(), freedom)
}

/// Of Student's distribution. With t = √ν tan θ its density is a power of cos θ, on a finite range.
fn upper_tail(t: f64, freedom: f64) -> f64 {
    const STEPS: u32 = 128;
    let simpson = |from: f64| {
        let step = (FRAC_PI_2 - from) / f64::from(STEPS);
        let term = |at: u32| {
            let weight = if at == 0 { 1.0 } else { f64::from(2 + 2 * (at % 2)) };
            weight * (from + step * f64::from(at)).cos().max(0.0).powf(freedom - 1.0)
        };
        step * (0..STEPS).map(term).sum::<f64>()
    };
    let tail = 0.5 * simpson((t.abs() / freedom.sqrt()).atan()) / simpson(0.0);
    if t < 0.0 { 1.0 - tail } else { tail }
}

/// The largest of `chances` that is significant, if the chance of any false finding is to be `level`.
pub fn holm(mut chances: Vec<f64>, level: f64) -> Option<f64> {
    sort::by(&mut chances, f64::total_cmp);
    let left = (1..=chances.len()).rev();
    let passing = chances.into_iter().zip(left).take_while(|&(p, left)| p * left as f64 <= level);
    passing.last().map(|(chance, _)| chance)
}

#[cfg(test)]
mod tests {
    use super::{Sample, chance_of, holm, upper_tail};

    /// The values are those of SciPy 1.17's `t.sf` and `ttest_ind`.
    #[test]
    fn the_test_agrees_with_scipy() {
        for (t, freedom, expected) in [
            (0.5, 2.0, 0.3333333),
            (4.3, 2.0, 0.02502858),
            (44.0, 2.3, 0.0001022554),
            (3.0, 4.0, 0.01997098),
            (10.0, 3.7, 0.0004119834),
            (-1.2, 6.5, 0.8639788),
            (5.0, 8.0, 0.0005264129),
            (3.5, 40.0, 0.0005788533),
            (4.0, 198.0, 0.0000447119),
        ] {
            let tail = upper_tail(t, freedom);
            assert!((tail / expected - 1.0).abs() < 1e-3, "{t}, {freedom}: {tail}");
        }
        let [old, new] =
            [&[100.0, 103.0, 98.0][..], &[112.0, 125.0, 119.0, 131.0, 116.0]].map(Sample::of);
        assert!((chance_of(new.mean - old.mean, [old, new]) / 0.0011105989 - 1.0).abs() < 1e-4);
    }

    #[test]
    fn holm_stops_at_the_first_chance_that_is_too_large() {
        assert_eq!(holm(vec![0.04, 0.01, 0.03, 0.005], 0.05), Some(0.01));
        assert_eq!(holm(vec![0.04, 0.02], 0.05), Some(0.04));
        assert_eq!(holm(vec![0.03, 0.04], 0.05), None);
    }
}
