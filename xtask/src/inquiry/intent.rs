//! Whether the change says that it means the culprit's new behaviour.
//!
//! Touching the docs is not enough. A statement counts only if it is about the culprit: it has
//! one of the culprit's new values, or names what it is part of and speaks of a change.

use super::source;
use super::subject::Subject;
use super::words::{
    compound_names, declared_name, is_common, is_literal, is_word_character, stems, tokens, values,
};
use crate::model::{Evidence, Hunk, Sources, Stage, Subset};
use std::collections::BTreeSet;

const MAX_STATEMENTS: usize = 4000;
const MAX_SUBJECTS: usize = 200;

/// Word stems.
const SPEAKS_OF_CHANGE: &[&str] = &[
    "now",
    "instead",
    "longer",
    "chang",
    "renam",
    "break",
    "deprecat",
    "remov",
    "drop",
    "switch",
    "default",
    "previously",
    "replac",
];
const DISCLAIMS_CHANGE: &[&str] = &[
    "refactor",
    "no behavio",
    "no functional",
    "unchanged",
    "no change",
    "tidy",
    "clean up",
    "cleanup",
    "simplif",
    "speed up",
    "faster",
    "optimi",
    "perf:",
    "performance",
    "typo",
    "reformat",
    "internal",
    "same result",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Changelog,
    /// Docs, comments and commit messages, which are also written for other reasons.
    Prose,
    /// A passing test whose expected values the change edits.
    UpdatedTest,
    OtherTest,
}

struct Statement {
    place: String,
    kind: Kind,
    text: String,
    tokens: BTreeSet<String>,
    stems: BTreeSet<String>,
}

/// What the culprit is about.
#[derive(Default)]
struct Topic {
    /// Literals and names that only its new lines have, and literals that only its old ones had.
    new_values: BTreeSet<String>,
    old_values: BTreeSet<String>,
    /// The items that it lies in, or that it adds or removes.
    symbols: BTreeSet<String>,
    /// From those, the failing test's name, and the rest of what it changes.
    stems: BTreeSet<String>,
}

/// Everything that the change says about itself.
pub struct Statements<'a> {
    sources: &'a dyn Sources,
    hunks: &'a [Hunk],
    all: Vec<Statement>,
    release: Option<String>,
    weighed: usize,
}

impl<'a> Statements<'a> {
    pub fn of(sources: &'a dyn Sources, hunks: &'a [Hunk], subjects: &[Subject]) -> Self {
        let (all, release) =
            (statements(sources, hunks, subjects), hunks.iter().find_map(breaking_version));
        Self { sources, hunks, all, release, weighed: 0 }
    }

    /// Adds to `evidence` what is said about the subject's culprit.
    pub fn weigh(&mut self, subject: &Subject, culprit: &Subset, evidence: &mut Evidence) {
        self.weighed += 1;
        // Nobody means a crash, or an error in their own code. A test may no longer compile.
        let may_be_meant = match (subject.stage(), &subject.location) {
            (None, _) => subject.is_test(),
            (Some(Stage::Build), Some(at)) => source::is_test_line(self.sources, at),
            _ => false,
        };
        if self.weighed > MAX_SUBJECTS || !may_be_meant {
            return;
        }
        let name = subject.test.rsplit([':', '>']).next().unwrap_or_default();
        let mut topic = Topic { stems: stems(name), ..Topic::default() };
        for hunk in culprit.iter().map(|&at| &self.hunks[at]) {
            if !source::is_test_code(self.sources, hunk, None) {
                topic.learn(hunk, &self.sources.read(&hunk.path));
            }
        }
        let about_it = self.all.iter().filter(|statement| topic.is_described_by(statement));
        evidence.intent = about_it.map(|statement| statement.place.clone()).collect();
        evidence.intent.dedup();
        evidence.intent.truncate(3);
        evidence.breaking_release = self.release.clone();
    }
}

/// The project's new version, if by semantic versioning it announces incompatible changes.
fn breaking_version(hunk: &Hunk) -> Option<String> {
    let version = |lines: &[String]| {
        lines.iter().find_map(|line| {
            let (key, value) = line.split_once(['=', ':'])?;
            let value = value.trim_matches([' ', '"', '\'', ',']);
            let mut numbers = value.split('.').map_while(|part| part.parse::<u32>().ok());
            let (major, minor) = (numbers.next()?, numbers.next()?);
            let series = (major, if major == 0 { minor } else { 0 });
            (key.trim_matches([' ', '\t', '"', '_']) == "version")
                .then(|| (series, value.to_owned()))
        })
    };
    let name = hunk.path.rsplit('/').next()?;
    // Further down a manifest, a version is a dependency's.
    let is_own = name.ends_with(".py")
        || hunk.line <= 40
            && ["Cargo.toml", "package.json", "pyproject.toml", "setup.cfg"].contains(&name);
    let ((old, _), (new, shown)) = (version(&hunk.removed)?, version(&hunk.added)?);
    (is_own && new > old).then_some(shown)
}

