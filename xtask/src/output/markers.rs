//! The lines by which scripts written for the Bash dispatcher read a result from stdout.

use super::json::{self, BEGIN, END};
use crate::model::{Report, label};
use crate::text::inert;
use serde_json::Value;

/// The JSON block, then the result's marker.
pub fn trailer(report: &Report) -> String {
    let block = json::block(report, usize::MAX);
    format!("\n{block}<<<AI_REVIEW_RESULT:{}>>>\n", label(report.result))
}

/// The report for printing above the trailer, where a test's output must not pass for a marker.
pub fn without_forgeries(report: &Report) -> serde_json::Result<Report> {
    let mut value = serde_json::to_value(report)?;
    break_markers(&mut value);
    serde_json::from_value(value)
}

fn break_markers(value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = inert(text)
                .replace("AI_REVIEW_RESULT:", "AI_REVIEW_RESULT :")
                .replace("AI_CLASSIFIER_JSON_", "AI_CLASSIFIER_JSON ");
        }
        Value::Array(items) => items.iter_mut().for_each(break_markers),
        Value::Object(fields) => fields.values_mut().for_each(break_markers),
        _ => {}
    }
}

/// What the last closed block holds.
pub fn last_block(text: &str) -> Option<&str> {
    Some(text.rsplit_once(END)?.0.rsplit_once(BEGIN)?.1)
}
