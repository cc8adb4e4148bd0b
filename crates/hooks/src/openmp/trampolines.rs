//! Stand-ins for the functions of libgomp's tasks.
//!
//! The runtime calls a task with its data alone, and both it and the task rely on the layout of that
//! data. So nothing can be added to it. Each task function gets a stand-in of its own instead, which
//! knows by its number whom to call.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::gomp::{Body, run_task};
use crate::Word;

const SIDE: usize = 32;
const COUNT: usize = SIDE * SIDE;

static TASKS: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
static USED: AtomicUsize = AtomicUsize::new(0);

macro_rules! table {
    ($($number:literal)*) => { table!(@rows [$($number)*] $($number)*) };
    (@rows $columns:tt $($row:literal)*) => { [$(table!(@row $row $columns)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(stand_in::<{ $row * SIDE + $column }>),*] };
}

static STAND_INS: [[Body; SIDE]; SIDE] =
    table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

unsafe extern "C-unwind" fn stand_in<const NUMBER: usize>(data: Word) {
    // SAFETY: `stand_in_for` has stored a task's function there, and this is that task's data.
    unsafe { run_task(data, std::mem::transmute::<usize, Body>(TASKS[NUMBER].load(Acquire))) }
}

/// Gives the task's own function once all stand-ins are taken.
pub fn stand_in_for(task: Body) -> Body {
    let number = USED.fetch_add(1, Relaxed);
    if number == COUNT {
        crate::warn(format_args!(
            "the program has over {COUNT} task constructs. If the later ones run in a barrier, their \
             time counts as idle"
        ));
    }
    TASKS.get(number).map_or(task, |place| {
        place.store(task as usize, Release);
        STAND_INS[number / SIDE][number % SIDE]
    })
}
