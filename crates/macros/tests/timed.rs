//! The attribute on every shape of function. It must draw no warning of its own.

#![deny(warnings)]

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::fmt::Display;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use timeprofile::{Report, region, timed};

/// The calls of each region that `work` opens, by its path without this crate's name.
fn calls(test: &str, work: impl FnOnce()) -> Vec<(String, u64)> {
    {
        region!(test);
        work();
    }
    let report = Report::capture();
    let rows = report.rows().filter(|row| row.path().len() > 1 && row.path()[0] == test);
    let name = |path: Vec<&str>| path[1..].join(" > ").replace("timed::", "");
    let mut calls: Vec<_> = rows.map(|row| (name(row.path()), row.stats().count())).collect();
    #[expect(clippy::disallowed_methods, reason = "only the library must build quickly")]
    calls.sort();
    calls
}

#[track_caller]
fn assert_once_each(calls: &[(String, u64)], names: &[&str]) {
    let calls: Vec<_> = calls.iter().map(|(name, count)| (name.as_str(), *count)).collect();
    assert_eq!(calls, names.iter().map(|&name| (name, 1)).collect::<Vec<_>>());
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll(future.as_mut()) {
            return output;
        }
    }
}

async fn pause() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    std::future::poll_fn(|_| polls.next().unwrap()).await;
}

#[timed]
mod shapes {
    //! With an inner attribute.

    pub struct Grid<T>(pub Vec<T>);

    impl<T: Copy> Grid<T> {
        #[cfg_attr(not(test), timed(skip))]
        pub const fn new() -> Self {
            Self(Vec::new())
        }

        pub fn first(&mut self) -> Option<&mut T> {
            #![allow(clippy::needless_return)]
            return self.0.first_mut();
        }

        pub fn mapped<U>(&self, map: impl Fn(T) -> U) -> impl Iterator<Item = U> {
            self.0.iter().copied().map(map)
        }

        #[timed(skip)]
        pub fn skipped(&self) {}

        #[timeprofile::timed(name = "a {name}")]
        pub fn named(&self) {}

        #[cfg_attr(test, timed(skip))]
        pub fn skipped_in_tests(&self) {}

        #[cfg_attr(not(test), timed(skip))]
        pub fn timed_in_tests(&self) {}
    }

    pub trait Norm {
        fn squared(&self) -> f64;

        fn norm(&self) -> f64 {
            self.squared().sqrt()
        }
    }

    impl Norm for f64 {
        fn squared(&self) -> f64 {
            self * self
        }
    }

    pub unsafe extern "C" fn read(at: *const u8) -> u8 {
        // SAFETY: as the caller promises.
        unsafe { *at }
    }

    #[timed(skip)]
    pub mod small {
        pub fn skipped() {}

        #[timed]
        pub fn wanted() {}
    }
}

#[test]
fn a_module_times_all_its_functions_but_the_constant_and_the_skipped() {
    use shapes::Norm;
    let calls = calls("module", || {
        let mut grid = const { shapes::Grid::new() };
        grid.0.push(1);
        *grid.first().unwrap() += 1;
        assert_eq!(grid.mapped(|cell| cell * 2).sum::<i32>(), 4);
        // SAFETY: it points to a byte.
        assert_eq!((3.0.norm(), unsafe { shapes::read(&7) }), (3.0, 7));
        let _ = (grid.skipped(), grid.named(), grid.skipped_in_tests(), grid.timed_in_tests());
        let _ = (shapes::small::skipped(), shapes::small::wanted());
    });
    let names = [
        "a {name}",
        "shapes::Grid<_>::first",
        "shapes::Grid<_>::mapped",
        "shapes::Grid<_>::timed_in_tests",
        "shapes::Norm::norm",
        "shapes::Norm::norm > <f64 as shapes::Norm>::squared",
        "shapes::read",
        "shapes::small::wanted",
    ];
    assert_once_each(&calls, &names);
}

#[test]
fn the_name_is_that_of_the_macro() {
    #[timed]
    fn both<T>(_: T) {
        // In a block, so that the attribute does not leave the timing to it.
        {
            timeprofile::function!();
        }
    }
    let name = "the_name_is_that_of_the_macro::both";
    assert_once_each(&calls("name", || both(1)), &[name, &format!("{name} > {name}")]);
}

struct Store(Vec<u32>);

