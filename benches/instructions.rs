//! Counts the instructions of a start and stop with callgrind, and fails if a count passes its
//! limit. Each case runs at two lengths, and their difference leaves out all but the loop.
//! The variable `CASES` may name the cases to run, between semicolons.

use std::hint::black_box;
use std::pin::pin;
use std::process::{Command, ExitCode};
use std::task::{Context, Waker};

use timeprofile::{Kind, Report, TimeProfile, begin, end, function, region, timed};
use tracing_subscriber::layer::{Identity, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

const LENGTHS: [u64; 2] = [10_000, 30_000];
const WARM_UP: u64 = 1000;

/// A name, the most instructions that a pair may take, and what makes so many pairs.
type Case = (&'static str, f64, fn(&TimeProfile, u64));

const CASES: &[Case] = &[
    ("kind under TOTAL", 140.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        kind(tp, pairs);
    }),
    ("kind, automatic TOTAL", 140.0, kind),
    ("kind, overlapped", 140.0, |tp, pairs| {
        let (mut running, mut next) = (Kind::Compute, Kind::Io);
        tp.start(running).unwrap();
        repeat(pairs, || {
            tp.start(next).unwrap();
            tp.stop(running).unwrap();
            (running, next) = (next, running);
        });
    }),
    ("scope under TOTAL", 140.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        scope(tp, pairs);
    }),
    ("scope, automatic TOTAL", 140.0, scope),
    ("scope, overlapped", 140.0, |tp, pairs| {
        let (mut running, mut next) = (Kind::Compute, Kind::Io);
        let mut guard = tp.scope(running);
        repeat(pairs, || {
            drop(std::mem::replace(&mut guard, tp.scope(next)));
            (running, next) = (next, running);
        });
    }),
    ("ambient scope", 140.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        repeat(pairs, || drop(timeprofile::scope(Kind::Compute)));
    }),
    ("literal region", 120.0, |_, pairs| {
        repeat(pairs, || {
            region!("literal");
        })
    }),
    ("a kind that waits", 187.0, |tp, pairs| repeat(pairs, || drop(tp.scope(Kind::Comms)))),
    ("wait!", 173.0, |_, pairs| {
        repeat(pairs, || {
            timeprofile::wait!("literal");
        })
    }),
    ("function!", 120.0, |_, pairs| repeat(pairs, timed_function)),
    ("#[timed]", 120.0, |_, pairs| repeat(pairs, annotated)),
    ("begin and end", 200.0, |_, pairs| {
        let name = String::from("pressure solve");
        repeat(pairs, || {
            begin(black_box(&name));
            end(black_box(&name)).unwrap();
        });
    }),
    ("#[timed] async fn", 600.0, |_, pairs| {
        let mut context = Context::from_waker(Waker::noop());
        repeat(pairs, || assert!(pin!(annotated_async()).poll(&mut context).is_ready()));
    }),
    ("span, empty layer", 900.0, |_, pairs| span(Identity::new(), pairs)),
    ("span, our layer", 1450.0, |_, pairs| span(timeprofile::tracing::layer(), pairs)),
];

fn kind(tp: &TimeProfile, pairs: u64) {
    repeat(pairs, || {
        tp.start(Kind::Compute).unwrap();
        tp.stop(Kind::Compute).unwrap();
    });
}

fn scope(tp: &TimeProfile, pairs: u64) {
    repeat(pairs, || drop(tp.scope(Kind::Compute)));
}

#[inline(never)]
fn timed_function() {
    function!();
}

#[timed]
#[inline(never)]
fn annotated() {}

#[timed]
async fn annotated_async() {}

fn span(layer: impl Layer<Registry> + Send + Sync, pairs: u64) {
    tracing::subscriber::set_global_default(Registry::default().with(layer)).unwrap();
    repeat(pairs, || drop(tracing::info_span!("span").entered()));
}

/// The first pair calibrates the clock, which takes another count each time, so it is left out.
fn repeat(pairs: u64, mut pair: impl FnMut()) {
    let mut run = |pairs: u64| (0..pairs).for_each(|_| pair());
    let run: &mut dyn FnMut(u64) = black_box(&mut run);
    run(WARM_UP);
    counted(run, pairs);
}

/// Callgrind counts only inside this function.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted(run: &mut dyn FnMut(u64), pairs: u64) {
    run(pairs);
    // So that the call above does not become a jump.
    black_box(());
}

/// Returns the instructions, and the clock that was read. The profile of each case stays beside
/// this program, for `callgrind_annotate`.
fn count(case: usize, pairs: u64) -> (u64, String) {
    let program = std::env::current_exe().unwrap();
    let profile = program.with_file_name(format!("callgrind.out.{case}"));
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=counted"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(&program)
        .args([case.to_string(), pairs.to_string()])
        .output()
        .expect("valgrind must be installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let profile = std::fs::read_to_string(profile).unwrap();
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
    (total.parse().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn main() -> ExitCode {
    if let [case, pairs] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        let (_, _, run) = CASES[case.parse::<usize>().unwrap()];
        run(&black_box(TimeProfile::new("counted")), pairs.parse().unwrap());
        print!("{}", Report::capture().metadata("clock").unwrap());
        return ExitCode::SUCCESS;
    }
    let build = if cfg!(feature = "tools") { "With the tools built in" } else { "Default build" };
    println!("{build:<28} {:>12} {:>6}  clock", "instructions", "limit");
    let mut verdict = ExitCode::SUCCESS;
    let wanted = std::env::var("CASES").ok();
    for (case, &(name, limit, _)) in CASES.iter().enumerate() {
        if wanted.as_ref().is_some_and(|names| !names.split(';').any(|wanted| wanted == name)) {
            continue;
        }
        let [(short, _), (long, clock)] = LENGTHS.map(|pairs| count(case, pairs));
        assert!(long > short, "callgrind counted nothing");
        let each = (long - short) as f64 / (LENGTHS[1] - LENGTHS[0]) as f64;
        let remark = if each > limit { "  missed" } else { "" };
        println!("  {name:<26} {each:>12.1} {limit:>6}  {clock}{remark}");
        if each > limit {
            verdict = ExitCode::FAILURE;
        }
    }
    verdict
}
