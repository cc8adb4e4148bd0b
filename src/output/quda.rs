//! QUDA's log lines, field for field, so that scripts which cut them keep working.

use std::io::{self, Write};

use super::findings::partial_warning;
use crate::report::{Report, Row, Stats, Tree};
use crate::sys::sort;
use crate::sys::text::escape;

/// The labels of the built-in kinds, in the order in which QUDA prints them.
const BUILT_IN: &str = "h2d d2h init preamble compute training comms epilogue free io chrono eigen \
    eigen_lu eigen_ev eigen_qr arpack host_compute pack_kernel dslash_kernel gather scatter \
    launch_kernel event_record event_query stream_wait_event func_set_attribute event_synchronize \
    stream_synchronize device_synchronize memcpy_d2d_async memcpy_d2h_async memcpy_2d_d2h_async \
    memcpy_h2d_async memcpy_default_async comms_start comms_query constant";

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_profiles(report, &report.measurements.profiles, None, out)?;
    write_profiles(report, &report.measurements.global, Some("QUDA"), out)?;
    // QUDA's own logs have such lines, so scripts pass over them.
    partial_warning(report).map_or(Ok(()), |warning| writeln!(out, "WARNING: {warning}"))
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
        if total.total > 0 {
            writeln!(out, "\n   {name:>20} Total time = {:9.3} secs", seconds(total.total))?;
        }
        let kinds = profile[1..].iter().map(|&(at, _)| &tree.rows()[at]);
        // An interval that a reset has cut leaves time, but no call.
        let has_finished = |it: &Stats| it.count > 0 || (it.self_time > 0 && !it.running);
        let mut kinds: Vec<_> = kinds.filter(|row| has_finished(&row.stats)).collect();
        if kinds.iter().all(|row| place(row).is_some()) {
            sort::by_key(&mut kinds, |row| place(row));
        }
        for row in &kinds {
            let (label, stats) = (label(row), row.stats);
            let calls = stats.count.div_ceil(report.processes.max(1));
            let per_call = scientific(stats.self_time as f64 / 1e3 / stats.count.max(1) as f64);
            writeln!(
                out,
                "     {label:>20}     = {},\t with {calls:8} calls at {per_call} us per call",
                time(stats.self_time)
            )?;
        }
        let accounted = kinds.iter().map(|row| row.stats.self_time).fold(0, u128::saturating_add);
        if accounted > 0 {
            writeln!(out, "        total accounted       = {}", time(accounted))?;
            writeln!(
                out,
                "        total missing         = {}",
                time(total.total.saturating_sub(accounted))
            )?;
        }
    }
    Ok(())
}

/// Where QUDA prints this kind, if it is a built-in one.
fn place(row: &Row) -> Option<usize> {
    BUILT_IN.split(' ').position(|label| *label == *row.name)
}

/// QUDA's name for a kind. A user's own kind keeps its label, unless a built-in one has the same.
fn label(row: &Row) -> String {
    match &*row.name {
        "h2d" => "download",
        "d2h" => "upload",
        "io" => "file i/o",
        "chrono" => "chronology",
        "eigen_lu" => "eigenLU",
        "eigen_ev" => "eigenEV",
        "eigen_qr" => "eigenQR",
        "launch_kernel" => "kernel launch",
        "func_set_attribute" => "set func attribute",
        "memcpy_2d_d2h_async" => "memcpy2d d2h async",
        name if place(row).is_some() => return name.replace('_', " "),
        name => return escape(name),
    }
    .to_owned()
}

/// C's `%6.3e`, whose exponent has a sign and two digits.
fn scientific(value: f64) -> String {
    let text = format!("{value:.3e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}
