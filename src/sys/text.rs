//! Fitting users' names into one line of a table: escaping, measuring, cutting and wrapping.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a letter would move the cursor, break the line or reverse the text.
fn is_disruptive(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
}

fn escaped(letter: char) -> String {
    if is_disruptive(letter) { letter.escape_default().to_string() } else { letter.to_string() }
}

pub fn escape(text: &str) -> String {
    if text.contains(is_disruptive) { text.chars().map(escaped).collect() } else { text.to_owned() }
}

/// The escaped `text`, or `None` if it is wider than `columns`.
pub fn whole(text: &str, columns: usize) -> Option<String> {
    // This bounds the work for a huge name, even one made of letters that have no width.
    if text.len() > 8 * columns {
        return None;
    }
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return (text.len() <= columns).then(|| text.to_owned());
    }
    Some(escape(text)).filter(|whole| whole.width() <= columns)
}

/// Escapes `text`, and cuts its middle out if it takes more than `columns`. The end of a path says
/// most, so more of it is kept.
pub fn fit(text: &str, columns: usize) -> String {
    cut(text, columns / 3, columns)
}

/// As [`fit`], but cuts the end off.
pub fn fit_end(text: &str, columns: usize) -> String {
    cut(text, columns.saturating_sub(1), columns)
}

/// Keeps `head` columns from the start of the text, and fills the rest from its end.
fn cut(text: &str, head: usize, columns: usize) -> String {
    whole(text, columns).unwrap_or_else(|| {
        let mut tail = pieces(text.chars().rev(), columns.saturating_sub(head + 1));
        tail.reverse();
        format!("{}…{}", pieces(text.chars(), head).concat(), tail.concat())
    })
}

/// As many escaped letters as fit into `columns`.
fn pieces(letters: impl Iterator<Item = char>, columns: usize) -> Vec<String> {
    let mut taken = 0;
    let fits = |piece: &String| {
        taken += piece.chars().map(|letter| letter.width().unwrap_or(0).max(1)).sum::<usize>();
        taken <= columns
    };
    letters.map(escaped).take_while(fits).collect()
}

/// Joins `parts` into lines of at most `columns`.
pub fn wrap(
    parts: impl IntoIterator<Item = String>,
    separator: &str,
    columns: usize,
) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut() {
            Some(line) if line.width() + separator.width() + part.width() <= columns => {
                line.extend([separator, &part])
            }
            _ => lines.push(part),
        }
    }
    lines
}

/// Makes an error's `Debug` print its message, since `unwrap` and a failing `main` show `Debug`.
macro_rules! debug_as_display {
    ($error:ty) => {
        impl std::fmt::Debug for $error {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use debug_as_display;
