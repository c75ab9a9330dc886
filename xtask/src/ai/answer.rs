//! Reads a model's answer, which is hostile text: nothing in it is used unchecked or unbounded.

use super::tool::Tool;
use crate::change::{Change, Tree};
use crate::exit::{cannot_observe, hint_of};
use crate::inquiry::advise;
use crate::model::{
    Category, Classification, Confidence, Isolation, Mode, Problem, Report, Verdict,
};
use crate::text::{one_line, safe_line};
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_ENTRIES: usize = 500;
const MAX_NAME: usize = 300;
const MAX_PROSE: usize = 1000;
/// How many opening braces are tried, so that a long answer cannot cost quadratic time.
const MAX_ATTEMPTS: usize = 200;

/// The last JSON object in a reply that has a list of `classifications`.
pub struct Answer(pub Value);

/// What a model says of one failure.
#[derive(Clone)]
pub struct Opinion {
    pub verdict: Verdict,
    pub category: Option<Category>,
    pub confidence: Confidence,
    pub rationale: String,
}

impl Answer {
    /// Prose, code fences and markers around the object are ignored.
    pub fn find(reply: &str) -> Result<Self, String> {
        let (mut found, mut rest) = (None, reply);
        for _ in 0..MAX_ATTEMPTS {
            let Some(start) = rest.find('{') else { break };
            let mut values =
                serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
            let value = values.next().and_then(Result::ok);
            let length = if value.is_some() { values.byte_offset() } else { 1 };
            found = value.filter(|value| value["classifications"].is_array()).or(found);
            rest = &rest[start + length..];
        }
        let answer = found.map(Self).ok_or_else(|| {
            format!("it is not the JSON that was asked for: \"{}\"", one_line(reply, 120))
        })?;
        match answer.entries().len() {
            ..=MAX_ENTRIES => Ok(answer),
            _ => Err(format!("it has more than {MAX_ENTRIES} entries")),
        }
    }

    pub fn entries(&self) -> &[Value] {
        self.0["classifications"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn summary(&self) -> String {
        prose(&self.0["summary"], MAX_PROSE / 2)
    }

    /// The entries of a model that found the failures itself. One bad entry spoils the answer,
    /// because leaving it out would hide a failure.
    pub fn classifications(&self, tree: &Tree) -> Result<Vec<Classification>, String> {
        let read = |entry: &Value| {
            let opinion = Opinion::of(entry)?;
            let test = Some(prose(&entry["test"], MAX_NAME)).filter(|test| !test.is_empty());
            let path = entry["path"].as_str().map(|path| path.trim().trim_start_matches("./"));
            let path = path.filter(|path| tree.has(path));
            let line = path.and(entry["line"].as_u64()).and_then(|line| line.try_into().ok());
            let found = Classification {
                test: test.ok_or("an entry names no test")?,
                path: path.unwrap_or_default().into(),
                line: line.unwrap_or(0),
                verdict: opinion.verdict,
                category: opinion.category.unwrap_or(Category::Other),
                confidence: opinion.confidence,
                in_scope: entry["in_scope"] != false,
                rationale: opinion.rationale,
                ..Classification::default()
            };
            Ok(Classification { advice: advise(&found), ..found })
        };
        self.entries().iter().map(read).collect()
    }
}

impl Opinion {
    pub fn of(entry: &Value) -> Result<Self, String> {
        let word = |key: &str| prose(&entry[key], 40);
        let rationale = Some(prose(&entry["rationale"], MAX_PROSE)).filter(|text| !text.is_empty());
        Ok(Self {
            verdict: named(word("verdict").to_uppercase())
                .ok_or_else(|| format!("`{}` is not a verdict", word("verdict")))?,
            category: named(word("category").to_lowercase()),
            confidence: named(word("confidence").to_lowercase()).unwrap_or(Confidence::Low),
            rationale: rationale.ok_or("an entry has no rationale")?,
        })
    }
}

pub fn unusable(tool: Tool, why: &str) -> anyhow::Error {
    cannot_observe(
        format!("{tool}'s answer is unusable, because {why}"),
        "try again, or choose another model with AI_REVIEW_MODEL",
    )
}

pub fn problem_of(error: &anyhow::Error) -> Problem {
    let hint = if hint_of(error).is_empty() { "try again" } else { hint_of(error) };
    Problem { cause: format!("{error:#}"), hint: hint.into(), ..Problem::default() }
}

fn named<T: DeserializeOwned>(name: String) -> Option<T> {
    serde_json::from_value(name.into()).ok()
}

fn prose(value: &Value, limit: usize) -> String {
    safe_line(value.as_str().unwrap_or_default(), limit)
}

/// An empty report, with what a reader should know about the comparison.
pub fn report_on(change: &Change, mode: Mode, isolation: Isolation) -> Report {
    Report { notes: change.notes.clone(), ..Report::new(mode, isolation) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    #[test]
    fn the_last_complete_answer_counts() {
        let echoed = r#"Asked for {"classifications": [{"id": NUMBER}]} so fn f() { 1 }"#;
        let draft = r#"{"summary": "draft", "classifications": []}"#;
        let last = r#"{"summary": "last", "classifications": []}"#;
        let reply = format!("{echoed}\n{draft}\n```json\n{last}\n```\n{{\"classifications\": [");
        assert_eq!(Answer::find(&reply).unwrap().summary(), "last");
        assert!(Answer::find(echoed).is_err() && Answer::find(&"{\"a\":".repeat(40_000)).is_err());
    }

    #[test]
    fn an_opinion_is_checked_and_bounded() {
        let long = format!("\x1b[2Jone\ntwo {}", "x".repeat(5000));
        let opinion =
            Opinion::of(&json!({"verdict": " test_bug", "confidence": 9, "rationale": long}));
        let opinion = opinion.unwrap();
        assert_eq!((opinion.verdict, opinion.confidence), (Verdict::TestBug, Confidence::Low));
        assert!(opinion.rationale.starts_with("one two") && opinion.rationale.len() <= MAX_PROSE);
        assert!(Opinion::of(&json!({"verdict": "FINE", "rationale": "r"})).is_err());
        assert!(Opinion::of(&json!({"verdict": "TEST_BUG"})).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn an_answer_is_found_after_any_prose(prose in "[a-zé{}\\[\\]\":, \n]{0,60}") {
            let reply = format!("{prose}\n.{}", r#"{"summary": "s", "classifications": []}"#);
            prop_assert_eq!(Answer::find(&reply).unwrap().summary(), "s");
        }
    }
}
