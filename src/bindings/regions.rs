//! Regions by name and by handle. A span is one that closes by its ticket, for C++'s guards.

use super::interned::{Interned, Interner};
use super::place::STAND_IN;
use super::refusal::{Fault, Status, attempt};
use super::{Place, Text, run};
use crate::account::{Account, BEGUN, Edge, NO_RANGE, Name, RangeId, Site, Source};
use crate::sys::reentry::FastPath;
use crate::threads::{current, with_owner};
use crate::{Report, Stats};

const NAME: &str = "a region's name";
/// The option `skip` names crates, and matches none of these regions.
const SOURCE: Source = Source::Macro(&Site { module: "" });

#[repr(C)]
struct Region {
    site: Site,
    name: Name<'static>,
    id: Option<u32>,
}

static REGIONS: Interned<Region> = Interned::new();
static INTERNER: Interner<Region> = Interner::new(&REGIONS, "region");

/// A negative `id` is none, here and below.
pub fn new(name: Text<'_>, id: i32, at: Place) -> usize {
    let id = u32::try_from(id).ok();
    let region = |name| Region { site: Site { module: "" }, name: Name::new(name), id };
    let number = id.map_or(u64::MAX, u64::from);
    attempt(at, || INTERNER.intern((name.check(NAME)?, number), region)).unwrap_or(0)
}

#[inline(always)]
fn open_known(region: usize, flags: RangeId) -> Option<RangeId> {
    let fast_path = FastPath::of_this_thread();
    let region = REGIONS.get(region).filter(|_| run::is_timing())?;
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.open_site_with(&region.site, flags, edge),
    )
}

#[inline(always)]
fn open_known_name(name: Text<'_>, flags: RangeId) -> Option<RangeId> {
    let fast_path = FastPath::of_this_thread();
    let name = name.unchecked().filter(|_| run::is_timing())?;
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.open_named(name, SOURCE, flags, edge),
    )
}

fn open_slowly(region: usize, flags: RangeId, at: Place) -> Result<RangeId, Status> {
    attempt(at, || {
        let Region { site, name, id } = INTERNER.get(region)?;
        learn((*name, *id), Some(site), flags, |account, edge| {
            account.regions.open_site_with(site, flags, edge)
        })
    })
}

fn open_name_slowly(name: Text<'_>, id: i32, flags: RangeId, at: Place) -> Result<RangeId, Status> {
    attempt(at, || {
        let name = Name::new(name.check(NAME)?);
        learn((name, id.try_into().ok()), None, flags, |account, edge| {
            account.regions.open_named(name, SOURCE, flags, edge)
        })
    })
}

fn learn(
    region: (Name<'_>, Option<u32>),
    site: Option<&'static Site>,
    flags: RangeId,
    known: impl FnOnce(&Account, &mut Edge<'_>) -> Option<RangeId>,
) -> Result<RangeId, Fault> {
    run::check_timing()?;
    let source = site.map_or(SOURCE, Source::Macro);
    let opened = with_owner(|owner| {
        owner.edge(true, known, |account, edge| {
            account.regions.learn_and_open(region, source, site.is_some(), flags, edge)
        })
    });
    Ok(opened.unwrap_or(NO_RANGE))
}

#[inline(always)]
pub fn begin(region: usize, at: Place) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(region: usize, at: Place) -> Status {
        Status::of(open_slowly(region, BEGUN, at))
    }
    open_known(region, BEGUN).map_or_else(|| slowly(region, at), |_| Status::Ok)
}

#[inline(always)]
pub fn begin_name(name: Text<'_>, id: i32, at: Place) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: Text<'_>, id: i32, at: Place) -> Status {
        Status::of(open_name_slowly(name, id, BEGUN, at))
    }
    open_known_name(name, BEGUN).map_or_else(|| slowly(name, id, at), |_| Status::Ok)
}

#[inline(always)]
pub fn open_span(region: usize, at: Place) -> RangeId {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(region: usize, at: Place) -> RangeId {
        open_slowly(region, 0, at).unwrap_or(NO_RANGE)
    }
    open_known(region, 0).unwrap_or_else(|| slowly(region, at))
}

#[inline(always)]
pub fn open_span_name(name: Text<'_>, id: i32, at: Place) -> RangeId {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: Text<'_>, id: i32, at: Place) -> RangeId {
        open_name_slowly(name, id, 0, at).unwrap_or(NO_RANGE)
    }
    open_known_name(name, 0).unwrap_or_else(|| slowly(name, id, at))
}

#[inline(always)]
pub fn close_span(range_id: RangeId) {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(range_id: RangeId) {
        run::simply(|| crate::api::region::close(range_id));
    }
    let closed = current::edge(
        FastPath::of_this_thread(),
        #[inline(always)]
        |account, edge| account.regions.close(range_id, edge),
    );
    closed.unwrap_or_else(|| slowly(range_id));
}

#[inline(always)]
fn end_innermost<'a>(name: impl FnOnce() -> Option<Name<'a>>) -> Option<()> {
    let (fast_path, name) = (FastPath::of_this_thread(), name()?);
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.end(name, SOURCE, edge),
    )
}

fn end_slowly(name: &str) -> Result<(), Fault> {
    let ended = crate::api::region::end_slowly(name, SOURCE, STAND_IN);
    ended.or_else(|error| run::check_timing().and(Err(error.into())))
}

#[inline(always)]
pub fn end(region: usize, at: Place) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(region: usize, at: Place) -> Status {
        Status::of(attempt(at, || end_slowly(INTERNER.get(region)?.name.text)))
    }
    let ended = end_innermost(|| Some(REGIONS.get(region)?.name));
    ended.map_or_else(|| slowly(region, at), |()| Status::Ok)
}

#[inline(always)]
pub fn end_name(name: Text<'_>, at: Place) -> Status {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: Text<'_>, at: Place) -> Status {
        Status::of(attempt(at, || end_slowly(name.check(NAME)?)))
    }
    end_innermost(|| name.unchecked()).map_or_else(|| slowly(name, at), |()| Status::Ok)
}

/// `path` has ` > ` between its names.
pub fn stats(path: Text<'_>, at: Place) -> Result<Stats, Status> {
    attempt(at, || {
        let path: Vec<_> = path.check("a region's path")?.split(" > ").collect();
        Ok(Report::capture().region(&path).unwrap_or_default())
    })
}
