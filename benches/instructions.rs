//! Counts the instructions and the L1 misses of a start and stop with callgrind, and fails if a count
//! passes its limit. Each case runs at two lengths, and their difference leaves out all but the loop.
//! For the misses, a sweep of 128 KiB comes between the pairs, and its own are subtracted.
//! The variable `CASES` may name the cases to run, between semicolons.

use std::hint::black_box;
use std::pin::pin;
use std::process::{Command, ExitCode};
use std::task::{Context, Waker};

use timeprofile::{Kind, Report, TimeProfile, begin, end, function, region, timed};
use tracing_subscriber::layer::{Identity, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

const LENGTHS: [u64; 2] = [10_000, 30_000];
const SWEPT_LENGTHS: [u64; 2] = [500, 1500];
const WARM_UP: u64 = 1000;
/// The target for misses, in the cases whose target for instructions is 120.
const MISSES: f64 = 6.0;
/// An interval in which the thread was descheduled is long, and costs more. So does a timer whose key
/// happens to collide in its table, which depends on the linker's addresses. So a case gets more tries.
const TRIES: usize = 6;

/// The cases that miss their target, with the instructions above which they fail.
const SHORT_OF_TARGET: [(&str, f64); 1] = [("kind, overlapped", 150.0)];

/// A name, the target for a pair's instructions, and what makes so many pairs.
type Case = (&'static str, f64, fn(&TimeProfile, u64));

const CASES: &[Case] = &[
    ("nothing", 0.0, |_, pairs| repeat(pairs, || ())),
    ("kind under TOTAL", 120.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        kind(tp, pairs);
    }),
    ("kind, automatic TOTAL", 120.0, kind),
    ("kind, overlapped", 140.0, |tp, pairs| {
        let (mut running, mut next) = (Kind::Compute, Kind::Io);
        tp.start(running).unwrap();
        repeat(pairs, || {
            tp.start(next).unwrap();
            tp.stop(running).unwrap();
            (running, next) = (next, running);
        });
    }),
    ("scope under TOTAL", 120.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        scope(tp, pairs);
    }),
    ("scope, automatic TOTAL", 120.0, scope),
    ("scope, overlapped", 140.0, |tp, pairs| {
        let (mut running, mut next) = (Kind::Compute, Kind::Io);
        let mut guard = tp.scope(running);
        repeat(pairs, || {
            drop(std::mem::replace(&mut guard, tp.scope(next)));
            (running, next) = (next, running);
        });
    }),
    ("ambient scope", 120.0, |tp, pairs| {
        let _total = tp.scope(Kind::Total);
        repeat(pairs, || drop(timeprofile::scope(Kind::Compute)));
    }),
    ("literal region", 120.0, |_, pairs| {
        repeat(pairs, move || {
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
    repeat(pairs, move || {
        tp.start(Kind::Compute).unwrap();
        tp.stop(Kind::Compute).unwrap();
    });
}

fn scope(tp: &TimeProfile, pairs: u64) {
    repeat(pairs, move || drop(tp.scope(Kind::Compute)));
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
    // The sweeping loop reads the first field, so reading what the closure holds is no miss of its own.
    #[repr(C, align(64))]
    struct Line<F>(u8, F);
    let Line(beside, run) = &mut Line(0, move |pairs: u64| (0..pairs).for_each(|_| pair()));
    let run: &mut dyn FnMut(u64) = black_box(run);
    run(WARM_UP);
    if SWEPT_LENGTHS.contains(&pairs) {
        repeat_between_sweeps(pairs, beside, run);
    } else {
        counted(run, pairs);
    }
}

/// The loop is the same code for all cases, so that its own misses are too.
#[inline(never)]
fn repeat_between_sweeps(pairs: u64, beside_run: &u8, run: &mut dyn FnMut(u64)) {
    #[inline(never)]
    fn sweep(data: &[u8]) {
        black_box(data.iter().step_by(64).fold(0, |sum, byte| sum ^ byte));
        // As any kernel does, it uses some stack.
        black_box([0u8; 512]);
    }
    let data = vec![1; 128 << 10];
    let mut swept = |pairs: u64| {
        for _ in 0..pairs {
            sweep(&data);
            black_box(*black_box(beside_run));
            run(1);
        }
    };
    counted(&mut swept, pairs);
}

/// Callgrind counts only inside this function.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted(run: &mut dyn FnMut(u64), pairs: u64) {
    run(pairs);
    // So that the call above does not become a jump.
    black_box(());
}

/// Returns the instructions, the misses, and the clock that was read. The profile of each case stays beside
/// this program, for `callgrind_annotate`.
fn count(case: usize, depth: usize, pairs: u64) -> (u64, u64, String) {
    let program = std::env::current_exe().unwrap();
    let profile = program.with_file_name(format!("callgrind.out.{case}.{pairs}"));
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=counted"])
        .args(["--cache-sim=yes", "--D1=32768,8,64", "--LL=8388608,16,64"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(&program)
        .args([case.to_string(), depth.to_string(), pairs.to_string()])
        .output()
        .expect("valgrind must be installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let profile = std::fs::read_to_string(profile).unwrap();
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
    // Instructions, reads, writes, and the L1 misses of each. Zeros at the end are left out.
    let event = |at| total.split(' ').nth(at).map_or(0, |count| count.parse::<u64>().unwrap());
    (event(0), event(4) + event(5), String::from_utf8(output.stdout).unwrap())
}

fn misses(case: usize, depth: usize) -> f64 {
    let [short, long] = SWEPT_LENGTHS.map(|pairs| count(case, depth, pairs).1);
    (long - short) as f64 / (SWEPT_LENGTHS[1] - SWEPT_LENGTHS[0]) as f64
}

fn main() -> ExitCode {
    if let [case, depth, pairs] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        let (_, _, run) = CASES[case.parse::<usize>().unwrap()];
        // Each try has other keys: its regions have another parent, and its states other numbers.
        let spare = TimeProfile::new("spare");
        let earlier: Vec<_> = (0..depth.parse().unwrap())
            .map(|_: usize| (begin("outer"), spare.scope(Kind::Io)))
            .collect();
        earlier.into_iter().rev().for_each(drop);
        run(black_box(Box::leak(Box::new(TimeProfile::new("counted")))), pairs.parse().unwrap());
        print!("{}", Report::capture().metadata("clock").unwrap());
        return ExitCode::SUCCESS;
    }
    let build = if cfg!(feature = "tools") { "With the tools built in" } else { "Default build" };
    println!("{build:<28} {:>12} {:>6} {:>7}  clock", "instructions", "target", "misses");
    let of_the_sweep = misses(0, 0);
    let mut verdict = ExitCode::SUCCESS;
    let wanted = std::env::var("CASES").ok();
    for (case, &(name, limit, _)) in CASES.iter().enumerate().skip(1) {
        if wanted.as_ref().is_some_and(|names| !names.split(';').any(|wanted| wanted == name)) {
            continue;
        }
        let most = SHORT_OF_TARGET.iter().find(|it| it.0 == name).map_or(limit, |it| it.1);
        let measure = |depth| {
            let [(short, ..), (long, _, clock)] = LENGTHS.map(|pairs| count(case, depth, pairs));
            assert!(long > short, "callgrind counted nothing");
            let each = (long - short) as f64 / (LENGTHS[1] - LENGTHS[0]) as f64;
            let misses = misses(case, depth) - of_the_sweep;
            let fails = each.round() > most || (limit <= 120.0 && misses.round() > MISSES);
            (each, misses, clock, fails)
        };
        let passed = (0..TRIES - 1).map(measure).find(|&(.., fails)| !fails);
        let (each, misses, clock, fails) = passed.unwrap_or_else(|| measure(TRIES - 1));
        let remark = if fails {
            "  FAILS"
        } else if each.round() > limit {
            "  misses its target"
        } else {
            ""
        };
        println!("  {name:<26} {each:>12.1} {limit:>6} {misses:>7.1}  {clock}{remark}");
        if fails {
            verdict = ExitCode::FAILURE;
        }
    }
    verdict
}
