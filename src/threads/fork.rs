//! Keeps `fork` from copying the registry while another thread, such as the one that writes
//! snapshots, has it locked. The child would hang at its exit.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;

use super::registry::{REGISTRY, Registry};
use crate::sys::reentry::Mute;

type Held = ((MutexGuard<'static, ()>, MutexGuard<'static, Registry>), Mute);

thread_local! {
    // Without a destructor, so that it can be reached at any time.
    static HELD: ManuallyDrop<Cell<Option<Held>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

pub fn install_handlers() {
    // SAFETY: the handlers take no arguments and do not unwind.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

extern "C" fn before() {
    HELD.with(|held| held.set(Mute::new().map(|mute| (REGISTRY.lock_with_gate(), mute))));
}

extern "C" fn in_parent() {
    HELD.with(|held| held.take());
}

extern "C" fn in_child() {
    if let Some(((_, registry), _)) = &mut HELD.with(|held| held.take()) {
        registry.forget_other_threads();
    }
}
