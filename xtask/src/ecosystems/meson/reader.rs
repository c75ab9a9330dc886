//! Meson's `testlog.json`: one object for each test.

use crate::ecosystems::readers::collector::{Collector, failed};
use crate::ecosystems::readers::lines::{telling_part, uncoloured};
use crate::ecosystems::{Reader, Score};
use crate::model::{Printed, Results, Status, TestCase};
use crate::text::pattern;
use regex_lite::Regex;
use serde::Deserialize;
use std::io::BufRead;
use std::sync::LazyLock;

#[derive(Default)]
pub struct MesonReader {
    results: Collector,
    has_summary: bool,
    has_report: bool,
    score: Option<Score>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    result: String,
    /// Negative for a signal.
    returncode: Option<i64>,
    stdout: Option<String>,
    stderr: Option<String>,
}

fn status_of(result: &str) -> Status {
    match result {
        "OK" => Status::Passed,
        "SKIP" | "IGNORED" | "EXPECTEDFAIL" => Status::Skipped,
        _ => Status::Failed,
    }
}

impl Reader for MesonReader {
    fn line(&mut self, line: &str) {
        static RESULT: LazyLock<Regex> =
            LazyLock::new(|| pattern(&[r"^ *(\d+)/\d+ (.+?) +([A-Z]+) +[\d.]+s\b"]));
        let line = &*uncoloured(line);
        self.has_summary |= line.starts_with("Ok: ");
        let is_numbered = line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let Some(found) = is_numbered.then(|| RESULT.captures(line)).flatten() else { return };
        let score = self.score.get_or_insert_default();
        // A failure's line comes again in the summary.
        if found[1].parse() == Ok(score.counts.ended() + 1) {
            score.add(status_of(&found[3]), || found[2].replacen(" / ", " > ", 1));
        }
    }

    fn score(&self) -> Option<Score> {
        self.score.clone()
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        self.has_report = true;
        for entry in serde_json::Deserializer::from_reader(file).into_iter() {
            let Ok(Entry { name, result, returncode, stdout, stderr }) = entry else {
                return self.results.unreadable("Meson's log is cut short or malformed".into());
            };
            // Its suites come first, as in `project:suite / test`.
            let key = name.split_once(" / ").map_or(&*name, |(_, test)| test).to_owned();
            let case =
                TestCase { name: name.replacen(" / ", " > ", 1), key, ..TestCase::default() };
            let output = stdout.unwrap_or_default() + &stderr.unwrap_or_default();
            self.results.add(match status_of(&result) {
                Status::Failed => {
                    let code = returncode.filter(|code| *code < 0 && result == "FAIL");
                    let signal = code.map(|code| format!(" (signal {})", code.unsigned_abs()));
                    let outcome = result + &signal.unwrap_or_default();
                    failed(case, format!("{}\n{outcome}", telling_part(&output)), output)
                }
                status => TestCase { status, printed: Printed::Text(output), ..case },
            });
        }
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if !self.has_summary || !self.has_report {
            self.results.cut_short(None, status, log);
        }
        self.results.finish(status, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::readers::tests::{outcomes_of, score_of};

    #[test]
    fn only_a_whole_log_and_a_summary_make_a_whole_run() {
        let log = r#"{"name": "p:s / a", "result": "OK"} {"name": "b", "result": "TIMEOUT"}"#;
        for (log, output, end) in
            [(log, "Ok: 1", ""), (log, "", ", Crash"), (&format!("{log} {{"), "Ok: 1", ", Report")]
        {
            let mut reader = MesonReader::default();
            reader.report(&mut log.as_bytes());
            assert_eq!(outcomes_of(reader, output, 1), format!("Passed p:s > a, Failed b{end}"));
        }
    }

    #[test]
    fn results_are_counted_once_as_they_come() {
        let output = "1/3 p:s / a b   OK     0.01s\n2/3 c    FAIL    0.20s   exit status 1\n\
            3/3 d    SKIP    0.00s\nSummary of Failures:\n2/3 c FAIL 0.20s   exit status 1";
        assert_eq!(score_of(&mut MesonReader::default(), output), "1/1/1, c");
    }
}
