//! The calling thread's way to its own ledger.

use std::cell::RefCell;
use std::sync::Arc;

use super::record::{Letter, Record};
use super::registry::Registry;
use crate::account::{Change, Edge, Identity, Ledger, Listener, Ticket};
use crate::api::kinds::KindTable;
use crate::sys::reentry::{Door, Inside};
use crate::tools::Stream;

/// An edge whose clock has not been read yet.
pub struct Call<'a> {
    pub ticket: Ticket,
    listener: Option<&'a mut (dyn Listener + 'static)>,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn edge(self, ledger: &Ledger) -> Edge<'a> {
        Edge {
            now: ledger.advance(crate::sys::clock::now()),
            ticket: self.ticket,
            listener: self.listener,
        }
    }
}

/// Runs `operation` on this thread's ledger, and gives `None` if the thread is exiting or muted.
///
/// If `operation` gives `None`, it lacks something: `prepare` then either supplies that, for a
/// second try, or gives the answer itself.
#[inline(always)]
pub fn update_or<R>(
    operation: impl Fn(&Ledger, Call<'_>) -> Option<R>,
    prepare: impl FnOnce(&mut Owner) -> Option<R>,
) -> Option<R> {
    let done = Door::with(|door| {
        door.by_shortcut(
            #[inline(always)]
            |record| {
                // SAFETY: the pointer is to this thread's record, and is cleared before its owner lets go.
                let record = unsafe { &*record.cast::<Record>() };
                if record.ledger.needs_attention() {
                    return None;
                }
                // SAFETY: this is the record's thread, and it is inside the library only once.
                unsafe {
                    record.ledger.update(
                        #[inline(always)]
                        |ledger, ticket| operation(ledger, Call { ticket, listener: None }),
                    )
                }
            },
        )
    });
    if done.is_some() {
        return done;
    }
    update_slowly(operation, prepare)
}

/// For an operation that never lacks anything.
#[inline(always)]
pub fn update<R>(operation: impl Fn(&Ledger, Call<'_>) -> R) -> Option<R> {
    update_or(
        #[inline(always)]
        move |ledger, call| Some(operation(ledger, call)),
        |_| None,
    )
}

#[cold]
#[inline(never)]
fn update_slowly<R>(
    operation: impl Fn(&Ledger, Call<'_>) -> Option<R>,
    prepare: impl FnOnce(&mut Owner) -> Option<R>,
) -> Option<R> {
    with_owner(|owner| {
        let mut prepare = Some(prepare);
        // A loop, so that the operation is compiled once here and not twice.
        loop {
            let done = owner.update(
                #[inline(always)]
                |ledger, call| operation(ledger, call),
            );
            if let Some(answer) = done {
                return Some(answer);
            }
            if let Some(answer) = prepare.take()?(owner) {
                return Some(answer);
            }
        }
    })?
}

/// Acts on this thread's mail now, if it has a record.
pub fn read_mail() {
    with_slot(|slot| slot.as_mut().map(Owner::read_mail));
}

/// A question about this thread's ledger that may allocate.
#[cold]
pub fn ask<R>(question: impl FnOnce(&Ledger) -> R) -> Option<R> {
    with_owner(|owner| owner.restructure(|ledger| question(ledger)))
}

thread_local! {
    static OWNER: RefCell<Option<Owner>> = const { RefCell::new(None) };
}

#[inline]
fn with_owner<R>(act: impl FnOnce(&mut Owner) -> R) -> Option<R> {
    with_slot(|slot| {
        let owner = slot.get_or_insert_with(Owner::new);
        owner.read_mail();
        act(owner)
    })
}

#[inline]
fn with_slot<R>(act: impl FnOnce(&mut Option<Owner>) -> R) -> Option<R> {
    let mut inside = Inside::enter()?;
    let acted = OWNER.try_with(|slot| {
        let mut slot = slot.try_borrow_mut().ok()?;
        let result = act(&mut slot);
        let unheard = slot.as_ref().filter(|owner| !owner.stream.is_active());
        inside.shortcut_afterwards =
            unheard.map_or(std::ptr::null(), |owner| Arc::as_ptr(&owner.record).cast());
        Some(result)
    });
    acted.ok()?
}

/// The right to write a record. It stays on its thread, is used only while that is muted, and
/// winds the record up when the thread exits.
pub struct Owner {
    record: Arc<Record>,
    stream: Stream,
}

impl Owner {
    #[cold]
    fn new() -> Self {
        let owner = Self { record: Arc::new(Record::new()), stream: Stream::new() };
        Registry::lock().add_thread(&owner.record);
        owner
    }

    #[inline]
    fn read_mail(&mut self) {
        if self.record.ledger.needs_attention() {
            self.restructure(|_| ());
        }
    }

    #[inline(always)]
    pub fn update<R>(&mut self, operation: impl FnOnce(&Ledger, Call<'_>) -> R) -> R {
        let Self { record, stream } = self;
        // SAFETY: `&mut self` and the muting rule out any other use by this thread.
        unsafe {
            record.ledger.update(
                #[inline(always)]
                |ledger, ticket| operation(ledger, Call { ticket, listener: stream.as_listener() }),
            )
        }
    }

    /// Acts on the mail, then runs `change`.
    pub fn restructure<R>(&mut self, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let Self { record, stream } = self;
        // SAFETY: as in `update`.
        unsafe {
            record.ledger.restructure(|ledger, mail| {
                mail.for_each(|letter| act_on(letter, ledger, stream));
                change(ledger)
            })
        }
    }

    /// Sees that the profile has a sheet here. Returns whether another timer can be opened.
    pub fn admit(&mut self, profile: &Arc<Identity>) -> bool {
        let (is_new, has_room) = self.restructure(|ledger| {
            let is_new = ledger.profiles.get(profile.index).is_none();
            if is_new {
                ledger.profiles.adopt(profile);
            }
            (is_new, ledger.profiles.make_room())
        });
        if is_new {
            Registry::lock().add_user(profile.index, &self.record);
        }
        has_room
    }

    /// The same for the profile that [`crate::scope`] charges.
    pub fn admit_ambient(&mut self, kinds: &'static KindTable) -> bool {
        if self.update(|ledger, _| ledger.profiles.ambient(kinds)).is_none() {
            let default = Registry::lock().default_profile(kinds);
            self.admit(&default);
            self.restructure(|ledger| ledger.profiles.set_default_profile(&default));
        }
        self.restructure(|ledger| ledger.profiles.make_room())
    }
}

fn act_on(letter: Letter, ledger: &mut Ledger, stream: &mut Stream) {
    match letter {
        Letter::Change(change, reading) => {
            ledger.apply(change, reading, stream.as_listener());
            if change == Change::Reset {
                stream.restart_trace(ledger.time_at(reading));
            }
        }
        Letter::Settings(settings) => {
            ledger.regions.skip_crates(&settings.skipped_crates);
            stream.set_trace(settings.trace);
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // Insided already if `exit` was called from inside the library, where a lock may be held.
        let Some(mut inside) = Inside::enter() else {
            return std::mem::forget(self.record.clone());
        };
        inside.shortcut_afterwards = std::ptr::null();
        let reading = crate::sys::clock::now();
        // Under the registry's lock, a report sees this thread's figures exactly once.
        let mut registry = Registry::lock();
        let ledger = self.restructure(std::mem::take);
        let now = ledger.advance(reading);
        ledger.stop_everything(now);
        registry.retire_thread(&self.record, ledger, now);
        drop(registry);
        self.stream.close_all(now);
    }
}
