//! The report as JSON: whole, or as the old tool's block between two markers.

use super::within;
use crate::model::{Classification, Problem, Report, label};
use crate::text::{masked, safe_line};
use serde_json::json;

pub const BEGIN: &str = "<!-- AI_CLASSIFIER_JSON_BEGIN -->";
pub const END: &str = "<!-- AI_CLASSIFIER_JSON_END -->";
const MAX_PROBLEMS: usize = 3;

/// Everything, with a final newline.
pub fn whole(report: &Report) -> serde_json::Result<String> {
    Ok(defused(&masked(&serde_json::to_string_pretty(report)?), &[]) + "\n")
}

/// For stdout, which goes on to logs and harvesters: all but the source in the culprits' diffs.
pub fn printed(report: &Report) -> serde_json::Result<String> {
    if report.classifications.iter().all(|entry| entry.culprit.is_none()) {
        return whole(report);
    }
    let mut report = report.clone();
    report.classifications.iter_mut().flat_map(|it| &mut it.culprit).for_each(|it| it.diff.clear());
    whole(&report)
}

/// Three lines: the markers, and between them the old schema with the highest ranks first.
/// Entries beyond `budget` bytes are only counted, in `omitted`.
pub fn block(report: &Report, budget: usize) -> String {
    let mut ranked: Vec<_> = report.classifications.iter().collect();
    ranked.sort_by_key(|entry| entry.verdict);
    let problem = |problem: &Problem| json!({ "cause": safe_line(&problem.cause, 200) });
    let short = |text: &Option<String>| text.as_ref().map(|text| safe_line(text, 64));
    let with = |entries: &[String]| {
        let rest = json!({
            "schema_version": report.schema_version,
            "result": report.result,
            "mode": report.mode,
            "isolation": report.isolation,
            "summary": safe_line(&report.summary, 600),
            "commit": short(&report.commit),
            "shard": short(&report.shard),
            "tests": report.tests,
            "problems": report.problems.iter().take(MAX_PROBLEMS).map(problem).collect::<Vec<_>>(),
            "omitted": ranked.len() - entries.len(),
        });
        let entries = entries.concat();
        let (entries, rest) = (entries.trim_end_matches(','), embeddable(&rest));
        format!("{BEGIN}\n{{\"classifications\":[{entries}],{}\n{END}\n", &rest[1..])
    };
    let room = budget.saturating_sub(with(&[]).len());
    with(&within(room, ranked.iter().map(|entry| old_entry(entry) + ",")))
}

/// The block, then the result's marker, as scripts for the Bash dispatcher read them from stdout.
pub fn trailer(report: &Report) -> String {
    let block = block(report, usize::MAX);
    format!("\n{block}<<<AI_REVIEW_RESULT:{}>>>\n", label(report.result))
}

/// For text beside the trailer, where a test's output must not pass for a marker.
pub fn without_markers(text: &str) -> String {
    text.replace("AI_REVIEW_RESULT:", "AI_REVIEW_RESULT :")
        .replace("AI_CLASSIFIER_JSON_", "AI_CLASSIFIER_JSON ")
}

/// What the last closed block holds.
pub fn last_block(text: &str) -> Option<&str> {
    Some(text.rsplit_once(END)?.0.rsplit_once(BEGIN)?.1)
}

fn old_entry(entry: &Classification) -> String {
    embeddable(&json!({
        "test": safe_line(&entry.test, 300),
        "path": safe_line(&entry.path, 300),
        "line": entry.line,
        "verdict": entry.verdict,
        "category": entry.category,
        "confidence": entry.confidence,
        "in_scope": entry.in_scope,
        "rationale": safe_line(&entry.rationale, 400),
    }))
}

/// One line that can neither close a code fence or a marker, nor mention anyone.
fn embeddable(value: &serde_json::Value) -> String {
    defused(&value.to_string(), &['<', '>', '`', '@', '!'])
}

/// The same JSON value, spelled so that no terminal, CI runner or reader of markers acts on it.
/// All these characters can occur only inside strings.
fn defused(json: &str, also: &[char]) -> String {
    let mut out = String::with_capacity(json.len());
    for (at, c) in json.char_indices() {
        let is_active = match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
            '#' => json[at..].starts_with("##"),
            'A' => ["AI_REVIEW_RESULT:", "AI_CLASSIFIER_JSON_"]
                .iter()
                .any(|marker| json[at..].starts_with(marker)),
            _ => also.contains(&c),
        };
        if is_active {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_text_escapes_from_the_json(text in crate::output::hostile_text()) {
            let entry = Classification { test: text.clone(), ..Default::default() };
            let report =
                Report { summary: text.clone(), classifications: vec![entry], ..Default::default() };

            let block = block(&report, usize::MAX);
            let lines: Vec<&str> = block.lines().collect();
            prop_assert_eq!((lines.len(), lines[0], lines[2]), (3, BEGIN, END));
            prop_assert!(!lines[1].contains(['<', '>', '`', '@']) && !lines[1].contains("##"));
            let read: Report = serde_json::from_str(lines[1]).unwrap();
            prop_assert_eq!(&read.classifications[0].test, &safe_line(&text, 300));

            let whole = whole(&report).unwrap();
            prop_assert!(!whole.contains("##") && !whole.contains("AI_REVIEW_RESULT"));
            prop_assert!(whole.chars().all(|c| c == '\n' || !c.is_control()));
            prop_assert_eq!(serde_json::from_str::<Report>(&whole).unwrap().summary, text);
        }
    }
}
