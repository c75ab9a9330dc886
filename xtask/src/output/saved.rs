//! Reads a saved report: ours or the Bash dispatcher's, bare or inside a log.
//!
//! Spelling is forgiven. Anything that would make a failure vanish is not.

use super::json::last_block;
use crate::exit::{self, usage};
use crate::model::{Category, Confidence, Outcome, Problem, Report, SCHEMA_VERSION, Verdict};
use crate::text::{count, decode, one_line};
use anyhow::Result;
use camino::Utf8Path;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::io::Read;

const MAX_BYTES: u64 = 128 << 20;
/// The Bash dispatcher's status for a file that is not a report.
const INVALID: u8 = 1;
/// The fields whose blanks matter.
const VERBATIM: [&str; 3] = ["output", "excerpt", "diff"];

pub fn read(path: &Utf8Path) -> Result<Report> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            usage(format!("cannot read {path}: {error}"), "check the path after --json-in")
        })?;
    let parsed = if bytes.len() as u64 > MAX_BYTES {
        Err(format!("it is over {} MiB", MAX_BYTES >> 20))
    } else {
        parse(&decode(&bytes))
    };
    parsed.map_err(|why| {
        exit::stop(
            INVALID,
            format!("cannot use {path} as a report: {}", one_line(&why, 400)),
            "pass a file that --json-out wrote, with this version of the tool or an older one",
        )
    })
}

fn parse(text: &str) -> Result<Report, String> {
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let inside = || last_block(text).or_else(|| fenced(text));
    let value = serde_json::from_str(text)
        .or_else(|error| inside().map_or(Err(error), serde_json::from_str));
    let mut value = tidied("", value.map_err(|error| format!("it is not JSON: {error}"))?)?;
    let version = value["schema_version"].as_u64().unwrap_or(0);
    if version > SCHEMA_VERSION.into() {
        return Err(format!("its schema_version is {version}, and ours is {SCHEMA_VERSION}"));
    }
    let entries = value.get_mut("classifications").and_then(Value::as_array_mut);
    for (index, entry) in entries.ok_or("it has no `classifications` list")?.iter_mut().enumerate()
    {
        check_entry(entry).map_err(|why| format!("classification {}: {why}", index + 1))?;
    }
    let (stated, omitted) = (value.get("result").is_some(), value["omitted"].as_u64().unwrap_or(0));
    let mut report: Report = serde_json::from_value(value).map_err(|error| error.to_string())?;

    let claims_failures = report.result == Outcome::Classified || report.tests.failed > 0;
    let doubt = if stated && report.result == Outcome::Inconclusive {
        Some("a saved report is inconclusive, and does not say why".into())
    } else if claims_failures && report.classifications.is_empty() {
        Some("a saved report says that tests failed, and lists none".into())
    } else if omitted > 0 {
        Some(format!("a saved report omits {}", count(omitted as usize, "failure")))
    } else {
        None
    };
    if let Some(cause) = doubt
        && report.problems.is_empty()
    {
        let hint = "run the tests again with --json-out".into();
        report.problems.push(Problem { cause, hint, ..Problem::default() });
    }
    report.settle();
    Ok(report)
}

/// What a code fence around the whole text holds.
fn fenced(text: &str) -> Option<&str> {
    Some(text.trim().strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?.1)
}

/// The verdict must be one of ours. The old tool let a model invent the other two labels.
fn check_entry(entry: &mut Value) -> Result<(), String> {
    fn holds<T: DeserializeOwned>(fields: &Map<String, Value>, name: &str) -> bool {
        fields.get(name).is_some_and(|value| T::deserialize(value).is_ok())
    }
    let fields = entry.as_object_mut().ok_or("it is not an object")?;
    if !holds::<Verdict>(fields, "verdict") {
        let found = fields.get("verdict").map_or("missing".into(), Value::to_string);
        return Err(format!(
            "its verdict is {found}, not APPLICATION_BUG, TEST_BUG, FLAKY_FAILURE or ENVIRONMENT_ISSUE"
        ));
    }
    if !holds::<Category>(fields, "category") {
        fields.remove("category");
    }
    if !holds::<Confidence>(fields, "confidence") {
        fields.remove("confidence");
    }
    Ok(())
}

