//! Workers and futures. Random programs on several threads are compared, to the tick, with a model
//! that only keeps each thread's stack and hands every tick to the path on top of it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Waker};

use fastrand::Rng;

use super::{at, on_thread, region, scripted, sums};
use crate::Kind::{Comms, Compute, Total};
use crate::{Entered, Here, Report, TimeProfile, Timed, begin, end, future, here};

type Path = Vec<&'static str>;

/// A future whose next poll takes the clock to this time, with a region inside it or not, and
/// is its last or not.
#[derive(Default)]
struct Scripted(std::sync::Arc<crate::sys::lock::Lock<(u64, bool, bool)>>);

impl Future for Scripted {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        let (until, has_region, is_last) = *self.0.lock();
        let _reentry_guard = has_region.then(|| crate::iterations("a", 0..0));
        at(until);
        if is_last { Poll::Ready(()) } else { Poll::Pending }
    }
}

fn poll<F: Future + Unpin>(future: &mut F) -> bool {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

type Job = Box<dyn FnOnce(&mut Vec<Entered>) + Send>;

/// Runs `work` on that thread, which keeps the guards of the paths that it has entered.
fn on<R: Send + 'static>(
    thread: &Sender<Job>,
    work: impl FnOnce(&mut Vec<Entered>) -> R + Send + 'static,
) -> R {
    let (answer, wait) = channel();
    thread.send(Box::new(move |guards| answer.send(work(guards)).unwrap())).unwrap();
    wait.recv().unwrap()
}

#[derive(Default)]
struct Model {
    now: u64,
    /// Each thread's open paths, with the start of those that are regions and not entered.
    stacks: [Vec<(Path, Option<u64>)>; 3],
    self_times: BTreeMap<Path, [u64; 3]>,
    calls: BTreeMap<Path, Vec<u64>>,
    reset_at: u64,
    /// The time of intervals that the reset cut, which are no calls.
    cut: BTreeMap<Path, u64>,
    /// The futures that are pending, by their numbers.
    pending: BTreeMap<u64, (Path, u64)>,
}

impl Model {
    fn path(&self, thread: usize) -> Path {
        self.stacks[thread].last().map(|(path, _)| path.clone()).unwrap_or_default()
    }

    fn pass(&mut self, ticks: u64) {
        self.now += ticks;
        for thread in 0..3 {
            self.self_times.entry(self.path(thread)).or_default()[thread] += ticks;
        }
    }

    fn call(&mut self, path: Path, begun: u64) {
        if begun < self.reset_at {
            *self.cut.entry(path).or_default() += self.now - self.reset_at;
        } else {
            self.calls.entry(path).or_default().push(self.now - begun);
        }
    }

    fn check(&self) {
        let report = Report::capture();
        let paths = self.self_times.keys().chain(self.calls.keys());
        for path in paths.flat_map(|path| (1..=path.len()).map(|depth| &path[..depth])) {
            let below = || self.self_times.iter().filter(|(other, _)| other.starts_with(path));
            let totals =
                [0, 1, 2].map(|thread| below().map(|(_, times)| times[thread]).sum::<u64>());
            let self_time: u64 = self.self_times.get(path).into_iter().flatten().sum();
            let calls = self.calls.get(path).map_or(&[][..], Vec::as_slice);
            let open = self.stacks.iter().flatten().filter(|(open, _)| open == path);
            let open: u64 =
                open.filter_map(|(_, begun)| Some(self.now - (*begun)?.max(self.reset_at))).sum();

            let pending = self.pending.values().filter(|(pending, _)| pending == path);
            let open = open + pending.map(|(_, it)| self.now - self.reset_at.max(*it)).sum::<u64>();
            let stats = report.region(path).unwrap_or_default();
            let total: u64 = totals.iter().sum();
            assert_eq!(
                sums(stats),
                (calls.len() as u64, total.into(), self_time.into()),
                "{path:?}"
            );
            assert_eq!(
                stats.elapsed().as_nanos() as u64,
                calls.iter().sum::<u64>() + open + self.cut.get(path).unwrap_or(&0),
                "{path:?}"
            );
            assert_eq!(stats.max().map(|max| max.as_nanos() as u64), calls.iter().max().copied());
            let busiest =
                stats.total_over_threads().map_or(0, |spread| spread.max.as_nanos() as u64);
            assert_eq!(busiest, totals.into_iter().max().unwrap());
            // `tp_region_stats` copies only some branches.
            #[cfg(feature = "bindings")]
            for end in [path, &path[path.len() - 1..]] {
                let branches = crate::threads::with_registry(|it| it.regions_ending(end)).unwrap();
                let figures = |it: crate::Stats| (sums(it), it.elapsed(), it.max());
                assert_eq!(
                    figures(branches.get(path).unwrap_or_default()),
                    figures(stats),
                    "{path:?}"
                );
            }
        }
        let timed = self.self_times.iter().filter(|(path, _)| !path.is_empty());
        assert_eq!(
            report.measurements.regions.total() as u64,
            timed.flat_map(|(_, times)| times).sum::<u64>()
        );
    }
}

