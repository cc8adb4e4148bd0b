//! Callbacks for LLVM's libomp and the runtimes derived from it, through OpenMP's interface for
//! tools. The numbers and signatures are those of the standard's `omp-tools.h`.
//!
//! One callback begins what another ends, so each thread keeps its guards on a stack.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{BARRIER, Member, Suspended, TASKWAIT, Wait, Work, new_row};
use crate::address_map::AddressMap;
use crate::timing::{Region, Team};
use crate::{Word, loader, warn};

const THREAD_END: c_int = 2;
const PARALLEL_BEGIN: c_int = 3;
const PARALLEL_END: c_int = 4;
const TASK_SCHEDULE: c_int = 6;
const IMPLICIT_TASK: c_int = 7;
const SYNC_REGION_WAIT: c_int = 16;

const SET_ALWAYS: c_int = 5;
const SCOPE_BEGIN: c_int = 1;
const TASK_INITIAL: c_int = 1;
const PARALLEL_LEAGUE: c_int = 0x4000_0000;
const TASK_YIELD: c_int = 2;
const TASK_SWITCH: c_int = 7;

/// Older runtimes use this kind both for a region's closing barrier and for a loop's.
const SYNC_IMPLICIT: c_int = 2;
const SYNC_TASKWAIT: c_int = 5;
const SYNC_TASKGROUP: c_int = 6;
const SYNC_IMPLICIT_PARALLEL: c_int = 9;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Whether a runtime has asked for a tool.
pub fn has_ompt() -> bool {
    HAS_STARTED.load(Relaxed)
}

/// A parallel region that this thread has met. One that is not timed has no team.
struct Parallel {
    code: Word,
    /// The team's threads hold its address, so it is boxed.
    team: Box<Option<Team>>,
    /// How many guards the thread had before.
    depth: usize,
    _outer: Suspended<'static>,
}

