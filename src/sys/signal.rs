//! Catching and releasing the signals that ask a process to end. `run/signals.rs` decides what
//! happens when one comes.
//!
//! We take a signal only if the program has left it at its default action, and we give it back only
//! if the program has not installed a handler since. Every function here may be called in a signal
//! handler.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use libc::{SIG_DFL, sighandler_t, sigset_t};

/// The signals that we catch: those with which a batch system, a terminal, a limit or a closed pipe
/// ends a process. Those of a crash are left alone, since nothing can be trusted after one.
const ENDING: [(c_int, &str); 10] = [
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGQUIT, "SIGQUIT"),
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGPIPE, "SIGPIPE"),
    (libc::SIGUSR1, "SIGUSR1"),
    (libc::SIGUSR2, "SIGUSR2"),
    (libc::SIGALRM, "SIGALRM"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGXFSZ, "SIGXFSZ"),
];

/// The address of the handler that was given to [`catch`].
static HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_ERR);
/// A bit for each signal whose default action [`release`] has restored. A signal that was already
/// on its way to our handler at that moment must still end the process.
static RELEASED: AtomicU64 = AtomicU64::new(0);

pub fn name(signal: c_int) -> &'static str {
    ENDING.iter().find(|&&(one, _)| one == signal).map_or("signal", |&(_, name)| name)
}

fn all_but(signals: &[c_int]) -> sigset_t {
    // SAFETY: zeros are a valid set, and the pointers are to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigfillset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigdelset(&mut set, signal));
        set
    }
}

/// Changes this thread's signal mask, and returns the old one.
fn mask(how: c_int, set: sigset_t) -> sigset_t {
    let mut old = set;
    // SAFETY: the pointers are to whole sets.
    unsafe { libc::pthread_sigmask(how, &set, &mut old) };
    old
}

fn handler_of(signal: c_int) -> sighandler_t {
    // SAFETY: zeros are a valid action, and the pointer is to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// A signal may interrupt our own handler, so that a second Ctrl-C kills.
fn set_handler(signal: c_int, handler: sighandler_t) {
    // SAFETY: zeros are a valid action, and the handler is the default or the one of `catch`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = if handler == SIG_DFL { 0 } else { libc::SA_RESTART | libc::SA_NODEFER };
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

/// Installs `handler` for those ending signals that would otherwise kill the process.
pub fn catch(handler: extern "C" fn(c_int)) {
    HANDLER.store(handler as sighandler_t, SeqCst);
    // The first process of a container is immune to default actions.
    let is_mortal = std::process::id() != 1;
    for (signal, _) in
        ENDING.into_iter().filter(|&(one, _)| is_mortal && handler_of(one) == SIG_DFL)
    {
        set_handler(signal, handler as sighandler_t);
        RELEASED.fetch_and(!(1 << signal), SeqCst);
    }
}

/// Has the handler of [`catch`] called with SIGALRM after so many seconds. This takes that signal
/// and its timer from the program, so it is only for a process that is about to die.
pub fn set_alarm(seconds: u32) {
    // SAFETY: no preconditions.
    unsafe { libc::alarm(seconds) };
    set_handler(libc::SIGALRM, HANDLER.load(SeqCst));
    mask(libc::SIG_SETMASK, all_but(&ENDING.map(|(signal, _)| signal)));
}

/// Restores the default action of each signal that still has our handler.
pub fn release() {
    for (signal, _) in
        ENDING.into_iter().filter(|&(one, _)| handler_of(one) == HANDLER.load(SeqCst))
    {
        RELEASED.fetch_or(1 << signal, SeqCst);
        set_handler(signal, SIG_DFL);
    }
}

/// False if our handler was called by another handler that has replaced it and chains to it, as
/// those of `signal-hook` do. The program then handles the signal itself.
pub fn is_meant_for_us(signal: c_int) -> bool {
    match handler_of(signal) {
        SIG_DFL => RELEASED.load(SeqCst) & 1 << signal != 0,
        handler => handler == HANDLER.load(SeqCst),
    }
}

/// Ends the process by the signal's default action, so that its parent sees the usual status.
pub fn die_of(signal: c_int) -> ! {
    set_handler(signal, SIG_DFL);
    mask(libc::SIG_SETMASK, all_but(&[signal]));
    // SAFETY: no preconditions. The second call is reached only if the first was caught.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Runs `act` with all signals blocked on this thread, except those for faults. A thread that `act`
/// starts inherits the mask, and so never receives a signal that is meant for the program.
pub fn with_all_blocked<R>(act: impl FnOnce() -> R) -> R {
    let faults = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
    let old = mask(libc::SIG_BLOCK, all_but(&faults));
    let result = act();
    mask(libc::SIG_SETMASK, old);
    result
}
