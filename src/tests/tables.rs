use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use super::reports::run_of;
use super::{
    assert_snapshot, at, capture_as, interval, job_reports, merged, region, scripted,
    threaded_reports, varied_report,
};
use crate::output::names::{shorten, shorten_all};
use crate::output::table::layout::{Style, TextLayout};
use crate::{Diff, Kind, TimeProfile};

#[test]
fn a_whole_report() {
    assert_snapshot("report.txt", &varied_report().to_string());
    assert_snapshot("report.md", &varied_report().tables().on(TextLayout::MARKDOWN).to_string());
}

#[test]
fn rows_that_are_left_out_keep_their_time_in_the_table() {
    let report = varied_report();
    assert_snapshot(
        "narrowed.txt",
        &format!("{}{}", report.tables().min_share(10.0).depth(2), report.tables().filter("LEVEL")),
    );
}

#[test]
fn a_job_names_the_rank_with_the_most_work() {
    assert_snapshot("job.txt", &merged(&job_reports()).to_string());
    assert!(job_reports()[2].to_string().contains("one rank only: rank 2 of 4"));
}

#[test]
fn a_threaded_run_says_which_thread_which_step_and_how_bad() {
    let reports = threaded_reports();
    assert_snapshot("threads.txt", &reports[1].to_string());
    assert_snapshot("threads.md", &reports[1].tables().on(TextLayout::MARKDOWN).to_string());
    assert_snapshot("threads-job.txt", &merged(&reports).to_string());
    assert_snapshot("threads-all.txt", &merged(&reports).tables().show_all().to_string());
    for (report, width) in [(&reports[1], 40), (&merged(&reports), 40), (&reports[1], 80)] {
        let text = report.tables().width(width).to_string();
        assert!(text.lines().all(|line| line.width() <= width), "{text}");
    }
}

#[test]
fn a_diff_lists_the_cause_of_a_slowdown_first() {
    let old = run_of(&[("same", 50.0), ("slower", 100.0), ("gone", 20.0), ("faster", 300.0)]);
    let mut new = run_of(&[
        ("faster", 100.0),
        ("faster", 50.0),
        ("same", 50.0),
        ("slower", 180.0),
        ("new", 5.0),
    ]);
    new.metadata.insert("mesh".into(), "fine".into());
    assert_snapshot("diff.txt", &Diff::new(&old, &new).fail_above(10.0).to_string());
}

#[test]
fn colour_changes_nothing_else() {
    for report in [varied_report(), merged(&job_reports())] {
        let coloured = report
            .tables()
            .on(TextLayout { style: Style::Colour, ..TextLayout::PLAIN })
            .to_string();
        let mut parts = coloured.split('\x1b');
        let plain: String = parts
            .next()
            .into_iter()
            .chain(parts.map(|part| part.split_once('m').unwrap().1))
            .collect();
        assert_ne!(coloured, plain);
        assert_eq!(plain, report.to_string());
    }
}

#[test]
fn a_profile_that_never_ran_says_so() {
    scripted(|| assert_eq!(TimeProfile::new("idle").to_string(), "\n idle: nothing was timed\n"));
}

