//! Without the `enable` feature: `cargo test --no-default-features`.

#![cfg(not(feature = "enable"))]

mod support;

use std::time::Duration;

use timeprofile::{Kind, Region, Report, Run, Scope, Stats, TimeProfile, Timer};

#[test]
fn nothing_has_a_size() {
    let loop_overhead =
        size_of_val(&timeprofile::iterations("loop", 0..1u8)) - size_of_val(&(0..1u8));
    assert_eq!(
        [size_of::<TimeProfile>(), size_of::<Scope>(), size_of::<Timer>(), size_of::<Run>()],
        [0; 4]
    );
    assert_eq!(size_of::<Region>(), 0);
    assert!(loop_overhead < align_of::<u64>(), "only padding may be left");
}

#[test]
fn calls_succeed_queries_give_zero_and_macros_evaluate_nothing() {
    let never = || -> u32 { unreachable!() };
    timeprofile::function!();
    timeprofile::region!(id: never(), "level {}", never());
    let (run, tp) = (timeprofile::init("no such option").unwrap(), TimeProfile::new("p"));
    assert_eq!(
        [tp.stop(Kind::Io), tp.start(Kind::Io), tp.start(Kind::Io), timeprofile::end("none")],
        [const { Ok(()) }; 4]
    );
    assert_eq!(
        (tp.stats(Kind::Io), tp.last(Kind::Io), tp.is_running(Kind::Io)),
        (Stats::default(), Duration::ZERO, false)
    );
    assert_eq!((Report::capture(), tp.to_string()), (Report::default(), String::new()));
    assert_eq!(timeprofile::iterations("loop", 1..4).sum::<i32>(), 6);
    run.finalize().unwrap();
}

#[test]
fn whoever_sets_the_variable_is_told_why_there_is_no_report() {
    const { assert!(!timeprofile::ENABLED) };
    let mut program = support::child(|| (0..2).for_each(|_| drop(timeprofile::init("table"))));
    assert_eq!(program.run().stderr, "");
    let stderr = program.env("TIMEPROFILE", "json=run.json").run().stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains("feature `enable`"), "{stderr}");
}

/// Not an `Option`: the compiler has two equal ways to test its tag, and may pick one for each probe.
#[inline(never)]
fn opaque(number: u64) -> u64 {
    std::hint::black_box(number).wrapping_mul(3)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn probe_bare(steps: u64) -> Option<u64> {
    let mut sum = 0u64;
    for step in 0..steps {
        sum ^= opaque(step);
        if sum == u64::MAX {
            return None;
        }
    }
    Some(sum)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn probe_instrumented(steps: u64) -> Option<u64> {
    timeprofile::function!();
    let (tp, mut timer) = (TimeProfile::new("p"), Timer::new());
    let _stored = Region::new("stored");
    let mut phase = tp.scope(Kind::Init);
    timeprofile::set_metadata("steps", steps);
    let mut sum = 0u64;
    for step in timeprofile::iterations("loop", 0..steps) {
        timeprofile::region!("step {step}");
        timeprofile::begin("named");
        tp.start(Kind::Compute).ok()?;
        timer.start().ok()?;
        let _ambient = timeprofile::scope(Kind::Comms);
        sum ^= opaque(step);
        if sum == u64::MAX {
            return None;
        }
        tp.add_flops(Kind::Compute, 1);
        tp.stop(Kind::Compute).ok()?;
        timeprofile::end("named").ok()?;
    }
    phase.switch(Kind::Free);
    tp.print();
    Some(sum)
}

#[cfg(feature = "macros")]
#[timeprofile::timed]
#[unsafe(no_mangle)]
#[inline(never)]
fn probe_timed(steps: u64) -> Option<u64> {
    let mut sum = 0u64;
    for step in 0..steps {
        sum ^= opaque(step);
        if sum == u64::MAX {
            return None;
        }
    }
    Some(sum)
}

#[cfg(feature = "macros")]
#[test]
fn a_timed_future_is_as_large_as_the_bare_one() {
    async fn bare(bytes: [u8; 100]) -> u8 {
        std::future::ready(bytes[0]).await
    }
    #[timeprofile::timed]
    async fn timed(bytes: [u8; 100]) -> u8 {
        std::future::ready(bytes[0]).await
    }
    assert_eq!(size_of_val(&timed([0; 100])), size_of_val(&bare([0; 100])));
}

/// A function's instructions, without its name and its place.
fn instructions(function: &str) -> Vec<String> {
    let mut objdump = std::process::Command::new("objdump");
    objdump.args(["--no-addresses", "--no-show-raw-insn", &format!("--disassemble={function}")]);
    let listing = objdump.arg(std::env::current_exe().unwrap()).output().unwrap().stdout;
    let lines = str::from_utf8(&listing).unwrap().lines().filter(|line| line.starts_with('\t'));
    lines.map(|line| line.replace(function, "")).collect()
}

#[test]
#[cfg_attr(any(debug_assertions, not(target_os = "linux")), ignore = "needs --release and objdump")]
fn an_instrumented_function_is_the_bare_one() {
    assert_is_bare("probe_instrumented", probe_instrumented);
    #[cfg(feature = "macros")]
    assert_is_bare("probe_timed", probe_timed);
}

fn assert_is_bare(name: &str, probe: fn(u64) -> Option<u64>) {
    let probes = std::hint::black_box([probe_bare, probe]);
    assert_eq!(probes.map(|probe| probe(3)), [Some(5); 2]);
    // The compiler may also have folded the two into one.
    if !std::ptr::fn_addr_eq(probes[0], probes[1]) {
        let [bare, instrumented] = ["probe_bare", name].map(instructions);
        assert!(!bare.is_empty());
        assert_eq!(bare, instrumented);
    }
}
