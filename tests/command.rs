//! The `timeprofile` command.

#![cfg(all(feature = "cli", unix))]

mod support;

use std::process::Command;

use support::Printed;
use timeprofile::Report;

const RUN: &str = include_str!("data/version-1.json");

/// Runs a shell script, in which `tp` is the command, beside `run.json`, and `slow.json` in which
/// the region `setup` takes twice as long.
fn shell(script: &str) -> (i32, Printed, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run.json"), RUN).unwrap();
    let slow = RUN
        .replace("\"total_ns\":120000000", "\"total_ns\":240000000")
        .replace("cube-64", "cube-96");
    std::fs::write(folder.path().join("slow.json"), slow).unwrap();
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("tp() {{ \"$COMMAND\" \"$@\"; }}; {script}")])
        .env_remove("COLUMNS")
        .env("COMMAND", env!("CARGO_BIN_EXE_timeprofile"));
    let output = shell.current_dir(folder.path()).output().unwrap();
    (output.status.code().unwrap(), Printed::of(&output), folder)
}

#[track_caller]
fn stdout(script: &str) -> String {
    let (status, printed, _) = shell(script);
    assert_eq!((status, printed.stderr.as_str()), (0, ""));
    printed.stdout
}

#[test]
fn show_prints_what_the_library_does() {
    let report = Report::read_from(RUN.as_bytes()).unwrap();
    assert_eq!(stdout("tp show run.json"), report.to_string());
    assert_eq!(stdout("tp show - < run.json"), report.to_string());
    assert_eq!(
        stdout("tp show --filter SOL --depth 1 run.json"),
        report.tables().filter("sol").depth(1).to_string()
    );
    assert_eq!(
        stdout("tp show --min-share 10% run.json"),
        report.tables().min_share(10.0).to_string()
    );
}

#[test]
fn the_width_is_the_flag_or_else_columns() {
    let report = Report::read_from(RUN.as_bytes()).unwrap();
    for (columns, flag, width) in
        [("72", "", 72), ("72", "--width 90", 90), ("wide", "", 120), ("0", "", 120), ("3", "", 40)]
    {
        let shown = stdout(&format!("export COLUMNS={columns}; tp show {flag} run.json"));
        assert_eq!(shown, report.tables().width(width).to_string());
        assert!(shown.lines().all(|line| line.chars().count() <= width), "{shown}");
    }
    assert_eq!(stdout("export COLUMNS=72; tp export -f table run.json"), report.to_string());
}

#[test]
fn merging_first_shows_the_same_as_showing_several() {
    let shown = stdout("tp show run.json slow.json");
    assert!(shown.contains("2 runs") && shown.contains("mesh = (varies)"), "{shown}");
    assert_eq!(stdout("tp merge -o - run.json slow.json | tp show -"), shown);
    assert_eq!(stdout("tp merge -o run.json run.json slow.json && tp show run.json"), shown);
}

#[test]
fn diff_exits_with_1_only_past_its_bound() {
    for (arguments, expected) in [
        ("run.json slow.json", 0),
        ("--fail-above 99 run.json slow.json", 1),
        ("--fail-above 100 run.json slow.json", 0),
        ("--fail-above 0 slow.json run.json", 0),
    ] {
        assert_eq!(shell(&format!("tp diff {arguments}")).0, expected, "{arguments}");
    }
    let markdown = stdout("tp diff --format markdown run.json - < slow.json");
    assert!(
        markdown.contains("| setup | 120.00 ms | 240.00 ms | +120.00 ms | +100.0% |"),
        "{markdown}"
    );
    assert!(markdown.contains("mesh: cube-64 → cube-96"), "{markdown}");
}

#[test]
fn export_writes_each_format() {
    for (format, mark) in [
        ("hatchet", "column_metadata"),
        ("FlameGraph", "<svg"),
        ("csv", "table,id,"),
        ("markdown", "| :-- |"),
        ("quda", "Total time ="),
    ] {
        assert!(
            stdout(&format!("tp export --format {format} -o out run.json && cat out"))
                .contains(mark),
            "{format}"
        );
    }
}

#[test]
fn a_bad_file_or_call_exits_with_2_names_its_cause_and_loses_nothing() {
    for (script, cause) in [
        ("tp show missing.json", "missing.json: No such file"),
        (
            "head -c 500 run.json > cut.json; tp merge -o run.json slow.json cut.json",
            "cut.json: the file is truncated",
        ),
        ("echo hello | tp diff run.json -", "standard input: this is not a report"),
        (
            "dd of=huge bs=1 count=0 seek=6000000000 2>/dev/null; tp show huge",
            "larger than 512 MiB",
        ),
        ("tp show - < /dev/zero", "larger than 512 MiB"),
        ("tp export -f csv -o ./run.json run.json", "would be lost"),
        ("tp export -f csv -o run.json slow.json", "would be lost"),
        ("tp export -f csv -o missing/out run.json", "cannot write missing/out"),
        ("tp export -f pdf run.json", "possible values: table, markdown, json"),
        ("tp diff --fail-above NaN run.json run.json", "expected a percentage"),
        ("tp show --width 5 run.json", "40..=1000"),
        ("tp show", "<FILE>"),
    ] {
        let (status, printed, folder) = shell(script);
        assert!(
            status == 2 && printed.stderr.contains(cause) && printed.stdout.is_empty(),
            "{script}: {printed:?}"
        );
        assert_eq!(std::fs::read_to_string(folder.path().join("run.json")).unwrap(), RUN);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_output_is_an_error_and_a_closed_one_is_not() {
    assert_eq!(shell("tp show run.json > /dev/full").0, 2);
    assert_eq!(
        stdout(
            "{ sleep 0.2; tp export -f csv run.json; echo $? >&3; } 3>status | true; cat status"
        ),
        "0\n"
    );
}
