//! `timeprofile run`: preloading the hooks, and becoming the program.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs};

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, ReadCache};

const HOOKS: &str = "libtimeprofile_hooks.so";
/// Ranks on other hosts would not inherit the hooks, and the others would wait for them.
const LAUNCHERS: [&str; 9] =
    ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "ibrun", "flux"];

/// Rust ignores SIGPIPE before `main`, and `exec` sets it to its default. The program must get
/// whichever our parent chose.
static IGNORES_SIGPIPE: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        // SAFETY: no other thread exists yet, and Rust is about to make the same change.
        let earlier = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        IGNORES_SIGPIPE.store(earlier == libc::SIG_IGN, Relaxed);
    }
    note_sigpipe
};

/// Returns only if the program cannot be started.
pub fn launch(program: &OsStr, arguments: &[OsString]) -> Result<ExitCode, String> {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    if LAUNCHERS.contains(&name.split('.').next().unwrap_or_default()) {
        return Err(format!(
            "the launcher comes first, as in `{name} -n 4 timeprofile run ./solver`"
        ));
    }
    let hooks = find_hooks()?;
    if let Some(reason) = find_program(program).and_then(|path| why_unreachable(&path)) {
        eprintln!("timeprofile: the hooks cannot see {name}: {reason}");
    }

    // The library is named too, or an older one that the program has linked would take its place.
    let library = hooks.with_file_name("libtimeprofile.so");
    let ours = [Some(hooks), library.exists().then_some(library)];
    let preloads = ours.into_iter().flatten().map(PathBuf::into_os_string);
    let preloads: Vec<_> = preloads.chain(env::var_os("LD_PRELOAD")).collect();
    // AddressSanitizer would end a program in which any library comes before its own.
    let mut sanitizer = OsString::from("verify_asan_link_order=0:");
    sanitizer.extend(env::var_os("ASAN_OPTIONS"));

    let mut command = Command::new(program);
    command.args(arguments).env("LD_PRELOAD", preloads.join(OsStr::new(":")));
    // `crates/hooks/src/process.rs` explains this variable.
    command.env("TIMEPROFILE_LAUNCH", format!("-{}", std::process::id()));
    command.env("ASAN_OPTIONS", sanitizer);
    if IGNORES_SIGPIPE.load(Relaxed) {
        // SAFETY: the closure only sets a signal's action.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGPIPE, libc::SIG_IGN))) };
    }
    let error = command.exec();
    eprintln!("timeprofile: cannot run {}: {error}", program.display());
    // As a shell would.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// Looks where `TIMEPROFILE_HOOKS` says, or else in the installation that this command is part of.
fn find_hooks() -> Result<PathBuf, String> {
    let found = if let Some(path) = env::var_os("TIMEPROFILE_HOOKS") {
        let found = fs::canonicalize(&path).ok().filter(|path| path.is_file());
        found.ok_or_else(|| {
            format!("TIMEPROFILE_HOOKS names {}, which is no file", path.display())
        })?
    } else {
        let command = env::current_exe().unwrap_or_default();
        let prefix = command.ancestors().nth(2).unwrap_or(&command);
        let folders = ["lib", "lib64", &format!("lib/{}-linux-gnu", env::consts::ARCH)];
        let mut candidates = folders.iter().map(|folder| prefix.join(folder).join(HOOKS));
        candidates.find(|path| path.is_file()).ok_or_else(|| {
            format!(
                "`run` needs {HOOKS}, which is not in {}. In timeprofile's sources, run\n  \
                 cmake -S crates/capi -B build && cmake --build build && cmake --install build --prefix PREFIX\n\
                 Then use PREFIX/bin/timeprofile, or set TIMEPROFILE_HOOKS to the library's path",
                prefix.join("lib").display()
            )
        })?
    };
    if found.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte)) {
        let path = found.display();
        return Err(format!("cannot preload {path}: the loader splits paths at spaces and colons"));
    }
    Ok(found)
}

fn find_program(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(program.into());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// Why the loader would not preload anything into this program.
fn why_unreachable(program: &Path) -> Option<&'static str> {
    use std::os::unix::fs::MetadataExt;

    let status = program.metadata().ok().filter(|status| status.is_file())?;
    // SAFETY: these calls only return numbers.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    let sets = |bit, id, ours| status.mode() & bit != 0 && id != ours;
    if sets(libc::S_ISUID, status.uid(), user) || sets(libc::S_ISGID, status.gid(), group) {
        return Some("it runs as another user or group");
    }
    let file = ReadCache::new(fs::File::open(program).ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    let mut headers = file.elf_program_headers().iter();
    let has_loader = headers.any(|header| header.p_type(file.endian()) == object::elf::PT_INTERP);
    (!has_loader).then_some("it is linked statically")
}
