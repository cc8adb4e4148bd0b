//! The text that says what a run writes.

use std::time::Duration;

use strum::VariantNames;

use super::RunError;
use crate::output::Format;
use crate::sys::file;
use crate::sys::text::fit;

const VARIABLE: &str = "TIMEPROFILE";
const MEBIBYTE: f64 = (1 << 20) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Report(Format),
    #[cfg(feature = "json")]
    Trace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub prints_table: bool,
    /// The paths as they were given, with `{rank}` and `{pid}`.
    pub files: Vec<(Content, String)>,
    pub every: Option<Duration>,
    pub skipped_crates: Vec<String>,
    pub syncs: bool,
    pub trace_bytes: usize,
    pub mpi_wait: Duration,
}

impl Options {
    /// The variable `TIMEPROFILE`, if it is set, replaces `given`.
    pub fn resolve(given: &str) -> Result<Self, RunError> {
        let (origin, parsed) = match std::env::var(VARIABLE) {
            Ok(text) if !text.trim().is_empty() => {
                ("in the variable TIMEPROFILE", Self::parse(&text))
            }
            Err(std::env::VarError::NotUnicode(_)) => {
                ("in the variable TIMEPROFILE", Err("it is not UTF-8".to_owned()))
            }
            _ => ("in the options of timeprofile", Self::parse(given)),
        };
        parsed.map_err(|problem| RunError::Options { origin, problem })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut options = Self {
            prints_table: false,
            files: Vec::new(),
            every: None,
            skipped_crates: Vec::new(),
            syncs: false,
            trace_bytes: 256 << 20,
            mpi_wait: Duration::from_secs(300),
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
                ("none" | "sync", Some(_)) => return Err(format!("`{key}` takes no value")),
                ("skip", _) => options.skipped_crates.push(needed("CRATE")?.replace('-', "_")),
                ("every", _) => options.every = Some(seconds("every", needed("SECONDS")?)?),
                ("mpiwait", _) => options.mpi_wait = seconds("mpi_wait", needed("SECONDS")?)?,
                ("tracelimit", _) => {
                    options.trace_bytes =
                        (number("trace_limit", needed("MIB")?, "mebibytes")? * MEBIBYTE) as usize
                }
                _ => {
                    let content = content(&key).ok_or_else(|| unknown(&key, name))?;
                    options.files.push((content, path(needed("PATH")?).to_owned()));
                }
            }
        }
        let has_output = options.prints_table || !options.files.is_empty();
        if is_silent && has_output {
            return Err("`none` asks for no output, but another option asks for one".to_owned());
        }
        if options.every.is_some() && options.files.is_empty() {
            return Err("`every` rewrites files, but none is named: add json=PATH".to_owned());
        }
        options.prints_table |= !has_output && !is_silent;
        Ok(options)
    }
}

fn path(value: &str) -> &str {
    match value {
        "-" | "stdout" => file::STDOUT,
        "stderr" => file::STDERR,
        _ => value,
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
        "flamegraph" => return needs("flamegraph"),
        _ => {}
    }
    let trace = cfg!(feature = "json").then_some(&"trace");
    let files: String =
        Format::VARIANTS.iter().chain(trace).map(|name| format!("{name}=PATH, ")).collect();
    format!(
        "unknown option `{}`; the options are table, {files}every=SECONDS, skip=CRATE, sync, trace_limit=MIB, mpi_wait=SECONDS and none",
        fit(name.trim(), 60)
    )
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
