//! What a report's page opens on.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::document::{card, sentence};
use super::plot::{self, Ink};
use crate::output::findings::flat::RegionsByName;
use crate::output::findings::loops::UnsteadyLoop;
use crate::output::findings::{NEGLIGIBLE, label};
use crate::output::names::{shorten_all, without_modules};
use crate::output::table::group::TimerGroup;
use crate::output::table::imbalance::Worst;
use crate::output::table::{loops, units};
use crate::report::Row;
use crate::sys::sort;

const LONGEST_NAME: usize = 48;
/// Less would read 0.0%.
const SMALLEST_REST: f64 = 0.0005;

/// Where the time goes, in the regions and in the first of `profiles`.
pub fn shares(
    regions: &TimerGroup<'_>,
    by_name: &RegionsByName,
    profile: Option<&TimerGroup<'_>>,
) -> Markup {
    html! {
        @if regions.total.total > 0 { (strip(regions, by_name.rows.iter().collect())) }
        @if let Some(profile) = profile.filter(|profile| profile.total.total > 0) {
            (strip(profile, profile.walk.iter().map(|&(at, _)| &profile.tree.rows()[at]).collect()))
        }
    }
}

/// Those of `rows` that have a colour in a strip, in the order of the colours.
pub fn coloured<'a>(group: &TimerGroup<'_>, mut rows: Vec<&'a Row>) -> Vec<&'a Row> {
    let share = |row: &Row| row.stats.self_time as f64 / group.total.total as f64;
    sort::by_key(&mut rows, |row| Reverse(row.stats.self_time));
    let large = rows.partition_point(|row| share(row) >= NEGLIGIBLE);
    rows.truncate(large.clamp(1, Ink::SERIES));
    rows
}

fn strip(group: &TimerGroup<'_>, rows: Vec<&Row>) -> Markup {
    let (whole, rows) = (group.total.total, coloured(group, rows));
    let share = |time: u128| time as f64 / whole as f64;
    let names = without_modules(&rows.iter().map(|row| &*row.name).collect::<Vec<_>>());
    let names = shorten_all(&names, &|_| LONGEST_NAME);
    let parts = rows.iter().zip(names).enumerate().map(|(at, (row, name))| {
        let waits = if row.stats.has_workers { " (with waiting)" } else { "" };
        (Ink::series(at), name + waits, row.stats.self_time)
    });
    let rest = rows.iter().fold(whole, |rest, row| rest.saturating_sub(row.stats.self_time));
    let rest = (share(rest) >= SMALLEST_REST).then(|| (Ink::REST, "the rest".to_owned(), rest));
    let parts: Vec<_> = parts.chain(rest).collect();
    let per_process = |time| units::time(time / u128::from(group.report.processes.max(1)));
    html! {
        .panel.shares {
            h3.eyebrow { "Where the time goes " span { "· " (group.name) ", by self time" } }
            .strip { @for (ink, name, time) in &parts {
                i class=(ink.class()) title=(name) style=(format!("flex:{:.1}", 1000.0 * share(*time))) {}
            } }
            (plot::legend(parts.iter().map(|(ink, name, time)| (*ink, html! {
                (name) br; b { (units::percent(share(*time))) } " " small { (per_process(*time)) }
            }))))
        }
    }
}

/// The worst of each sort that the tables mark. `groups` begins with the regions.
pub fn cards(groups: &[&TimerGroup<'_>], unsteady: &[UnsteadyLoop<'_>]) -> Markup {
    let imbalance = |about, start: &str, find: fn(&TimerGroup<'_>) -> Option<Worst>| {
        let found = groups.iter().enumerate().filter_map(|(at, group)| Some((at, find(group)?)));
        let (at, worst) = found.min_by_key(|(_, worst)| Reverse(worst.excess))?;
        let place = (at > 0).then(|| format!(", in {}", groups[at].name));
        let words = format!("{start}{}{}.", worst.words, place.unwrap_or_default());
        Some(card(about, &units::time(worst.excess), &sentence(&words)))
    };
    let imbalances = [
        imbalance("Imbalance of ranks", "", |group| group.imbalances.between_ranks()),
        imbalance("Imbalance of threads", "", |group| group.imbalances.between_threads()),
        imbalance("Work on one thread", "only ", |group| group.imbalances.of_lone_thread()),
    ];

    let tree = groups[0].tree;
    let spikes = unsteady.iter().filter_map(|found| Some((found.row, found.spike.as_ref()?)));
    let spike =
        spikes.max_by_key(|(_, spike)| (spike.time - spike.usual) as u64).map(|(row, spike)| {
            let words = format!("In {}, {}", label(tree, row), loops::spike(spike));
            card("Slowest step", &format!("Turn {}", spike.turn), &words)
        });
    let drifts = unsteady.iter().filter_map(|found| Some((found.row, found.drift?)));
    let drift =
        drifts.max_by_key(|&(row, _)| tree.rows()[row].stats.elapsed).map(|(row, drift)| {
            let words = format!("In {}, {}", label(tree, row), loops::drift(drift));
            card("Drift", &format!("{:+.0}%", drift.percent()), &words)
        });
    html! { .cards { @for card in imbalances.into_iter().chain([spike, drift]).flatten() { (card) } } }
}
