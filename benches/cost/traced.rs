use timeprofile::{Kind, TimeProfile};

use crate::harness::Bench;
use crate::{profiles, regions};

/// The default limit holds all the slices of these cases.
pub fn timing(bench: &Bench) {
    bench.section("With a trace, for a start and stop");
    let _run = timeprofile::init("trace=/dev/null").unwrap();
    let tp = TimeProfile::new("bench");
    bench.case("traced region", Some(2.0), regions::literal);
    bench.case("traced kind, automatic TOTAL", Some(2.0), || profiles::pair(&tp, Kind::Compute));
    let _total = tp.scope(Kind::Total);
    bench.case("traced kind", Some(2.0), || profiles::pair(&tp, Kind::Compute));
}
