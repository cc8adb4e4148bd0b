//! The signals that ask a process to end. Everything here may be called in a handler.

use std::ffi::c_int;

pub use platform::{catch, die_of, is_meant_for_us, release, with_all_blocked};

pub const ENDING: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

pub fn name(signal: c_int) -> &'static str {
    if signal == libc::SIGINT { "SIGINT" } else { "SIGTERM" }
}

#[cfg(unix)]
mod platform {
    use std::ffi::c_int;
    use std::ptr;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use libc::{SIG_DFL, sighandler_t, sigset_t};

    use super::ENDING;

    static HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_ERR);
    /// For each signal, whether it was we who last gave it its default action.
    static IS_RELEASED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

    fn is_released(signal: c_int) -> &'static AtomicBool {
        &IS_RELEASED[usize::from(signal == ENDING[1])]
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

    /// Returns the old mask.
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

    /// No handler of the program interrupts it, but a second signal to end does.
    fn set_handler(signal: c_int, handler: sighandler_t) {
        // SAFETY: zeros are a valid action, and the handler is the default or the one of `catch`.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler;
            if handler != SIG_DFL {
                action.sa_mask = all_but(&ENDING);
                action.sa_flags = libc::SA_RESTART | libc::SA_NODEFER;
            }
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }

    /// Handles those of the signals that would otherwise kill the process.
    pub fn catch(handler: extern "C" fn(c_int)) {
        HANDLER.store(handler as sighandler_t, SeqCst);
        // The first process of a container is immune to default actions.
        let is_mortal = std::process::id() != 1;
        for signal in ENDING.into_iter().filter(|&one| is_mortal && handler_of(one) == SIG_DFL) {
            set_handler(signal, handler as sighandler_t);
            is_released(signal).store(false, SeqCst);
        }
    }

    /// Gives back their default action to those that the program has not taken over meanwhile.
    pub fn release() {
        for signal in ENDING.into_iter().filter(|&one| handler_of(one) == HANDLER.load(SeqCst)) {
            is_released(signal).store(true, SeqCst);
            set_handler(signal, SIG_DFL);
        }
    }

    /// False if our handler was called by one that has replaced it, as those of `signal-hook` do.
    pub fn is_meant_for_us(signal: c_int) -> bool {
        match handler_of(signal) {
            SIG_DFL => is_released(signal).load(SeqCst),
            handler => handler == HANDLER.load(SeqCst),
        }
    }

    pub fn die_of(signal: c_int) -> ! {
        set_handler(signal, SIG_DFL);
        mask(libc::SIG_SETMASK, all_but(&[signal]));
        // SAFETY: no preconditions. The second call is reached only if the first was caught.
        unsafe {
            libc::raise(signal);
            libc::_exit(128 + signal)
        }
    }

    /// A thread that `act` starts keeps the mask, and so never takes a signal from the program.
    pub fn with_all_blocked<R>(act: impl FnOnce() -> R) -> R {
        let faults = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
        let old = mask(libc::SIG_BLOCK, all_but(&faults));
        let result = act();
        mask(libc::SIG_SETMASK, old);
        result
    }
}

/// No signal is caught here.
#[cfg(not(unix))]
mod platform {
    use std::ffi::c_int;

    pub fn catch(_handler: extern "C" fn(c_int)) {}

    pub fn release() {}

    pub fn is_meant_for_us(signal: c_int) -> bool {
        super::ENDING.contains(&signal)
    }

    pub fn die_of(signal: c_int) -> ! {
        std::process::exit(128 + signal)
    }

    pub fn with_all_blocked<R>(act: impl FnOnce() -> R) -> R {
        act()
    }
}
