//! Parsing the options of a run, such as `table,json=run.json,every=60`. [`crate::init`] documents
//! them.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use strum::VariantNames;

use super::RunError;
use super::paths::Template;
use crate::output::Format;
use crate::report::MAX_DEPTH;
use crate::sys::console::warn_first_time;
use crate::sys::enable::ENABLED;
use crate::sys::text::fit;

const VARIABLE: &str = "TIMEPROFILE";
const MEBIBYTE: f64 = (1 << 20) as f64;
/// The seconds and mebibytes that an option may give.
const AMOUNTS: RangeInclusive<f64> = 0.001..=1e9;

/// Decides about a slip: a wrong option, or a path that cannot be written. An error refuses the run,
/// and `Ok` opens it with all that is right.
pub type OnSlip<'a> = &'a dyn Fn(RunError) -> Result<(), RunError>;

/// How often snapshots are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Every {
    /// The periods grow with the run: see `snapshots.rs`.
    #[default]
    Growing,
    Period(Duration),
    Never,
}

/// What an output holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// The tables, for whoever watches standard error.
    Console,
    Report(Format),
    #[cfg(feature = "json")]
    Trace,
}

impl Content {
    pub fn is_trace(self) -> bool {
        !matches!(self, Self::Console | Self::Report(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub prints_table: bool,
    pub files: Vec<(Content, Template)>,
    is_silent: bool,
    pub every: Every,
    pub skipped_crates: Vec<String>,
    pub syncs: bool,
    pub trace_bytes: usize,
    pub mpi_wait: Duration,
    pub catches_signals: bool,
    pub shows_all: bool,
    pub depth: Option<usize>,
    pub min_share: Option<f64>,
    pub width: Option<usize>,
}

impl Options {
    /// The variable `TIMEPROFILE`, if it is set, replaces `given`.
    pub fn resolve(given: &str, on_slip: OnSlip<'_>) -> Result<Self, RunError> {
        let (origin, text) = match variable() {
            Some(text) => ("in the variable TIMEPROFILE", text),
            None => ("in the options of timeprofile", given.into()),
        };
        let slip = |problem| on_slip(RunError::Options { origin, problem });
        let mut options = Self {
            trace_bytes: 256 << 20,
            mpi_wait: Duration::from_secs(300),
            catches_signals: true,
            ..Self::default()
        };
        for option in text.as_encoded_bytes().split(|&byte| byte == b',') {
            let option = str::from_utf8(option).map_err(|_| "it is not UTF-8".to_owned());
            option.and_then(|option| options.set(option)).or_else(slip)?;
        }
        if options.is_silent && options.has_output() {
            slip("`none` asks for no output, but another option asks for one".to_owned())?;
        }
        if matches!(options.every, Every::Period(_)) && options.files.is_empty() {
            slip("`every` rewrites files, but none is named: add json=PATH".to_owned())?;
        }
        options.prints_table |= !options.has_output() && !options.is_silent;
        Ok(options)
    }

    /// Applies one option, such as `depth=3`. A wrong one changes nothing.
    fn set(&mut self, option: &str) -> Result<(), String> {
        let (name, value) = option
            .split_once('=')
            .map_or((option, None), |(name, value)| (name, Some(value.trim())));
        let key = name
            .to_lowercase()
            .replace(|letter: char| letter.is_whitespace() || "_-".contains(letter), "");
        let needed = |what: &str| {
            let value = value.filter(|value| !value.is_empty());
            value.ok_or_else(|| format!("`{0}` needs a value: {0}={what}", name.trim()))
        };
        let seconds =
            |option| within(option, needed("SECONDS")?, AMOUNTS).map(Duration::from_secs_f64);
        match (key.as_str(), value.map(str::to_lowercase).as_deref()) {
            _ if option.trim().is_empty() => {}
            ("table", None) => self.prints_table = true,
            ("none", None) => self.is_silent = true,
            ("sync", None) => self.syncs = true,
            ("all", None) => self.shows_all = true,
            ("none" | "sync" | "all", Some(_)) => return Err(format!("`{key}` takes no value")),
            ("skip", _) => self.skipped_crates.push(needed("CRATE")?.replace('-', "_")),
            ("every", Some("0" | "off")) => self.every = Every::Never,
            ("every", _) => self.every = Every::Period(seconds("every")?),
            ("mpiwait", _) => self.mpi_wait = seconds("mpi_wait")?,
            ("signals", Some(switch @ ("on" | "off"))) => self.catches_signals = switch == "on",
            ("signals", _) => return Err("`signals` is `on` or `off`".to_owned()),
            ("depth", _) => self.depth = Some(within("depth", needed("LEVELS")?, 1..=MAX_DEPTH)?),
            ("minshare", _) => {
                let percent = needed("PERCENT")?.trim_end_matches('%');
                self.min_share = Some(within("min_share", percent, 0.0..=100.0)?)
            }
            ("width", _) => self.width = Some(within("width", needed("COLUMNS")?, 40..=1000)?),
            ("tracelimit", _) => {
                let mebibytes = within("trace_limit", needed("MIB")?, AMOUNTS)?;
                self.trace_bytes = (mebibytes * MEBIBYTE) as usize
            }
            #[cfg(feature = "json")]
            ("trace", _) => self.files.push((Content::Trace, Template::parse(needed("PATH")?)?)),
            _ => {
                let format = key.parse().map_err(|_| unknown(&key, name))?;
                self.files.push((Content::Report(format), Template::parse(needed("PATH")?)?));
            }
        }
        Ok(())
    }

    pub fn has_output(&self) -> bool {
        self.prints_table || !self.files.is_empty()
    }
}

fn variable() -> Option<std::ffi::OsString> {
    std::env::var_os(VARIABLE).filter(|text| !text.to_string_lossy().trim().is_empty())
}

/// Whoever sets the variable expects a report, and should learn why there is none.
#[inline]
pub fn warn_if_compiled_out() {
    if !ENABLED && variable().is_some() {
        warn_first_time!(
            "{VARIABLE} is set, but this program was built without the cargo feature `enable`"
        );
    }
}

fn unknown(key: &str, name: &str) -> String {
    let needs = |feature| format!("`{key}` needs the cargo feature `{feature}` of timeprofile");
    match key {
        "json" | "csv" | "hatchet" | "trace" => return needs("json"),
        "flamegraph" | "html" => return needs(key),
        _ => {}
    }
    let trace = cfg!(feature = "json").then_some(&"trace");
    let files: String =
        Format::VARIANTS.iter().chain(trace).map(|name| format!("{name}=PATH, ")).collect();
    format!(
        "unknown option `{}`; the options are table, {files}every=SECONDS, all, depth=LEVELS, min_share=PERCENT, width=COLUMNS, signals=off, skip=CRATE, sync, trace_limit=MIB, mpi_wait=SECONDS and none",
        fit(name.trim(), 60)
    )
}

fn within<T: FromStr + PartialOrd + Display>(
    option: &str,
    value: &str,
    range: RangeInclusive<T>,
) -> Result<T, String> {
    value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        format!("`{option}` takes a number from {least} to {most}, not `{}`", fit(value, 60))
    })
}
