//! The runs that a saved report came from: its `sources`, and its `repeats` if there were several.

use super::parsed::{Fault, Field};
use super::writer::JsonWriter;
use crate::report::repeats::{MAX_REPEATS, Repeat, RunIdentity, TimesInRun, joined};
use crate::report::{RunId, Sources};

pub fn write_sources(json: &mut JsonWriter, sources: &Sources) {
    json.open("[");
    for (id, ranks) in sources.iter() {
        json.open("{").key("run").text(&hexadecimal(id.run));
        if let Some(launch) = id.launch {
            json.key("launch").text(&hexadecimal(launch));
        }
        if id.is_forked {
            json.key("forked").flag(true);
        }
        json.key("first_rank").integer(*ranks.start());
        json.key("last_rank").integer(*ranks.end());
        json.close("}");
    }
    json.close("]");
}

#[inline]
pub fn read_sources(list: Field<'_>) -> Result<Sources, Fault> {
    let mut sources = Sources::default();
    for source in list.items()? {
        let id = RunId {
            is_forked: source.read("forked", Field::flag)?.unwrap_or(false),
            run: read_id(source.get("run")?)?,
            launch: source.read("launch", read_id)?,
        };
        let ranks = source.get("first_rank")?.integer()?..=source.get("last_rank")?.integer()?;
        if ranks.is_empty() {
            return Err("has a source with its `last_rank` before its `first_rank`".into());
        }
        sources.add(id, ranks);
    }
    Ok(sources)
}

pub fn write_repeat(json: &mut JsonWriter, repeat: &Repeat) {
    let identity = &repeat.identity;
    json.open("{");
    if let Some(launch) = identity.launch {
        json.key("launch").text(&hexadecimal(launch));
    }
    if let Some(job) = &identity.job {
        json.key("job_id").text(job);
    }
    json.optional("started_s", identity.started);
    json.optional("wall_ns", identity.wall);
    json.key("processes").integer(identity.processes);
    json.optional("forked", (identity.forked > 0).then_some(identity.forked));
    json.key("ranks").open("[");
    identity.ranks.iter().for_each(|range| json.integers(&range.map(u64::from)));
    json.close("]");
    if let Some(program) = &identity.program {
        json.key("executable").text(&program.to_string());
    }
    json.optional("threads", identity.threads);
    json.optional("stated_threads", identity.stated_threads);
    json.key("longest_ns").integers(&repeat.longest);
    json.key("times_ns").open("{");
    // A hash table has no order, and one report should always give the same file.
    let mut keys: Vec<u64> = repeat.rows.keys().copied().collect();
    crate::sys::sort::ascending(&mut keys);
    for key in keys {
        let TimesInRun { slowest, sums } = repeat.rows[&key];
        json.text_key(&hexadecimal(key)).integers(&[&slowest[..], &sums].concat());
    }
    json.close("}}");
}

#[inline]
pub fn read_repeats(list: Field<'_>) -> Result<Vec<Repeat>, Fault> {
    if list.items()?.len() > MAX_REPEATS {
        return Err(format!("has more than {MAX_REPEATS} `repeats`"));
    }
    list.items()?.map(read_repeat).collect()
}

#[inline]
fn read_repeat(saved: Field<'_>) -> Result<Repeat, Fault> {
    let mut ranks = Vec::new();
    for range in saved.get("ranks")?.items()? {
        let [first, last] = read_array::<u32, 2>(range)?;
        if first > last {
            return Err("has a repeat with a range of `ranks` that ends before it begins".into());
        }
        ranks.push([first, last]);
    }
    let identity = RunIdentity {
        launch: saved.read("launch", read_id)?,
        job: saved.read("job_id", Field::text)?.map(str::to_owned),
        started: saved.read("started_s", Field::integer)?,
        wall: saved.read("wall_ns", Field::integer)?,
        processes: saved.get("processes")?.integer()?,
        forked: saved.read("forked", Field::integer)?.unwrap_or(0),
        ranks: joined(ranks),
        program: saved.read("executable", Field::text)?.map(Into::into),
        threads: saved.read("threads", Field::integer)?,
        stated_threads: saved.read("stated_threads", Field::integer)?,
    };
    let longest = saved.read("longest_ns", read_array)?.unwrap_or_default();
    let mut repeat = Repeat { identity, longest, rows: Default::default() };
    let version_2 = saved.get("slowest_ns");
    for row in version_2.clone().or_else(|_| saved.get("times_ns"))?.fields()? {
        let [total, own, own_work, sums @ ..] = match version_2 {
            // It begins with the times of the busiest thread.
            Ok(_) => read_array(row).map(|[_, _, total, own]| [total, own, 0, 0, 0])?,
            Err(_) => read_array(row)?,
        };
        repeat
            .rows
            .insert(parse_id(row.key)?, TimesInRun { slowest: [total, own, own_work], sums });
    }
    Ok(repeat)
}

fn read_array<T: TryFrom<u128>, const N: usize>(list: Field<'_>) -> Result<[T; N], Fault> {
    let numbers: Vec<T> = list.items()?.map(Field::integer).collect::<Result<_, _>>()?;
    numbers.try_into().map_err(|_| list.is_not(&format!("a list of {N}")))
}

fn hexadecimal(id: u64) -> String {
    format!("{id:016x}")
}

fn read_id(id: Field<'_>) -> Result<u64, Fault> {
    parse_id(id.text()?)
}

fn parse_id(digits: &str) -> Result<u64, Fault> {
    u64::from_str_radix(digits, 16)
        .map_err(|_| "has an id that is not 16 hexadecimal digits".into())
}
