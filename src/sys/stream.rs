//! Recognising the output paths that are streams: pipes, devices and the program's own
//! descriptors. A stream is written to in place, whereas a file is replaced (see `file.rs`).

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

pub const STDOUT: &str = "/dev/stdout";
pub const STDERR: &str = "/dev/stderr";
const DESCRIPTOR_FOLDERS: [&str; 2] = ["/dev/fd", "/proc/self/fd"];

/// A descriptor counts as a stream even if the shell has redirected it to a regular file.
pub fn is_stream(path: &Path) -> bool {
    descriptor(path).is_some()
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The descriptor of this process that `path` stands for, if any.
///
/// Such a path must not be opened again. If it leads to a file, the two descriptors would each have
/// their own position, and the program would write over our text.
pub fn descriptor(path: &Path) -> Option<i32> {
    match path.to_str()? {
        STDOUT => Some(1),
        STDERR => Some(2),
        _ => {
            let number =
                DESCRIPTOR_FOLDERS.iter().find_map(|folder| path.strip_prefix(folder).ok())?;
            number.to_str()?.parse().ok().filter(|&number| number >= 0)
        }
    }
}

/// Opens a stream for ordinary writes, which may block. `polled.rs` has writes that can give up.
pub fn open_blocking(path: &Path) -> io::Result<Box<dyn Write>> {
    Ok(match descriptor(path) {
        Some(1) => Box::new(io::stdout().lock()),
        Some(2) => Box::new(io::stderr().lock()),
        _ => Box::new(File::options().append(true).open(path)?),
    })
}
