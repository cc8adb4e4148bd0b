//! The macros that open a region until the end of the block.

/// Times the rest of the block as a region.
///
/// The name is a literal, a format string with its arguments, or any `Display` value. An `id`
/// picks the region's colour and its CrayPat region.
///
/// ```
/// # let (level, field) = (2, String::from("pressure"));
/// timeprofile::region!("assemble");
/// timeprofile::region!("level {}", level);
/// timeprofile::region!(field);
/// timeprofile::region!(id: 3, "pressure");
/// ```
///
/// Without the `enable` feature the arguments are not evaluated.
#[macro_export]
macro_rules! region {
    (id: $id:expr, $($name:tt)+) => {
        $crate::region!(@with ::core::option::Option::Some($id), $($name)+);
    };
    (@with $id:expr, $format:literal $($arguments:tt)*) => {
        $crate::region!(@open open($id, ::core::format_args!($format $($arguments)*)));
    };
    (@with $id:expr, $name:expr $(,)?) => {
        $crate::region!(@with $id, "{}", $name);
    };
    (@open $open:ident($($argument:expr),*)) => {
        let _region = if $crate::__private::ENABLED {
            $crate::Region::$open($crate::region!(@site), $($argument),*)
        } else {
            $crate::Region::inert()
        };
    };
    (@site) => {{
        static SITE: $crate::__private::Site =
            $crate::__private::Site { module: ::core::module_path!() };
        &SITE
    }};
    (@item) => {{
        fn here() {}
        ::core::any::type_name_of_val(&here)
    }};
    // For `function!` and `timed`.
    (@function) => {
        $crate::region!(@open open_function($crate::region!(@item)));
    };
    (@function $name:literal) => {
        $crate::region!(@open open_literal($name));
    };
    (@future [] $future:expr) => {
        $crate::Timed::of_function($crate::region!(@site), $crate::region!(@item), $future)
    };
    (@future [$name:literal] $future:expr) => {
        $crate::Timed::of_literal($crate::region!(@site), $name, $future)
    };
    (@with $($wrong:tt)*) => {
        ::core::compile_error!("expected a name, or a format string and its arguments");
    };
    ($($name:tt)+) => {
        $crate::region!(@with ::core::option::Option::None, $($name)+);
    };
}

/// Times the rest of the block as a region whose time is waiting for other ranks or threads.
///
/// The name is given as for [`region!`]. Reports never blame a rank for its waiting, and name the
/// rank that it waits for. The time is also waiting in the kinds that run meanwhile.
///
/// ```
/// # fn barrier() {}
/// timeprofile::wait!("halo");
/// barrier();
/// ```
#[macro_export]
macro_rules! wait {
    ($format:literal $($arguments:tt)*) => {
        $crate::region!(@open open_wait(::core::format_args!($format $($arguments)*)));
    };
    ($name:expr $(,)?) => {
        $crate::wait!("{}", $name);
    };
}

/// Times the rest of the function as a region, named by the function's path.
///
/// ```
/// fn assemble() {
///     timeprofile::function!();
/// }
/// ```
#[macro_export]
macro_rules! function {
    () => {
        $crate::region!(@function);
    };
}
