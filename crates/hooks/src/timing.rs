//! The calls into timeprofile. They go through its C interface, which `timeprofile.h` describes, so
//! that a program with timers of its own shares one copy of the library with the hooks.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::group_type::tp_group;

/// `TP_QUIETLY`. A refusal of ours is not the program's fault, and is neither reported nor left as
/// its last error.
const QUIETLY: u64 = 2;

#[repr(C)]
struct Text(*const u8, usize);

unsafe extern "C" {
    fn tp_region_new_at(name: Text, id: c_int, at: u64) -> usize;

    // These check their arguments.
    safe fn tp_span_open_at(region: usize, at: u64) -> u64;
    safe fn tp_span_close(span: u64);
    safe fn tp_span_close_with_bytes(span: u64, bytes: u64);
    fn tp_team_open(team: *mut Team, region: usize);
    fn tp_team_close(team: *mut Team);
    fn tp_team_join(team: *const Team, share: *mut Share);
    fn tp_team_leave(share: *mut Share);

    pub safe fn tp_open_default_run(group: Option<&tp_group>) -> c_int;
    pub safe fn tp_close_default_run() -> c_int;
    pub safe fn tp_has_own_run() -> c_int;
    pub safe fn tp_abort_run() -> c_int;
}

/// Whether a region's time is waiting or work. The numbers are what the header gives as its id.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Time {
    Waiting = -i32::MAX,
    Work = -1,
}

#[derive(Clone, Copy)]
pub struct Region(usize);

impl Region {
    pub fn new(name: &str, time: Time) -> Self {
        let name = Text(name.as_ptr(), name.len());
        // SAFETY: the text is that of a string, and is copied.
        Self(unsafe { tp_region_new_at(name, time as c_int, QUIETLY) })
    }

    #[inline(always)]
    pub fn open(self) -> Span {
        Span(tp_span_open_at(self.0, QUIETLY))
    }
}

/// A region in a static, whose handle is made at its first use.
pub struct StaticRegion {
    name: &'static str,
    time: Time,
    handle: AtomicUsize,
}

impl StaticRegion {
    pub const fn new(name: &'static str, time: Time) -> Self {
        Self { name, time, handle: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub fn open(&self) -> Span {
        match self.handle.load(Relaxed) {
            0 => self.make(),
            handle => Region(handle),
        }
        .open()
    }

    #[cold]
    fn make(&self) -> Region {
        let region = Region::new(self.name, self.time);
        self.handle.store(region.0, Relaxed);
        region
    }
}

/// An open region, which closes when this is dropped.
pub struct Span(u64);

impl Span {
    /// It must be the innermost region.
    #[inline(always)]
    pub fn close_with_bytes(self, bytes: u64) {
        tp_span_close_with_bytes(std::mem::ManuallyDrop::new(self).0, bytes);
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        // It is zero if the region was refused.
        if self.0 != 0 {
            tp_span_close(self.0);
        }
    }
}

/// Any call starts the wall clock, and this one records nothing.
pub fn start_wall_clock() {
    tp_span_close(0);
}

/// An open region that other threads can work in. It closes when this is dropped.
#[repr(C)]
pub struct Team([MaybeUninit<u64>; 16], PhantomData<*const ()>);

impl Team {
    #[inline(always)]
    pub fn open(region: Region) -> Self {
        let mut team = Self([MaybeUninit::uninit(); 16], PhantomData);
        // SAFETY: it has the size of a `tp_team`, which may be moved.
        unsafe { tp_team_open(&raw mut team, region.0) };
        team
    }

    #[inline(always)]
    pub fn join(&self) -> Share {
        let mut share = Share([MaybeUninit::uninit(); 4], PhantomData);
        // SAFETY: the team is open, and the other has the size of a `tp_share`.
        unsafe { tp_team_join(self, &raw mut share) };
        share
    }
}

impl Drop for Team {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this thread has opened it.
        unsafe { tp_team_close(self) }
    }
}

/// The thread works in a team's region until this is dropped.
#[repr(C)]
pub struct Share([MaybeUninit<u64>; 4], PhantomData<*const ()>);

impl Drop for Share {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this thread has joined.
        unsafe { tp_team_leave(self) }
    }
}
