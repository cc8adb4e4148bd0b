//! What makes an enum a set of kinds, and the macro that declares one.

use crate::account::KindTable;

/// An enum whose variants name the timers of a [`TimeProfile`](crate::TimeProfile).
///
/// [`ProfileKind`](crate::ProfileKind) is one, and [`kinds!`](crate::kinds!) declares others.
/// Do not implement it by hand.
pub trait Kinds: Copy + 'static {
    /// The name of this kind in tables, reports and tools, in snake case.
    fn label(self) -> &'static str {
        Self::table().label(self.index())
    }

    #[doc(hidden)]
    fn table() -> &'static KindTable;

    #[doc(hidden)]
    fn index(self) -> usize;
}

/// Declares your own kinds.
///
/// The enum gains a last variant `Total`. It implements [`Kinds`], `Display`, `Debug`, `Clone`,
/// `Copy`, `PartialEq`, `Eq` and `Hash`; further attributes and doc comments pass through.
/// Lower-level kinds are set apart in tables and have no global timer.
///
/// ```
/// use timeprofile::TimeProfile;
///
/// timeprofile::kinds! {
///     /// The phases of a finite element solver.
///     pub enum Phase { Assemble, LinearSolve } lower_level { Quadrature }
/// }
///
/// let fem = TimeProfile::<Phase>::with_kinds("fem");
/// let _assembling = fem.scope(Phase::Assemble);
/// assert_eq!(Phase::LinearSolve.to_string(), "linear_solve");
/// ```
#[macro_export]
macro_rules! kinds {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident { $($(#[$($top_attribute:tt)*])* $top:ident),* $(,)? }
        $(lower_level { $($(#[$($lower_attribute:tt)*])* $lower:ident),* $(,)? })?
    ) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        $visibility enum $name {
            $($(#[$($top_attribute)*])* $top,)*
            $($($(#[$($lower_attribute)*])* $lower,)*)?
            /// Runs while any other kind does.
            #[allow(dead_code)]
            Total,
        }

        impl $crate::Kinds for $name {
            #[inline]
            fn table() -> &'static $crate::__private::KindTable {
                static TABLE: $crate::__private::KindTable = $crate::__private::KindTable::new(|| {
                    $crate::__private::Labels::new(
                        &$crate::kinds!(@names $([$([$($top_attribute)*])*] $top)*),
                        &$crate::kinds!(@names $($([$([$($lower_attribute)*])*] $lower)*)?),
                    )
                });
                &TABLE
            }

            #[inline]
            fn index(self) -> usize {
                self as usize
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad($crate::Kinds::label(*self))
            }
        }
    };

    // A variant that `cfg` removes from the enum must leave the names too.
    (@names $($attributes:tt $variant:ident)*) => {{
        #[allow(unused_mut)]
        let mut names = ::std::vec![];
        $($crate::kinds!(@under_cfg $attributes { names.extend([stringify!($variant)]); });)*
        names
    }};
    (@under_cfg [] $body:block) => { $body };
    (@under_cfg [[cfg $condition:tt] $($rest:tt)*] $body:block) => {
        #[cfg $condition]
        $crate::kinds!(@under_cfg [$($rest)*] $body);
    };
    (@under_cfg [$other:tt $($rest:tt)*] $body:block) => {
        $crate::kinds!(@under_cfg [$($rest)*] $body);
    };
}
