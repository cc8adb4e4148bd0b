use std::hint::black_box;

use timeprofile::{begin, end, function, iterations, region};

use crate::harness::Bench;

#[inline(never)]
fn timed_function() {
    function!();
}

pub fn literal() {
    region!("literal");
}

fn at_depth(depth: usize, run: &dyn Fn()) {
    region!("level");
    if depth > 2 { at_depth(depth - 1, run) } else { run() }
}

/// Each repetition is a site of its own.
macro_rules! thousand_sites {
    ($($digit:literal)*) => { thousand_sites!(@hundreds [$($digit)*] $($digit)*) };
    (@hundreds $all:tt $($a:literal)*) => { [$(thousand_sites!(@tens $all $all $a)),*] };
    (@tens $all:tt [$($b:literal)*] $a:literal) => { [$(thousand_sites!(@ones $all $a $b)),*] };
    (@ones [$($c:literal)*] $a:literal $b:literal) => {
        [$((|| { region!(concat!("site ", $a, $b, $c)); }) as fn()),*]
    };
}

pub fn timing(bench: &Bench) {
    bench.section("Regions, for opening and closing one");
    bench.case("literal", Some(1.15), literal);
    bench.case("function!", Some(1.15), timed_function);
    at_depth(100, &|| bench.case("literal at depth 100", Some(1.15), literal));

    let sites = thousand_sites!(0 1 2 3 4 5 6 7 8 9);
    let sites = sites.as_flattened().as_flattened();
    sites.iter().for_each(|site| site());
    bench.case("literal with 1,000 siblings", Some(1.15), literal);
    let mut turns = sites.iter().cycle();
    bench.case("1,000 literals in turn", None, || turns.next().unwrap()());

    let mut endless = iterations("loop", 0u64..);
    bench.case("a loop's turn", Some(0.7), || _ = black_box(endless.next()));
    drop(endless);

    for (case, name, target) in [
        ("begin and end", "pressure solve".to_owned(), Some(1.5)),
        ("begin and end, 200 letters", "pressure/x".repeat(20), None),
    ] {
        bench.case(case, target, || {
            begin(black_box(&name));
            end(black_box(&name)).unwrap();
        });
    }
    let mut levels = (0..10).cycle();
    bench.case("built name", Some(2.5), || {
        region!("level {}", levels.next().unwrap());
    });
    timeprofile::reset();
}
