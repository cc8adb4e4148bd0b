//! Regions by name and by handle. A span is a region that closes by its id, for C++'s guards.

use super::handles::MARK;
use super::interned::{Interned, Interner};
use super::refusal::{Fault, Returned, Status, attempt, record};
use super::source_line::STAND_IN;
use super::{SourceLine, Text, run};
use crate::account::{BEGUN, Name, NewRegion, RangeId, Site, Source, WAITS, WrongEnd};
use crate::api::region::end_error;
use crate::report::Tree;
use crate::sys::reentry::FastPath;
use crate::threads::operations::{Close, CloseWithBytes, EndRegion};
use crate::threads::{Operation, update, with_registry};
use crate::{ReportRow, Section, Stats};

const NAME: &str = "a region's name";
/// The option `skip` names crates, and matches none of these regions.
const SOURCE: Source = Source::Macro(&Site { module: "" });

/// What a handle stands for. Only the slow path looks: the handle itself finds a region's node, and is
/// marked if the region waits.
struct InternedRegion {
    name: &'static str,
    id: Option<u32>,
}

/// In place of an id, it says that the region's time is waiting.
const WAITING_ID: i32 = -i32::MAX;

#[inline(always)]
fn flags_of(id: i32) -> RangeId {
    if id == WAITING_ID { WAITS } else { 0 }
}

static REGIONS: Interned<InternedRegion> = Interned::new();
static INTERNER: Interner<InternedRegion> = Interner::new(&REGIONS, "region");

/// A negative `id` is none, here and below.
pub fn new(name: Text<'_>, id: i32, at: SourceLine) -> usize {
    let (flags, id) = (flags_of(id), u32::try_from(id).ok());
    let region = |name| InternedRegion { name, id };
    let number = id.map_or(u64::MAX - flags, u64::from);
    attempt(at, || INTERNER.intern((name.check(NAME)?, number), flags == WAITS, region))
        .unwrap_or(0)
}

#[inline(always)]
fn open_handle<const FLAGS: RangeId, T: Returned<RangeId>>(
    region: usize,
    at: SourceLine,
    thread: FastPath,
) -> T {
    let opening = move |name, id| NewRegion {
        id,
        flags: if region & MARK == 0 { FLAGS } else { FLAGS | WAITS },
        ..NewRegion::fixed(name, Source::Handle(region as u64))
    };
    record(
        thread,
        at,
        move |_| Some(opening("", None)),
        move |_| {
            let InternedRegion { name, id } = INTERNER.get(region)?;
            run::check_timing()?;
            Ok(opening(name, *id).record_slowly())
        },
    )
}

#[inline(always)]
fn open_name<T: Returned<RangeId>>(name: Text<'_>, id: i32, flags: RangeId, at: SourceLine) -> T {
    let opening = move |name| NewRegion {
        id: id.try_into().ok(),
        flags: flags | flags_of(id),
        ..NewRegion::new(name, SOURCE)
    };
    record(
        FastPath::of_this_thread(),
        at,
        move |_| name.unchecked().map(opening),
        move |_| {
            let name = name.check(NAME)?;
            run::check_timing()?;
            Ok(opening(name).record_slowly())
        },
    )
}

#[inline(always)]
pub fn begin(region: usize, at: SourceLine, thread: FastPath) -> Status {
    open_handle::<BEGUN, _>(region, at, thread)
}

#[inline(always)]
pub fn begin_name(name: Text<'_>, id: i32, at: SourceLine) -> Status {
    open_name(name, id, BEGUN, at)
}

#[inline(always)]
pub fn open_span(region: usize, at: SourceLine, thread: FastPath) -> RangeId {
    open_handle::<0, _>(region, at, thread)
}

#[inline(always)]
pub fn open_span_name(name: Text<'_>, id: i32, at: SourceLine) -> RangeId {
    open_name(name, id, 0, at)
}

