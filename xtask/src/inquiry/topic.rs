//! What a failure is about, and whether a statement is about that too.
//!
//! Touching the docs is not enough. A statement has to concern both the culprit and what the
//! failing test asserts.

use super::words::{
    compound_names, declared_name, is_common, is_doc_comment, is_word_character, stems, tokens,
    values,
};
use crate::model::Hunk;
use std::collections::BTreeSet;

/// Word stems.
const SPEAKS_OF_CHANGE: &str = "now instead longer chang renam break deprecat remov drop switch \
    default previously replac fix correct treat reject disallow forbid requir rais throw stop \
    always never prevent avoid don revert";
const SPEAKS_OF_ADDITION: &str = "add allow support accept introduc implement feat document";
const EXPECTS_REFUSAL: &str = "err error invalid rais throw reject refus";
const DISCLAIMS_CHANGE: &str = "refactor,no behavio,no functional,unchanged,no change,tidy,\
    clean up,cleanup,simplif,shorten,speed up,faster,optimi,perf:,performance,typo,reformat,\
    internal,same result";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Changelog,
    Commit,
    /// Docs and comments, which are also written for other reasons.
    Prose,
    /// A passing test whose expected values the change edits.
    UpdatedTest,
    OtherTest,
}

pub struct Statement {
    pub place: String,
    pub kind: Kind,
    text: String,
    tokens: BTreeSet<String>,
    stems: BTreeSet<String>,
}

impl Statement {
    pub fn new(place: String, kind: Kind, text: &str) -> Self {
        Self { place, kind, tokens: tokens(text), stems: stems(text), text: text.to_lowercase() }
    }

    /// Whether it calls itself a refactoring or the like. A commit says so in its subject.
    pub fn disclaims_change(&self) -> bool {
        let subject = self.text.trim_start().lines().next().unwrap_or_default();
        let text = if self.kind == Kind::Commit { subject } else { &self.text };
        DISCLAIMS_CHANGE.split(',').any(|words| text.contains(words))
    }

    fn has(&self, value: &str) -> bool {
        match value.chars().all(is_word_character) {
            true => self.tokens.contains(value),
            false => self.text.contains(value),
        }
    }

    fn has_any(&self, stems: &str) -> bool {
        stems.split(' ').any(|stem| self.stems.contains(stem))
    }
}

pub struct Topic {
    /// The failing test's name, its body, and its failure's message.
    name: Statement,
    body: Statement,
    failure: Statement,
    /// Literals that only the culprit's new lines have, and those that only its old ones had.
    new_values: BTreeSet<String>,
    old_values: BTreeSet<String>,
    /// The items that the culprit lies in, or that it adds or removes.
    symbols: BTreeSet<String>,
    /// From those, and from the rest of what it changes.
    stems: BTreeSet<String>,
    /// The names and values that the rest of the change brings in.
    elsewhere: BTreeSet<String>,
}

impl Topic {
    pub fn of_test(name: &str, body: &str, failure: &str) -> Self {
        let [name, body, failure] =
            [name, body, failure].map(|text| Statement::new(String::new(), Kind::OtherTest, text));
        let (new_values, old_values, symbols, stems, elsewhere) = Default::default();
        Self { name, body, failure, new_values, old_values, symbols, stems, elsewhere }
    }

