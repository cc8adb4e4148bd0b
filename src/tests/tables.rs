use unicode_width::UnicodeWidthStr;

use super::reports::run_of;
use super::{
    assert_snapshot, at, capture_as, interval, job_reports, merged, region, scripted, varied_report,
};
use crate::output::table::grid::Style;
use crate::{Diff, Kind, TimeProfile};

#[test]
fn a_whole_report() {
    assert_snapshot("report.txt", &varied_report().to_string());
    assert_snapshot("report.md", &varied_report().tables().render(Style::Markdown));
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
fn a_job_points_at_its_worst_imbalance() {
    assert_snapshot("job.txt", &merged(&job_reports()).to_string());
    assert!(job_reports()[2].to_string().contains("one rank only: rank 2 of 4"));
}

#[test]
fn a_diff_lists_the_largest_change_first() {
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
        let coloured = report.tables().render(Style::Colour);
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
fn any_name_and_any_figure_fit_120_columns() {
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
        for text in [report.to_string(), job.to_string(), Diff::new(&job, &report).to_string()] {
            for line in text.lines() {
                assert!(
                    line.width() <= 120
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
    let report = run_of(&[("a|b <img src=x> *c* [d](e) `f` _g_ snake_case \\", 1.0)]);
    let markdown = report.tables().render(Style::Markdown);
    assert!(
        markdown.contains(r"| a\|b \<img src=x\> \*c\* \[d\](e) \`f\` \_g\_ snake_case \\ |"),
        "{markdown}"
    );
}

#[test]
fn a_trait_method_that_does_not_fit_loses_its_modules_first() {
    let name = "<app::operators::Laplace<core::primitive::f64> as argmin::core::problem::Gradient>::gradient";
    let fitted = [100, 50, 30].map(|columns| crate::sys::text::fit(name, columns));
    assert_eq!(
        fitted,
        [name, "<Laplace<f64> as Gradient>::gradient", "<Laplace<f…Gradient>::gradient"]
    );
}
