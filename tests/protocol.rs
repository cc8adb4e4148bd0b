//! Model-checks the library's own reader and writer protocol, on loom's primitives, under the
//! orders of memory that a weakly ordered CPU may show.

#[path = "../src/threads/seqlock.rs"]
mod seqlock;

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::MutexGuard as Guard;
    pub use loom::sync::atomic::fence;

    use std::cell::RefCell;
    use std::sync::atomic::Ordering;

    /// A signal handler, and how many accesses to atomics the thread makes before it arrives.
    type Signal = Option<(usize, Box<dyn FnOnce()>)>;

    loom::thread_local! {
        pub static SIGNAL: RefCell<Signal> = RefCell::new(None);
    }

    fn deliver_signal() {
        let is_due =
            |(left, _): &mut (usize, _)| std::mem::replace(left, left.wrapping_sub(1)) == 0;
        if let Some((_, handler)) = SIGNAL.with(|signal| signal.borrow_mut().take_if(is_due)) {
            handler();
        }
    }

    /// Loom's atomic, before any access to which a signal may arrive.
    macro_rules! atomic {
        ($name:ident, $word:ty) => {
            #[derive(Debug)]
            pub struct $name(loom::sync::atomic::$name);

            impl $name {
                pub fn new(value: $word) -> Self {
                    Self(value.into())
                }

                pub fn load(&self, order: Ordering) -> $word {
                    deliver_signal();
                    self.0.load(order)
                }

                pub fn store(&self, value: $word, order: Ordering) {
                    deliver_signal();
                    self.0.store(value, order);
                }
            }
        };
    }

    atomic!(AtomicU16, u16);
    atomic!(AtomicU32, u32);
    atomic!(AtomicU64, u64);

    pub fn wait_for_writer(_: &mut u32) -> bool {
        loom::thread::yield_now();
        true
    }

    #[derive(Debug)]
    pub struct Lock<T>(loom::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> Guard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

use std::sync::atomic::Ordering::Relaxed;

use loom::sync::Arc;
use seqlock::SeqLock;
use sync::AtomicU64;

/// Two words that an update keeps equal. Requests are amounts to add to both.
type Pair = SeqLock<[AtomicU64; 2], u64>;

fn attend(pair: &Pair) {
    // SAFETY: only the main thread writes.
    unsafe {
        pair.restructure(|words, requests| {
            let sum = words[0].load(Relaxed) + requests.drain(..).sum::<u64>();
            *words = [sum; 2].map(AtomicU64::new);
        });
    }
}

fn increment(pair: &Pair) {
    if pair.needs_attention() {
        attend(pair);
    }
    update(pair);
}

fn update(pair: &Pair) {
    // SAFETY: only the main thread writes.
    unsafe {
        pair.update(|words| {
            words.iter().for_each(|word| word.store(word.load(Relaxed) + 1, Relaxed))
        })
    }
}

fn read(pair: &Pair) -> u64 {
    let reader = pair.reader();
    // SAFETY: all is atomic.
    let [first, second] =
        unsafe { reader.read(|words| words.each_ref().map(|word| word.load(Relaxed))) }.unwrap();
    assert_eq!(first, second, "a torn read was accepted");
    first + reader.requests.iter().sum::<u64>()
}

fn check(preemptions: usize, test: impl Fn(Arc<Pair>) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    // The reader's retries make the whole space too large. `LOOM_MAX_PREEMPTIONS` goes further.
    model.preemption_bound.get_or_insert(preemptions);
    model.check(move || test(Arc::new(Pair::new([0; 2].map(AtomicU64::new)))));
}

fn beside_two_updates(other_thread: fn(&Pair), expected: u64) {
    check(3, move |pair| {
        let theirs = Arc::clone(&pair);
        let other = loom::thread::spawn(move || other_thread(&theirs));
        increment(&pair);
        increment(&pair);
        other.join().unwrap();
        assert_eq!(read(&pair), expected);
        increment(&pair);
        assert!(pair.reader().requests.is_empty(), "the writer missed its requests");
    });
}

#[test]
fn a_reader_never_accepts_half_an_update_nor_goes_back() {
    beside_two_updates(|pair| assert!(read(pair) <= read(pair)), 2);
}

#[test]
fn a_request_counts_exactly_once_before_and_after_the_writer_acts_on_it() {
    beside_two_updates(
        |pair| {
            pair.reader().requests.push(10);
            assert!((10..=12).contains(&read(pair)));
        },
        12,
    );
}

#[test]
fn an_update_by_a_signal_handler_hides_no_other_from_a_reader() {
    // An update makes eight accesses, and the signal comes before each in turn.
    for accesses in 0..8 {
        check(2, move |pair| {
            let (theirs, handlers) = (Arc::clone(&pair), Arc::clone(&pair));
            let reader = loom::thread::spawn(move || read(&theirs));
            let handler = move || {
                if !handlers.is_busy() {
                    update(&handlers);
                }
            };
            sync::SIGNAL.with(|signal| signal.replace(Some((accesses, Box::new(handler)))));
            update(&pair);
            assert!(sync::SIGNAL.with(|signal| signal.take().is_none()), "no signal came");
            assert!(reader.join().unwrap() <= read(&pair));
        });
    }
}
