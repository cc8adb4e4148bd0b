//! The series of a loop in a saved report, as one list for each figure of its bins.

use super::parsed::{Fault, Field};
use super::writer::JsonWriter;
use crate::report::steps::{BinSums, MAX_BINS, Scale, Steps};

type Column = (&'static str, fn(&BinSums) -> u64, fn(&mut BinSums, u64));

/// The first three are always there. The others are left out if they are all zeros.
const COLUMNS: [Column; 8] = [
    ("turns", |bin| bin.turns, |bin, value| bin.turns = value),
    ("total_ns", |bin| bin.total, |bin, value| bin.total = value),
    ("max_ns", |bin| bin.max, |bin, value| bin.max = value),
    ("work_ns", |bin| bin.work, |bin, value| bin.work = value),
    ("most_work_ns", |bin| bin.most_work, |bin, value| bin.most_work = value),
    ("slowest_rank", |bin| bin.slowest_rank.into(), |bin, value| bin.slowest_rank = value as u32),
    ("cpu_ns", |bin| bin.cpu, |bin, value| bin.cpu = value),
    ("memory_growth_bytes", |bin| bin.memory_growth, |bin, value| bin.memory_growth = value),
];

pub fn write(json: &mut JsonWriter, steps: &Steps) {
    json.open("{").key("outermost").flag(steps.is_outermost);
    json.key("slowest_turn").integer(steps.slowest.1);
    json.key("slowest_ns").integer(steps.slowest.0);
    json.optional("first_turn", Some(steps.scale.first).filter(|&first| first > 0));
    json.key("turns_per_bin").integer(1u64 << steps.scale.shift);
    json.optional("memory_rank", Some(steps.memory_rank.into()).filter(|&rank| rank > 0));
    for (at, (key, get, _)) in COLUMNS.into_iter().enumerate() {
        let list: Vec<_> = steps.bins.iter().map(get).collect();
        if at < 3 || list.iter().any(|&value| value > 0) {
            json.key(key).integers(&list);
        }
    }
    if steps.inner.is_empty() {
        return json.close("}");
    }
    json.key("regions_ns").open("{");
    for region in steps.inner.iter().filter(|region| region.path.len() == 1) {
        json.text_key(&region.path[0]).integers(&region.times);
    }
    json.close("}");
    if steps.inner.iter().all(|region| region.calls.is_empty()) {
        return json.close("}");
    }
    json.key("inner").open("[");
    for region in &steps.inner {
        json.open("{").key("path").open("[");
        region.path.iter().for_each(|name| json.text(name));
        json.close("]");
        let turns = steps.bins.iter().map(|bin| bin.turns);
        if !(json.omits_derived && turns.eq(region.calls.iter().copied())) {
            json.key("calls").integers(&region.calls);
        }
        if region.path.len() > 1 {
            json.key("total_ns").integers(&region.times);
        }
        if region.work != region.times {
            json.key("work_ns").integers(&region.work);
        }
        if region.of_slowest != region.work {
            json.key("of_slowest_ns").integers(&region.of_slowest);
        }
        json.close("}");
    }
    json.close("]}");
}

#[inline]
pub fn read(saved: Field<'_>) -> Result<Steps, Fault> {
    let mismatch = || "has `steps` whose lists do not match".to_owned();
    let (len, width) = (saved.get("turns")?.items()?.len(), saved.get("turns_per_bin")?.integer()?);
    let first: u64 = saved.read("first_turn", Field::integer)?.unwrap_or(0);
    if !u64::is_power_of_two(width) || !first.is_multiple_of(width) || len > MAX_BINS {
        return Err(mismatch());
    }
    let mut steps = Steps {
        scale: Scale { first, shift: width.ilog2() },
        bins: vec![BinSums::default(); len],
        slowest: (saved.get("slowest_ns")?.integer()?, saved.get("slowest_turn")?.integer()?),
        is_outermost: saved.get("outermost")?.flag()?,
        inner: Vec::new(),
        memory_rank: saved.read("memory_rank", Field::integer)?.unwrap_or(0),
    };
    for (at, (key, _, set)) in COLUMNS.into_iter().enumerate() {
        match saved.read(key, Field::integers)? {
            Some(list) if list.len() == len => {
                steps.bins.iter_mut().zip(list).for_each(|(bin, it)| set(bin, it))
            }
            None if at >= 3 => {}
            _ => return Err(mismatch()),
        }
    }
    let list = |field: Field<'_>| {
        Some(field.integers()?).filter(|it| it.len() <= len).ok_or_else(mismatch)
    };
    for region in saved.read("regions_ns", Field::fields)?.into_iter().flatten() {
        steps.inner_region(&[region.key.into()]).ok_or_else(mismatch)?.times = list(region)?;
    }
    for region in saved.read("inner", Field::items)?.into_iter().flatten() {
        let names = region.get("path")?.items()?.map(|name| name.text().map(Box::from));
        let path = Some(names.collect::<Result<Vec<_>, _>>()?).filter(|path| !path.is_empty());
        let inner = path.and_then(|path| steps.inner_region(&path)).ok_or_else(mismatch)?;
        inner.calls =
            region.optional("calls")?.map_or_else(|| saved.get("turns")?.integers(), list)?;
        if let Some(times) = region.optional("total_ns")? {
            inner.times = list(times)?;
        }
        inner.work = region.optional("work_ns")?.map_or(Ok(inner.times.clone()), list)?;
        inner.of_slowest =
            region.optional("of_slowest_ns")?.map_or(Ok(inner.work.clone()), list)?;
    }
    Ok(steps)
}
