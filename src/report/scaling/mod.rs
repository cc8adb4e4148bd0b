//! How each row's time changes with the size of a run.

mod limit;
mod study;

use std::time::Duration;

pub(crate) use limit::GOOD_EFFICIENCY;
pub use limit::{Bottleneck, Limit};
pub use study::{ScalingError, Study};

use super::comparison::{ComparedRow, Comparison, RowId};
use super::{Efficiency, Report, Section};

/// A scaling study: each row's time, speed-up and efficiency at each size, against the smallest.
/// `Display` gives its tables. A [`Study`] makes one.
///
/// A time is as [`DiffRow::old_time`](crate::DiffRow::old_time) has it.
///
/// ```no_run
/// # #[cfg(feature = "json")] {
/// use timeprofile::{Report, Study};
///
/// let mut study = Study::default();
/// for file in ["1.json", "2.json", "4.json"] {
///     study.add(file, Report::load(file)?)?;
/// }
/// println!("{}", study.by("ranks")?.weak());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scaling {
    key: String,
    sizes: Vec<f64>,
    pub(crate) comparison: Comparison,
    pub(crate) is_weak: bool,
    /// Tables leave out the rows that are under this fraction of the run at every size.
    min_share: f64,
    /// At each size, the longest time of any row.
    wholes: Vec<f64>,
}

/// One timer of a study, from [`Scaling::rows`].
#[derive(Clone, Copy, Debug)]
pub struct ScalingRow<'a> {
    scaling: &'a Scaling,
    pub(crate) compared: &'a ComparedRow,
}

/// One row at one size.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScalingPoint {
    /// The ranks, the threads, or the value of the key.
    pub size: f64,
    /// The runs that the time is the mean of.
    pub runs: usize,
    /// `None` if no run of this size had the row.
    pub time: Option<Duration>,
    /// The time at the smallest size over this one. In a weak study, times the growth in size.
    pub speed_up: Option<f64>,
    /// The speed-up over the growth in size: 1 is ideal.
    pub efficiency: Option<f64>,
}

impl Scaling {
    /// `groups` has each size with its merged runs. There are at least two, from the smallest size up.
    fn new(key: &str, groups: &[(f64, Report)]) -> Self {
        let reports: Vec<_> = groups.iter().map(|(_, report)| report).collect();
        let mut comparison = Comparison::new(&reports, true);
        // Times that are summed over threads would show no speed-up.
        let has_sums = !comparison.has_walls;
        for times in comparison.rows.iter_mut().flat_map(|row| &mut row.times) {
            if let Some(stats) = times.stats.filter(|stats| has_sums && stats.total > 0) {
                let part = stats.wall_sum() as f64 / stats.total as f64;
                times.work.iter_mut().chain(&mut times.own).for_each(|time| *time *= part);
            }
        }
        Self {
            key: key.to_owned(),
            sizes: groups.iter().map(|(size, _)| *size).collect(),
            wholes: (0..groups.len()).map(|side| comparison.whole(side)).collect(),
            comparison,
            is_weak: false,
            min_share: 0.01,
        }
    }

    /// Takes the problem to have grown with the size, so that the ideal time is constant.
    pub fn weak(self) -> Self {
        Self { is_weak: true, ..self }
    }

    /// Prints the rows that are at least this percentage of the run at some size, in place of 1.
    pub fn min_share(self, percent: f64) -> Self {
        Self { min_share: percent.max(0.0) / 100.0, ..self }
    }

    /// What the runs are grouped by.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its values, from the smallest.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// How well the runs of each size used their ranks and threads.
    pub fn efficiencies(&self) -> impl Iterator<Item = Efficiency> {
        self.comparison.sides.iter().map(|side| side.efficiency)
    }

    /// The wall time, the profiles and the regions. A parent comes before its children.
    pub fn rows(&self) -> impl Iterator<Item = ScalingRow<'_>> {
        self.comparison.rows.iter().map(|compared| ScalingRow { scaling: self, compared })
    }

    /// The row that stands for the run: the wall time, or else the longest.
    pub(crate) fn whole(&self) -> Option<ScalingRow<'_>> {
        let length =
            |row: &ScalingRow<'_>| row.compared.time(0) + row.compared.time(self.sizes.len() - 1);
        let wall = self.rows().find(|row| row.compared.id == RowId::Wall);
        wall.or_else(|| self.rows().max_by(|a, b| length(a).total_cmp(&length(b))))
    }

    /// The ideal time at a size, over that at the smallest.
    pub(crate) fn ideal(&self, at: usize) -> f64 {
        if self.is_weak { 1.0 } else { self.sizes[0] / self.sizes[at] }
    }
}

impl<'a> ScalingRow<'a> {
    /// Its table. `None` for `(wall time)`, `(all profiles)` and `(all regions)`.
    pub fn section(&self) -> Option<Section> {
        self.compared.id.section()
    }

    /// The last part of its [`path`](Self::path).
    pub fn name(&self) -> &'a str {
        self.path().pop().unwrap_or_default()
    }

    /// As [`ReportRow::path`](crate::ReportRow::path).
    pub fn path(&self) -> Vec<&'a str> {
        self.scaling.comparison.path(self.compared.id)
    }

    /// Its figures at each size.
    pub fn points(&self) -> impl Iterator<Item = ScalingPoint> + use<'a> {
        let row = *self;
        (0..self.scaling.sizes.len()).map(move |at| row.point(at))
    }

    pub(crate) fn point(&self, at: usize) -> ScalingPoint {
        let (sizes, base, time) =
            (&self.scaling.sizes, self.compared.time(0), self.compared.time(at));
        let efficiency = (base > 0.0 && time > 0.0).then(|| base * self.scaling.ideal(at) / time);
        let speed_up = efficiency.map(|efficiency| efficiency * (sizes[at] / sizes[0]));
        ScalingPoint {
            size: sizes[at],
            runs: self.scaling.comparison.sides[at].runs,
            time: self.compared.duration(at),
            speed_up: speed_up.filter(|speed_up| speed_up.is_finite()),
            efficiency,
        }
    }

    /// Whether a table shows it.
    pub(crate) fn is_shown(&self) -> bool {
        let mut wholes = self.scaling.wholes.iter().enumerate();
        wholes.any(|(at, whole)| self.compared.time(at) >= self.scaling.min_share * whole)
    }
}
