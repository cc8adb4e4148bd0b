//! Names of rows, shortened so that they still say which row it is.
//!
//! Most long names are paths of functions, and cutting their middle out would lose what matters. So
//! a name is split into tokens, and those that say least are dropped first: modules, then generic
//! arguments, then the type. The function's own name goes last.

use std::cmp::Reverse;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::report::{Role, Tree};
use crate::sys::sort;
use crate::sys::text::{fit, fit_end, whole};

/// A longer name only has its middle cut out, which bounds the work.
const LONGEST_PARSED: usize = 2048;

/// For each row, its path: `profile.kind` or `outer > inner`. A long one is shortened, or a deep
/// tree would take the square of its size.
pub fn paths(tree: &Tree) -> Vec<String> {
    const LONGEST: usize = 240;
    let mut paths: Vec<String> = Vec::with_capacity(tree.rows().len());
    for row in tree.rows() {
        let (name, separator) =
            (shorten(&row.name, LONGEST), if row.role == Role::Region { " > " } else { "." });
        paths.push(match row.parent {
            Some(parent) => fit(&format!("{}{separator}{name}", paths[parent]), LONGEST),
            None => name,
        });
    }
    paths
}

/// `name`, escaped, in at most `columns`. A function's path loses its modules and generics first.
pub fn shorten(name: &str, columns: usize) -> String {
    let is_function = name.contains("::") || name.ends_with('>');
    let shorter = whole(name, columns);
    let shorter = shorter.or_else(|| is_function.then(|| drop_tokens(name, columns, &|_| false)));
    shorter.unwrap_or_else(|| fit(name, columns))
}

/// Each name without the leading modules that it does not need. It keeps the function's type or
/// module, and as much more as tells it from the other names.
pub fn without_modules<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let backwards = |name: &'a str| name.bytes().rev();
    let mut by_ending = names.to_vec();
    sort::by(&mut by_ending, |a, b| backwards(a).cmp(backwards(b)));
    by_ending.dedup();
    let shortest = |&name: &&'a str| {
        let at = by_ending.partition_point(|other| backwards(other).lt(backwards(name)));
        let shared =
            |other| backwards(name).zip(backwards(other)).take_while(|(a, b)| a == b).count();
        let neighbours =
            [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| by_ending.get(at).copied());
        let shared = neighbours.map(shared).max().unwrap_or(0);
        let endings = std::iter::successors(Some(name), |name| after_module(name));
        let is_enough = |rest: &&str| {
            let has_type = rest.starts_with(char::is_uppercase) && rest.contains("::");
            rest.len() > shared && (has_type || after_module(rest).is_some())
        };
        endings.take_while(is_enough).last().unwrap_or(name)
    };
    names.iter().map(shortest).collect()
}

fn after_module(path: &str) -> Option<&str> {
    let rest =
        path.trim_start_matches(|letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '_'));
    rest.strip_prefix("::")
}

/// Shortens the names of one table, so that different ones never read the same. `room` gives the
/// columns for the name with an index.
pub fn shorten_all(names: &[&str], room: &dyn Fn(usize) -> usize) -> Vec<String> {
    let rooms = || names.iter().enumerate().map(|(at, &name)| (name, room(at)));
    let clashing =
        tell_apart(rooms().filter(|&(name, room)| whole(name, room).is_none()).collect());
    let short = |(name, room)| match clashing.binary_search_by_key(&name, |short| short.name) {
        Ok(at) => whole(name, room).unwrap_or_else(|| clashing[at].text.clone()),
        Err(_) => shorten(name, room),
    };
    rooms().map(short).collect()
}

/// Of the `long` names, each with its room, those that [`shorten`] would make alike, in order. Each
/// gets a text of its own, which it has at any depth.
fn tell_apart(mut long: Vec<(&str, usize)>) -> Vec<ShortName<'_>> {
    sort::ascending(&mut long);
    long.dedup_by_key(|(name, _)| *name);
    // What clashes in the least room is ambiguous in any.
    let least = long.iter().map(|&(_, room)| room).min().unwrap_or(0);
    let plain = |(name, room)| ShortName { text: shorten(name, least), name, room, clashed: false };
    let mut long: Vec<_> = long.into_iter().map(plain).collect();
    for remedy in [by_own_tokens, by_first_difference, by_number] {
        sort::by(&mut long, |a, b| (&a.text, a.name).cmp(&(&b.text, b.name)));
        for alike in long.chunk_by_mut(|a, b| a.text == b.text).filter(|alike| alike.len() > 1) {
            remedy(alike);
            alike.iter_mut().for_each(|short| short.clashed = true);
        }
    }
    long.retain(|short| short.clashed);
    sort::by_key(&mut long, |short| short.name);
    long
}

struct ShortName<'a> {
    name: &'a str,
    room: usize,
    text: String,
    /// Whether its text has been that of another name.
    clashed: bool,
}