#[expect(dead_code, reason = "the guards are only dropped")]
enum Open {
    Share(Work<'static>),
    Wait(Wait<'static>),
    /// A task, which ends when the runtime returns to the task with this data.
    Task(Word, Work<'static>),
}

#[derive(Default)]
struct Stacks {
    regions: Vec<Parallel>,
    open: Vec<Open>,
    /// The last region's box, for the next.
    spare: Option<Box<Option<Team>>>,
}

struct Thread {
    member: Member,
    stacks: RefCell<Stacks>,
}

thread_local! {
    // Without a destructor, since a program may use OpenMP in its own. `thread_end` frees the stacks.
    static THREAD: ManuallyDrop<Thread> = const {
        let stacks = Stacks { regions: Vec::new(), open: Vec::new(), spare: None };
        ManuallyDrop::new(Thread { member: Member::new(), stacks: RefCell::new(stacks) })
    };
}

#[inline(always)]
fn with_thread(act: impl FnOnce(&'static Member, &mut Stacks)) {
    // SAFETY: it has no destructor, and only its own guards keep a reference.
    let thread: &Thread = unsafe { &*THREAD.with(std::ptr::from_ref) };
    if let Ok(mut stacks) = thread.stacks.try_borrow_mut() {
        act(&thread.member, &mut stacks);
    }
}

type Lookup = unsafe extern "C" fn(*const c_char) -> Option<SetCallback>;
type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, Word) -> c_int,
    finalize: extern "C" fn(Word),
    data: u64,
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(_version: c_uint, _runtime: *const c_char) -> *mut Tool {
    extern "C" fn finalize(_: Word) {}
    HAS_STARTED.store(true, Relaxed);
    Box::leak(Box::new(Tool { initialize, finalize, data: 0 }))
}

/// Returns zero if the runtime is to go on without us.
unsafe extern "C" fn initialize(lookup: Lookup, _device: c_int, _data: Word) -> c_int {
    let callbacks = [
        (THREAD_END, thread_end as *const ()),
        (PARALLEL_BEGIN, parallel_begin as *const ()),
        (PARALLEL_END, parallel_end as *const ()),
        (IMPLICIT_TASK, implicit_task as *const ()),
        (SYNC_REGION_WAIT, sync_region_wait as *const ()),
        (TASK_SCHEDULE, task_schedule as *const ()),
    ];
    // SAFETY: these are the standard's name and signatures.
    let has_all = unsafe {
        lookup(c"ompt_set_callback".as_ptr()).is_some_and(|set| {
            callbacks.into_iter().all(|(event, callback)| set(event, callback) == SET_ALWAYS)
        })
    };
    if !has_all {
        warn(
            "parallel regions are not timed: this OpenMP runtime does not tell of all their events",
        );
    }
    has_all.into()
}

/// A thread that exits inside a region closes nothing, since its team may still be at work.
extern "C" fn thread_end(_: Word) {
    with_thread(|_, stacks| {
        if stacks.regions.is_empty() && stacks.open.is_empty() {
            *stacks = Stacks::default();
        }
    });
}

/// `data` is one word that the runtime keeps for us, and hands to each thread of the team.
extern "C" fn parallel_begin(
    _: Word,
    _: Word,
    data: &mut *const Team,
    _: c_uint,
    flags: c_int,
    code: Word,
) {
    static ROWS: AddressMap<Option<Region>, 1024> = AddressMap::new();
    // The runtime also serves code from GCC. Those regions have come through `gomp.rs`, which times
    // them. The address is the one after the call, which may be past the end of the function.
    let row = move || (!loader::is_ours(code)).then(|| new_row(code.saturating_sub(1)))?;
    let row = if flags & PARALLEL_LEAGUE == 0 { *ROWS.get_or_insert(code, row) } else { None };
    *data = std::ptr::null();
    with_thread(|member, Stacks { regions, open, spare }| {
        let mut team = spare.take().unwrap_or_default();
        if let Some(row) = row {
            *data = team.insert(Team::open(row));
        }
        regions.push(Parallel { code, team, depth: open.len(), _outer: member.suspend() });
    });
}

extern "C" fn parallel_end(_: Word, _: Word, _: c_int, _: Word) {
    with_thread(|_, Stacks { regions, open, spare }| {
        let Some(mut region) = regions.pop() else { return };
        // A team of one thread has no closing barrier, so its share is still open.
        while open.len() > region.depth {
            open.pop();
        }
        *region.team = None;
        *spare = Some(region.team);
    });
}

/// A worker hears of the end of its share only when the next region starts, so that is ignored.
extern "C" fn implicit_task(
    scope: c_int,
    data: *const *const Team,
    _: Word,
    _: c_uint,
    _: c_uint,
    flags: c_int,
) {
    if scope != SCOPE_BEGIN {
        return;
    }
    // SAFETY: it is the word that `parallel_begin` has set, and its region has not ended.
    let team = || unsafe { data.as_ref()?.as_ref() };
    let team = if flags & TASK_INITIAL == 0 { team() } else { None };
    with_thread(|member, stacks| match team {
        Some(team) => stacks.open.push(Open::Share(member.join(team))),
        None => member.team.set(std::ptr::null()),
    });
}

extern "C" fn sync_region_wait(kind: c_int, scope: c_int, data: Word, _: Word, code: Word) {
    // The end of a closing barrier comes without its region's data. The share has ended by then.
    if scope != SCOPE_BEGIN && data == 0 && matches!(kind, SYNC_IMPLICIT | SYNC_IMPLICIT_PARALLEL) {
        return;
    }
    with_thread(|member, Stacks { regions, open, .. }| {
        // Guards from outside a region that this thread has met are none of this barrier's.
        let region = regions.last();
        let last = open.last().filter(|_| region.is_none_or(|region| open.len() > region.depth));
        // In a closing barrier the workers have no address, and the caller has that of the region.
        let is_closing = || code == 0 || region.is_some_and(|region| code == region.code);
        match last {
            Some(Open::Wait(_)) if scope != SCOPE_BEGIN => drop(open.pop()),
            Some(Open::Share(_) | Open::Task(..)) if scope == SCOPE_BEGIN => {
                if kind == SYNC_IMPLICIT_PARALLEL || kind == SYNC_IMPLICIT && is_closing() {
                    open.pop();
                } else {
                    begin_wait(kind, member, open);
                }
            }
            _ => {}
        }
    });
}

#[inline(never)]
fn begin_wait(kind: c_int, member: &'static Member, open: &mut Vec<Open>) {
    let row = if matches!(kind, SYNC_TASKWAIT | SYNC_TASKGROUP) { &TASKWAIT } else { &BARRIER };
    open.extend(member.wait(row).map(Open::Wait));
}

extern "C" fn task_schedule(prior: Word, status: c_int, next: Word) {
    with_thread(|member, Stacks { open, .. }| match open.last() {
        Some(&Open::Task(resumed, _)) if resumed == next => drop(open.pop()),
        _ if matches!(status, TASK_SWITCH | TASK_YIELD) => {
            // SAFETY: a thread runs only the tasks of the team whose implicit task it began last.
            open.extend(unsafe { member.run_task() }.map(|work| Open::Task(prior, work)));
        }
        _ => {}
    });
}
