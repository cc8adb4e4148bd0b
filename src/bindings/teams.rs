//! `here` and `enter` for a library that wraps every parallel region of a program, and can promise
//! that each region outlives its threads' shares.
//!
//! The caller provides the memory, so there is no handle to issue or check. Nothing is allocated, and
//! the threads of a team write nothing that they share.

use super::refusal::attempt_quickly;
use super::{FastPath, SourceLine, regions};
use crate::account::{NO_RANGE, RangeId};
use crate::api::workers::{Stay, Workplace};

/// An open region, with its place for workers to enter. `tp_team` is the memory for one.
#[derive(Debug)]
pub struct Team {
    span: RangeId,
    here: Option<Workplace>,
}

/// A thread's work for a team. `tp_share` is the memory for one.
#[derive(Debug)]
pub struct Share(Option<Stay>);

const _: () = assert!(size_of::<Team>() <= 16 * 8 && size_of::<Share>() <= 4 * 8);

#[inline(always)]
pub fn open(region: usize) -> Team {
    let span = regions::open_span(region, SourceLine::QUIET, FastPath::of_this_thread());
    let here =
        || attempt_quickly(SourceLine::QUIET, || Ok(Workplace::new(None, |name| name))).ok()?;
    Team { span, here: if span == NO_RANGE { None } else { here() } }
}

#[inline(always)]
pub fn close(team: Team) {
    if team.span != NO_RANGE {
        regions::close_span(team.span, FastPath::of_this_thread());
    }
}

#[inline(always)]
pub fn join(team: &Team) -> Share {
    let Some(here) = &team.here else { return Share(None) };
    let entered = attempt_quickly(
        SourceLine::QUIET,
        #[inline(always)]
        || Ok(here.enter_inline(false).0),
    );
    Share(entered.ok())
}

#[inline(always)]
pub fn leave(share: Share) {
    let _ = attempt_quickly(
        SourceLine::QUIET,
        #[inline(always)]
        || Ok(share.0.map(Stay::end_inline)),
    );
}