fn statements(sources: &dyn Sources, hunks: &[Hunk], subjects: &[Subject]) -> Vec<Statement> {
    let mut found = Vec::new();
    let mut add = |place: String, kind, text: String| {
        if found.len() < MAX_STATEMENTS {
            found.push(Statement {
                place,
                kind,
                tokens: tokens(&text),
                stems: stems(&text),
                text: text.to_lowercase(),
            });
        }
    };
    for message in sources.commit_messages() {
        add("the commit message".into(), Kind::Prose, message);
    }
    for hunk in hunks {
        let is_changelog = ["change", "history", "news", "release", "migrat", "upgrad"]
            .iter()
            .any(|word| hunk.path.to_lowercase().contains(word));
        let place = |line: usize| format!("{}:{}", hunk.path, hunk.line as usize + line);
        if source::is_test_code(sources, hunk, None) {
            let mut failing = subjects.iter().filter_map(|subject| subject.location.as_ref());
            if !failing.any(|test| source::touches(sources, hunk, test)) {
                let kind = if updates_an_expectation(&hunk.removed, &hunk.added) {
                    Kind::UpdatedTest
                } else {
                    Kind::OtherTest
                };
                add(place(0), kind, hunk.added.join("\n"));
            }
        } else if source::is_prose_path(&hunk.path) {
            let kind = if is_changelog { Kind::Changelog } else { Kind::Prose };
            paragraphs(&hunk.added)
                .into_iter()
                .for_each(|(line, text)| add(place(line), kind, text));
        } else {
            let comments: Vec<&str> =
                hunk.added.iter().map(String::as_str).filter(|line| is_doc_comment(line)).collect();
            add(place(0), Kind::Prose, comments.join("\n"));
        }
    }
    found
}

/// Whether an assertion has other values than before. An edited import or set-up line says nothing.
fn updates_an_expectation(removed: &[String], added: &[String]) -> bool {
    let expected = |lines: &[String]| -> BTreeSet<String> {
        let asserts = |line: &&String| {
            ["assert", "expect", "should", "equal", "want"]
                .iter()
                .any(|word| line.to_lowercase().contains(word))
        };
        let imports =
            |line: &&String| ["require(", "import ", "use "].iter().any(|word| line.contains(word));
        let text = lines
            .iter()
            .filter(asserts)
            .filter(|line| !imports(line))
            .cloned()
            .collect::<Vec<_>>()
            .join("\n");
        values(&text)
            .into_iter()
            .chain(tokens(&text).into_iter().filter(|token| is_literal(token)))
            .collect()
    };
    let (before, after) = (expected(removed), expected(added));
    !before.is_subset(&after) && !after.is_subset(&before)
}

/// Paragraphs and list items, each with the index of its first line.
fn paragraphs(lines: &[String]) -> Vec<(usize, String)> {
    let mut found: Vec<(usize, String)> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let continues = index > 0
            && !lines[index - 1].trim().is_empty()
            && !lines[index - 1].starts_with('#')
            && !line.trim_start().starts_with(['-', '*', '#', '|']);
        match found.last_mut().filter(|_| continues) {
            Some((_, text)) => *text += &format!(" {line}"),
            None => found.push((index, line.clone())),
        }
    }
    found
}

fn is_doc_comment(line: &str) -> bool {
    ["///", "//!", "/**", "* ", "\"\"\""].iter().any(|mark| line.trim_start().starts_with(mark))
}