#[inline(always)]
pub fn close_span(range_id: RangeId, thread: FastPath) {
    record::<_, Status>(
        thread,
        SourceLine::UNKNOWN,
        move |_| Some(Close::Region(range_id)),
        move |_| {
            let is_foreign = update(|account| Some(account.regions.is_foreign(range_id)), |_| None);
            if is_foreign == Some(true) {
                return Err(Status::WrongThread.because("this region was opened on another thread"));
            }
            Ok(Close::Region(range_id).record_slowly())
        },
    );
}

#[inline(always)]
pub fn end(region: usize, at: SourceLine, thread: FastPath) -> Status {
    let unchecked = move |_| Some(EndRegion(Name::new(""), Source::Handle(region as u64)));
    record(thread, at, unchecked, move |_| end_checked(INTERNER.get(region)?.name))
}

#[inline(always)]
pub fn end_name(name: Text<'_>, at: SourceLine) -> Status {
    let unchecked = move |_| name.unchecked().map(|name| EndRegion(Name::new(name), SOURCE));
    record(FastPath::of_this_thread(), at, unchecked, move |_| end_checked(name.check(NAME)?))
}

fn end_checked(name: &str) -> Result<Option<Box<WrongEnd>>, Fault> {
    match EndRegion(Name::new(name), SOURCE).record_slowly() {
        None => Ok(None),
        Some(wrong) => run::check_timing().and(Err(end_error(name, *wrong, STAND_IN).into())),
    }
}

/// Counts bytes for the innermost region.
#[inline(always)]
pub fn add_bytes(bytes: u64) -> Status {
    let add = move || _ = update(|account| account.regions.add_bytes(bytes), |_| None);
    match FastPath::of_this_thread().open() {
        Some(_) => add(),
        None => return run::simply(add),
    }
    Status::Ok
}

/// As `add_bytes` and `close_span`, in one visit to the account.
#[inline(always)]
pub fn close_span_with_bytes(range_id: RangeId, bytes: u64) {
    let closing = CloseWithBytes(range_id, bytes);
    record::<_, Status>(
        FastPath::of_this_thread(),
        SourceLine::QUIET,
        move |_| Some(closing),
        move |_| Ok(closing.record_slowly()),
    );
}

/// `path` has `>` between its names. If no region has that path from the top, it may be the end of one.
pub fn stats(path: Text<'_>, at: SourceLine) -> Result<Stats, Status> {
    attempt(at, || {
        let text = path.check("a region's path")?;
        // A name may have a `>` of its own, so the spelling with spaces comes first.
        let spellings: [Vec<_>; 2] =
            [text.split(" > ").collect(), text.split('>').map(str::trim).collect()];
        for path in &spellings[..1 + usize::from(spellings[0] != spellings[1])] {
            let last = path[path.len() - 1];
            let tree = branches(path);
            let rows = (0..tree.rows().len()).map(|at| ReportRow::new(Section::Regions, &tree, at));
            let found: Vec<_> =
                rows.filter(|it| it.name() == last && it.path().ends_with(path)).collect();
            match (tree.get(path), &found[..]) {
                (Some(_), _) => return Ok(beside_its_team(&tree, path)),
                (None, [only]) => {
                    return Ok(beside_its_team(&branches(&only.path()), &only.path()));
                }
                (None, [one, other, ..]) => {
                    let [one, other] = [one, other].map(|row| row.path().join(" > "));
                    let message = format!("the region {text:?} may be {one:?} or {other:?}");
                    return Err(Status::WrongRegion.because(message));
                }
                (None, []) => {}
            }
        }
        Ok(Stats::default())
    })
}

fn branches(end: &[&str]) -> Tree {
    with_registry(|registry| registry.regions_ending(end)).unwrap_or_default()
}

/// The figures of the row at `path`. Below a region that workers entered, its wall time depends on
/// all that they did there, of which its `own` branches have only a part.
fn beside_its_team(own: &Tree, path: &[&str]) -> Stats {
    let has_workers = |above: &&[&str]| own.get(above).is_some_and(|stats| stats.has_workers);
    let team = (1..path.len()).map(|length| &path[..length]).find(has_workers).map(branches);
    team.as_ref().unwrap_or(own).get(path).unwrap_or_default()
}