/// `value`, found under `key`, as we would have written it. Nulls go, so that defaults apply.
fn tidied(key: &str, value: Value) -> Result<Value, String> {
    let text = match value {
        Value::Object(fields) => {
            let mut tidy = Map::new();
            for (name, value) in fields {
                let name = words(&name, "_");
                let value = tidied(&name, value)?;
                if !value.is_null() && tidy.insert(name.clone(), value).is_some() {
                    return Err(format!("`{name}` is given twice"));
                }
            }
            return Ok(tidy.into());
        }
        Value::Array(items) => return items.into_iter().map(|item| tidied(key, item)).collect(),
        Value::Null => return Ok(Value::Null),
        Value::String(text) if VERBATIM.contains(&key) => return Ok(text.into()),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let wrong = |kind: &str| format!("`{key}` is `{text}`, which is not {kind}");
    Ok(match key {
        _ if text.is_empty() && key != "name" => Value::Null,
        "verdict" | "result" | "mode" => words(&text, "_").to_uppercase().into(),
        "category" | "confidence" | "isolation" => words(&text, "-").into(),
        "commit" | "base" | "stage" | "kind" => words(&text, "_").into(),
        "line" => whole_number(text.split(['-', ':']).next().unwrap_or("")).unwrap_or(0).into(),
        "schema_version" | "passed" | "failed" | "skipped" | "blocked" | "unaffected"
        | "omitted" | "pr" => whole_number(&text).ok_or_else(|| wrong("a whole number"))?.into(),
        "in_scope"
        | "uncommitted"
        | "timed_out"
        | "passed_on_retry"
        | "has_flaked_before"
        | "order_dependent"
        | "test_edited"
        | "culprit_is_minimal"
        | "culprit_has_several_causes"
        | "fails_without_change"
        | "worktree"
        | "ssh_agent"
        | "has_several_suites"
        | "is_test_code" => match text.to_lowercase().as_str() {
            "true" | "yes" | "1" => true.into(),
            "false" | "no" | "0" => false.into(),
            _ => return Err(wrong("true or false")),
        },
        _ => text.into(),
    })
}

/// The words of a label, in lower case.
fn words(label: &str, separator: &str) -> String {
    let lower = label.to_lowercase();
    let words =
        lower.trim_end_matches('.').split(|c: char| c.is_whitespace() || c == '_' || c == '-');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(separator)
}

fn whole_number(text: &str) -> Option<u32> {
    let number: f64 = text.trim().parse().ok()?;
    let is_whole = number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number);
    if is_whole { Some(number as u32) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        Asked, Classification, Culprit, CulpritHunk, Evidence, Location, Mode, NewTest,
        OutsideCause,
    };
    use crate::output::json;

    #[test]
    fn our_own_report_comes_back_unchanged() {
        let at = Location { path: "a.rs".into(), line: 3 };
        let evidence = Evidence {
            outside_cause: Some(OutsideCause::DeniedHost("a.test".into())),
            culprit_hunks: vec![CulpritHunk { at: at.clone(), is_test_code: true }],
            ..Default::default()
        };
        let entry = Classification {
            test: "123".into(),
            output: "  indented\n".into(),
            excerpt: "  left: 1".into(),
            culprit: Some(Culprit {
                commit: Some("1234".into()),
                diff: "@@ -1,2 +1,1 @@ a.rs\n-a\n \n".into(),
                ..at.into()
            }),
            evidence,
            ..Default::default()
        };
        let mut report = Report::new(Mode::Observed, crate::model::Isolation::Microvm);
        report.classifications.push(entry);
        report.new_tests.push(NewTest { fails_without_change: true, ..Default::default() });
        report.asked = Some(Asked { pr: Some(7), rev: Some("12".into()), ..Default::default() });
        report.settle();
        let saved = json::whole(&report).unwrap();
        assert_eq!(json::whole(&parse(&saved).unwrap()).unwrap(), saved);
        let log = format!("some output\n{}", json::trailer(&report));
        assert_eq!(parse(&log).unwrap().classifications[0].test, "123");
    }

    #[test]
    fn spelling_is_forgiven() {
        let report = parse(
            r#"{" Mode":"observed ","Classifications":[{"test":7,"path":null,"line":" 42 ",
            "verdict":"Test Bug.","evidence":{"base":"No Base"},
            "category":"Visual_Drift","confidence":0.9,"In Scope":"FALSE"}]}"#,
        )
        .unwrap();
        let entry = &report.classifications[0];
        assert_eq!((report.mode, report.result), (Mode::Observed, Outcome::Classified));
        assert_eq!((entry.test.as_str(), entry.line, entry.in_scope), ("7", 42, false));
        assert_eq!((entry.verdict, entry.category), (Verdict::TestBug, Category::VisualDrift));
    }

    #[test]
    fn what_is_not_a_report_is_refused() {
        for (text, expected) in [
            (" \n", "empty"),
            ("{\"classifications\":[", "not JSON"),
            ("{}", "no `classifications`"),
            ("[]", "no `classifications`"),
            (r#"{"schema_version":"2","classifications":[]}"#, "schema_version is 2"),
            (r#"{"classifications":[{"test":"a"}]}"#, "classification 1: its verdict is missing"),
            (r#"{"classifications":[{"verdict":"TEST_BUG","in_scope":"?"}]}"#, "true or false"),
            (r#"{"classifications":[],"Classifications":[]}"#, "twice"),
            (r#"{"classifications":[],"result":"fine"}"#, "FINE"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn a_report_that_contradicts_itself_is_not_a_pass() {
        for field in
            [r#""result":"CLASSIFIED""#, r#""result":"INCONCLUSIVE""#, r#""tests":{"failed":1}"#]
        {
            let report = parse(&format!(r#"{{"classifications":[],{field}}}"#)).unwrap();
            assert_eq!(report.result, Outcome::Inconclusive, "{field}");
        }
        assert_eq!(parse(r#"{"classifications":[]}"#).unwrap().result, Outcome::NoAction);
    }
}
