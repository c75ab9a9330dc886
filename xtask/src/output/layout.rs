//! Rows of text, and how they wrap on a terminal.

use super::terminal::{DIM, OUT, PLAIN};
use crate::text::{inert, masked};
use anstyle::Style;
use textwrap::{Options, WordSplitter};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// What lengths are reckoned by, wherever text is not wrapped more narrowly.
pub const USUAL_WIDTH: usize = 80;
/// With less room beside its label, a text starts on the next line.
const NARROWEST_TEXT: usize = 24;
const NARROW_INDENT: &str = "    ";

type Parts = Vec<(Style, String)>;

#[derive(Clone, Default)]
pub struct Row {
    label: String,
    parts: Parts,
    /// What stands in the label's place on further lines. `None` is never wrapped.
    hanging: Option<String>,
}

impl Row {
    pub fn blank() -> Self {
        Self::default()
    }

    /// Further lines are indented a little.
    pub fn new(parts: &[(Style, &str)]) -> Self {
        Self { hanging: Some("  ".into()), ..Self::verbatim("", parts) }
    }

    pub fn text(style: Style, text: &str) -> Self {
        Self::new(&[(style, text)])
    }

    /// Further lines start below the text.
    pub fn labelled(label: &str, parts: &[(Style, &str)]) -> Self {
        Self { hanging: Some(" ".repeat(label.width())), ..Self::verbatim(label, parts) }
    }

    /// Of code or output, with a gutter that ends in `| ` on every line.
    pub fn quoted(gutter: &str, style: Style, text: &str) -> Self {
        let hanging = format!("{:>1$}", "| ", gutter.width());
        let gutter = if text.is_empty() { gutter.trim_end() } else { gutter };
        Self {
            hanging: Some(hanging),
            ..Self::verbatim(gutter, &[(style, &text.replace('\t', "    "))])
        }
    }

    /// For what is copied, and so must stay on one line.
    pub fn verbatim(label: &str, parts: &[(Style, &str)]) -> Self {
        // Now, since a secret that is wrapped is no longer recognised.
        let parts = parts.iter().map(|&(style, text)| (style, masked(&inert(text)))).collect();
        Self { label: label.into(), parts, hanging: None }
    }

    pub fn map_text(mut self, edit: impl Fn(&str) -> String) -> Self {
        self.parts.iter_mut().for_each(|(_, text)| *text = edit(text));
        self
    }

    fn plain(&self) -> String {
        self.parts.iter().map(|(_, text)| text.as_str()).collect()
    }

    fn lines(&self, width: Option<usize>) -> Vec<Parts> {
        let plain = self.plain();
        let line = |label: &str, parts: Parts| [vec![(DIM, label.to_owned())], parts].concat();
        let overflows = |width: &usize| self.label.width() + plain.width() > *width;
        let (Some(width), Some(hanging)) = (width.filter(overflows), &self.hanging) else {
            return vec![line(&self.label, self.parts.clone())];
        };
        let (mut lines, mut label, mut hanging) = (Vec::new(), &*self.label, &**hanging);
        if width < label.width() + NARROWEST_TEXT && !label.is_empty() && hanging.trim().is_empty()
        {
            lines.extend((!label.trim().is_empty()).then(|| line(label.trim_end(), Vec::new())));
            (label, hanging) = (NARROW_INDENT, NARROW_INDENT);
        }
        let room = width.saturating_sub(hanging.width()).max(2);
        let options = Options::new(room).word_splitter(WordSplitter::NoHyphenation);
        let mut end = 0;
        for piece in textwrap::wrap(&plain, options) {
            let start = end + plain[end..].find(&*piece).unwrap_or(0);
            end = start + piece.len();
            lines.push(line(label, self.between(start, end)));
            label = hanging;
        }
        lines
    }

    fn between(&self, start: usize, end: usize) -> Parts {
        let mut offset = 0;
        let cut = |(style, text): &(Style, String)| {
            let [from, to] = [start, end].map(|at| at.saturating_sub(offset).min(text.len()));
            offset += text.len();
            (*style, text[from..to].to_owned())
        };
        self.parts.iter().map(cut).collect()
    }
}

/// The lines that rows take on a terminal of the usual width.
pub fn height(rows: &[Row]) -> usize {
    let of_row = |row: &Row| match row.hanging {
        Some(_) => row.lines(Some(USUAL_WIDTH)).len(),
        None => (row.label.width() + row.plain().width()).div_ceil(USUAL_WIDTH).max(1),
    };
    rows.iter().map(of_row).sum()
}

/// The columns of the terminal on stdout, if there is one that knows its size.
pub fn width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    Some(usize::from(size.ws_col)).filter(|&columns| columns > 0)
}

pub fn print(rows: &[Row]) {
    let width = width();
    for line in rows.iter().flat_map(|row| row.lines(width)) {
        let parts = line.iter().filter(|(_, text)| !text.is_empty());
        let style = |style, text: &str| if text.trim().is_empty() { PLAIN } else { style };
        OUT.styled(&Vec::from_iter(parts.map(|(it, text)| (style(*it, text), text.as_str()))));
    }
}

/// At most so many columns of a text. The middle goes, since names differ at their ends.
pub fn squeezed(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let take = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        let fits =
            |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|it| room = it).is_some();
        chars.take_while(fits).collect()
    };
    let start = take(&mut text.chars(), columns / 3);
    let end = take(&mut text.chars().rev(), columns.saturating_sub(columns / 3 + 1));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// As many of the names as fit in so many columns, and the number of the rest.
pub fn listed(names: impl ExactSizeIterator<Item = String>, columns: usize) -> String {
    let total = names.len();
    let rest = |shown: usize| match total - shown {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let (mut text, mut shown) = (String::new(), 0);
    for name in names {
        let room = columns.saturating_sub(rest(shown + 1).len());
        match shown {
            0 => text = squeezed(&name, room.max(12)),
            _ if text.width() + 2 + name.width() <= room => text += &format!(", {name}"),
            _ => break,
        }
        shown += 1;
    }
    text + &rest(shown)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn shown(row: &Row, width: usize) -> Vec<String> {
        let plain = |line: Parts| line.into_iter().map(|(_, text)| text).collect();
        row.lines(Some(width)).into_iter().map(plain).collect()
    }

    #[test]
    fn text_hangs_beside_its_label_or_below_it() {
        let row =
            Row::labelled("  why  ", &[(PLAIN, "It fails 日本語 "), (DIM, "in all of its runs.")]);
        assert_eq!(shown(&row, 31), ["  why  It fails 日本語 in all", "       of its runs."]);
        assert_eq!(
            shown(&row, 20),
            ["  why", "    It fails 日本語", "    in all of its", "    runs."]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn wrapping_keeps_the_width_and_every_character(
            one in "[a é日-]{0,60}", other in "[b 本]{0,60}", width in 12usize..60,
        ) {
            let lines = shown(&Row::labelled("  x  ", &[(PLAIN, &one), (DIM, &other)]), width);
            prop_assert!(lines.iter().all(|line| line.width() <= width), "{:?}", lines);
            let letters = |text: String| text.replace(' ', "");
            prop_assert_eq!(letters(lines.concat()), letters(format!("x{one}{other}")));
        }
    }
}