#[test]
fn any_name_and_any_figure_fit_the_width() {
    let names = [
        "/long/path".repeat(20),
        "全角".repeat(90),
        "a\nb\r\x1b[31m\u{202E}\0".repeat(9),
        "e\u{301}".repeat(500),
        "🚀❤\u{FE0F}".repeat(70),
        String::new(),
    ];
    scripted(|| {
        for (name, turn) in names.iter().zip(0u64..) {
            let (tp, start) = (TimeProfile::new(name), turn << 58);
            region(name, start, start + (1 << 57), || {
                interval(&tp, Kind::MemcpyDefaultAsync, start, start + 1);
                let _outer = tp.scope(Kind::HostCompute);
                interval(&tp, Kind::MemcpyDefaultAsync, start + 1, start + (1 << 56));
                (0..30).for_each(|_| crate::begin(name));
                (0..30).for_each(|_| crate::end(name).unwrap());
            });
            tp.add_flops(Kind::HostCompute, u64::MAX);
            tp.add_bytes(Kind::MemcpyDefaultAsync, 1);
        }
        at(1 << 62);
        let mut report = capture_as(0, 2);
        report.metadata.extend(names.iter().map(|name| (name.clone(), name.into())));
        assert!(report.region(&[&names[0]]).is_some(), "the report keeps the whole name");
        let job = merged(&[
            report.clone(),
            capture_as(1, 2),
            crate::Report { processes: 1, ..Default::default() },
        ]);
        let narrowed = [40, 57, 80, 120].into_iter().flat_map(|width| {
            [&report, &job]
                .map(|report| (report.tables().min_share(0.0).width(width).to_string(), width))
        });
        for (text, width) in narrowed.chain([(Diff::new(&job, &report).to_string(), 120)]) {
            for line in text.lines() {
                assert!(
                    line.width() <= width
                        && !line
                            .contains(|letter: char| letter.is_control() || letter == '\u{202E}'),
                    "{line:?}"
                );
            }
        }
    });
}

#[test]
fn names_stay_text_in_markdown() {
    let names = [
        "https://example.org",
        "www.example.org",
        ":smile:",
        "@someone",
        "see #12",
        "GH-26",
        "a5c3785",
        "a@example.org",
        "$x$",
        "_g_",
        "<img src=x>",
        "[d](e)",
        "mesh::link::new",
    ];
    let others = ["a|b `c`", "snake_case, level-2: (x/y)"];
    let rows: Vec<_> = names.iter().chain(&others).map(|name| (*name, 1.0)).collect();
    let mut report = run_of(&rows);
    report.metadata.insert("by".into(), "ask @someone :+1:".into());
    let markdown = report.tables().on(TextLayout::MARKDOWN).to_string();
    let rest =
        [r"| `` a\|b `c` `` |", "| snake_case, level-2: (x/y) |", "by = ask `@someone` `:+1:`"];
    for text in names.iter().map(|name| format!("| `{name}` |")).chain(rest.map(String::from)) {
        assert!(markdown.contains(&text), "{text} in\n{markdown}");
    }
}

#[test]
fn a_function_that_does_not_fit_keeps_its_name() {
    let method = "<app::operators::Laplace<core::primitive::f64> as argmin::core::problem::Gradient>::gradient";
    let generic =
        "app::krylov::conjugate_gradient<app::sparse::Csr<f64>, app::precondition::Jacobi<f64>>";
    for (name, columns, expected) in [
        (method, 100, method),
        (method, 50, "<Laplace<f64> as Gradient>::gradient"),
        (method, 30, "<Laplace<…>…>::gradient"),
        (generic, 60, "app::krylov::conjugate_gradient<Csr<f64>, Jacobi<f64>>"),
        (generic, 52, "…krylov::conjugate_gradient<Csr<f64>, Jacobi<f64>>"),
        (generic, 20, "conjugate_gradient"),
        ("app::mesh::Octree<app::Cell>::refine::{{closure}}", 30, "…Octree<Cell>::refine…"),
    ] {
        assert_eq!(shorten(name, columns), expected);
    }
}

/// The first cell of each row of the first table of regions.
pub(super) fn region_names(text: &str) -> Vec<&str> {
    let rows = text
        .lines()
        .skip_while(|line| !line.starts_with(" region "))
        .skip(1)
        .skip_while(|line| line.starts_with('─'));
    let rows = rows.take_while(|line| !line.starts_with('─') && !line.starts_with(" TOTAL"));
    rows.map(|line| line.trim_start().split("  ").next().unwrap()).collect()
}

