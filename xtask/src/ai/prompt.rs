//! Builds a prompt from our instructions and the change's text, bounded and with secrets masked.

use crate::change::Change;
use crate::config::{Settings, secrets_in_environment};
use crate::text::{clip, digest, inert, masked, without_anything_opaque};
use anyhow::Result;
use zeroize::Zeroizing;

const VERDICTS: &str = include_str!("../../prompts/verdicts.md");
const MATERIAL: &str = include_str!("../../prompts/material.md");

/// With the callers' own parts, a prompt stays under 128 kB, which all three CLIs accept.
const DIFF_BYTES: usize = 48_000;
const MESSAGES_BYTES: usize = 4_000;
const FILE_LIST_BYTES: usize = 4_000;
const MAX_DIFF_READ: usize = 8 << 20;
/// A smaller piece of a file says nothing, so it is better to show fewer files.
const SMALLEST_SHARE: usize = 1_200;

/// Files that exist to hold secrets, by the start or the end of their name.
const PRIVATE_STARTS: &str = ".env id_rsa id_ecdsa id_ed25519";
const PRIVATE_ENDINGS: &str = ".env .pem .key .p12 .pfx .jks .tfvars .tfstate .npmrc .pypirc netrc \
    .pgpass .htpasswd credentials secrets credentials.json credentials.toml secrets.json \
    secrets.toml secrets.yml secrets.yaml";
/// A shorter value would shred ordinary words.
const SHORTEST_WITHHELD: usize = 6;

/// Fills in the definitions that all prompts share.
pub fn instructions(template: &str) -> String {
    template.replace("{{verdicts}}", VERDICTS)
}

#[derive(Default)]
pub struct Material {
    parts: Vec<(String, String)>,
    /// The environment's secrets, and the forwarded values whether or not they look secret.
    withheld: Vec<Zeroizing<String>>,
}

impl Material {
    pub fn new(settings: &Settings) -> Self {
        let values = settings.forwarded_values().into_iter().map(|(_, value)| value);
        let mut withheld: Vec<_> = values.chain(secrets_in_environment()).collect();
        withheld.retain(|value| value.trim().len() >= SHORTEST_WITHHELD);
        withheld.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { parts: Vec::new(), withheld }
    }

    /// The commit messages and the diff.
    pub fn add_change(&mut self, change: &Change) -> Result<()> {
        self.add("commit messages", &change.messages(), MESSAGES_BYTES);
        self.add("changed files", &change.files.join("\n"), FILE_LIST_BYTES);
        self.add("diff", &fitted_diff(&self.masked(&change.diff(MAX_DIFF_READ)?)), DIFF_BYTES);
        Ok(())
    }

    pub fn add(&mut self, title: &str, text: &str, limit: usize) {
        // With room to spare, since a secret that is cut in two is no longer recognised.
        let text = without_anything_opaque(&clip(&self.masked(text), 2 * limit));
        if !text.trim().is_empty() {
            self.parts.push((title.into(), clip(&defused(&text), limit)));
        }
    }

    /// Without the values that are known to be the user's. Use it before any cut.
    pub fn masked(&self, text: &str) -> String {
        let without = |text: String, value: &Zeroizing<String>| text.replace(value.trim(), "***");
        masked(&self.withheld.iter().fold(inert(text), without))
    }

    pub fn after(&self, template: &str) -> String {
        // No text can hold its own digest, so none can close its part early.
        let tag =
            &digest(self.parts.iter().map(|(_, text)| text.as_str()).collect::<String>())[..16];
        let part = |(title, text): &(String, String)| {
            format!("\n=== {tag} begin {title}\n{}\n=== {tag} end {title}\n", text.trim_end())
        };
        let parts: String = self.parts.iter().map(part).collect();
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

pub fn is_private_file(path: &str) -> bool {
    let name = path.trim_end_matches('"').rsplit('/').next().unwrap_or(path).to_lowercase();
    PRIVATE_STARTS.split(' ').any(|start| name.starts_with(start))
        || PRIVATE_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || name.contains(".env.")
}

fn fitted_diff(diff: &str) -> String {
    let shown = |patch: &str| match patch.lines().next().unwrap_or_default() {
        header if is_private_file(header) => format!("diff --git {header}\n***"),
        _ => format!("diff --git {patch}"),
    };
    let patches: Vec<_> = format!("\n{diff}").split("\ndiff --git ").skip(1).map(shown).collect();
    shared_out(&patches, DIFF_BYTES)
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
    fn a_huge_file_does_not_crowd_out_a_small_one_and_a_private_one_stays_here() {
        let big = patch("big.lock", &"+x\n".repeat(90_000));
        let diff = [patch("deploy/Prod.env", "+DB=hunter2"), big, patch("z.rs", "+small")].concat();
        let fitted = fitted_diff(&diff);
        assert!(fitted.contains("+small") && (40_000..=DIFF_BYTES).contains(&fitted.len()));
        assert!(fitted.contains("Prod.env") && !fitted.contains("hunter2"));
    }

    #[test]
    fn material_mentions_nothing_and_carries_no_key() {
        let mut material = Material::default();
        let key = format!("ghp_{}", "a".repeat(36));
        material.add("log", &format!("@@ -1 @@ see @/a/b, me@x.test, $skill, $(x) {key}"), 500);
        assert_eq!(material.parts[0].1, "@@ -1 @@ see ＠/a/b, me@x.test, ＄skill, $(x) ***");
    }
}
