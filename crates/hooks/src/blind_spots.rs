//! Telling the user what the hooks cannot see, so that a missing row never passes for time that was
//! not spent.

use std::ffi::CStr;

use crate::loader::{self, Module};
use crate::symbols::Symbols;
use crate::warn;

const MPI: &str = "MPI calls";
const OPENMP: &str = "parallel regions";

/// A function that any user of a runtime has, and what is missed if its calls do not reach us.
const ENTRIES: [(&CStr, &str); 5] = [
    (c"MPI_Init", MPI),
    (c"MPI_Init_thread", MPI),
    (c"mpi_init_", MPI),
    (c"mpi_init_f08_", MPI),
    (c"GOMP_parallel", OPENMP),
];

/// Only LLVM's runtime has this. It looks for the hooks itself, wherever it is linked.
const LLVM: &CStr = c"__kmpc_fork_call";

/// Says what of the executable is out of sight. Returns false if the hooks must stand aside,
/// because it has another copy of timeprofile: two runs would contend for its files and signals.
pub fn check_executable() -> bool {
    let executable = Module::executable();
    if executable.is_ours() {
        return true;
    }
    if tell_of_own_copy(&executable) {
        return false;
    }
    tell_of_bypass();
    tell_of_unhooked_calls(&executable);
    true
}

/// For the plug-in that has started MPI.
pub fn check_plug_in(module: &Module) {
    if Symbols::of(module).is_some_and(holds_timeprofile) {
        warn(format_args!(
            "the timers of {} are not in the hooks' report: it holds its own copy of timeprofile",
            module.file_name()
        ));
    }
    tell_of_unhooked_calls(module);
}

/// For a process that ends without having reached a hook. Unless it `is_meant` to be profiled, it
/// is only told of calls that went past us.
pub fn explain_silence(is_meant: bool) {
    let executable = Module::executable();
    if executable.is_ours() || tell_of_bypass() || !is_meant || tell_of_own_copy(&executable) {
        return;
    }
    if crate::timing::tp_has_own_run() != 0 {
        return;
    }
    let has = |name| loader::anywhere(name).is_some();
    let reason = if has(LLVM) && !crate::openmp::has_ompt() {
        "its OpenMP runtime has not started the hooks. It was not used, has no OMPT, or OMP_TOOL \
         is `disabled`"
    } else if has(c"omp_get_thread_num") && !has(c"GOMP_critical_start") {
        "its OpenMP runtime is not one that the hooks know"
    } else {
        "the hooks saw it neither start MPI nor open a parallel region"
    };
    warn(format_args!("there is no report of {}: {reason}", executable.file_name()));
}

/// Returns whether the executable has one. If it has its own hooks too, there is nothing to tell.
fn tell_of_own_copy(executable: &Module) -> bool {
    let has_copy = Symbols::of(executable).is_some_and(holds_timeprofile);
    if has_copy && !has_own_hooks(executable) {
        warn(format_args!(
            "the hooks are off: {} holds its own copy of timeprofile, whose timers they cannot see. \
             Link libtimeprofile.so, or in Rust add the crate timeprofile-hooks",
            executable.file_name()
        ));
    }
    has_copy
}

fn has_own_hooks(executable: &Module) -> bool {
    let mut functions = Symbols::of(executable).into_iter().flat_map(Symbols::functions);
    functions.any(|(_, name)| name.contains("17timeprofile_hooks"))
}

fn holds_timeprofile(symbols: &Symbols) -> bool {
    if symbols.is_stripped() {
        // Part of an error about a run's options. A copy that opens no run does no harm.
        return symbols.has_constant("in the variable TIMEPROFILE");
    }
    // This is the crate's name as Rust mangles it. The C++ header's namespace is mangled alike, but
    // has no `threads`.
    symbols.functions().any(|(_, name)| name.contains("11timeprofile7threads"))
}

/// Looks for a runtime that the program reaches before the hooks, and returns whether it found one.
fn tell_of_bypass() -> bool {
    let executable = Module::executable();
    let functions = || Symbols::of(&executable).into_iter().flat_map(Symbols::functions);
    let defines = |wanted: &CStr| functions().any(|(_, name)| name.as_bytes() == wanted.to_bytes());
    let entry = |name: &str| ENTRIES.iter().find(|entry| entry.0.to_bytes() == name.as_bytes());
    let mut linked_in = functions().filter_map(|(_, name)| entry(name));
    if let Some((name, missed)) = linked_in.find(|(_, missed)| *missed != OPENMP || !defines(LLVM))
    {
        if has_own_hooks(&executable) {
            return true;
        }
        warn(format_args!(
            "the hooks cannot see the {missed} of {}, which defines {name:?} itself. Link that \
             runtime as a shared library",
            executable.file_name()
        ));
        return true;
    }
    let earlier = ENTRIES.iter().find_map(|(name, missed)| {
        let first = Module::holding(loader::lookup(libc::RTLD_DEFAULT, name)?)?;
        let is_llvm = *missed == OPENMP && first.lookup(LLVM).is_some();
        (!first.is_ours() && !first.is_executable() && !is_llvm).then_some((first, missed))
    });
    earlier.inspect(|(first, missed)| {
        warn(format_args!(
            "the hooks cannot see {missed}, because {} is linked before them. Link them first, or \
             use `timeprofile run`",
            first.file_name()
        ));
    })
    .is_some()
}

fn tell_of_unhooked_calls(module: &Module) {
    let is_unhooked = |name: &&str| {
        let has_large_counts = name.starts_with("MPI_") && name.ends_with("_c")
            || name.starts_with("mpi_") && name.ends_with("_large_");
        let is_local = name.to_lowercase().starts_with("mpi_type_");
        // GCC before 4.9 opens a region in this way.
        has_large_counts && !is_local || *name == "GOMP_parallel_start"
    };
    if let Some(name) = Symbols::of(module).and_then(|symbols| symbols.imports().find(is_unhooked))
    {
        warn(format_args!(
            "{} uses {name}. Calls of that kind have no hooks, so they get no rows and count as work",
            module.file_name()
        ));
    }
}
