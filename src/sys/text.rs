//! Users' text, made fit for one line of a table.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::report::{Role, Tree};

/// Escapes what would move the cursor, break the line or reverse the text.
fn escaped(letter: char) -> String {
    let is_layout = matches!(letter, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}');
    if letter.is_control() || is_layout {
        letter.escape_default().to_string()
    } else {
        letter.to_string()
    }
}

pub fn escape(text: &str) -> String {
    text.chars().map(escaped).collect()
}

/// Escapes `text`, and cuts its middle out if it takes more than `columns`. The end of a path or
/// of a function's name says most, so more of it is kept.
pub fn fit(text: &str, columns: usize) -> String {
    if text.len() <= columns && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    // Bounds the work, also for letters of no width.
    if text.len() <= 8 * columns
        && let whole = escape(text)
        && whole.width() <= columns
    {
        return whole;
    }
    if let Some(shorter) = without_modules(text) {
        return fit(&shorter, columns);
    }
    let head = pieces(text.chars(), columns / 3);
    let mut tail = pieces(text.chars().rev(), columns.saturating_sub(columns / 3 + 1));
    tail.reverse();
    format!("{}…{}", head.concat(), tail.concat())
}

/// `<Type as Trait>::method` for a trait's method, whose modules would crowd out its type.
fn without_modules(function: &str) -> Option<String> {
    if !(function.starts_with('<') && function.len() < 4096 && function.contains(" as ")) {
        return None;
    }
    let paths = function.split_inclusive(|letter: char| "<>,&[( ".contains(letter));
    let shorter: String = paths
        .filter_map(
            |path| if path.starts_with(':') { Some(path) } else { path.rsplit("::").next() },
        )
        .collect();
    (shorter.len() < function.len()).then_some(shorter)
}

fn pieces(letters: impl Iterator<Item = char>, columns: usize) -> Vec<String> {
    let mut taken = 0;
    let fits = |piece: &String| {
        taken += piece.chars().map(|letter| letter.width().unwrap_or(0).max(1)).sum::<usize>();
        taken <= columns
    };
    letters.map(escaped).take_while(fits).collect()
}

/// For each row, its path: `profile.kind` or `outer > inner`. A long one is shortened, or a deep
/// tree would take the square of its size.
pub fn paths(tree: &Tree) -> Vec<String> {
    const LONGEST: usize = 240;
    let mut paths: Vec<String> = Vec::with_capacity(tree.rows().len());
    for row in tree.rows() {
        let (name, separator) =
            (fit(&row.name, LONGEST), if row.role == Role::Region { " > " } else { "." });
        paths.push(match row.parent {
            Some(parent) => fit(&format!("{}{separator}{name}", paths[parent]), LONGEST),
            None => name,
        });
    }
    paths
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

/// Keeps Markdown from reading anything in `text` as markup.
pub fn escape_markdown(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let is_in_word = |at: usize| {
        at > 0
            && letters[at - 1].is_alphanumeric()
            && letters.get(at + 1).is_some_and(|next| next.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        if "\\`*[]<>|~&#$@".contains(letter) || (letter == '_' && !is_in_word(at)) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
