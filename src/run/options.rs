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
use crate::sys::text::fit;

const VARIABLE: &str = "TIMEPROFILE";
const IN_VARIABLE: &str = "in the variable TIMEPROFILE";
const MEBIBYTE: f64 = (1 << 20) as f64;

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
    pub every: Option<Duration>,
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
    pub fn resolve(given: &str) -> Result<Self, RunError> {
        let (origin, parsed) = match std::env::var(VARIABLE) {
            Ok(text) if !text.trim().is_empty() => (IN_VARIABLE, Self::parse(&text)),
            Err(std::env::VarError::NotUnicode(_)) => (IN_VARIABLE, Err("it is not UTF-8".into())),
            _ => ("in the options of timeprofile", Self::parse(given)),
        };
        parsed.map_err(|problem| RunError::Options { origin, problem })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut options = Self {
            trace_bytes: 256 << 20,
            mpi_wait: Duration::from_secs(300),
            catches_signals: true,
            ..Self::default()
        };
        let mut is_silent = false;
        for option in text.split(',').filter(|option| !option.trim().is_empty()) {
            let (name, value) = option
                .split_once('=')
                .map_or((option, None), |(name, value)| (name, Some(value.trim())));
            let key: String =
                name.split_whitespace().collect::<String>().to_lowercase().replace(['_', '-'], "");
            let needed = |what: &str| {
                value
                    .filter(|value| !value.is_empty())
                    .ok_or_else(|| format!("`{0}` needs a value: {0}={what}", name.trim()))
            };
            match (key.as_str(), value) {
                ("table", None) => options.prints_table = true,
                ("none", None) => is_silent = true,
                ("sync", None) => options.syncs = true,
                ("all", None) => options.shows_all = true,
                ("none" | "sync" | "all", Some(_)) => {
                    return Err(format!("`{key}` takes no value"));
                }
                ("skip", _) => options.skipped_crates.push(needed("CRATE")?.replace('-', "_")),
                ("every", _) => options.every = Some(seconds("every", needed("SECONDS")?)?),
                ("mpiwait", _) => options.mpi_wait = seconds("mpi_wait", needed("SECONDS")?)?,
                ("signals", _) => options.catches_signals = switch("signals", needed("off")?)?,
                ("depth", _) => {
                    options.depth = Some(within("depth", needed("LEVELS")?, 1..=MAX_DEPTH)?)
                }
                ("minshare", _) => {
                    let percent = needed("PERCENT")?.trim_end_matches('%');
                    options.min_share = Some(within("min_share", percent, 0.0..=100.0)?)
                }
                ("width", _) => {
                    options.width = Some(within("width", needed("COLUMNS")?, 40..=1000)?)
                }
                ("tracelimit", _) => {
                    options.trace_bytes =
                        (number("trace_limit", needed("MIB")?, "mebibytes")? * MEBIBYTE) as usize
                }
                _ => {
                    let content = content(&key).ok_or_else(|| unknown(&key, name))?;
                    options.files.push((content, Template::parse(needed("PATH")?)?));
                }
            }
        }
        let has_output = options.has_output();
        if is_silent && has_output {
            return Err("`none` asks for no output, but another option asks for one".to_owned());
        }
        if options.every.is_some() && options.files.is_empty() {
            return Err("`every` rewrites files, but none is named: add json=PATH".to_owned());
        }
        options.prints_table |= !has_output && !is_silent;
        Ok(options)
    }

    pub fn has_output(&self) -> bool {
        self.prints_table || !self.files.is_empty()
    }
}

fn content(key: &str) -> Option<Content> {
    match key {
        #[cfg(feature = "json")]
        "trace" => Some(Content::Trace),
        _ => key.parse().ok().map(Content::Report),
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

fn switch(option: &str, value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err(format!("`{option}` is `on` or `off`, not `{}`", fit(value, 60))),
    }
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

fn number(option: &str, value: &str, unit: &str) -> Result<f64, String> {
    let number = value.parse().ok().filter(|number| (0.001..=1e9).contains(number));
    number.ok_or_else(|| {
        format!("`{option}` takes a number of {unit} from 0.001 to 1e9, not `{}`", fit(value, 60))
    })
}

fn seconds(option: &str, value: &str) -> Result<Duration, String> {
    number(option, value, "seconds").map(Duration::from_secs_f64)
}
