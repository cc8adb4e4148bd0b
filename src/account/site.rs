//! Where a call comes from, for errors and for the option `skip`.

use std::num::NonZeroU64;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Where in the user's source a call was made.
pub type Caller = &'static Location<'static>;

/// Who started a timer, in one word: a [`Caller`], whose address is even, or an odd number that
/// means something to the bindings of other languages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallSite(NonZeroU64);

impl CallSite {
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn foreign(word: u64) -> Self {
        Self(NonZeroU64::MIN | word)
    }

    #[cfg(feature = "bindings")]
    pub fn word(self) -> u64 {
        self.0.get()
    }

    pub fn caller(self) -> Option<Caller> {
        let address = Some(self.0.get()).filter(|word| word & 1 == 0)?;
        // SAFETY: an even word was made of a `Caller`.
        Some(unsafe { &*std::ptr::with_exposed_provenance(address as usize) })
    }
}

impl From<Caller> for CallSite {
    #[inline(always)]
    fn from(caller: Caller) -> Self {
        const { assert!(align_of::<Location<'_>>() > 1) };
        let address = std::ptr::from_ref(caller).expose_provenance() as u64;
        // SAFETY: a reference is not null.
        Self(unsafe { NonZeroU64::new_unchecked(address) })
    }
}

/// One use of a region macro. Its address identifies it.
#[derive(Debug)]
pub struct Site {
    /// The `module_path!()` there.
    pub module: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Macro(&'static Site),
    /// A handle of the C interface, which has its top bit set, unlike any address.
    #[cfg(feature = "bindings")]
    Handle(u64),
    /// A function learns only its caller's file.
    Call(Caller),
    #[cfg(feature = "tracing")]
    Span(&'static tracing_core::Metadata<'static>),
}

impl Source {
    #[inline(always)]
    pub fn address(self) -> u64 {
        match self {
            Self::Macro(site) => std::ptr::from_ref(site).addr() as u64,
            #[cfg(feature = "bindings")]
            Self::Handle(handle) => handle,
            Self::Call(caller) => std::ptr::from_ref(caller).addr() as u64,
            #[cfg(feature = "tracing")]
            Self::Span(span) => std::ptr::from_ref(span).addr() as u64,
        }
    }
}

/// A crate whose regions are left out.
#[derive(Debug)]
pub struct Skipped {
    /// With underscores for hyphens, as in Rust source.
    pub name: String,
    has_matched: AtomicBool,
}

impl Skipped {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), has_matched: false.into() }
    }

    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Relaxed)
    }

    pub(super) fn matches(&self, source: Source) -> bool {
        let is_our_module = |module: &str| module.split("::").next() == Some(&self.name);
        let matches = match source {
            Source::Macro(site) => is_our_module(site.module),
            #[cfg(feature = "bindings")]
            Source::Handle(_) => false,
            Source::Call(caller) => is_file_of_crate(caller.file(), &self.name),
            #[cfg(feature = "tracing")]
            Source::Span(span) => is_our_module(span.module_path().unwrap_or(span.target())),
        };
        self.has_matched.fetch_or(matches, Relaxed);
        matches
    }
}

/// Cargo keeps a crate's `src` in `NAME`, `NAME-VERSION` or, from git, `NAME-HASH/REVISION`.
fn is_file_of_crate(file: &str, name: &str) -> bool {
    let is_hex = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut folders = file.rsplit(['/', '\\']).skip_while(|folder| *folder != "src").skip(1);
    let Some((start, rest)) = folders
        .find(|folder| !is_hex(folder))
        .and_then(|folder| folder.split_at_checked(name.len()))
    else {
        return false;
    };
    let is_version =
        |text: &str| text.split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok());
    start.bytes().map(|byte| if byte == b'-' { b'_' } else { byte }).eq(name.bytes())
        && (rest.is_empty()
            || rest.strip_prefix('-').is_some_and(|end| is_version(end) || is_hex(end)))
}

#[cfg(test)]
mod tests {
    use super::is_file_of_crate;

    #[test]
    fn a_file_belongs_to_the_crate_whose_folder_holds_its_src() {
        for file in [
            "fast-mesh/src/lib.rs",
            "crates/fast_mesh/src/io/read.rs",
            "/home/u/.cargo/registry/src/index-1949cf8c6b5b557f/fast-mesh-1.2.3-rc.1/src/lib.rs",
            "/home/u/.cargo/git/checkouts/fast-mesh-0123456789abcdef/89abcde/src/lib.rs",
            r"C:\code\fast-mesh\src\lib.rs",
        ] {
            assert!(is_file_of_crate(file, "fast_mesh"), "{file}");
        }
        for file in
            ["src/fast_mesh.rs", "fast-mesh-io-1.0.0/src/lib.rs", "fast-mesh/app/src/main.rs"]
        {
            assert!(!is_file_of_crate(file, "fast_mesh"), "{file}");
        }
    }
}
