//! Opening a region, and the guard that closes it.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::marker::PhantomData;

use crate::account::{NO_TICKET, Origin, Site, Ticket};
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::{Inside, is_inside};
use crate::threads::thread;

/// Closes its region when dropped. The macros make one.
#[derive(Debug)]
pub struct Region {
    pub(super) ticket: Live<Ticket>,
    thread: NotSend,
}

impl Region {
    #[inline(always)]
    pub(super) fn new(open: impl FnMut() -> Ticket) -> Self {
        Self { ticket: Live::new(open), thread: PhantomData }
    }

    /// A guard of nothing.
    #[inline(always)]
    pub fn inert() -> Self {
        Self::new(|| NO_TICKET)
    }

    /// For `region!`.
    #[inline(always)]
    pub fn open(site: &'static Site, id: Option<u32>, name: fmt::Arguments<'_>) -> Self {
        Self::new(|| match name.as_str() {
            Some(literal) => open_literal(site, id, literal),
            None => open_built(site, id, name),
        })
    }

    /// For `function!`, which passes the path of an item inside the function.
    #[inline(always)]
    pub fn open_function(site: &'static Site, item: &'static str) -> Self {
        Self::new(|| open_function(site, item))
    }
}

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(&ticket) = self.ticket.get() {
            close(ticket);
        }
    }
}

#[inline(never)]
fn open_literal(site: &'static Site, id: Option<u32>, name: &'static str) -> Ticket {
    open_site(site, id, move || name)
}

#[inline(never)]
fn open_function(site: &'static Site, item: &'static str) -> Ticket {
    let function = move || item.rsplit_once("::").map_or(item, |(function, _)| function);
    open_site(site, None, move || function().trim_end_matches("::{{closure}}"))
}

#[inline(always)]
fn open_site(site: &'static Site, id: Option<u32>, name: impl FnOnce() -> &'static str) -> Ticket {
    let opened = thread::update_or(
        #[inline(always)]
        move |ledger, call| ledger.regions.open_site(site, &mut call.edge(ledger)),
        move |owner| {
            let fits = owner.restructure(|ledger| ledger.regions.add_site(site, name(), id));
            (!fits).then(|| owner.update(|ledger, call| ledger.regions.open_untimed(call.ticket)))
        },
    );
    opened.unwrap_or(NO_TICKET)
}

#[inline(never)]
fn open_built(site: &'static Site, id: Option<u32>, name: fmt::Arguments<'_>) -> Ticket {
    thread_local! {
        static BUFFER: Cell<String> = const { Cell::new(String::new()) };
    }
    // Formatting allocates, so an allocator that builds a name must not get to do it in turn.
    if is_inside() {
        return NO_TICKET;
    }
    let opened = BUFFER.try_with(|buffer| {
        // Taken out, because a `Display` may open regions of its own.
        let mut text = NameBuffer(buffer.take());
        text.0.clear();
        // A `Display` that fails leaves the name as far as it got.
        let _ = text.write_fmt(name);
        let ticket = open_named(&text.0, id, Origin::Macro(site), 0, None);
        buffer.set(text.0);
        ticket
    });
    opened.unwrap_or(NO_TICKET)
}

struct NameBuffer(String);

impl Write for NameBuffer {
    #[inline]
    fn write_str(&mut self, part: &str) -> fmt::Result {
        let _inside = (self.0.capacity() - self.0.len() < part.len()).then(Inside::enter);
        self.0.push_str(part);
        Ok(())
    }
}

/// `flags` go into the region's ticket.
#[inline(never)]
pub(super) fn open_named(
    name: &str,
    id: Option<u32>,
    origin: Origin,
    flags: Ticket,
    turn: Option<u64>,
) -> Ticket {
    let opened = thread::update_or(
        #[inline(always)]
        move |ledger, mut call| {
            call.ticket |= flags;
            ledger.regions.open_named(name, origin, turn, &mut call.edge(ledger))
        },
        move |owner| {
            let fits = owner.restructure(|ledger| ledger.regions.add_child(name, id));
            (!fits).then(|| owner.update(|ledger, call| ledger.regions.open_untimed(call.ticket)))
        },
    );
    opened.unwrap_or(NO_TICKET)
}

#[inline(never)]
fn close(ticket: Ticket) {
    if ticket != NO_TICKET {
        thread::update(
            #[inline(always)]
            move |ledger, call| ledger.regions.close(ticket, &mut call.edge(ledger)),
        );
    }
}
