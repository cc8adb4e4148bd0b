//! The picture of where the wall time went: work, waiting and idle threads.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::output::findings::{Breakdown, NEGLIGIBLE};
use crate::output::names::{shorten_all, without_modules};
use crate::output::table::units;
use crate::report::{Report, Role, Row};
use crate::sys::sort;

const MOST_ROWS: usize = 5;
const LONGEST_NAME: usize = 60;
/// A piece of the strip with this share has room for its name.
const LABELLED: f64 = 0.08;

/// One use of the wall time, and the rows that have most of it.
struct Use {
    class: &'static str,
    title: &'static str,
    time: u128,
    pieces: Vec<(String, u128)>,
}

/// It is drawn from the regions, of which `by_name` has the largest. If those cover less than half as
/// much as the global timers, it is drawn from these.
pub fn panel(report: &Report, by_name: &[Row]) -> Option<Markup> {
    let (global, activity) = (&report.measurements.global, report.measurements.activity.as_ref());
    let [regions, kinds] = [&report.measurements.regions, global].map(Breakdown::of_tree);
    let (whole, rows) = if regions.wall() >= kinds.wall() / 2 {
        (regions, by_name)
    } else {
        (kinds, global.rows())
    };
    let wall = activity.map_or(0, |it| it.busy.saturating_add(it.waiting)).max(whole.wall());
    let rows: Vec<_> = rows.iter().filter(|row| row.role != Role::Total).collect();
    let names = without_modules(&rows.iter().map(|row| &*row.name).collect::<Vec<_>>());
    let names = shorten_all(&names, &|_| LONGEST_NAME);
    let share = |time: u128| time as f64 / wall as f64;

    let of = |class, title, part: fn(Breakdown) -> u128| {
        let times = rows.iter().map(|row| part(Breakdown::in_total(&row.stats)));
        let mut pieces: Vec<_> = names.iter().cloned().zip(times).collect();
        pieces.retain(|(_, time)| share(*time) >= NEGLIGIBLE);
        sort::by_key(&mut pieces, |(_, time)| Reverse(*time));
        pieces.truncate(MOST_ROWS);
        Use { class, title, time: part(whole), pieces }
    };
    let may_wait = activity.is_none() || (report.is_of_job() && whole.waiting == 0);
    let mut uses = vec![
        of("work", if may_wait { "Work or waiting" } else { "Work" }, |time| time.work),
        of("waiting", "Waiting", |time| time.waiting),
        of("idle", "Idle threads", |time| time.idle),
        Use {
            class: "outside",
            title: "Outside these timers",
            time: wall - whole.wall(),
            pieces: Vec::new(),
        },
    ];
    uses.retain(|it| share(it.time) >= NEGLIGIBLE / 10.0);

    let width = |time| format!("flex:{:.1}", 1000.0 * share(time));
    (whole.wall() > 0).then(|| html! { .panel {
        h3 { "Where the " @if activity.is_some() { "wall " } "time went" }
        // The lists below say the same in words.
        .strip aria-hidden="true" { @for it in &uses {
            div class=(it.class) style=(width(it.time)) {
                @for (name, time) in &it.pieces {
                    span title=(name) style=(width(*time)) { @if share(*time) >= LABELLED { (name) } }
                }
                i style=(width(it.pieces.iter().fold(it.time, |rest, piece| rest.saturating_sub(piece.1)))) {}
            }
        } }
        .uses { @for it in &uses { div class=(it.class) {
            h4 { (it.title) }
            p.figure {
                (units::percent(share(it.time))) " "
                small { (units::time(it.time / u128::from(report.processes.max(1)))) }
            }
            ul { @for (name, time) in &it.pieces { li { span { (name) } (units::percent(share(*time))) } } }
        } } }
    } })
}