#[timed]
impl Store {
    async fn last(&mut self) -> &mut u32 {
        pause().await;
        self.0.last_mut().unwrap()
    }

    async fn parse(mut self, text: &str) -> Result<Box<dyn Display + Send>, Box<dyn Error>> {
        self.0.push(text.parse()?);
        Ok(Box::new(*self.last().await))
    }

    #[timed(name = "items")]
    async fn items(&self, (from, _): (usize, u8)) -> Option<impl Iterator<Item = &u32>> {
        Some(self.0.get(from..)?.iter())
    }

    async fn unshared(cell: Cell<u32>, borrowed: RefCell<u32>, mut sum: u32) -> u32 {
        pause().await;
        sum += cell.get();
        sum + *borrowed.borrow()
    }

    #[rustfmt::skip]
    async fn short(#[expect(unused_variables)] spare: u8, #[cfg(false)] gone: u8, _idle: u8) -> u8 { 1 }

    async fn forever() -> ! {
        loop {
            pause().await;
        }
    }
}

#[test]
fn an_async_function_keeps_its_types_and_stays_send() {
    fn send<F: Send>(future: F) -> F {
        future
    }
    let calls = calls("types", || {
        assert_eq!(finish(send(Store(vec![]).parse("12"))).unwrap().to_string(), "12");
        assert_eq!(finish(Store(vec![1, 2]).items((1, 0))).unwrap().sum::<u32>(), 2);
        assert_eq!(finish(send(Store::unshared(1.into(), 2.into(), 3))), 6);
        assert_eq!(finish(Store::short(0, 0)), 1);
        assert!(poll(pin!(Store::forever())).is_pending());
        drop(Store(vec![]).parse("never polled"));
    });
    let names = [
        "Store::forever",
        "Store::parse",
        "Store::parse > Store::last",
        "Store::short",
        "Store::unshared",
        "items",
    ];
    assert_once_each(&calls, &names);
}

#[test]
fn an_async_function_is_one_call_where_it_was_first_polled() {
    #[timed(name = "moved")]
    async fn moved() {
        pause().await;
        region!("elsewhere");
    }
    let mut future = Box::pin(moved());
    let calls = calls("threads", || {
        assert!(poll(future.as_mut()).is_pending());
        std::thread::spawn(|| finish(future)).join().unwrap();
    });
    assert_once_each(&calls, &["moved", "moved > elsewhere"]);
}

struct Noisy<'a>(u8, &'a RefCell<Vec<u8>>);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
    }
}

#[test]
fn parameters_are_dropped_in_the_same_order() {
    macro_rules! order {
        ($name:ident $(, $attribute:meta)?) => {{
            #[allow(non_local_definitions)]
            impl Noisy<'_> {
                $(#[$attribute])?
                async fn $name(self, _: Self, (a, _): (Self, Self), b: Self, _c: Self) {
                    let _local = Noisy(a.0 + b.0 + self.0 + 10, b.1);
                }
            }
            let log = RefCell::default();
            let noisy = |number| Noisy(number, &log);
            finish(noisy(0).$name(noisy(1), (noisy(2), noisy(3)), noisy(4), noisy(5)));
            log.take()
        }};
    }
    assert_eq!(order!(with, timed), order!(without));
}

#[async_trait::async_trait]
trait Service {
    async fn serve(&self, request: &str) -> usize;
}

#[timed]
#[async_trait::async_trait]
impl Service for Store {
    async fn serve(&self, request: &str) -> usize {
        pause().await;
        region!("reply");
        request.len() + self.0.len()
    }
}

#[test]
fn it_goes_above_async_trait() {
    let calls = calls("boxed", || assert_eq!(finish(Store(vec![1]).serve("ab")), 3));
    assert_once_each(&calls, &["<Store as Service>::serve", "<Store as Service>::serve > reply"]);
}

#[timed]
mod by_hand {
    pub fn in_full() {
        timeprofile::function!();
    }

    pub fn imported() {
        use timeprofile::function;
        function!();
    }

    pub fn with_a_region() {
        timeprofile::region!("part");
    }
}

#[test]
fn a_function_that_times_itself_is_timed_once() {
    let calls = calls("by hand", || {
        by_hand::in_full();
        by_hand::imported();
        by_hand::with_a_region();
    });
    assert_once_each(
        &calls,
        &[
            "by_hand::imported",
            "by_hand::in_full",
            "by_hand::with_a_region",
            "by_hand::with_a_region > part",
        ],
    );
}
