//! A child that the test signals while it runs.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::time::{Duration, Instant};

use super::{Child, IS_CHILD, Printed};

/// It is killed if the test fails first.
pub struct Running {
    process: std::process::Child,
    logs: tempfile::TempDir,
}

fn sign_of_readiness(proof: &Path) -> PathBuf {
    proof.with_file_name("ready")
}

/// In the child: lets [`Child::start`] return.
pub fn ready() {
    File::create(sign_of_readiness(std::env::var_os(IS_CHILD).unwrap().as_ref())).unwrap();
}

pub(super) fn mask_signals(how: i32) {
    // SAFETY: zeros are a valid set, and the pointers are to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigfillset(&mut set);
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}

#[track_caller]
pub fn wait_until(mut is_true: impl FnMut() -> bool) {
    let begun = Instant::now();
    while !is_true() {
        assert!(begun.elapsed() < Duration::from_secs(40), "waited in vain");
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Child {
    /// Returns once the scenario calls [`ready`]. Signals reach its thread, and not the harness's.
    #[track_caller]
    pub fn start(&self) -> Running {
        let (sign, logs) = (sign_of_readiness(&self.proof()), tempfile::tempdir().unwrap());
        let _ = std::fs::remove_file(&sign);
        let log = |name| File::create(logs.path().join(name)).unwrap();
        let mut command = self.command();
        command.stdout(log("stdout")).stderr(log("stderr"));
        let prepare = || {
            // A shell ignores the first two in its background jobs, and `nohup` the third.
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                // SAFETY: no preconditions.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            mask_signals(libc::SIG_BLOCK);
            Ok(())
        };
        // SAFETY: it makes only calls that are allowed after a fork.
        unsafe { command.pre_exec(prepare) };
        let mut job = Running { process: command.spawn().unwrap(), logs };
        wait_until(|| sign.exists() || !job.is_alive());
        assert!(sign.exists(), "the child was never ready: {:?}", job.finish());
        job
    }
}

impl Running {
    pub fn id(&self) -> String {
        self.process.id().to_string()
    }

    pub fn is_alive(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    pub fn signal(mut self, signal: i32) -> Self {
        if self.is_alive() {
            // SAFETY: the process has not been reaped, so the id is still its own.
            unsafe { libc::kill(self.process.id() as i32, signal) };
        }
        self
    }

    #[track_caller]
    pub fn finish(mut self) -> (ExitStatus, Printed) {
        wait_until(|| !self.is_alive());
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| std::fs::read(self.logs.path().join(name)).unwrap());
        let status = self.process.wait().unwrap();
        (status, Printed::of(&Output { status, stdout, stderr }))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
