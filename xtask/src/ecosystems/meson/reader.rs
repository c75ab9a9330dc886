//! Meson's `testlog.json`: one object for each test.

use crate::ecosystems::Reader;
use crate::ecosystems::readers::collector::{Collector, failed};
use crate::ecosystems::readers::lines::{telling_part, uncoloured};
use crate::model::{Results, Status, TestCase};
use serde::Deserialize;
use std::io::BufRead;

#[derive(Default)]
pub struct MesonReader {
    results: Collector,
    has_summary: bool,
    has_report: bool,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    result: String,
    stdout: Option<String>,
    stderr: Option<String>,
}

impl Reader for MesonReader {
    fn line(&mut self, line: &str) {
        self.has_summary |= uncoloured(line).starts_with("Ok: ");
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        self.has_report = true;
        for entry in serde_json::Deserializer::from_reader(file).into_iter() {
            let Ok(Entry { name, result, stdout, stderr }) = entry else {
                return self.results.unreadable("Meson's log is cut short or malformed".into());
            };
            // Its suites come first, as in `project:suite / test`.
            let key = name.split_once(" / ").map_or(&*name, |(_, test)| test).to_owned();
            let case =
                TestCase { name: name.replacen(" / ", " > ", 1), key, ..TestCase::default() };
            self.results.add(match &*result {
                "OK" => case,
                "SKIP" | "IGNORED" | "EXPECTEDFAIL" => TestCase { status: Status::Skipped, ..case },
                _ => {
                    let output = stdout.unwrap_or_default() + &stderr.unwrap_or_default();
                    failed(case, format!("{}\n{result}", telling_part(&output)), output)
                }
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
    use crate::ecosystems::readers::tests::outcomes_of;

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
}
