//! Model-checks the library's own reader and writer protocol, on loom's primitives, under the
//! orders of memory that a weakly ordered CPU may show.

#[allow(dead_code, reason = "peeking promises nothing that could be checked")]
#[path = "../src/threads/seqlock.rs"]
mod seqlock;

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::MutexGuard as Guard;
    pub use loom::sync::atomic::{AtomicU64, fence};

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
            *words = [sum.into(), sum.into()];
        });
    }
}

fn increment(pair: &Pair) {
    if pair.needs_attention() {
        attend(pair);
    }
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

fn beside_two_updates(other_thread: fn(&Pair), expected: u64) {
    let mut model = loom::model::Builder::new();
    // The reader's retries make the whole space too large. `LOOM_MAX_PREEMPTIONS` goes further.
    model.preemption_bound.get_or_insert(3);
    model.check(move || {
        let pair = Arc::new(Pair::new([0.into(), 0.into()]));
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