struct Pending {
    number: u64,
    future: Timed<Scripted>,
    script: Scripted,
    path: Path,
    begun: Option<u64>,
}

fn run_a_random_program(seed: u64, threads: &[Sender<Job>]) {
    let (mut model, mut random) = (Model::default(), Rng::with_seed(seed));
    let (mut places, mut futures): (Vec<(Here, Path)>, Vec<Pending>) = Default::default();
    for step in 1..=200 {
        model.pass(random.u64(..20));
        at(model.now);
        let (number, name) = (random.usize(..3), random.choice(["a", "b"]).unwrap());
        let (thread, child) = (&threads[number], [model.path(number), vec![name]].concat());
        match random.u8(..100) {
            0..20 => {
                on(thread, move |_| begin(name));
                model.stacks[number].push((child, Some(model.now)));
            }
            20..55 => match model.stacks[number].pop() {
                Some((path, Some(begun))) => {
                    let name = path[path.len() - 1];
                    on(thread, move |_| end(name).unwrap());
                    model.call(path, begun);
                }
                Some(_) => on(thread, |guards| drop(guards.pop())),
                None => {}
            },
            55..63 => places.push((on(thread, |_| here()), model.path(number))),
            63..76 if !places.is_empty() => {
                let (place, path) = random.choice(&places).unwrap().clone();
                on(thread, move |guards| guards.push(place.enter()));
                model.stacks[number].push((path, None));
            }
            76..83 => {
                let script = Scripted::default();
                let inner = Scripted(script.0.clone());
                futures.push(Pending {
                    number: step,
                    future: on(thread, move |_| future(name, inner)),
                    script,
                    path: child,
                    begun: None,
                });
            }
            83..96 if !futures.is_empty() => {
                let Pending { number: id, mut future, script, path, begun } =
                    futures.swap_remove(random.usize(..futures.len()));
                let (length, has_region, is_last) =
                    (random.u64(..20), random.bool(), random.u8(..3) == 0);
                *script.0.lock() = (model.now + length, has_region, is_last);
                let future = on(thread, move |_| (!poll(&mut future)).then_some(future));

                let (polled, begun) = (model.now, begun.unwrap_or(model.now));
                let inside = [path.clone(), vec!["a"; has_region.into()]].concat();
                model.stacks[number].push((inside.clone(), None));
                model.pass(length);
                model.stacks[number].pop();
                has_region.then(|| model.call(inside, polled));
                model.pending.remove(&id);
                match future {
                    Some(future) => {
                        model.pending.insert(id, (path.clone(), begun));
                        futures.push(Pending {
                            number: id,
                            future,
                            script,
                            path,
                            begun: Some(begun),
                        })
                    }
                    None => model.call(path, begun),
                }
            }
            96..99 if !futures.is_empty() => {
                let Pending { number: id, future, path, begun, .. } = futures.swap_remove(0);
                model.pending.remove(&id);
                on(thread, move |_| drop(future));
                begun.into_iter().for_each(|begun| model.call(path.clone(), begun));
            }
            99 => {
                model.pass(1);
                at(model.now);
                crate::reset();
                model = Model {
                    now: model.now,
                    stacks: model.stacks,
                    pending: model.pending,
                    reset_at: model.now,
                    ..Model::default()
                };
            }
            _ => {}
        }
        if step % 25 == 0 {
            model.check();
        }
    }
}

#[test]
fn every_figure_of_workers_and_futures_matches_a_model_of_stacks() {
    for seed in 0..40 {
        scripted(|| {
            println!("seed {seed}");
            let start = || {
                let (jobs, queue) = channel::<Job>();
                let serve = move || {
                    queue
                        .iter()
                        .fold(Vec::new(), |mut guards, job| (job(&mut guards), guards).1)
                        .clear()
                };
                (jobs, std::thread::spawn(serve))
            };
            let (threads, handles): (Vec<_>, Vec<_>) =
                [(); 3].map(|()| start()).into_iter().unzip();
            run_a_random_program(seed, &threads);
            drop(threads);
            handles.into_iter().for_each(|thread| thread.join().unwrap());
        });
    }
}

crate::kinds! {
    enum Sweep { Forward, Backward }
}

