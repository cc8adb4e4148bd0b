//! A pair in an empty loop with a trace or with ROCTx, over the same pair without. Tools are looked for
//! once, so each side is a process of its own, and they take turns.

use std::process::Command;

use timeprofile::{Kind, TimeProfile};

use crate::counter::floor;
use crate::harness::{Bench, medians, nanos_per_call};
use crate::{profiles, regions};

const TITLE: &str = "With a listener";
const TARGET: f64 = 1.75;
/// The argument of such a process.
pub const ONE_SIDE: &str = "--one-side";
/// It does nothing, so that only our own time counts.
const ROCTX: &str =
    "int roctxRangePushA(const char *name) { return 0; } int roctxRangePop(void) { return 0; }";

/// Prints the cost of a kind and of a region, in multiples of the floor.
pub fn one_side() {
    let _run = timeprofile::init("none").unwrap();
    let tp = TimeProfile::new("bench");
    let [kind, region] = medians(|| {
        let kind = nanos_per_call(1024, || profiles::pair(&tp, Kind::Compute));
        [kind, nanos_per_call(1024, regions::literal)].map(|it| it / nanos_per_call(1024, floor))
    });
    print!("{kind} {region}");
    assert_eq!(
        timeprofile::tools::roctx_enabled(),
        std::env::var("TIMEPROFILE_ROCTX_LIBRARY").is_ok()
    );
}

fn costs(variable: &str, value: &str) -> [f64; 2] {
    let mut side = Command::new(std::env::current_exe().unwrap());
    let output =
        side.arg(ONE_SIDE).env_remove("TIMEPROFILE_ROCTX").env(variable, value).output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    <[&str; 2]>::from(text.split_once(' ').unwrap()).map(|cost| cost.parse().unwrap())
}

fn row(name: &str, variable: &str, value: &str) {
    let ratios = medians(|| {
        let (with, without) = (costs(variable, value), costs("TIMEPROFILE_ROCTX", "0"));
        [with[0] / without[0], with[1] / without[1]]
    });
    let cells =
        ratios.map(|ratio| format!("{ratio:>9.2}{}", if ratio > TARGET { '!' } else { ' ' }));
    println!("  {name:<40}{}", cells.concat());
}

pub fn timing(bench: &Bench) {
    if !bench.wants(TITLE) {
        return;
    }
    println!("\n{TITLE}, over without; ! above {TARGET}    kind    region");
    // The default limit holds all the slices of these cases.
    row("a trace", "TIMEPROFILE", "trace=/dev/null");
    row("a trace that is full", "TIMEPROFILE", "trace=/dev/null,trace_limit=1");
    if cfg!(feature = "tools") {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("roctx.c"), ROCTX).unwrap();
        let arguments = ["-O2", "-shared", "roctx.c", "-o", "roctx.so"];
        assert!(
            Command::new("cc").args(arguments).current_dir(&folder).status().unwrap().success()
        );
        row("ROCTx", "TIMEPROFILE_ROCTX_LIBRARY", folder.path().join("roctx.so").to_str().unwrap());
    }
}
