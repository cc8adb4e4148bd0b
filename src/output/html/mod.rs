//! One page for a browser, with nothing to fetch.
//!
//! Users' text reaches it only through `maud`, which escapes it. None goes into a plot or the script.

mod diff;
mod distributions;
mod document;
mod plot;
mod ranks;
mod report;
mod scaling;
mod steps;
mod table;
mod tree;
mod wall_time;

pub use report::page as report;
