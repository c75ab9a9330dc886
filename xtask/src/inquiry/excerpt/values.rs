//! The expected and the actual value, where they are too long to show whole.

use similar::{Algorithm, DiffTag, capture_diff_slices};

const LABELS: &[&str] =
    &["expected", "actual", "want", "got", "received", "left", "right", "but was"];
/// What two long lines keep of their common start, in bytes.
const LEAD: usize = 30;

/// The label and the value in a line such as `  left: 9`.
fn labelled(line: &str) -> Option<(&str, &str)> {
    let (label, value) = line.split_once(':')?;
    let first = label.trim().trim_end_matches(" string").trim_end_matches(" value");
    is_label(first).then(|| (label, value.trim_start()))
}

fn is_label(word: &str) -> bool {
    LABELS.iter().any(|it| word.eq_ignore_ascii_case(it))
}

pub fn is_value(line: &str) -> bool {
    labelled(line).is_some() || line.contains(" != ")
}

/// `-` or `+`, for a line that one side of a diff has.
pub fn sign(line: &str) -> Option<char> {
    // pytest explains its operands after a `+`.
    let is_explanation = line.starts_with(" +  ");
    line.trim_start().chars().next().filter(|c| matches!(c, '-' | '+') && !is_explanation)
}

/// Whether it says which side a sign stands for, as `+ Received` does.
pub fn is_legend(line: &str) -> bool {
    let word = line.trim_start_matches([' ', '-', '+']).split(' ').next().unwrap_or_default();
    is_label(word)
}

/// Puts their diff in the place of two values of many lines, unless there is a diff already.
pub fn as_diff(lines: &mut Vec<String>) {
    let mut labels = (0..lines.len()).filter(|&at| labelled(&lines[at]).is_some());
    let (Some(first), Some(second)) = (labels.next(), labels.next()) else { return };
    if second == first + 1 && lines.len() == second + 1 || labels.next().is_some() {
        return;
    }
    if lines[..first].iter().any(|line| sign(line).is_some()) {
        return lines.truncate(first);
    } else if lines[first..].iter().any(|line| sign(line).is_some()) {
        return;
    }
    let [(old_label, old), (new_label, new)] = [first..second, second..lines.len()].map(|range| {
        let (label, start) = labelled(&lines[range.start]).unwrap_or_default();
        let rest = lines[range].iter().skip(1).map(String::as_str);
        (label.trim(), Vec::from_iter([start].into_iter().filter(|it| !it.is_empty()).chain(rest)))
    });
    if old == new {
        return;
    }
    let mut diff = vec![format!("- {old_label}"), format!("+ {new_label}")];
    for op in capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (tag, in_old, in_new) = op.as_tag_tuple();
        let mark = if tag == DiffTag::Equal { ' ' } else { '-' };
        diff.extend(old[in_old].iter().map(|line| format!("{mark} {line}")));
        diff.extend(new[in_new].iter().filter(|_| mark == '-').map(|line| format!("+ {line}")));
    }
    lines.splice(first.., diff);
}

/// Cuts the common start of two neighbouring values that would lose their difference at `width`.
pub fn align(lines: &mut Vec<String>, width: usize) {
    // JUnit has both on one line.
    if let Some(at) = lines.iter().position(|line| line.len() > width)
        && let Some((start, actual)) = lines[at].clone().split_once("> but was:")
        && let Some((lead, expected)) = start.split_once("expected:")
    {
        let parts = [lead.into(), format!("expected:{expected}>"), format!("but was:{actual}")];
        lines.splice(at..=at, parts.into_iter().filter(|part| !part.is_empty()));
    }
    let value_of = |line: &str| match labelled(line) {
        Some((_, value)) => Some(line.len() - value.len()),
        None => line.find(sign(line)?).map(|at| at + 1),
    };
    for at in 1..lines.len() {
        let pair = &mut lines[at - 1..=at];
        let (Some(a), Some(b)) = (value_of(&pair[0]), value_of(&pair[1])) else { continue };
        let same = pair[0][a..].chars().zip(pair[1][b..].chars()).take_while(|(a, b)| a == b);
        let common: usize = same.map(|(c, _)| c.len_utf8()).sum();
        if pair.iter().all(|line| line.len() <= width / 2) || common < 2 * LEAD {
            continue;
        }
        // The runner itself may have cut out the difference.
        let common = if pair[0][a..] == pair[1][b..] { LEAD } else { common };
        let cut = (0..=common - LEAD).rfind(|it| pair[0].is_char_boundary(a + it)).unwrap_or(0);
        for (line, start) in pair.iter_mut().zip([a, b]) {
            line.replace_range(start..start + cut, if cut == 0 { "" } else { "…" });
            *line = crate::text::clip(line, start + 3 * LEAD);
        }
    }
}
