//! The page of a report.

use maud::{Markup, html};

use super::document::{document, joined};
use super::table::HtmlTable;
use super::timer_row::by_self_time;
use super::{distributions, findings, spread, steps, tree};
use crate::output::findings::flat::RegionsByName;
use crate::output::findings::loops::UnsteadyLoop;
use crate::output::findings::{Selection, partial_warning};
use crate::output::table::group::{TimerGroup, select_profiles};
use crate::output::table::layout::Emphasis;
use crate::output::table::units::counted;
use crate::output::table::{heading, remarks};
use crate::report::{Report, Role};
use crate::sys::text::fit;

const MOST_PROFILES: usize = 100;

pub fn page(report: &Report) -> String {
    let measurements = &report.measurements;
    let trees = select_profiles(report, &Selection::default());
    let profiles = trees.iter().flat_map(|shown| TimerGroup::profiles(shown).take(MOST_PROFILES));
    let profiles: Vec<_> = profiles.collect();

    let shown = Selection::default().apply(report, &measurements.regions);
    let regions = TimerGroup::regions(&shown);
    let by_name = RegionsByName::of(&shown);
    let unsteady = UnsteadyLoop::all(&shown);
    let timers = by_self_time(report);

    let groups: Vec<_> = [&regions].into_iter().chain(&profiles).collect();
    // The global timers, where there are any, are the sum of all profiles.
    let all_kinds = profiles.last();
    let [executable, facts @ ..] = heading::facts(report);
    let opening = html! {
        (about_the_run(report, facts.into_iter().flatten()))
        @if measurements.regions.rows().is_empty() && profiles.is_empty() { p.lead { "Nothing was timed." } }
        (findings::shares(&regions, &by_name, all_kinds))
        (findings::cards(&groups, &unsteady))
        @for (emphasis, remark) in remarks::all(report) {
            p class=(if emphasis == Emphasis::Alert { "warning" } else { "note" }) { (remark) }
        }
    };
    let tree = (!regions.walk.is_empty()).then(|| tree::panel(&regions));
    let flat = regions.by_self_time(&by_name).map(|mut table| {
        html! { details { summary { "By name alone" } (HtmlTable::panel(table.grid())) } }
    });
    let coloured = findings::coloured(&regions, by_name.rows.iter().collect());
    let sections = [
        ("Call tree", joined(tree.into_iter().chain(flat))),
        ("Profiles", profile_tables(report, &profiles)),
        ("Steps", steps::section(report, &unsteady, &coloured)),
        ("Distributions", distributions::section(&timers)),
        ("Spread", spread::section(report, &timers)),
    ];
    let title = executable.as_deref().unwrap_or("Timers");
    document("report", title, opening, &sections)
}

fn about_the_run(report: &Report, facts: impl Iterator<Item = String>) -> Markup {
    html! {
        ul.facts { @for fact in facts { li { (fact) } } }
        ul.metadata { @for (key, value) in &report.metadata {
            li { bdi { (fit(key, 60)) } " " b dir="auto" { (fit(&value.to_string(), 200)) } }
        } }
        @if let Some(coverage) = heading::coverage(report) { p.note { (coverage) } }
        @if let Some(warning) = partial_warning(report) { p.warning { (warning) } }
    }
}

fn profile_tables(report: &Report, profiles: &[TimerGroup<'_>]) -> Option<Markup> {
    let tables = profiles.iter().map(|profile| match profile.remark_if_empty() {
        Some(remark) => html! { p.note { (remark) } },
        None => HtmlTable::panel(profile.kinds().grid()),
    });
    let all =
        report.measurements.profiles.rows().iter().filter(|row| row.role == Role::Total).count();
    let rest = (all > MOST_PROFILES).then(|| {
        let rest = counted((all - MOST_PROFILES) as u64, "shorter profile");
        html! { p.note { "Only the text tables have the " (rest) "." } }
    });
    joined(tables.chain(rest))
}
