//! Foreign text as GitHub-flavoured Markdown that renders as that text and nothing more.

use crate::text::{inert, masked, safe_line};

/// GitHub looks for mentions and references after it has decoded entities, so escaping `@` is not
/// enough. A character without width has to split the word.
const SPLITTER: &str = "&#8203;";

/// A name or a path, in a code font.
pub fn code(text: &str, limit: usize) -> String {
    format!("<code>{}</code>", escaped(&safe_line(text, limit)))
}

/// A sentence. What it has between backticks gets a code font.
pub fn prose(text: &str, limit: usize) -> String {
    let line = safe_line(text, limit);
    if line.matches('`').count() % 2 == 1 {
        return escaped(&line);
    }
    let render = |(index, part)| match index % 2 {
        0 => escaped(part),
        _ => format!("<code>{}</code>", escaped(part)),
    };
    line.split('`').enumerate().map(render).collect()
}

/// Lines of code or output. Nothing splits a word here, since GitHub links nothing in a block, and
/// a command must be copied as it is.
pub fn block(language: &str, lines: &[String]) -> String {
    let mut html = String::new();
    for c in masked(&inert(&lines.join("\n"))).chars() {
        match c {
            '\n' | '<' | '>' | '&' | '`' | '@' | '|' | '#' => {
                html += &format!("&#{};", u32::from(c))
            }
            _ => html.push(c),
        }
    }
    format!("<pre lang=\"{language}\"><code>{html}</code></pre>")
}

/// Entities, unlike backslashes, work alike in a table, a paragraph and an HTML block.
fn escaped(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => true,
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || !after.starts_with(char::is_alphanumeric)
            }
            // At the start of a line these would begin a list or underline a heading.
            '-' | '+' | '=' | '.' | ')' => before.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        if is_markup {
            out += &format!("&#{};", u32::from(c));
        } else {
            out.push(c);
        }
        let follows = |word: &str| {
            let start = at.checked_sub(word.len()).and_then(|start| line.get(start..at));
            start.is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let is_number_next = after.starts_with(|next: char| next.is_ascii_digit());
        let starts_link = match c {
            '@' => true,
            '#' => is_number_next,
            '-' => is_number_next && follows("gh"),
            ':' => after.starts_with("//"),
            'w' | 'W' => after.starts_with('.') && follows("ww"),
            _ => false,
        };
        if starts_link {
            out.push_str(SPLITTER);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn rendered(markdown: &str) -> String {
        let entity = regex_lite::Regex::new(r"&#(\d+);").unwrap();
        let decode = |found: &regex_lite::Captures| {
            char::from_u32(found[1].parse().unwrap()).unwrap().to_string()
        };
        entity.replace_all(markdown, decode).into_owned()
    }

    #[test]
    fn ordinary_text_stays_readable() {
        assert_eq!(code("cart::adds_tax (a.b-c)", 99), "<code>cart::adds_tax (a.b-c)</code>");
        assert_eq!(prose("Fix `total()`, then push.", 99), "Fix <code>total()</code>, then push.");
    }

    #[test]
    fn nothing_links_or_starts_a_block() {
        for text in ["@a", "#12", "GH-12", "https://a.test", "www.a.test"] {
            assert!(prose(text, 99).contains(SPLITTER), "{text}");
        }
        assert_eq!(prose("1. a", 99), "1&#46; a");
        assert_eq!(prose("- a", 99), "&#45; a");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_text_renders_as_itself(text in crate::output::hostile_text()) {
            let line = safe_line(&text, 999);
            let markdown = escaped(&line);
            prop_assert!(!markdown.contains(['<', '>', '[', '|', '`', '\\', '*', '\n']));
            let shown = rendered(&markdown);
            prop_assert!(shown.split('@').skip(1).all(|rest| rest.starts_with('\u{200b}')), "{}", shown);
            prop_assert_eq!(shown.replace('\u{200b}', ""), line.replace('\u{200b}', ""));
        }
    }
}
