//! Plots as inline SVG, drawn by `plotters` and coloured by the page's style sheet.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::output::table::units;

/// `plotters` rounds to whole units, so a pixel has several.
pub const PIXEL: u32 = 4;
/// The pixels across a digit of a label, in a wide font.
const LETTER: u32 = 8;

/// One of the style sheet's colours, which differ between light and dark.
#[derive(Clone, Copy, Debug)]
pub struct Ink(u8);

impl Ink {
    /// How many series can be told apart.
    pub const SERIES: usize = 6;
    pub const REST: Self = Self(6);
    pub const ALERT: Self = Self(7);
    pub const TEXT: Self = Self(8);
    const GRID: Self = Self(9);
    pub const STRONG: Self = Self(10);

    pub fn series(at: usize) -> Self {
        Self(at.min(Self::SERIES) as u8)
    }

    /// A placeholder colour for `plotters`, which [`draw`] replaces with the style sheet's class.
    pub fn colour(self) -> RGBColor {
        RGBColor(0, 0, self.0)
    }

    pub fn line(self, pixels: f64) -> ShapeStyle {
        self.colour().stroke_width((pixels * f64::from(PIXEL)) as u32)
    }

    pub fn class(self) -> String {
        format!("ink-{:02X}", self.0)
    }
}

pub fn legend(entries: impl IntoIterator<Item = (Ink, Markup)>) -> Markup {
    html! { ul.legend { @for (ink, text) in entries { li { i class=(ink.class()) {} span { (text) } } } } }
}

#[derive(Clone, Debug)]
pub struct Axis {
    range: Range<f64>,
    is_logarithmic: bool,
    ticks: Vec<f64>,
    label: fn(f64) -> String,
}

impl Axis {
    /// An axis whose ticks are whole numbers.
    pub fn linear(range: Range<f64>, most_ticks: usize, label: fn(f64) -> String) -> Self {
        // Far from 0, a narrow range would have no room for ticks.
        let range = range.start..range.end.max(range.start + 1.0).max(range.start * (1.0 + 1e-9));
        let mut ticks = RangedCoordf64::from(range.clone()).key_points(most_ticks);
        ticks.retain(|tick| tick.fract() == 0.0);
        Self { range, is_logarithmic: false, ticks, label }
    }

