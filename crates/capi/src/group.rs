//! The ranks of a job, reached through functions that the user's own MPI compiled.

use std::ffi::c_int;

use timeprofile::bindings::run::{Group, NoGroup, Placement};

use crate::group_type::tp_group;

impl tp_group {
    pub fn checked(group: Option<&Self>) -> Result<Self, NoGroup> {
        let is_whole = |group: &&Self| {
            let Self {
                is_alive, least, begin_barrier, is_done, send, probe, receive, release, ..
            } = group;
            let waits = is_alive.is_some() && begin_barrier.is_some() && is_done.is_some();
            let talks = least.is_some() && send.is_some() && probe.is_some() && receive.is_some();
            waits && talks && release.is_some() && (0..group.ranks).contains(&group.rank)
        };
        match group {
            Some(group) if group.is_inter != 0 => Err(NoGroup::Intercommunicator),
            _ => group.filter(is_whole).copied().ok_or(NoGroup::Absent),
        }
    }
}

fn given<F>(function: Option<F>) -> F {
    function.expect("`checked` has seen all functions")
}

impl Group for tp_group {
    fn placement(&self) -> Placement {
        Placement { rank: self.rank as u32, ranks: Some(self.ranks as u32) }
    }

    fn world(&self) -> Placement {
        if self.world_ranks > 0 {
            return Placement {
                rank: self.world_rank as u32,
                ranks: Some(self.world_ranks as u32),
            };
        }
        // Under MPI Sessions there is no world to ask. The launcher tells, unless it is one that we
        // do not know.
        let (launched, own) = (Placement::from_environment(), self.placement());
        if launched.ranks.is_some_and(|ranks| Some(ranks) <= own.ranks) { own } else { launched }
    }

    fn is_alive(&self) -> bool {
        given(self.is_alive)() != 0
    }

    fn least(&self, value: i64) -> i64 {
        given(self.least)(self.comm, value)
    }

    fn meet(&self, keep_waiting: &dyn Fn() -> bool) -> bool {
        let barrier = given(self.begin_barrier)(self.comm);
        while given(self.is_done)(barrier) == 0 {
            if !keep_waiting() {
                return false;
            }
        }
        true
    }

    fn send(&self, to: u32, message: &[u8]) {
        // SAFETY: the message has that length.
        unsafe {
            given(self.send)(
                self.comm,
                to as c_int,
                message.as_ptr().cast(),
                message.len() as c_int,
            )
        };
    }

    fn receive(&self, from: u32) -> Vec<u8> {
        let length = given(self.probe)(self.comm, from as c_int).max(0);
        let mut message = vec![0u8; length as usize];
        // SAFETY: the message has that length.
        unsafe {
            given(self.receive)(self.comm, from as c_int, message.as_mut_ptr().cast(), length)
        };
        message
    }

    fn free(&mut self) {
        given(self.release)(self.comm);
    }
}
