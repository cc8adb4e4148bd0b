//! How many bytes a call sends: the size of the data that this rank hands to it.
//!
//! A rule reads only arguments that have meaning on this rank, and only after the call has
//! succeeded. Any other may be garbage, and asking MPI for the size of a wrong type would end the
//! program. Collectives between two groups get no bytes, except those in which all ranks send alike.

use std::ffi::c_int;

use super::library::{Handle, Library};
use crate::Word;

/// How a call passes its arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    C,
    /// `mpif.h` and the module `mpi`: everything by reference.
    Fortran,
    /// The module `mpi_f08`. A handle is a type that holds the older bindings' integer.
    F08,
    /// The same, where a buffer comes as a descriptor that begins with its address.
    F08Descriptors,
}

/// Reads the arguments of a call that has succeeded. Each rule is given those that it names.
#[derive(Clone, Copy)]
pub struct Arguments {
    library: &'static Library,
    binding: Binding,
}

/// This rank's number in a communicator, and how many ranks that has.
type Membership = (c_int, c_int);

impl Arguments {
    /// # Safety
    /// The rules get the arguments of a call in this binding, which has succeeded.
    #[inline(always)]
    pub unsafe fn new(library: &'static Library, binding: Binding) -> Self {
        Self { library, binding }
    }

    #[inline(always)]
    pub fn all(self, count: Word, datatype: Word) -> Option<u64> {
        self.size(self.integer(count).into(), datatype)
    }

    /// `MPI_PROC_NULL` is negative, and nothing is sent to it.
    #[inline(always)]
    pub fn to(self, rank: Word, count: Word, datatype: Word) -> Option<u64> {
        (self.integer(rank) >= 0).then(|| self.all(count, datatype))?
    }

    pub fn at_root(self, root: Word, comm: Word, count: Word, datatype: Word) -> Option<u64> {
        self.as_root(root, comm).and_then(|_| self.all(count, datatype))
    }

    pub fn scattered(self, root: Word, comm: Word, count: Word, datatype: Word) -> Option<u64> {
        self.as_root(root, comm).and_then(|_| self.for_each(comm, count, datatype))
    }

    pub fn scattered_by(self, root: Word, comm: Word, counts: Word, datatype: Word) -> Option<u64> {
        self.as_root(root, comm).and_then(|_| self.summed(comm, counts, datatype))
    }

    /// The root may give its part in place, so the size of that is taken from what it receives.
    pub fn gathered(self, root: Word, comm: Word, sent: [Word; 2], got: [Word; 2]) -> Option<u64> {
        let [count, datatype] =
            if self.membership(comm)?.0 == self.integer(root) { got } else { sent };
        self.all(count, datatype)
    }

    pub fn gathered_by(
        self,
        root: Word,
        comm: Word,
        sent: [Word; 2],
        got: [Word; 2],
    ) -> Option<u64> {
        if self.membership(comm)?.0 == self.integer(root) {
            self.own_of(comm, got[0], got[1])
        } else {
            self.all(sent[0], sent[1])
        }
    }

    /// One block of those that the call receives.
    pub fn own(self, comm: Word, count: Word, datatype: Word) -> Option<u64> {
        self.membership(comm).and_then(|_| self.all(count, datatype))
    }

    pub fn own_of(self, comm: Word, counts: Word, datatype: Word) -> Option<u64> {
        self.size(element(counts, self.membership(comm)?.0).into(), datatype)
    }

    pub fn for_each(self, comm: Word, count: Word, datatype: Word) -> Option<u64> {
        self.size(i64::from(self.membership(comm)?.1) * i64::from(self.integer(count)), datatype)
    }

    pub fn summed(self, comm: Word, counts: Word, datatype: Word) -> Option<u64> {
        let ranks = 0..self.membership(comm)?.1;
        self.size(ranks.map(|rank| i64::from(element(counts, rank))).sum(), datatype)
    }

    /// In place, a rank sends as much as it receives.
    pub fn exchanged(
        self,
        buffer: Word,
        comm: Word,
        sent: [Word; 2],
        got: [Word; 2],
    ) -> Option<u64> {
        let [counts, datatype] = if self.is_in_place(buffer)? { got } else { sent };
        self.summed(comm, counts, datatype)
    }

    #[inline(always)]
    fn integer(self, argument: Word) -> c_int {
        if self.binding == Binding::C { argument as c_int } else { element(argument, 0) }
    }

    #[inline(always)]
    fn handle(
        self,
        argument: Word,
        convert: Option<unsafe extern "C" fn(c_int) -> Handle>,
    ) -> Handle {
        if self.binding == Binding::C {
            return argument;
        }
        let handle = self.integer(argument);
        // SAFETY: the call has accepted this handle.
        convert.map_or(handle as Handle, |convert| unsafe { convert(handle) })
    }

    #[inline(always)]
    fn size(self, count: i64, datatype: Word) -> Option<u64> {
        // With nothing to send, MPICH accepts a null type.
        (count > 0).then_some(())?;
        let Library { constants, sizes, .. } = self.library;
        // An `int` among the arguments has garbage above it.
        let key = match self.binding {
            Binding::C => datatype as u64 & constants.handle_mask,
            _ => u64::from(self.integer(datatype) as u32),
        };
        let size = sizes.get(key).or_else(|| self.ask_size(key, datatype))?;
        (count as u64).checked_mul(size)
    }

    #[inline(never)]
    fn ask_size(self, key: u64, datatype: Word) -> Option<u64> {
        let Library { constants, functions, sizes } = self.library;
        let datatype = self.handle(datatype, constants.type_from_fortran);
        let mut size = 0;
        // SAFETY: the call has accepted this type.
        unsafe { (functions.type_size)(datatype, &mut size) };
        let size = u64::try_from(size).ok()?;
        let handle = datatype & constants.handle_mask as Handle;
        if constants.predefined.iter().any(|range| range.contains(&handle)) {
            sizes.insert(key, size);
        }
        Some(size)
    }

    /// `None` for an intercommunicator.
    fn membership(self, comm: Word) -> Option<Membership> {
        let Library { constants, functions, .. } = self.library;
        let comm = self.handle(comm, constants.comm_from_fortran);
        let (mut is_inter, mut rank, mut ranks) = (0, 0, 0);
        // SAFETY: the call has accepted this communicator.
        unsafe {
            (functions.comm_test_inter)(comm, &mut is_inter);
            (functions.comm_rank)(comm, &mut rank);
            (functions.comm_size)(comm, &mut ranks);
        }
        (is_inter == 0).then_some((rank, ranks))
    }

    fn as_root(self, root: Word, comm: Word) -> Option<Membership> {
        self.membership(comm).filter(|&(rank, _)| rank == self.integer(root))
    }

    /// `None` if this MPI does not tell.
    fn is_in_place(self, buffer: Word) -> Option<bool> {
        let constants = &self.library.constants;
        let [older, f08] = constants.fortran_in_place;
        Some(match self.binding {
            Binding::C => buffer == constants.in_place,
            Binding::Fortran => buffer == older?,
            Binding::F08 => buffer == f08?,
            // SAFETY: a descriptor begins with the address of its data.
            Binding::F08Descriptors => f08? == unsafe { *(buffer as *const Word) },
        })
    }
}

/// An element of an array of integers, which all bindings pass alike.
#[inline(always)]
fn element(array: Word, index: c_int) -> c_int {
    // SAFETY: the call has read the same element.
    unsafe { *(array as *const c_int).offset(index as isize) }
}
