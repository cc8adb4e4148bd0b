//! The timeline in Chrome's trace format, for Perfetto.

use std::io::{self, Write};

use crate::account::label::{Label, Subject};
use crate::sys::clock::{self, Ticks};
use crate::tools::trace::{DroppedSlices, NO_TURN, TimeOrigin, Trace};

pub fn write(
    trace: &Trace,
    origin: TimeOrigin,
    rank: u32,
    process_name: &str,
    ended: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let nanos =
        |reading: Ticks| origin.nanos + clock::nanos(reading.saturating_sub(origin.reading));
    // Viewers keep process 0 for the kernel.
    let pid = u64::from(rank) + 1;
    let name_event = |what: &str, tid: u64, name: &str| {
        let name = quoted(name);
        format!(r#"{{"args":{{"name":{name}}},"name":"{what}","ph":"M","pid":{pid},"tid":{tid}}}"#)
    };

    let (contents, DroppedSlices { slices: missed, below_nanos }) =
        (trace.contents(), trace.missing());
    write!(
        out,
        r#"{{"displayTimeUnit":"ns","otherData":{{"ended":{},"missing_slices":{missed},"missing_below_ns":{below_nanos}}},"traceEvents":["#,
        quoted(ended)
    )?;
    let warning = match missed {
        0 => String::new(),
        _ => format!(" (trace full: {missed} slices shorter than {below_nanos} ns are missing)"),
    };
    write!(out, "\n{}", name_event("process_name", 0, &format!("{process_name}{warning}")))?;

    let (mut named, mut openings, mut text) = (None, Vec::<String>::new(), Vec::new());
    for chunk in contents.chunks() {
        // Some viewers tell threads apart by `tid` alone, and Perfetto keeps only 32 bits of it.
        // This remainder by a prime is unique within a process, and across the job for each
        // process's first 2,000 threads.
        let tid = ((chunk.header().thread << 20) + pid) % i32::MAX as u64;
        if named.replace(tid) != Some(tid) {
            write!(text, ",\n{}", name_event("thread_name", tid, &chunk.thread_name()))?;
        }
        let place = format!(r#","pid":{pid},"tid":{tid},"ts":"#);
        for slice in chunk.slices() {
            if openings.len() <= slice.label as usize {
                openings.extend(Label::all_from(openings.len()).into_iter().map(opening));
            }
            let (start, end) = (nanos(slice.start), nanos(slice.end));
            text.extend_from_slice(openings[slice.label as usize].as_bytes());
            text.extend_from_slice(place.as_bytes());
            push_microseconds(&mut text, start)?;
            text.extend_from_slice(br#","dur":"#);
            push_microseconds(&mut text, end.saturating_sub(start))?;
            if slice.turn != NO_TURN {
                write!(text, r#","args":{{"iteration":{}}}"#, slice.turn)?;
            }
            text.push(b'}');
        }
        // Large writes bypass the output's own buffer, which saves a copy.
        if text.len() > 1 << 18 {
            out.write_all(&text)?;
            text.clear();
        }
    }
    out.write_all(&text)?;
    writeln!(out, "\n]}}")
}

/// The text with which every event of this label begins.
fn opening(label: &Label) -> String {
    let category = if matches!(label.subject, Subject::Kind { .. }) { "kind" } else { "region" };
    format!(",\n{{\"ph\":\"X\",\"cat\":\"{category}\",\"name\":{}", quoted(label.text))
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

fn push_microseconds(text: &mut Vec<u8>, nanos: u64) -> io::Result<()> {
    serde_json::to_writer(&mut *text, &(nanos / 1000))?;
    let digit = |unit: u64| b'0' + (nanos / unit % 10) as u8;
    text.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
    Ok(())
}
