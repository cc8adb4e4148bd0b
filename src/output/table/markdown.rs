//! Users' text, kept as text in GitHub's Markdown.
//!
//! GitHub finds mentions, references and emoji after it has removed backslashes and entities. Only
//! a code span hides text from all of them.

/// A line of a paragraph, in which only the words that need it become code.
pub fn prose(text: &str) -> String {
    let word = |word: &str| match word {
        "*" | "~" => format!("\\{word}"),
        _ if is_plain(word) => word.to_owned(),
        _ => code(word),
    };
    // A leading entity keeps the text from being read as a list, a rule or a fence.
    let guard = if text.starts_with(char::is_alphabetic) { "" } else { "&#8203;" };
    guard.to_owned() + &text.trim().split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// A cell of a table, where a bar would end even a code span.
pub fn cell(text: &str) -> String {
    let text = text.trim();
    if text.split(' ').all(is_plain) { text.to_owned() } else { code(text).replace('|', "\\|") }
}

fn code(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Whether GitHub would show `word` as it is, and not as markup, a link or an emoji.
fn is_plain(word: &str) -> bool {
    let parts = || word.split(|letter: char| !letter.is_ascii_alphanumeric());
    let is_markup = word.contains(|letter| "\\`*[]<>|~&#$@".contains(letter));
    let is_in_word = |(at, _)| {
        word[..at].ends_with(char::is_alphanumeric)
            && word[at + 1..].starts_with(char::is_alphanumeric)
    };
    let is_emphasis = !word.match_indices('_').all(is_in_word);
    let is_emoji = word.matches(':').count() > 1;
    let is_address = word.contains("://") || word.to_ascii_lowercase().contains("www.");
    let is_commit =
        parts().any(|part| part.len() >= 7 && part.bytes().all(|byte| byte.is_ascii_hexdigit()));
    // As GH-26, CVE-2024-1, and the tickets that a repository may link.
    let is_ticket = parts().zip(parts().skip(1)).any(|(prefix, number)| {
        let is_key = prefix.ends_with(|last: char| last.is_ascii_uppercase())
            || prefix.eq_ignore_ascii_case("gh");
        is_key && word.contains('-') && number.starts_with(|first: char| first.is_ascii_digit())
    });
    !(is_markup || is_emphasis || is_emoji || is_address || is_commit || is_ticket)
}
