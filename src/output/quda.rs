//! QUDA's log lines, field for field, so that scripts which cut them keep working.

use std::io::{self, Write};

use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind as Kind;
use crate::report::Report;
use crate::report::{Row, Tree};
use crate::sys::text::escape;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_profiles(report, &report.figures.profiles, None, out)?;
    write_profiles(report, &report.figures.global, Some("QUDA"), out)
}

fn write_profiles(
    report: &Report,
    tree: &Tree,
    title: Option<&str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let seconds = |nanos: u128| nanos as f64 / 1e9 / report.processes.max(1) as f64;
    for profile in tree.walk().chunk_by(|_, (_, depth)| *depth > 0) {
        let Row { name, stats: total, .. } = &tree.rows()[profile[0].0];
        let time = |nanos: u128| {
            format!(
                "{:9.3} secs ({:7.3}%)",
                seconds(nanos),
                100.0 * nanos as f64 / total.total.max(1) as f64
            )
        };
        let name = title.map_or_else(|| escape(name), str::to_owned);
        writeln!(out, "\n   {name:>20} Total time = {:9.3} secs", seconds(total.total))?;
        for row in profile[1..].iter().map(|&(at, _)| &tree.rows()[at]) {
            let (label, stats) = (label(row), row.stats);
            let calls = stats.count.div_ceil(report.processes.max(1));
            let per_call = scientific(stats.self_time as f64 / 1e3 / stats.count.max(1) as f64);
            writeln!(
                out,
                "     {label:>20}     = {},\t with {calls:8} calls at {per_call} us per call",
                time(stats.self_time)
            )?;
        }
        writeln!(out, "        total accounted       = {}", time(total.total - total.self_time))?;
        writeln!(out, "        total missing         = {}", time(total.self_time))?;
    }
    Ok(())
}

fn label(row: &Row) -> String {
    // A user's own kind keeps its label, unless it shares that with a built-in one.
    let built_in = row.name.parse::<Kind>().ok();
    match built_in {
        None => return escape(&row.name),
        Some(Kind::H2D) => "download",
        Some(Kind::D2H) => "upload",
        Some(Kind::Io) => "file i/o",
        Some(Kind::Chrono) => "chronology",
        Some(Kind::EigenLu) => "eigenLU",
        Some(Kind::EigenEv) => "eigenEV",
        Some(Kind::EigenQr) => "eigenQR",
        Some(Kind::LaunchKernel) => "kernel launch",
        Some(Kind::FuncSetAttribute) => "set func attribute",
        Some(Kind::Memcpy2DD2HAsync) => "memcpy2d d2h async",
        Some(kind) => return kind.label().replace('_', " "),
    }
    .to_owned()
}

/// C's `%6.3e`, whose exponent has a sign and two digits.
fn scientific(value: f64) -> String {
    let text = format!("{value:.3e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}
