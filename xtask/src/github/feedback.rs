//! "Was this helpful?", and the row that the answer adds to a team's metrics sheet.

use super::WEBHOOK_KEY as KEY;
use super::post::Posted;
use super::project;
use super::pull::Pull;
use crate::change::Repo;
use crate::config::var;
use crate::model::{Report, event, label};
use crate::text::one_line;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::SystemTime;
use zeroize::Zeroizing;

const URL: &str = "METRICSAI_WEBHOOK_URL";
const TAB: &str = "METRICSAI_WEBHOOK_TAB";
const DEFAULT_TAB: &str = "Testing Events";
const TIME_LIMIT_SECS: &str = "15";

pub fn has_webhook() -> bool {
    [URL, KEY].iter().all(|name| var(name).map(Zeroizing::new).is_some())
}

/// Asks and sends. Nothing that goes wrong here is more than a warning.
pub fn collect(report: &Report, repo: Option<&Repo>, pull: Option<&Pull>, posted: Option<&Posted>) {
    let (Some(url), Some(key)) = (var(URL).map(Zeroizing::new), var(KEY).map(Zeroizing::new))
    else {
        return event::warn(&format!("no feedback is collected unless {URL} and {KEY} are set"));
    };
    let answer = event::ask("Was this helpful? [y/n, Enter to skip]").unwrap_or_default();
    let (is_helpful, reason) = match answer.to_lowercase().as_str() {
        "y" | "yes" => (true, None),
        "n" | "no" => (false, event::ask("Why not? (one line, optional)")),
        _ => return,
    };
    let by_remote = || project::candidates(repo).ok()?.into_iter().next();
    let project = pull.map(|pull| pull.project.clone()).or_else(by_remote);
    let top = report.classifications.iter().min_by_key(|entry| entry.verdict);
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let cells = [
        ("repo", project.map(|project| project.slug)),
        ("pr", pull.map(|pull| pull.number.to_string())),
        ("comment_id", posted.map(|posted| posted.id.to_string())),
        ("comment_created_at", posted.and_then(|it| it.created_at.clone()).or(Some(now))),
        ("verdict", Some(top.map_or(label(report.result), |entry| label(entry.verdict)))),
        ("category", top.map(|entry| label(entry.category))),
        ("confidence", top.map(|entry| label(entry.confidence))),
        ("thumbs_up", Some(u8::from(is_helpful).to_string())),
        ("thumbs_down", Some(u8::from(!is_helpful).to_string())),
        ("reason", reason),
    ];
    let cells = cells.map(|(name, value)| (name, cell(&value.unwrap_or_default())));
    let mut row = BTreeMap::from(cells);
    row.insert("_tab", var(TAB).unwrap_or(DEFAULT_TAB.into()));
    match send(&url, &key, &row) {
        Ok(()) => event::status("feedback sent"),
        Err(error) => event::warn(&format!("the feedback was not sent: {error:#}; check {URL}")),
    }
}

/// A leading apostrophe tells a spreadsheet that what follows is text, not a formula.
fn cell(text: &str) -> String {
    let line = one_line(text, 1000);
    let is_formula = line.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{line}") } else { line }
}

/// curl reads the address and the body as a config file on stdin, so neither is in an argv.
fn send(url: &str, key: &str, row: &BTreeMap<&str, String>) -> Result<()> {
    let mut fields: BTreeMap<&str, &str> =
        row.iter().map(|(name, value)| (*name, &**value)).collect();
    fields.insert("_key", key);
    let body = Zeroizing::new(serde_json::to_string(&fields)?);
    // Plain std, because duct and xshell would keep a copy of the key that nothing wipes.
    let mut curl = Command::new("curl")
        .args(["--disable", "--silent", "--show-error", "--globoff", "--proto", "=http,https"])
        .args(["--max-time", TIME_LIMIT_SECS, "--header", "Content-Type: application/json"])
        .args(["--output", "/dev/null", "--write-out", "%{http_code}", "--config", "-"])
        .env_remove(KEY)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run curl")?;
    let config =
        Zeroizing::new(["url = ", &quoted(url), "\ndata-raw = ", &quoted(&body), "\n"].concat());
    let written = curl.stdin.take().map_or(Ok(()), |mut input| input.write_all(config.as_bytes()));
    let output = curl.wait_with_output()?;
    ensure!(output.status.success(), one_line(&String::from_utf8_lossy(&output.stderr), 300));
    written?;
    // An Apps Script answers 302 once it has the row.
    let status = String::from_utf8_lossy(&output.stdout);
    ensure!(status == "200" || status == "302", "the webhook answered {status}");
    Ok(())
}

fn quoted(value: &str) -> Zeroizing<String> {
    let mut quoted = Zeroizing::new(String::with_capacity(2 * value.len() + 2));
    quoted.push('"');
    for c in value.chars().filter(|c| !matches!(c, '\n' | '\r')) {
        if matches!(c, '"' | '\\') {
            quoted.push('\\');
        }
        quoted.push(c);
    }
    quoted.push('"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_cell_is_a_formula(text in "[ \t\r\n\u{a0}\x01]{0,3}[=+@a-]{0,2}.{0,8}") {
            let cell = cell(&text);
            prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert!(!cell.contains(char::is_control) && cell.ends_with(&one_line(&text, 1000)));
        }
    }
}
