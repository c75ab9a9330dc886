//! Builds a prompt from our instructions and the change's text, bounded and with secrets masked.

use crate::change::Change;
use crate::text::{clip, digest, inert, masked};
use anyhow::Result;
use regex_lite::Regex;
use std::sync::LazyLock;

const VERDICTS: &str = include_str!("../../prompts/verdicts.md");
const MATERIAL: &str = include_str!("../../prompts/material.md");

/// With the callers' own parts, a prompt stays under 128 kB, which all three CLIs accept.
const DIFF_BYTES: usize = 48_000;
const MESSAGES_BYTES: usize = 4_000;
const FILE_LIST_BYTES: usize = 4_000;
const MAX_DIFF_READ: usize = 8 << 20;
/// A smaller piece of a file says nothing, so it is better to show fewer files.
const SMALLEST_SHARE: usize = 1_200;

/// Well-known shapes of credentials, for those that the change itself carries.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
        r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{20,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ];
    Regex::new(&shapes.join("|")).expect("the pattern is valid")
});

/// Fills in the definitions that all prompts share.
pub fn instructions(template: &str) -> String {
    template.replace("{{verdicts}}", VERDICTS)
}

#[derive(Default)]
pub struct Material(Vec<(String, String)>);

impl Material {
    /// The commit messages and the diff. The files in `first` are the last to be left out.
    pub fn of(change: &Change, first: &[&str]) -> Result<Self> {
        let mut material = Self::default();
        material.add("commit messages", &change.messages(), MESSAGES_BYTES);
        material.add("changed files", &change.files.join("\n"), FILE_LIST_BYTES);
        let diff = fitted_diff(&masked(&change.diff(MAX_DIFF_READ)?), first);
        material.add("diff", &diff, DIFF_BYTES);
        Ok(material)
    }

    pub fn add(&mut self, title: &str, text: &str, limit: usize) {
        let text = clip(&masked(&inert(text)), limit);
        if !text.trim().is_empty() {
            let safe = defused(&CREDENTIAL.replace_all(&text, "***"));
            self.0.push((title.into(), clip(&safe, limit)));
        }
    }

    pub fn after(&self, template: &str) -> String {
        // No text can hold its own digest, so none can close its part early.
        let tag = &digest(self.0.iter().map(|(_, text)| text.as_str()).collect::<String>())[..16];
        let part = |(title, text): &(String, String)| {
            format!("\n=== {tag} begin {title}\n{}\n=== {tag} end {title}\n", text.trim_end())
        };
        let parts: String = self.0.iter().map(part).collect();
        format!("{}\n{}{parts}", instructions(template), MATERIAL.replace("{{tag}}", tag))
    }
}

/// The lines of a file from `first`, counted from 1, each with its number.
pub fn numbered(path: &str, text: &str, first: usize, count: usize) -> String {
    let text = masked(text);
    let lines = text.lines().zip(1..).skip(first.saturating_sub(1)).take(count);
    let lines: String =
        lines.map(|(line, number)| format!("{number} {}\n", clip(line, 300))).collect();
    format!("{path}:\n{lines}")
}

/// Cuts the longest pieces first, so that one huge file cannot crowd out the rest.
pub fn shared_out(pieces: &[String], budget: usize) -> String {
    let pieces = &pieces[..pieces.len().min(budget / 100)];
    let mut lengths: Vec<usize> = pieces.iter().map(String::len).collect();
    lengths.sort_unstable();
    let (mut left, mut share) = (budget.saturating_sub(pieces.len()), budget);
    for (index, length) in lengths.iter().enumerate() {
        share = left / (lengths.len() - index);
        if *length > share {
            break;
        }
        left -= length;
    }
    pieces.iter().map(|piece| clip(piece, share.max(SMALLEST_SHARE)) + "\n").collect()
}

fn fitted_diff(diff: &str, first: &[&str]) -> String {
    let (mut wanted, mut others) = (Vec::new(), Vec::new());
    for patch in format!("\n{diff}").split("\ndiff --git ").skip(1) {
        let header = patch.lines().next().unwrap_or_default();
        let name = header.trim_end_matches('"').rsplit('/').next().unwrap_or_default();
        let is_env_file = name == ".env" || name.starts_with(".env.") || name.ends_with(".pem");
        let patch = if is_env_file { &format!("{header}\n***") } else { patch };
        let is_wanted = first.iter().any(|path| header.ends_with(&format!(" b/{path}")));
        (if is_wanted { &mut wanted } else { &mut others }).push(format!("diff --git {patch}"));
    }
    let wanted = clip(&shared_out(&wanted, DIFF_BYTES * 2 / 3), DIFF_BYTES * 2 / 3);
    format!("{wanted}{}", shared_out(&others, DIFF_BYTES - wanted.len()))
}

/// A CLI reads the file that `@path` names and the skill that `$name` names, even with no tools.
fn defused(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let (mut chars, mut previous) = (text.chars().peekable(), ' ');
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        plain.push(match c {
            '@' if !previous.is_ascii_alphanumeric() && next != '@' && !next.is_whitespace() => {
                '＠'
            }
            '$' if next.is_alphanumeric() || next == '_' => '＄',
            c => c,
        });
        previous = c;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(path: &str, body: &str) -> String {
        format!("diff --git a/{path} b/{path}\n{body}\n")
    }

    #[test]
    fn a_huge_file_does_not_crowd_out_the_culprit() {
        let noise: String =
            (0..300).map(|n| patch(&format!("a{n}"), &"+x\n".repeat(900))).collect();
        let diff = [patch(".env", "+DB=hunter2"), noise, patch("z.rs", "+the culprit")].concat();
        let fitted = clip(&fitted_diff(&diff, &["z.rs"]), DIFF_BYTES);
        assert!(fitted.contains("+the culprit") && fitted.contains("b/a20"));
        assert!(fitted.contains("b/.env") && !fitted.contains("hunter2"));

        let diff = [patch("big.lock", &"+x\n".repeat(90_000)), patch("z.rs", "+small")].concat();
        let fitted = fitted_diff(&diff, &[]);
        assert!(fitted.contains("+small") && (40_000..=DIFF_BYTES).contains(&fitted.len()));
    }

    #[test]
    fn material_mentions_nothing_and_carries_no_key() {
        let mut material = Material::default();
        let key = format!("ghp_{}", "a".repeat(36));
        material.add("log", &format!("@@ -1 @@ see @/a/b, me@x.test, $skill, $(x) {key}"), 500);
        assert_eq!(material.0[0].1, "@@ -1 @@ see ＠/a/b, me@x.test, ＄skill, $(x) ***");
    }
}
