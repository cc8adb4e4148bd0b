use timeprofile::{Kind, TimeProfile};

use crate::harness::Bench;
use crate::{profiles, regions};

pub fn timing(bench: &Bench) {
    bench.section("With a trace, for a start and stop");
    // The default limit holds all the slices of these cases.
    cases(bench, "trace=/dev/null", "");
    cases(bench, "trace=/dev/null,trace_limit=1", ", trace full");
}

fn cases(bench: &Bench, options: &str, remark: &str) {
    let _run = timeprofile::init(options).unwrap();
    let tp = TimeProfile::new("bench");
    let kind = || profiles::pair(&tp, Kind::Compute);
    bench.case(&format!("traced region{remark}"), Some(2.0), regions::literal);
    bench.case(&format!("traced kind, automatic TOTAL{remark}"), Some(2.0), kind);
    let _total = tp.scope(Kind::Total);
    bench.case(&format!("traced kind{remark}"), Some(2.0), kind);
}
