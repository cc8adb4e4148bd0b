//! The page of a report.

use maud::{Markup, html};

use super::document::{document, joined};
use super::table::HtmlTable;
use super::{distributions, ranks, steps, tree, wall_time};
use crate::output::findings::flat::RegionsByName;
use crate::output::findings::{Finding, Selection};
use crate::output::table::columns::Choice;
use crate::output::table::grid::Grid;
use crate::output::table::group::{BY_NAME, TimerGroup, select_profiles};
use crate::output::table::layout::Emphasis;
use crate::output::table::units::counted;
use crate::output::table::{remarks, summary};
use crate::report::{Report, Role};
use crate::sys::text::fit;

const MOST_PROFILES: usize = 100;

pub fn page(report: &Report) -> String {
    let shown = Selection::default().apply(report, &report.measurements.regions);
    let (regions, by_name) = (TimerGroup::regions(&shown), RegionsByName::of(&shown, false));
    let (findings, choice) = (report.findings(), Choice::new(report, false));
    let profiles = profile_tables(report, choice);
    let [executable, facts @ ..] = summary::facts(report);
    let opening = html! {
        ul.facts { @for fact in facts.iter().flatten() { li { (fact) } } }
        ul.metadata { @for (key, value) in &report.metadata {
            li { bdi { (fit(key, 60)) } " " b dir="auto" { (fit(&value.to_string(), 200)) } }
        } }
        (paragraphs(summary::caveats(report)))
        @if regions.walk.is_empty() && profiles.is_none() { p.lead { "Nothing was timed." } }
        (summary_panel(report, &findings))
        @for picture in [wall_time::panel(report, &by_name.rows), ranks::panel(report)].into_iter().flatten() { (picture) }
        (paragraphs(remarks::all(report)))
    };
    let tree = (!regions.walk.is_empty()).then(|| tree::panel(&regions, choice));
    let flat = regions.by_name(&by_name).map(|lines| {
        let grid = Grid { title: BY_NAME.into(), ..regions.grid(&lines, choice) };
        html! { details { summary { "By name alone" } (HtmlTable::panel(grid)) } }
    });
    let sections = [
        ("Call tree", joined(tree.into_iter().chain(flat))),
        ("Profiles", profiles),
        ("Steps", steps::section(report, &findings)),
        ("Distributions", distributions::section(report)),
    ];
    document("report", executable.as_deref().unwrap_or("Timers"), opening, &sections)
}

fn summary_panel(report: &Report, findings: &[Finding]) -> Markup {
    let efficiency = summary::efficiency(report);
    html! { @if efficiency.is_some() || !findings.is_empty() { .panel.summary {
        @if let Some(efficiency) = efficiency { h3 { (efficiency) } }
        ol { @for finding in findings { li { (finding.text()) } } }
    } } }
}

fn paragraphs(paragraphs: Vec<(Emphasis, String)>) -> Markup {
    html! { @for (emphasis, text) in paragraphs {
        p class=(if emphasis == Emphasis::Alert { "warning" } else { "note" }) { (text) }
    } }
}

fn profile_tables(report: &Report, choice: Choice) -> Option<Markup> {
    let trees = select_profiles(report, &Selection::default());
    let profiles = trees.iter().flat_map(|shown| TimerGroup::profiles(shown).take(MOST_PROFILES));
    let tables = profiles.map(|profile| match profile.remark_if_empty() {
        Some(remark) => html! { p.note { (remark) } },
        None => HtmlTable::panel(profile.grid(&profile.lines(), choice)),
    });
    let all =
        report.measurements.profiles.rows().iter().filter(|row| row.role == Role::Total).count();
    let rest = (all > MOST_PROFILES).then(|| {
        let rest = counted((all - MOST_PROFILES) as u64, "shorter profile");
        html! { p.note { "Only the text tables have the " (rest) "." } }
    });
    joined(tables.chain(rest))
}
