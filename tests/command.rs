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
    assert_eq!(stdout("tp show --all run.json"), report.tables().show_all().to_string());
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
        markdown.contains("| setup | 120.00 ms | 240.00 ms | +100.0% | slower | +120.00 ms |"),
        "{markdown}"
    );
    assert!(markdown.contains("mesh: cube-64 → cube-96"), "{markdown}");
}

#[test]
fn an_earlier_result_of_merge_is_replaced() {
    let again =
        "sed s/cube-64/ball/ run.json > ball.json; tp merge -o all run.json slow.json ball.json";
    assert!(stdout(&format!("tp merge -o all *.json; {again}; tp show all")).contains("3 runs"));
}

#[test]
fn diff_takes_folders_of_runs_or_merged_repeats_alike() {
    let folders = |new: &str| {
        format!(
            "runs() {{ to=$1; shift; mkdir $to; for ms; do
               sed \"/setup/s/total_ns.:120/total_ns\\\":$ms/\" run.json > $to/$ms.json; done; }}
             runs old 120 121 122; runs new {new}; echo '{{}}' > new/trace.json; touch new/.draft.json new/log"
        )
    };
    for (new, flags, expected, verdict) in [
        ("160 161 162", "", 1, "Failed: 1 row"),
        ("160 161 162", "--ignore setup", 0, "Passed"),
        ("160 161 162", "--only solve --all", 0, "cg.compute"),
        ("160 161 162", "--format html", 1, r#"<p class="verdict slower">Failed: "#),
        ("160 161 162", "--min-share 20", 0, "Passed"),
        ("160 161 162", "--width 40", 1, "in self\n"),
        ("120 121 242", "", 0, "Too noisy to tell"),
    ] {
        let (folders, diff) = (folders(new), format!("tp diff --fail-above 10 {flags}"));
        let (status, printed, _) = shell(&format!("{folders}; {diff} old new"));
        assert!(
            status == expected && printed.stdout.contains(verdict),
            "{new} {flags}: {printed:?}"
        );
        assert_eq!(printed.stderr, "timeprofile: new/trace.json is no report, and is left out\n");
        let merged = shell(&format!(
            "{folders}; tp merge -o a old; tp merge -o b new; rm -r old new; mv a old; mv b new; {diff} old new"
        ));
        assert_eq!((merged.0, merged.1.stdout), (status, printed.stdout));
    }
}

#[test]
fn scaling_prints_a_study_in_each_format() {
    let sized =
        r#"sed -i.old 's/"cube-64"/1/; s/"cube-96"/2/' run.json slow.json; tp scaling --by mesh"#;
    for (flags, line) in [
        ("", "Strong scaling by mesh"),
        ("--weak", "setup is 120.00 ms above the ideal"),
        ("--format markdown", "| **cg.compute** | ◀ | 1.126 s | 1.126 s |"),
        ("--format html", "<h1>Strong scaling by mesh</h1>"),
        ("--weak --format csv", "\nregions,setup,mesh,2,1,240000000,1.0,0.5,true\n"),
    ] {
        let shown = stdout(&format!("{sized} {flags} ."));
        assert!(shown.contains(line), "{flags}: {shown}");
    }
}

#[test]
fn a_closed_output_is_no_error_in_the_middle_of_a_long_csv() {
    let files = r#"mkdir sizes; for n in $(seq 20); do sed s/.cube-64./$n/ run.json > sizes/$n.json; done
                   sed s/setup/$(printf %020000d 0)/ run.json > long.json"#;
    for call in ["scaling -b mesh -f csv sizes", "export -f csv long.json"] {
        let piped = format!("{{ sleep 0.2; tp {call}; echo $? >&3; }} 3>status | true");
        assert_eq!(stdout(&format!("{files}; {piped}; cat status")), "0\n");
    }
}

#[test]
fn export_writes_each_format() {
    for (format, mark) in [
        ("hatchet", "column_metadata"),
        ("FlameGraph", "<svg"),
        ("html", "<title>demo · timeprofile report"),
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
        ("tp merge -o run.json slow.json", "would be lost"),
        ("tp merge -o *.json", "run.json is a saved report, and would be lost"),
        ("tp export -f json -o *.json", "would be lost"),
        (
            "cp run.json copy.json; tp show run.json copy.json",
            "run.json and copy.json hold the work of the same process",
        ),
        (
            "sed 's/\"ranks\":1/\"ranks\":4/' slow.json | tp show run.json -",
            "standard input of size 4",
        ),
        (
            "mkdir mix; cp run.json mix; sed s/demo/mesher/ slow.json > mix/b.json; tp diff mix run.json",
            "runs of the programs mesher and demo",
        ),
        (
            "sed 's/\"processes\":1/\"processes\":18446744073709551615/' slow.json | tp merge -o run.json run.json -",
            "standard input has more processes",
        ),
        ("mkdir empty; tp diff empty run.json", "empty: this folder has no report"),
        ("tp scaling run.json slow.json", "a study needs two sizes"),
        ("tp scaling --by mesh .", "run.json has no number above 0 as its `mesh`"),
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
