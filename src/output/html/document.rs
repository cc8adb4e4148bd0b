//! What the pages of a report, a comparison and a study have in common.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Whatever a page holds, the browser will fetch nothing for it.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// A whole page. `kind` says what it shows, and `opening` stands between the title and the first
/// section. Each section has a title, and is left out if it has no body.
pub fn document(
    kind: &str,
    title: &str,
    opening: Markup,
    sections: &[(&str, Option<Markup>)],
) -> String {
    let sections = sections.iter().filter_map(|(title, body)| {
        Some((title.to_lowercase().replace(' ', "-"), title, body.as_ref()?))
    });
    let sections: Vec<_> = sections.collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · timeprofile " (kind) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p.eyebrow { "timeprofile " (kind) }
                    nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                }
                main {
                    h1 { (title) }
                    (opening)
                    @for (id, title, body) in &sections {
                        section id=(id) { h2 { (title) } (body) }
                    }
                }
            }
        }
    };
    page.into_string()
}

/// The tables' words without the mark that points at a row, and with a capital.
pub fn sentence(words: &str) -> String {
    let mut letters = words.trim_start_matches("◀ ").chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The `parts` one after another, or `None` if there are none.
pub fn joined(parts: impl IntoIterator<Item = Markup>) -> Option<Markup> {
    let text: String = parts.into_iter().map(Markup::into_string).collect();
    (!text.is_empty()).then_some(PreEscaped(text))
}
