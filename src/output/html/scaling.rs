//! The page of a scaling study.

use maud::{Markup, html};
use plotters::element::DashedPathElement;
use plotters::prelude::{Circle, Color, PathElement};

use super::document::{card, document, joined};
use super::plot::{self, Axis, Ink, PIXEL};
use super::table::{HtmlTable, caveats};
use crate::output::findings::NEGLIGIBLE;
use crate::output::row_paths::RowPaths;
use crate::output::scaling::{ScalingTables, number};
use crate::output::table::units;
use crate::report::comparison::RowId;
use crate::report::{Scaling, ScalingPoint, ScalingRow};
use crate::sys::sort;
use crate::sys::text::fit;

type Curve = Vec<(f64, f64)>;

impl Scaling {
    /// One page for a browser, which fetches nothing. Feature `html`.
    pub fn to_html(&self) -> String {
        let (kind, title) = ("study", &self.title());
        let Some(tables) = ScalingTables::of(self) else {
            let opening = html! { p.lead { "Nothing was timed." } };
            return document(kind, title, opening, &[]);
        };
        let (whole, paths, mut summary) = (tables.whole, &tables.paths, tables.summary());
        let last = whole.point(self.sizes().len() - 1);
        let key = fit(self.key(), 30);
        let [from, to] = [self.sizes()[0], last.size].map(number);
        let (name, ideal) = (paths.of(whole.compared.id), last.size / self.sizes()[0]);
        let opening = html! {
            @if let Some(conclusion) = self.conclusion(paths) {
                p.verdict.noisy { (conclusion.trim_start_matches("◀ ")) }
            }
            .cards {
                @if let Some(time) = last.time {
                    (card("Time", &units::time(time.as_nanos()), &format!("Of {name}, at {key} = {to}.")))
                }
                @if let Some((speed_up, efficiency)) = last.speed_up.zip(last.efficiency) {
                    (card("Speed-up", &format!("{speed_up:.2}×"), &format!("Against {key} = {from}. The ideal is {ideal:.2}×.")))
                    (card("Efficiency", &units::percent(efficiency), "The speed-up, over the ideal."))
                }
            }
            (caveats(&mut summary))
        };
        let grids = [summary].into_iter().chain(tables.by_size());
        let sections = [
            ("Curves", Some(self.curves(whole, paths))),
            ("Tables", joined(grids.map(HtmlTable::panel))),
        ];
        document(kind, title, opening, &sections)
    }

    fn curves(&self, whole: ScalingRow<'_>, paths: &RowPaths<'_>) -> Markup {
        let rows = self.rows_to_draw(whole);
        let curves = |figure: fn(ScalingPoint) -> Option<f64>| -> Vec<Curve> {
            let point = move |it: ScalingPoint| Some((it.size, figure(it).filter(|y| *y > 0.0)?));
            rows.iter().map(|row| row.points().filter_map(point).collect()).collect()
        };
        let ideal = |figure: &dyn Fn(usize) -> f64| -> Curve {
            let points = self.sizes().iter().enumerate().map(|(at, &size)| (size, figure(at)));
            points.filter(|point| point.1 > 0.0).collect()
        };
        let times = self.plot(
            "Time",
            curves(|point| Some(point.time?.as_nanos() as f64)),
            ideal(&|at| whole.compared.time(0) * self.ideal(at)),
            plot::time_label,
        );
        let speed_ups = self.plot(
            "Speed-up",
            curves(|point| point.speed_up),
            ideal(&|at| self.sizes()[at] / self.sizes()[0]),
            |speed_up| format!("{}×", speed_up as f32),
        );
        let names = rows.iter().map(|row| html! { (fit(&paths.of(row.compared.id), 70)) });
        let names = names.enumerate().map(|(at, name)| (Ink::series(at), name));
        html! {
            .panel {
                .halves { (times) (speed_ups) }
                (plot::legend(names.chain([(Ink::TEXT, html! { "the ideal, dashed" })])))
                p.note { "Both axes are logarithmic. Beside the whole run are the rows with the most self time." }
            }
        }
    }

    /// The whole, the limit, and the rows with the most self time at some size.
    fn rows_to_draw<'a>(&'a self, whole: ScalingRow<'a>) -> Vec<ScalingRow<'a>> {
        let limit = self.limit().map(|limit| limit.row.compared.id);
        let weight = |row: &ScalingRow<'_>| {
            let shares = row.compared.times.iter().enumerate().filter_map(|(at, times)| {
                Some(times.as_ref()?.self_time / whole.compared.time(at).max(1.0))
            });
            if Some(row.compared.id) == limit { f64::MAX } else { shares.fold(0.0, f64::max) }
        };
        let rows = self.rows().filter(|row| {
            matches!(row.compared.id, RowId::Row(..)) && row.compared.id != whole.compared.id
        });
        let mut rows: Vec<_> = rows.filter(|row| weight(row) >= NEGLIGIBLE).collect();
        sort::by(&mut rows, |a, b| weight(b).total_cmp(&weight(a)));
        [whole].into_iter().chain(rows).take(Ink::SERIES).collect()
    }

    fn plot(
        &self,
        title: &str,
        curves: Vec<Curve>,
        ideal: Curve,
        label: fn(f64) -> String,
    ) -> Markup {
        let title = format!("{title}, by {}", fit(self.key(), 30));
        let x = Axis::logarithmic(self.sizes().iter().copied(), 2, number);
        let heights = curves.iter().flatten().chain(&ideal).map(|point| point.1);
        let axes = [x.with_ticks(self.sizes().to_vec()), Axis::logarithmic(heights, 9, label)];
        let picture = plot::draw(&title, (530, 340), axes, |chart| {
            let (dash, style) = (6 * PIXEL, Ink::TEXT.line(1.5));
            chart.draw_series([DashedPathElement::new(ideal, dash, dash, style)])?;
            for (at, curve) in curves.into_iter().enumerate().rev() {
                let (ink, width) = (Ink::series(at), if at == 0 { 3.0 } else { 1.75 });
                let dot =
                    |&point: &(f64, f64)| Circle::new(point, 7 * PIXEL / 2, ink.colour().filled());
                chart.draw_series(curve.iter().map(dot))?;
                chart.draw_series([PathElement::new(curve, ink.line(width))])?;
            }
            Ok(())
        });
        html! { div { h3 { (title) } (picture) } }
    }
}
