//! Reports, files and traces at a large size, and at a tenth of it to show how the time grows.
//! In this folder, `cargo bench --bench scale -- WORD` runs the groups with WORD in their name.

use std::hint::black_box;
use std::path::Path;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use timeprofile::{Diff, Format, Report, region};

/// Times one call, and prints it beside the most that it may take.
fn timed<R>(name: &str, target_seconds: Option<f64>, work: impl FnOnce() -> R) -> R {
    let begun = Instant::now();
    let result = black_box(work());
    show(name, begun.elapsed(), target_seconds);
    result
}

fn show(name: &str, time: Duration, target_seconds: Option<f64>) {
    let seconds = time.as_secs_f64();
    let verdict = |target: f64| {
        format!("{:>9.0}{}", target * 1e3, if seconds > target { "  missed" } else { "" })
    };
    println!(
        "  {name:<44} {:>9.1} {}",
        seconds * 1e3,
        target_seconds.map(verdict).unwrap_or_default()
    );
}

fn section(title: &str) {
    println!("\n{title:<46} {:>9} {:>9}", "ms", "target");
}

/// Leaves this many paths, in groups of a hundred, as all that has been timed.
fn time_paths(paths: usize) {
    timeprofile::reset();
    for _ in 0..3 {
        for group in 0..paths / 100 {
            region!("assemble block {group}");
            for member in 0..99 {
                region!("element kernel {member}");
            }
        }
    }
}

fn paths(folder: &Path) {
    for paths in [10_000, 100_000] {
        section(&format!("A report of {paths} paths"));
        time_paths(paths);
        let file = folder.join("paths.json");
        timed("capture and save", Some(1.0), || Report::capture().save(&file).unwrap());
        let report = timed("load", None, || Report::load(&file).unwrap());
        timed("since", None, || report.since(&report));
        timed("diff, as a table", None, || Diff::new(&report, &report).to_string());
        for format in [Format::Table, Format::Markdown, Format::Csv, Format::Hatchet] {
            timed(&format.to_string(), None, || report.write_to(format, Vec::new()).unwrap());
        }
    }
}

fn files(folder: &Path) {
    section("Merging files of 1000 rows");
    time_paths(1000);
    let report = Report::capture();
    let mut text = Vec::new();
    report.write_to(Format::Json, &mut text).unwrap();
    let files: Vec<_> = (0..10_000).map(|rank| folder.join(format!("run.{rank}.json"))).collect();
    files.iter().for_each(|file| std::fs::write(file, &text).unwrap());
    for count in [1000, 10_000] {
        timed(&format!("{count} files"), Some(count as f64 / 500.0), || {
            let mut sum = Report::default();
            files[..count].iter().for_each(|file| sum.merge(&Report::load(file).unwrap()));
            sum
        });
    }
    files.iter().for_each(|file| std::fs::remove_file(file).unwrap());
}

/// Leaves a loop of 256 turns over 1,000 rows, whose intervals vary eightfold: some 48 buckets each.
fn time_steps() {
    timeprofile::reset();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in timeprofile::iterations("timestep", 0..256) {
        for group in 0..20 {
            region!("assemble block {group}");
            for member in 0..49 {
                region!("element kernel {member}");
                let length = Duration::from_secs_f64(5e-6 * 8f64.powf(random.f64()));
                let begun = Instant::now();
                while begun.elapsed() < length {}
            }
        }
    }
}

/// The sum of so many ranks, each with this report.
fn times(own: &Report, ranks: u64) -> Report {
    let mut sum = Report::default();
    for bit in (0..=ranks.ilog2()).rev() {
        sum.merge(&sum.clone());
        if ranks >> bit & 1 == 1 {
            sum.merge(own);
        }
    }
    sum
}

/// The longest chain in the tree of `mpi::Run::finalize`, without a network: in each step one rank
/// writes its sum, and another reads and merges it.
fn ranks(_: &Path) {
    section("Reducing simulated ranks of 1000 rows");
    // Two measurements, so that the histograms that meet have different buckets.
    let [own, other] = [(); 2].map(|()| {
        time_steps();
        Report::capture()
    });
    for ranks in [10_000u64, 100_000] {
        let (mut sum, mut held, mut critical_path) = (own.clone(), 1, Duration::ZERO);
        while held < ranks {
            let sent = held.min(ranks - held);
            let theirs = times(&other, sent);

            let (begun, mut message) = (Instant::now(), Vec::new());
            theirs.write_message(&mut message).unwrap();
            sum.merge(&Report::read_from(&message[..]).unwrap());
            (held, critical_path) = (held + sent, critical_path + begun.elapsed());
        }
        assert_eq!(sum.steps(&["timestep"]).unwrap().bins().count(), 256);
        let spread = sum.region(&["timestep", "iteration"]).unwrap().total_over_ranks().unwrap();
        assert_eq!(spread.ranks, ranks);
        show(&format!("critical path of {ranks} ranks"), critical_path, Some(0.1));
    }
}

fn trace(folder: &Path) {
    section("Writing a trace");
    for slices in [500_000, 5_000_000] {
        timeprofile::reset();
        let file = folder.join(format!("trace-{slices}.json"));
        let run = timeprofile::init(&format!("trace={}", file.display())).unwrap();
        for _ in timeprofile::iterations("timestep", 0..slices / 2) {
            region!("advect");
        }
        timed(&format!("{slices} slices, to the disk"), Some(slices as f64 / 3e6), || {
            run.finalize().unwrap()
        });
    }
}

/// The longest call of one working thread, beside seven that sleep so that it has a core to itself.
fn pause(_: &Path) {
    section("The longest pause of a working thread, with 8 threads of 100000 paths");
    timeprofile::reset();
    let (ready, is_reporting, is_done) =
        (Barrier::new(9), AtomicBool::new(false), AtomicBool::new(false));
    let sweep = |after_each: &mut dyn FnMut()| {
        for group in 0..1000 {
            region!("assemble block {group}");
            for member in 0..99 {
                region!("element kernel {member}");
                after_each();
            }
        }
    };
    let work = |is_working: bool| {
        (0..3).for_each(|_| sweep(&mut || ()));
        ready.wait();
        let (mut longest, mut last) = ([Duration::ZERO; 2], Instant::now());
        while is_working && !is_done.load(Relaxed) {
            sweep(&mut || {
                let (now, longest) =
                    (Instant::now(), &mut longest[usize::from(is_reporting.load(Relaxed))]);
                (*longest, last) = ((now - last).max(*longest), now);
            });
        }
        ready.wait();
        longest
    };
    let longest = std::thread::scope(|threads| {
        (0..7).for_each(|_| _ = threads.spawn(|| work(false)));
        let worker = threads.spawn(|| work(true));
        ready.wait();
        std::thread::sleep(Duration::from_secs(2));
        is_reporting.store(true, Relaxed);
        (0..3).for_each(|_| _ = timed("Report::capture", None, Report::capture));
        is_done.store(true, Relaxed);
        ready.wait();
        worker.join().unwrap()
    });
    show("without a report", longest[0], None);
    show("during three reports", longest[1], Some(0.005));
}

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let folder = tempfile::tempdir().unwrap();
    let groups = [
        ("pause", pause as fn(&Path)),
        ("paths", paths as fn(&Path)),
        ("files", files),
        ("ranks", ranks),
        ("trace", trace),
    ];
    groups
        .iter()
        .filter(|(name, _)| name.contains(&word))
        .for_each(|(_, group)| group(folder.path()));
}
