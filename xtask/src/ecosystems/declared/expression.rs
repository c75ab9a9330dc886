//! As much of GitHub Actions' expressions as says which steps run for one cell of a matrix.

use super::script::UNKNOWN;
use crate::text::pattern;
use regex_lite::{Captures, Regex};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Values by their full names, such as `matrix.os`.
pub type Context = BTreeMap<String, String>;

/// `text` with each `${{ … }}` worked out, or [`UNKNOWN`] in its place.
pub fn filled(text: &str, context: &Context) -> String {
    static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\$\{\{(.*?)\}\}"]));
    let fill = |found: &Captures| value(&found[1], context).unwrap_or_else(|| UNKNOWN.into());
    EXPRESSION.replace_all(text, fill).into_owned()
}

/// For an `if`. `None` where it depends on something that we do not know.
pub fn holds(condition: &str, context: &Context) -> Option<bool> {
    let bare = condition.trim().trim_start_matches("${{").trim_end_matches("}}");
    value(bare, context).map(|value| is_true(&value))
}

fn is_true(value: &str) -> bool {
    !["", "false", "0"].contains(&value)
}

/// `||` gives its first true operand and `&&` its first false one, or else each gives its last.
fn value(expression: &str, context: &Context) -> Option<String> {
    fn until(is_wanted: bool, operands: impl Iterator<Item = Option<String>>) -> Option<String> {
        let mut last = None;
        for operand in operands {
            if is_true(last.insert(operand?)) == is_wanted {
                break;
            }
        }
        last
    }
    let all = |part: &str| until(false, part.split("&&").map(|it| comparison(it.trim(), context)));
    until(true, expression.split("||").map(all))
}

fn comparison(text: &str, context: &Context) -> Option<String> {
    let both = |(left, right): (&str, &str)| {
        Some((operand(left, context)?.to_lowercase(), operand(right, context)?.to_lowercase()))
    };
    for (operator, if_equal) in [("==", true), ("!=", false)] {
        if let Some(sides) = text.split_once(operator) {
            return both(sides).map(|(left, right)| ((left == right) == if_equal).to_string());
        }
    }
    let (is_negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
    let outcome = match text.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some(("always" | "success", "")) => true,
        Some(("cancelled" | "failure", "")) => false,
        Some((function, arguments)) => {
            let (text, part) = both(arguments.split_once(',')?)?;
            match function.trim() {
                "contains" => text.contains(&part),
                "startsWith" => text.starts_with(&part),
                "endsWith" => text.ends_with(&part),
                _ => return None,
            }
        }
        None if is_negated => is_true(&operand(text, context)?),
        None => return operand(text, context),
    };
    Some((outcome != is_negated).to_string())
}

fn operand(text: &str, context: &Context) -> Option<String> {
    let text = text.trim();
    let literal = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    match (literal, text) {
        (Some(literal), _) => Some(literal.into()),
        (_, "true" | "false") => Some(text.into()),
        (_, "runner.os") => Some("Linux".into()),
        (_, "github.workspace") => Some(".".into()),
        (_, "github.event_name") => Some("pull_request".into()),
        // A key that only other cells have is empty in this one.
        _ if text.starts_with("matrix.") => Some(context.get(text).cloned().unwrap_or_default()),
        _ => context.get(text).cloned(),
    }
}