impl Topic {
    fn learn(&mut self, hunk: &Hunk, file: &str) {
        let code = |lines: &[String]| {
            let is_comment = |line: &&String| {
                is_doc_comment(line)
                    || ["//", "# "].iter().any(|mark| line.trim_start().starts_with(mark))
            };
            lines
                .iter()
                .filter(|line| !is_comment(line))
                .take(60)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n")
        };
        let (added, removed) = (code(&hunk.added), code(&hunk.removed));
        let (new, old) = (values(&added), values(&removed));
        self.new_values.extend(new.difference(&old).cloned());
        self.old_values.extend(old.difference(&new).cloned());
        tokens(&added)
            .symmetric_difference(&tokens(&removed))
            .take(12)
            .for_each(|token| self.stems.extend(stems(token)));

        let (new_names, old_names) = (compound_names(&added), compound_names(&removed));
        self.symbols.extend(new_names.symmetric_difference(&old_names).cloned());

        let mut indent = usize::MAX;
        let above: Vec<&str> = file.lines().take(hunk.line as usize).collect();
        let enclosing = above.into_iter().rev().filter(|line| {
            let depth = line.len() - line.trim_start().len();
            let is_outer = depth < indent
                && !line.trim().is_empty()
                && !line.trim_start().starts_with([')', '}', '#', '/']);
            indent = if is_outer { depth } else { indent };
            is_outer
        });
        let is_local = |line: &&str| {
            line.starts_with([' ', '\t'])
                && ["let ", "const ", "var "].iter().any(|word| line.trim_start().starts_with(word))
        };
        let declarations =
            enclosing.chain(added.lines()).chain(removed.lines()).filter(|line| !is_local(line));
        self.symbols.extend(declarations.filter_map(declared_name));
        self.symbols.iter().for_each(|symbol| self.stems.extend(stems(symbol)));
    }

    fn is_described_by(&self, statement: &Statement) -> bool {
        let Statement { text, tokens, stems, kind, .. } = statement;
        let has = |value: &String| {
            if value.chars().all(is_word_character) {
                tokens.contains(value)
            } else {
                text.contains(value)
            }
        };
        let has_new_value = self.new_values.iter().any(has);
        let has_rare_value = self.new_values.iter().any(|value| value.len() > 5 && has(value));
        let has_symbol =
            self.symbols.iter().any(|symbol| tokens.contains(symbol) && !is_common(symbol));
        let shared = self.stems.intersection(stems).count();
        let is_on_topic = has_symbol || shared >= 2;
        let has_both_values = has_new_value && self.old_values.iter().any(has);
        let is_specific =
            has_rare_value || has_both_values || has_new_value && (has_symbol || shared >= 1);
        let is_disclaimed = DISCLAIMS_CHANGE.iter().any(|words| text.contains(words));
        let speaks_of_change = SPEAKS_OF_CHANGE.iter().any(|word| stems.contains(*word));
        match kind {
            Kind::Changelog => !is_disclaimed && (is_specific || is_on_topic),
            Kind::Prose => !is_disclaimed && (is_specific || is_on_topic && speaks_of_change),
            Kind::UpdatedTest => is_specific || has_symbol,
            Kind::OtherTest => has_new_value && has_symbol || has_rare_value && is_on_topic,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_expected_value_updates_a_test() {
        for (before, after, is_update) in [
            ("assert fee(2) == 450", "assert fee(2) == 495", true),
            ("expect(label()).toBe('Save')", "expect(label()).toBe('Store')", true),
            ("assert fee(2) == 450", "assert 450 == fee(2)", false),
            ("assert fee(2) == 450", "assert fee(2) == 450, 'wrong fee'", false),
            ("const assert = require('../aa')", "const assert = require('../bb')", false),
            ("cart = Cart('eu')", "cart = Cart('us')", false),
        ] {
            assert_eq!(
                updates_an_expectation(&[before.into()], &[after.into()]),
                is_update,
                "{after}"
            );
        }
    }

    #[test]
    fn only_a_statement_about_the_culprit_counts() {
        let set = |word: &str| BTreeSet::from([word.to_owned()]);
        let topic = Topic {
            new_values: set("25"),
            old_values: set("20"),
            symbols: set("tax_rate"),
            stems: stems("tax_rate"),
        };
        for (kind, text, counts) in [
            (Kind::Changelog, "- The tax rate is higher.", true),
            (Kind::Prose, "Tax is 25 percent.", true),
            (Kind::Prose, "Go from 20 to 25", true),
            (Kind::Prose, "`tax_rate` now rounds up", true),
            (Kind::Prose, "Add an example for `tax_rate`", false),
            (Kind::Prose, "Refactor tax_rate, now in one place", false),
            (Kind::Changelog, "- Support 25 more locales.", false),
            (Kind::Changelog, "- Make tax_rate faster.", false),
        ] {
            let statement = Statement {
                place: String::new(),
                kind,
                text: text.to_lowercase(),
                tokens: tokens(text),
                stems: stems(text),
            };
            assert_eq!(topic.is_described_by(&statement), counts, "{text}");
        }
    }
}