#[test]
fn a_worker_charges_its_callers_profiles_whatever_it_had_open() {
    scripted(|| {
        let (cg, own) = (TimeProfile::new("cg"), TimeProfile::new("own"));
        let ssor = TimeProfile::<Sweep>::with_kinds("ssor");
        let nowhere = here();
        let guards = (cg.scope(Compute), ssor.scope(Sweep::Forward));
        let place = here();
        drop((guards, ssor));
        on_thread(|| {
            let use_ambient = || drop((crate::scope(Comms), crate::scope(Sweep::Backward)));
            let _own = own.scope(Total);
            for _ in 0..3 {
                let task = place.enter();
                assert!(!cg.is_running(Total));
                use_ambient();
                let (stolen, inherited) = (nowhere.enter(), here());
                use_ambient();
                drop((stolen, task, inherited));
            }
            use_ambient();
        });
        let report = Report::capture();
        let count = |name, kind| report.profile(name, kind).map_or(0, |stats| stats.count());
        assert_eq!(["cg", "default", "own"].map(|name| count(name, "comms")), [3, 3, 1]);
        assert_eq!(["ssor", "default"].map(|name| count(name, "backward")), [3, 4]);
    });
}

#[test]
fn only_a_row_that_another_thread_worked_for_has_workers() {
    scripted(|| {
        region("alone", 0, 1, || drop(here().enter()));
        region("helped", 1, 2, || {
            let place = here();
            on_thread(|| drop(place.enter()));
        });
        region("awaits", 2, 3, || {
            let mut task = future("task", std::future::ready(()));
            on_thread(|| poll(&mut task));
        });
        let report = Report::capture();
        let paths = [&["alone"][..], &["helped"], &["awaits"], &["awaits", "task"]];
        assert_eq!(
            paths.map(|path| report.region(path).unwrap().has_workers),
            [false, true, true, false]
        );
    });
}

#[test]
fn a_guard_that_is_held_across_an_await_closes_with_its_poll() {
    scripted(|| {
        let mut task = Box::pin(future("task", async {
            crate::region!("held");
            at(3);
            std::future::pending::<()>().await
        }));
        assert!(!poll(&mut task));
        region("after", 5, 6, || ());
        drop(task);
        let report = Report::capture();
        assert_eq!(
            [&["task", "held"][..], &["after"]].map(|path| sums(report.region(path))),
            [(1, 3, 3), (1, 1, 1)]
        );
        assert_eq!(report.region(&["task"]).unwrap().elapsed().as_nanos(), 6);
        assert_eq!(report.counts()[crate::report::Count::RegionsClosedEarly], 1);
    });
}

#[test]
fn the_deepest_path_is_dropped_on_a_small_stack() {
    scripted(|| {
        let mut deepest = None;
        on_thread(|| {
            (0..crate::report::MAX_DEPTH).for_each(|_| begin("level"));
            deepest = Some(here());
        });
        let thread = std::thread::Builder::new().stack_size(32 << 10);
        thread.spawn(|| drop(deepest.unwrap())).unwrap().join().unwrap();
    });
}

#[test]
fn a_future_that_ends_while_a_large_tree_is_copied_is_there_whole_or_not_at_all() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    scripted(|| {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|threads| {
            let worker = threads.spawn(|| {
                // The future's node comes after the first batch of nodes.
                (0..300).for_each(|name| region(&name.to_string(), 0, 0, || ()));
                for end in (1..).map(|call| 7 * call).take_while(|_| !is_done.load(Relaxed)) {
                    assert!(poll(&mut Box::pin(future("task", async { at(end) }))));
                }
            });
            let captures = std::iter::repeat_with(Report::capture);
            let calls = captures.filter_map(|report| report.region(&["task"]));
            let torn = calls.take(200).find(|stats| stats.finished != 7 * u128::from(stats.count));
            is_done.store(true, Relaxed);
            worker.join().unwrap();
            assert_eq!(torn, None);
        });
    });
}

#[test]
fn a_future_whose_first_poll_is_ignored_still_has_its_true_length() {
    scripted(|| {
        let script = Scripted::default();
        let mut task = future("task", Scripted(script.0.clone()));
        at(1000);
        *script.0.lock() = (1002, false, false);
        let interrupting = crate::sys::reentry::ReentryGuard::enter();
        assert!(!poll(&mut task));
        drop(interrupting);
        *script.0.lock() = (1005, false, true);
        assert!(poll(&mut task));
        assert_eq!(Report::capture().region(&["task"]).unwrap().elapsed().as_nanos(), 5);
    });
}

#[test]
fn enters_past_the_limit_of_depth_go_untimed_and_close_in_any_order() {
    scripted(|| {
        begin("solve");
        let place = here();
        at(1);
        end("solve").unwrap();
        let guards: Vec<_> = (0..50_000).map(|_| place.enter()).collect();
        at(3);
        drop(guards);
        region("after", 3, 4, || ());
        let report = Report::capture();
        assert_eq!(sums(report.region(&["solve"])), (1, 3, 3));
        assert_eq!(sums(report.region(&["after"])), (1, 1, 1));
    });
}