    /// An axis that reaches a little past `values` at both ends.
    pub fn logarithmic(
        values: impl Iterator<Item = f64>,
        most_ticks: usize,
        label: fn(f64) -> String,
    ) -> Self {
        // The bounds keep the range finite, whatever the sizes of a study are.
        let values = values.map(|value| value.clamp(1e-100, 1e100));
        let (low, high) = values.fold((f64::MAX, f64::MIN_POSITIVE), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let margin = (high / low).powf(0.04).max(1.05);
        let range = low.min(high) / margin..high * margin;
        let decades = range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
        let round = |digits: &[f64], step| -> Vec<f64> {
            let powers = decades.clone().step_by(step).map(|power| 10f64.powi(power));
            let ticks = powers.flat_map(|power| digits.iter().map(move |digit| digit * power));
            ticks.filter(|tick| range.contains(tick)).collect()
        };
        let mut ticks = round(&[1.0, 2.0, 5.0], 1);
        if ticks.len() < 2 {
            ticks = RangedCoordf64::from(range.clone()).key_points(most_ticks);
        } else if ticks.len() > most_ticks {
            ticks = round(&[1.0], round(&[1.0], 1).len().div_ceil(most_ticks).max(1));
        }
        Self { range, is_logarithmic: true, ticks, label }
    }

    pub fn with_ticks(self, ticks: Vec<f64>) -> Self {
        Self { ticks, ..self }
    }

    /// The pixels across a tick's label.
    fn room(&self, tick: f64) -> u32 {
        LETTER * (self.label)(tick).chars().count() as u32
    }

    /// Drops the ticks whose labels would touch, if it lies across so many pixels.
    fn thinned(self, pixels: u32) -> Self {
        let mut ticks = self.ticks.clone();
        ticks.dedup_by(|&mut next, &mut kept| {
            let apart = (self.place(next) - self.place(kept)) * f64::from(pixels);
            apart < f64::from((self.room(next) + self.room(kept)) / 2 + LETTER / 2)
        });
        self.with_ticks(ticks)
    }

    /// Where `value` lies on the axis, from 0 at its start to 1 at its end.
    fn place(&self, value: f64) -> f64 {
        let [start, value, end] = [self.range.start, value, self.range.end].map(|value| {
            if self.is_logarithmic { value.max(f64::MIN_POSITIVE).ln() } else { value }
        });
        ((value - start) / (end - start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.place(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// A round time, without the zeros that line up a column.
pub fn time_label(nanos: f64) -> String {
    // Ticks are round in seconds, and would not be in hours.
    if nanos >= 1e12 {
        return format!("{} s", units::count((nanos / 1e9).round() as u64));
    }
    let time = units::time(nanos.round() as u128);
    match time.split_once(' ') {
        Some(("0", _)) => "0".to_owned(),
        Some((number, unit)) if number.contains('.') => {
            format!("{} {unit}", number.trim_end_matches('0').trim_end_matches('.'))
        }
        _ => time,
    }
}

pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
pub type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A plot of so many pixels, which the page may scale. `about` describes it to those who cannot see it.
pub fn draw(
    about: &str,
    (width, height): (u32, u32),
    [x, y]: [Axis; 2],
    series: impl FnOnce(&mut Chart<'_, '_>) -> Drawn,
) -> Markup {
    let widest = |axis: &Axis| axis.ticks.iter().map(|&tick| axis.room(tick)).max();
    let right = (widest(&x).unwrap_or(0) / 2).clamp(24, width / 4);
    let left = widest(&y).map_or(right, |label| (label + LETTER).clamp(58, width / 4));
    let x = x.thinned(width - left - right);
    let mut svg = String::new();
    let drawn = (|| {
        let size = (width * PIXEL, height * PIXEL);
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let (x_label, y_label) = (x.label, y.label);
        let mut chart = ChartBuilder::on(&area)
            .margin_top(10 * PIXEL)
            .margin_right(right * PIXEL)
            .x_label_area_size(24 * PIXEL)
            .y_label_area_size(left * PIXEL)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(Ink::GRID.line(1.0))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(4 * PIXEL)
            .label_style(("sans-serif", 15 * PIXEL).into_font().color(&Ink::TEXT.colour()))
            .x_label_formatter(&|x| x_label(*x))
            .y_label_formatter(&|y| y_label(*y))
            .draw()?;
        series(&mut chart)?;
        area.present()
    })();
    let svg = ["fill", "stroke"].into_iter().fold(svg, |svg, paint| {
        svg.replace(&format!("{paint}=\"#0000"), &format!("class=\"{paint} ink-"))
    });
    match drawn {
        Ok(()) => html! { .plot role="img" aria-label=(about) { (PreEscaped(svg)) } },
        Err(error) => html! { p.note { "This plot could not be drawn: " (error) } },
    }
}

/// The outline of bars that touch, each from and to a place and with a height.
pub fn staircase(bars: impl Iterator<Item = (Range<f64>, f64)>) -> Vec<(f64, f64)> {
    let mut outline: Vec<(f64, f64)> = Vec::new();
    for (Range { start, end }, height) in bars {
        match outline.last() {
            Some(&(last, _)) if last >= start => {}
            Some(&(last, _)) => outline.extend([(last, 0.0), (start, 0.0)]),
            None => outline.push((start, 0.0)),
        }
        outline.extend([(start, height), (end, height)]);
    }
    outline.extend(outline.last().map(|&(end, _)| (end, 0.0)));
    outline
}
