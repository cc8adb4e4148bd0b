//! Timers are global to a process, so these tests do their timing in a process of their own.

#![allow(dead_code, reason = "each test program uses a part of this")]

#[cfg(unix)]
mod running;

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

#[cfg(unix)]
#[allow(unused_imports)]
pub use running::{ready, wait_until};

const IS_CHILD: &str = "TIMEPROFILE_TEST_CHILD";
const SCENARIO: &str = "TIMEPROFILE_TEST_SCENARIO";

/// The calling test, to be run again in a child process with an empty folder of its own.
pub struct Child {
    pub folder: tempfile::TempDir,
    /// Holds a file once a child has begun its scenario. One that matches no test succeeds too.
    proof: tempfile::TempDir,
    launcher: Vec<String>,
    variables: Vec<(String, String)>,
}

/// In the child, runs `scenario` and exits. So nothing after this call is reached there.
pub fn child(scenario: impl FnOnce()) -> Child {
    if let Some(proof) = std::env::var_os(IS_CHILD) {
        File::create(proof).unwrap();
        #[cfg(unix)]
        running::mask_signals(libc::SIG_UNBLOCK);
        scenario();
        std::process::exit(0);
    }
    Child::new(Vec::new(), Vec::new())
}

/// In the child, what [`Child::scenario`] was given.
pub fn scenario() -> String {
    std::env::var(SCENARIO).unwrap()
}

/// For a scenario that makes its own assertions.
pub fn isolated(scenario: impl FnOnce()) {
    child(scenario).run();
}

impl Child {
    fn new(launcher: Vec<String>, variables: Vec<(String, String)>) -> Self {
        let [folder, proof] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        Self { folder, proof, launcher, variables }
    }

    /// The same, in another empty folder.
    pub fn again(&self) -> Self {
        Self::new(self.launcher.clone(), self.variables.clone())
    }

    pub fn scenario(&mut self, name: &str) -> &mut Self {
        self.env(SCENARIO, name)
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.push((name.to_owned(), value.as_ref().to_str().unwrap().to_owned()));
        self
    }

    /// Starts the child through this command line, whose words have no spaces.
    pub fn under(&mut self, launcher: &str) -> &mut Self {
        self.launcher = launcher.split_whitespace().map(str::to_owned).collect();
        self
    }

    pub fn command(&self) -> Command {
        let program = std::env::current_exe().unwrap().into_os_string().into_string().unwrap();
        let words: Vec<&String> = self.launcher.iter().chain([&program]).collect();
        let mut command = Command::new(words[0]);
        let test = std::thread::current().name().unwrap().to_owned();
        command.args(&words[1..]).args([
            &test,
            "--exact",
            "--nocapture",
            "--include-ignored",
            "--quiet",
        ]);
        // A launcher's or a tool's variables would change what the child does.
        command.env_clear().current_dir(self.folder.path()).env(IS_CHILD, self.proof());
        let inherited = ["PATH", "HOME", "LD_LIBRARY_PATH", "ASAN_OPTIONS"]
            .map(|name| Some((name, std::env::var_os(name)?)));
        command.envs(inherited.into_iter().flatten()).envs(self.variables.iter().cloned());
        command
    }

    /// Runs the child, which must succeed.
    #[track_caller]
    pub fn run(&self) -> Printed {
        let _ = std::fs::remove_file(self.proof());
        let printed = succeeded(self.command().output().unwrap());
        assert!(self.proof().exists(), "the child ran no scenario: {printed:?}");
        printed
    }

    fn proof(&self) -> PathBuf {
        self.proof.path().join("began")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        #[expect(clippy::disallowed_methods, reason = "only the library must build quickly")]
        names.sort();
        names
    }

    #[cfg(feature = "json")]
    #[track_caller]
    pub fn report(&self, name: &str) -> timeprofile::Report {
        timeprofile::Report::load(self.path(name)).unwrap()
    }
}

#[derive(Debug)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn of(output: &Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// What follows `prefix`, on the lines of standard output that have it.
    pub fn lines_after(&self, prefix: &str) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> Printed {
    let printed = Printed::of(&output);
    assert!(output.status.success(), "{}\n{}\n{}", output.status, printed.stdout, printed.stderr);
    printed
}

/// Compiles `tests/stand_ins/SOURCE` into the shared library `library`.
pub fn build_stand_in(source: &str, library: &Path, flags: &[&str]) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stand_ins").join(source);
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-O1", "-o"]);
    compile.args([library, &source]).args(flags);
    succeeded(compile.output().unwrap());
}

/// Runs `act` in a forked child, which must succeed.
#[cfg(unix)]
pub fn in_a_fork(act: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child runs only `act`, and the pointer is to an integer.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(act)).is_err().into(),
            ),
            child => assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0)),
        }
    }
}

/// Where `.ci/run` has put an outside tool.
pub fn tool(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("this test needs {variable}: see .ci/run"))
}

/// Runs a script of `tests/viewers`, whose last line is JSON.
pub fn viewer(script: &str, file: &Path, arguments: &[&str]) -> serde_json::Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/viewers").join(script);
    let output = Command::new(tool("VIEWERS_PYTHON"))
        .args([&script, file])
        .args(arguments)
        .output()
        .unwrap();
    serde_json::from_str(succeeded(output).stdout.lines().last().unwrap()).unwrap()
}

/// Compute overlaps Comms inside a region, with a misuse in between. Then a loop of two turns.
pub fn annotated_work() {
    use timeprofile::Kind::{Comms, Compute, Io};
    let tp = timeprofile::TimeProfile::new("cg");
    {
        timeprofile::region!(id: 3, "solve");
        tp.start(Compute).unwrap();
        tp.start(Comms).unwrap();
        assert!(
            tp.start(Comms).is_err() && tp.stop(Io).is_err() && timeprofile::end("solve").is_err()
        );
        tp.stop(Compute).unwrap();
        tp.stop(Comms).unwrap();
    }
    assert_eq!(timeprofile::iterations("loop", 0..2).count(), 2);
}
