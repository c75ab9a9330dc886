//! Whether the change says that it means the culprit's new behaviour, or cannot have meant it.

use super::names::Name;
use super::source;
use super::subject::Subject;
use super::topic::{Kind, Statement, Topic};
use super::words::{is_doc_comment, is_literal, tokens, values};
use crate::model::{Evidence, Hunk, Slip, Sources, Stage, Subset, Symptom};
use std::collections::BTreeSet;

const MAX_STATEMENTS: usize = 4000;
const MAX_SUBJECTS: usize = 200;
const MAX_BYSTANDERS: usize = 100;

/// Errors that nobody means. A name that a test no longer finds is not one: it may have been removed.
const ACCIDENTS: &str = "SyntaxError,IndentationError,NameError,UnboundLocalError,ReferenceError,\
    RecursionError,ZeroDivisionError,index out of range,index out of bounds,with overflow,\
    divide by zero,nil pointer dereference,Maximum call stack";

/// Everything that the change says about itself.
pub struct Statements<'a> {
    sources: &'a dyn Sources,
    hunks: &'a [Hunk],
    /// Each with its hunk, if that is a file of text whose every line may be data as well.
    all: Vec<(Statement, Option<usize>)>,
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
        let code = culprit.iter().map(|&at| &self.hunks[at]);
        let code: Vec<&Hunk> =
            code.filter(|it| !source::is_test_code(self.sources, it, None)).collect();
        if self.is_accident(subject, &code) {
            evidence.slip = Some(Slip::Breaks);
            return;
        } else if self.weighed > MAX_SUBJECTS || evidence.symptom != Symptom::Fails {
            return;
        }
        let Name { leaf, variant, .. } = Name::of(&subject.test);
        let body = subject.location.as_ref().map(|at| source::body(self.sources, at));
        let (name, body) = (format!("{leaf} {variant}"), body.unwrap_or_default());
        let mut topic = Topic::of_test(&name, &body, &subject.failure.message);
        for hunk in code {
            topic.learn(hunk, &self.sources.read(&hunk.path));
        }
        let others = self.hunks.iter().enumerate().filter(|(at, _)| !culprit.contains(at));
        let is_code =
            |it: &&Hunk| !source::is_test_path(&it.path) && !source::is_prose_path(&it.path);
        for hunk in others.map(|(_, hunk)| hunk).filter(is_code).take(MAX_BYSTANDERS) {
            topic.learn_of_bystander(hunk);
        }
        // Text that the failure depends on is the new behaviour, and no description of it.
        let apart =
            self.all.iter().filter(|(_, hunk)| !hunk.is_some_and(|at| culprit.contains(&at)));
        let about_it = apart.map(|it| &it.0).filter(|statement| topic.is_described_by(statement));
        evidence.intent = about_it.map(|statement| statement.place.clone()).collect();
        evidence.intent.dedup();
        evidence.intent.truncate(3);
        evidence.breaking_release = self.release.clone();

        let mut commits =
            self.all.iter().map(|it| &it.0).filter(|it| it.kind == Kind::Commit).peekable();
        let claims_no_change = commits.peek().is_some() && commits.all(Statement::disclaims_change);
        if claims_no_change && evidence.intent.is_empty() && self.release.is_none() {
            evidence.slip = Some(Slip::ClaimsNoChange);
        }
    }

    /// With no culprit to compare a statement with, only the version can speak.
    pub fn weigh_release(&self, subject: &Subject, evidence: &mut Evidence) {
        if evidence.symptom == Symptom::Fails && !self.is_accident(subject, &[]) {
            evidence.breaking_release = self.release.clone();
        }
    }

    /// Nobody means a crash, or an error in their own code. A test may no longer compile.
    fn is_accident(&self, subject: &Subject, code: &[&Hunk]) -> bool {
        let is_raised =
            |error: &str| code.iter().flat_map(|it| &it.added).any(|it| it.contains(error));
        let has = |error: &str| subject.failure.message.contains(error) && !is_raised(error);
        match (subject.stage(), &subject.location) {
            (None, _) => ACCIDENTS.split(',').any(has),
            (Some(Stage::Build), Some(at)) => !source::is_test_line(self.sources, at),
            _ => true,
        }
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

fn statements(
    sources: &dyn Sources,
    hunks: &[Hunk],
    subjects: &[Subject],
) -> Vec<(Statement, Option<usize>)> {
    let mut found = Vec::new();
    let mut add = |place: String, kind, text: String, hunk| {
        if found.len() < MAX_STATEMENTS && !text.trim().is_empty() {
            found.push((Statement::new(place, kind, &text), hunk));
        }
    };
    for message in sources.commit_messages() {
        add("the commit message".into(), Kind::Commit, message, None);
    }
    for (at, hunk) in hunks.iter().enumerate().filter(|(_, it)| !is_for_a_program(&it.path)) {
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
                add(place(0), kind, hunk.added.join("\n"), None);
            }
        } else if source::is_prose_path(&hunk.path) {
            let kind = if is_changelog { Kind::Changelog } else { Kind::Prose };
            paragraphs(&hunk.added).into_iter().for_each(|(line, text)| {
                add(place(line), kind, text, (!is_changelog).then_some(at))
            });
        } else {
            let comments: Vec<&str> =
                hunk.added.iter().map(String::as_str).filter(|line| is_doc_comment(line)).collect();
            add(place(0), Kind::Prose, comments.join("\n"), None);
        }
    }
    found
}

/// Lists of dependencies and build files, which only their ending makes look like prose.
fn is_for_a_program(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_named = |part: &str| {
        part.split(['-', '_', '.'])
            .any(|word| ["requirements", "constraints", "cmakelists"].contains(&word))
    };
    path.ends_with(".txt") && path.rsplit('/').take(2).any(is_named)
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
}
