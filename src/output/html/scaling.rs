//! The page of a scaling study.

use maud::{Markup, html};
use plotters::element::DashedPathElement;
use plotters::prelude::{Circle, Color, PathElement};

use super::document::{document, joined, sentence};
use super::plot::{self, Axis, Ink, PIXEL};
use super::table::{HtmlTable, caveats};
use crate::output::findings::NEGLIGIBLE;
use crate::output::row_paths::RowPaths;
use crate::output::scaling::{ScalingTables, number};
use crate::report::comparison::RowId;
use crate::report::{Scaling, ScalingPoint, ScalingRow, Stats};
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
        let tone = if self.limit().is_some() { "noisy" } else { "same" };
        let opening = html! {
            p class={ "verdict " (tone) } { (sentence(&self.conclusion(&tables))) }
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
        // A row that is next to nothing at some size would stretch the axis, and squeeze the others.
        let curve = |row: &ScalingRow<'_>, figure: fn(ScalingPoint) -> Option<f64>| -> Curve {
            let is_visible =
                |at: &usize| row.compared.time(*at) >= NEGLIGIBLE * whole.compared.time(*at);
            let points = (0..self.sizes().len()).filter(is_visible).map(|at| row.point(at));
            points.filter_map(|it| Some((it.size, figure(it).filter(|y| *y > 0.0)?))).collect()
        };
        let times = rows.iter().map(|row| curve(row, |point| Some(point.time?.as_nanos() as f64)));
        let ideal_time = |at| whole.compared.time(0) * self.ideal(at);
        let times = self.plot("Time", times.collect(), &ideal_time, plot::time_label);
        let speed_up = vec![curve(&whole, |point| point.speed_up)];
        let ideal_speed_up = |at| self.sizes()[at] / self.sizes()[0];
        let speed_up =
            self.plot("Speed-up", speed_up, &ideal_speed_up, |it| format!("{}×", it as f32));
        let names = rows.iter().map(|row| html! { (fit(&paths.of(row.compared.id), 70)) });
        let names = names.enumerate().map(|(at, name)| (Ink::series(at), name));
        html! {
            .panel {
                .halves { (times) (speed_up) }
                (plot::legend(names.chain([(Ink::TEXT, html! { "the ideal, dashed" })])))
                p.note { "Both axes are logarithmic. Beside the whole run's time are the rows with the most self time, where they have 1% of the run." }
            }
        }
    }

    /// The whole, the limit, and the rows with the most self time at some size.
    fn rows_to_draw<'a>(&'a self, whole: ScalingRow<'a>) -> Vec<ScalingRow<'a>> {
        let limit = self.limit().map(|limit| limit.row.compared.id);
        let weight = |row: &ScalingRow<'_>| {
            let own = |at| {
                row.compared.own(at) + self.comparison.mean(row.compared, at, Stats::waiting_wall)
            };
            let shares =
                (0..self.sizes().len()).map(|at| own(at) / whole.compared.time(at).max(1.0));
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
        ideal: &dyn Fn(usize) -> f64,
        label: fn(f64) -> String,
    ) -> Markup {
        let title = format!("{title}, by {}", fit(self.key(), 30));
        let ideal = self.sizes().iter().enumerate().map(|(at, &size)| (size, ideal(at)));
        let ideal: Curve = ideal.filter(|point| point.1 > 0.0).collect();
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