/// The cell of the first row of this name, in the column with this header.
#[track_caller]
pub(super) fn cell(text: &str, row: &str, column: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let at = lines.iter().position(|line| line.trim_start().starts_with(&format!("{row}  ")));
    let at = at.unwrap_or_else(|| panic!("no row {row} in {text}"));
    let is_header = |line: &&&str| line.starts_with(" region ") || line.starts_with(" kind ");
    let header = lines[..at].iter().rfind(is_header).unwrap();
    let start =
        header.find(&format!("  {column}")).unwrap_or_else(|| panic!("no {column} in {text}")) + 2;
    let letters = lines[at].chars();
    if column == "max/mean" {
        return letters.skip(start).collect();
    }
    let until_end: String =
        letters.chain(std::iter::repeat(' ')).take(start + column.len()).collect();
    until_end.rsplit("  ").next().unwrap().trim().to_owned()
}

#[test]
fn shortened_names_can_be_told_apart() {
    let shown = |pattern: &str, width| {
        let names = ["momentum", "pressure", "energy"].map(|part| pattern.replace('%', part));
        let text =
            run_of(&names.each_ref().map(|name| (&**name, 1.0))).tables().width(width).to_string();
        region_names(&text).into_iter().map(String::from).collect::<Vec<_>>()
    };
    let function = "flow::discretisation::%::Operator::assemble_jacobian";
    assert_eq!(
        shown(function, 60),
        ["momentum…assemble_jacobian", "pressure…assemble_jacobian", "energy…assemble_jacobian"]
    );
    let long = "x".repeat(3000);
    for pattern in [
        function,
        "flow::krylov::solve<flow::discretisation::%::Operator, flow::precondition::Jacobi>",
        "assemble_the_diagonal_blocks_of_the_%_jacobian_on_the_finest_level_of_the_mesh",
        &format!("{long}%{long}"),
    ] {
        for width in [60, 80, 120] {
            let names = shown(pattern, width);
            assert!(names[0].contains("momentum") && names[2].contains("energy"), "{names:?}");
        }
    }
}

#[test]
fn a_crowded_table_drops_the_modules_that_no_name_needs() {
    let names = [
        "flow::linalg::multigrid::Amg::smooth",
        "flow::linalg::blas::dot",
        "flow::discretisation::momentum::Operator::assemble",
        "flow::discretisation::energy::Operator::assemble",
        "flow::main",
        "the end: a::b::c",
    ];
    let report = run_of(&names.map(|name| (name, 1.0)));
    assert_eq!(region_names(&report.to_string()), names);
    assert_eq!(
        region_names(&report.tables().width(70).to_string()),
        [
            "Amg::smooth",
            "blas::dot",
            "momentum::Operator::assemble",
            "energy::Operator::assemble",
            names[4],
            names[5]
        ]
    );
}

#[test]
fn no_two_names_read_the_same_at_any_width() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces = ["::", "<", ">", ", ", "operator", "operator_on_the_grid", "a", "b", "全", "->"];
    for _ in 0..40 {
        let name = |_| (0..random.u8(12..16)).map(|_| random.choice(pieces).unwrap()).collect();
        let stems: Vec<String> = (0..3).map(name).collect();
        let names: BTreeSet<_> =
            (0..27).map(|n| [n % 3, n / 3 % 3, n / 9].map(|at| &*stems[at]).concat()).collect();
        let room = random.usize(8..60);
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let short = BTreeSet::from_iter(shorten_all(&names, &|_| room));
        assert_eq!(short.len(), names.len(), "{short:#?}");
        assert!(short.iter().all(|name| name.width() <= room), "{short:#?}");
    }
}

#[test]
fn a_table_longer_than_a_batch_stays_aligned() {
    let names: Vec<_> = (0..600).map(|n| format!("row {n}")).collect();
    let rows: Vec<_> = names.iter().zip(0..).map(|(name, n)| (&**name, f64::from(n * n))).collect();
    let text = run_of(&rows).tables().min_share(0.0).to_string();
    assert_eq!(region_names(&text), names);
    let ends: BTreeSet<_> =
        text.lines().filter(|line| line.starts_with(" row")).map(str::width).collect();
    assert_eq!(ends.len(), 1, "{text}");
}