/// Keeps the tokens that not all of the names have.
fn by_own_tokens(alike: &mut [ShortName<'_>]) {
    let texts = |name| tokens(name).into_iter().map(move |token| &name[token.text]);
    let mut shared: Vec<&str> = texts(alike[0].name).collect();
    for short in &*alike {
        let own: Vec<&str> = texts(short.name).collect();
        shared.retain(|token| own.contains(token));
    }
    for short in alike {
        short.text = drop_tokens(short.name, short.room, &|token| !shared.contains(&token));
    }
}

/// Begins a little before the first letter in which a name differs from those most like it.
fn by_first_difference(alike: &mut [ShortName<'_>]) {
    for at in 0..alike.len() {
        let ShortName { name, room, .. } = alike[at];
        let neighbours = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| alike.get(at));
        let shared = |other: &ShortName<'_>| {
            name.chars().zip(other.name.chars()).take_while(|(a, b)| a == b).count()
        };
        let skipped = neighbours.map(shared).max().unwrap_or(0).saturating_sub(room / 4);
        let rest = name.char_indices().nth(skipped).map_or("", |(start, _)| &name[start..]);
        let cut = if skipped > 0 { "…" } else { "" };
        alike[at].text = format!("{cut}{}", fit_end(rest, room.saturating_sub(cut.width())));
    }
}

fn by_number(alike: &mut [ShortName<'_>]) {
    for (short, number) in alike.iter_mut().zip(1u64..) {
        let number = format!(" ({number})");
        short.text = fit_end(&short.text, short.room.saturating_sub(number.len())) + &number;
    }
}

/// What a token of a name is, from the first to be dropped to the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TokenKind {
    /// A module inside angle brackets. No ellipsis marks where it was.
    InnerModule,
    Module,
    /// A generic argument, with its depth in brackets and its position. The deepest and last go first.
    Argument(Reverse<(usize, usize)>),
    /// The type or module that the function is in.
    Owner,
    Function,
}

/// One identifier in a name.
struct Token {
    text: Range<usize>,
    kind: TokenKind,
}

fn tokens(name: &str) -> Vec<Token> {
    if name.len() > LONGEST_PARSED {
        return Vec::new();
    }
    let is_letter = |letter: char| letter.is_alphanumeric() || "_{}".contains(letter);
    let (mut tokens, mut start, mut brackets) = (Vec::new(), 0, 0usize);
    for piece in name.split_inclusive(|letter| !is_letter(letter)) {
        let end = start + piece.trim_end_matches(|letter| !is_letter(letter)).len();
        let kind = match brackets {
            0 => TokenKind::Module,
            _ if name[end..].starts_with("::") => TokenKind::InnerModule,
            _ => TokenKind::Argument(Reverse((brackets, start))),
        };
        tokens.extend((start < end && piece != "as ").then_some(Token { text: start..end, kind }));
        start += piece.len();
        if piece.ends_with('<') {
            brackets += 1;
        } else if piece.ends_with('>') && !name[..start].ends_with("->") {
            brackets = brackets.saturating_sub(1);
        }
    }
    let outer = tokens.iter_mut().rev().filter(|token| token.kind == TokenKind::Module);
    let named = outer.filter(|token| !name[token.text.clone()].starts_with('{'));
    named.zip([TokenKind::Function, TokenKind::Owner]).for_each(|(token, kind)| token.kind = kind);
    tokens
}

/// Drops the tokens that say least until the rest fit. Those that `is_own` go last.
fn drop_tokens(name: &str, columns: usize, is_own: &dyn Fn(&str) -> bool) -> String {
    let tokens = tokens(name);
    let Some(function) = tokens.iter().find(|token| token.kind == TokenKind::Function) else {
        return fit(name, columns);
    };
    let rank = |at: usize| (is_own(&name[tokens[at].text.clone()]), tokens[at].kind);
    let mut order: Vec<usize> =
        (0..tokens.len()).filter(|&at| tokens[at].kind != TokenKind::Function).collect();
    sort::by_key(&mut order, |&at| rank(at));
    let mut is_dropped = vec![false; tokens.len()];
    // Half of the inner modules would mislead, so they go together.
    for step in
        order.chunk_by(|&a, &b| rank(a) == rank(b) && tokens[a].kind == TokenKind::InnerModule)
    {
        step.iter().for_each(|&at| is_dropped[at] = true);
        if let Some(text) = whole(&without(name, &tokens, &is_dropped), columns) {
            return text;
        }
    }
    fit(&name[function.text.clone()], columns)
}

/// `name` with an ellipsis for each run of dropped tokens. Brackets stay in pairs.
fn without(name: &str, tokens: &[Token], is_dropped: &[bool]) -> String {
    let (mut text, mut end) = (String::with_capacity(name.len()), 0);
    for (token, &is_dropped) in tokens.iter().zip(is_dropped) {
        text += &name[end..token.text.start];
        end = token.text.end;
        if !is_dropped {
            text += &name[token.text.clone()];
            continue;
        }
        end += if name[end..].starts_with("::") { 2 } else { 0 };
        if token.kind != TokenKind::InnerModule {
            text.truncate(text.trim_end_matches([':', ',', ' ']).trim_end_matches(" as").len());
            text += if text.ends_with('…') { "" } else { "…" };
        }
    }
    text += &name[end..];
    while let Some(empty) = ["…<…>::", "…<…>", "……"].into_iter().find(|empty| text.contains(empty))
    {
        text = text.replace(empty, "…");
    }
    text
}