    pub fn learn(&mut self, hunk: &Hunk, file: &str) {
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
        // An edit of one line is about whatever that line names.
        if hunk.added.len() == 1 && hunk.removed.len() == 1 {
            self.symbols.extend(new_names);
        }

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

    pub fn learn_of_bystander(&mut self, hunk: &Hunk) {
        let [old, new] = [&hunk.removed, &hunk.added].map(|lines| {
            let code = code(lines);
            let keys =
                code.lines().filter_map(|line| line.split_once(':')).map(|(key, _)| tokens(key));
            let keys = keys.filter(|words| words.len() == 1).flatten().collect();
            &(&values(&code) | &compound_names(&code)) | &keys
        });
        self.elsewhere.extend(new.difference(&old).filter(|it| it.len() > 3).cloned());
    }

    pub fn is_described_by(&self, statement: &Statement) -> bool {
        let has_any = |values: &BTreeSet<String>| values.iter().any(|value| statement.has(value));
        let named = || self.new_values.iter().filter(|value| statement.has(value));
        let has_symbol = self.symbols.iter().any(|it| statement.has(it) && !is_common(it));
        let shared = |stems: &BTreeSet<String>| &statement.stems & stems;
        let of_code = shared(&self.stems);
        let of_claim = &shared(&self.name.stems) | &shared(&self.failure.stems);
        let concerns_test = !of_claim.is_empty() || !shared(&self.body.stems).is_empty();
        let is_near = has_symbol || !of_code.is_empty() || !of_claim.is_empty();

        let is_specific =
            named().any(|value| value.len() > 5 || is_near || has_any(&self.old_values));
        // It gives the very value that the test now gets.
        let is_announced =
            is_specific && named().any(|value| self.failure.has(value) && !self.body.has(value));
        let is_on_topic = has_symbol && concerns_test
            || !of_code.is_disjoint(&self.name.stems)
            || (&of_code | &of_claim).len() >= 2;

        // To allow something is a change for a test that expects it to be refused.
        let lifts_refusal = statement.has_any("allow accept") && self.name.has_any(EXPECTS_REFUSAL);
        let speaks_of_change = statement.has_any(SPEAKS_OF_CHANGE) || lifts_refusal;
        let is_addition = statement.has_any(SPEAKS_OF_ADDITION) && !speaks_of_change;
        // To add one thing is not to drop another, which the test relies on.
        let mut relied_on =
            self.old_values.iter().filter(|it| self.body.has(it) || self.name.has(it));
        let is_of_other_values =
            relied_on.clone().next().is_some() && !relied_on.any(|value| statement.has(value));
        let is_only_the_same_item = !is_specific && of_claim.is_subset(&self.symbol_stems());
        let is_of_other_code = self.elsewhere.iter().any(|it| {
            statement.has(it)
                && !self.symbols.contains(it)
                && !self.body.has(it)
                && !self.failure.has(it)
        });
        if is_announced {
            return statement.kind != Kind::OtherTest || is_on_topic;
        } else if is_addition && is_of_other_values
            || (is_addition || is_of_other_code) && is_only_the_same_item
            || is_of_other_code && !is_specific && !has_symbol && of_code.is_empty()
        {
            return false;
        }
        match statement.kind {
            Kind::UpdatedTest => is_specific || has_symbol,
            Kind::OtherTest => is_specific && is_on_topic && !is_of_other_values,
            _ if statement.disclaims_change() => false,
            Kind::Changelog => is_specific || is_on_topic,
            Kind::Commit | Kind::Prose => is_specific || is_on_topic && speaks_of_change,
        }
    }

    fn symbol_stems(&self) -> BTreeSet<String> {
        self.symbols.iter().flat_map(|symbol| stems(symbol)).collect()
    }
}

/// The first lines that are no comment.
fn code(lines: &[String]) -> String {
    let is_comment = |line: &str| {
        is_doc_comment(line) || ["//", "# "].iter().any(|mark| line.trim_start().starts_with(mark))
    };
    let code = lines.iter().map(String::as_str).filter(|line| !is_comment(line));
    code.take(60).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(before: &str, after: &str, test: [&str; 3]) -> Topic {
        let (removed, added) = (vec![before.into()], vec![after.into()]);
        let mut topic = Topic::of_test(test[0], test[1], test[2]);
        topic.learn(
            &Hunk { line: 2, removed, added, ..Hunk::default() },
            "def tax_rate(kind):\n    pass",
        );
        topic
    }

    #[track_caller]
    fn check(topic: &Topic, table: &[(Kind, &str, bool)]) {
        for &(kind, text, counts) in table {
            assert_eq!(
                topic.is_described_by(&Statement::new(String::new(), kind, text)),
                counts,
                "{text}"
            );
        }
    }

    #[test]
    fn only_a_statement_about_the_culprit_counts() {
        let test = ["test_tax", "assert tax_rate('food') == 20", "assert 25 == 20"];
        check(
            &topic("    return 20", "    return 25", test),
            &[
                (Kind::Changelog, "- The tax rate is higher.", true),
                (Kind::Prose, "Tax is 25 percent.", true),
                (Kind::Commit, "Go from 20 to 25", true),
                (Kind::Commit, "Simplify filing with a tax of 25", true),
                (Kind::Prose, "`tax_rate` now rounds up", true),
                (Kind::Prose, "Add an example for `tax_rate`", false),
                (Kind::Changelog, "- Add a `region` option to `tax_rate`.", false),
                (Kind::Commit, "Refactor tax_rate, now in one place", false),
                (Kind::Changelog, "- Support 25 more locales.", false),
                (Kind::Changelog, "- Make tax_rate faster.", false),
            ],
        );
    }

    #[test]
    fn a_statement_about_another_edit_of_the_same_item_does_not_count() {
        let mut topic =
            topic("    return a < b", "    return a <= b", ["test_limit", "tax_rate(1)", ""]);
        let statement = "- `tax_rate` now rejects `None` with a `TypeError`.";
        check(&topic, &[(Kind::Changelog, statement, true)]);
        topic.learn_of_bystander(&Hunk {
            added: vec!["raise TypeError()".into()],
            ..Hunk::default()
        });
        check(&topic, &[(Kind::Changelog, statement, false)]);
    }

    #[test]
    fn allowing_something_is_a_change_only_for_a_test_that_expects_a_refusal() {
        for (name, counts) in [("test_tax_error", true), ("test_tax", false)] {
            let topic = topic("    check(kind)", "", [name, "tax_rate(odd)", ""]);
            check(&topic, &[(Kind::Changelog, "- Allow any kind of tax.", counts)]);
        }
    }

    #[test]
    fn announcing_one_value_does_not_announce_the_loss_of_another() {
        let test = ["test_books_are_free", "assert tax_rate('books') == 0", "assert 20 == 0"];
        check(
            &topic("    if kind == 'books':", "    if kind == 'medicine':", test),
            &[
                (Kind::Changelog, "- Support medicine in `tax_rate`.", false),
                (Kind::Changelog, "- Support medicine in `tax_rate`, in place of books.", true),
                (Kind::Commit, "Only medicine is free now", true),
            ],
        );
    }
}
