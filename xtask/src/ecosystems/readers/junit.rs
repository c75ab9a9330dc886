//! JUnit XML, in the dialects of Surefire, pytest, nextest and others.

use super::collector::{Collector, MAX_OUTPUT, Transcript};
use crate::ecosystems::Paths;
use crate::model::{Failure, Printed, Status, TestCase};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::{BytesStart, Event};
use std::io::{BufRead, BufReader};

/// For one tag or one run of text, which is held in memory whole.
const MAX_PIECE: u64 = 16 << 20;
const MAX_DEPTH: usize = 64;

/// Adds what can be read. A report that is cut short or malformed also leaves a breakage.
pub fn read(file: &mut dyn BufRead, paths: &Paths, results: &mut Collector) {
    let mut report = Report {
        paths,
        results,
        case: None,
        suites: Vec::new(),
        depth: 0,
        has_root: false,
        failed: 0,
        has_hidden_failure: false,
    };
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(file);
    if let Err(why) = report.read(BufReader::new(text)) {
        // A failure that was being read is still a failure.
        report.case.take_if(|case| case.test.status != Status::Failed);
        report.end_case();
        results.unreadable(format!("a JUnit report {why}"));
    }
}

struct Report<'a> {
    paths: &'a Paths,
    results: &'a mut Collector,
    case: Option<Case>,
    /// Each open `testsuite`.
    suites: Vec<Suite>,
    depth: usize,
    has_root: bool,
    failed: u64,
    has_hidden_failure: bool,
}

struct Suite {
    name: String,
    file: String,
    /// Whether its attributes count a failure or an error.
    claims_failure: bool,
    /// The failures that the report had named before it.
    failed_before: u64,
}

#[derive(Default)]
struct Case {
    test: TestCase,
    message: String,
    /// The text so far of the element that we are in.
    text: String,
    output: Transcript,
    /// It stands for a failure directly under a `testsuite`, and ends with that element.
    is_suite_s: bool,
}

impl Report<'_> {
    fn read(&mut self, file: impl BufRead) -> Result<(), String> {
        let mut reader = quick_xml::Reader::from_reader(file.take(MAX_PIECE));
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            reader.get_mut().set_limit(MAX_PIECE);
            let event = reader.read_event_into(&mut buffer);
            if reader.get_ref().limit() == 0 {
                return Err(format!("has a tag or text of over {} MiB", MAX_PIECE >> 20));
            }
            match event.map_err(|error| {
                format!("is malformed at byte {}: {error}", reader.error_position())
            })? {
                Event::Start(tag) => self.start(&tag)?,
                Event::End(tag) => self.end(tag.local_name().as_ref()),
                Event::Text(text) => self.text(&text),
                Event::CData(text) => self.text(&text),
                Event::GeneralRef(name) => self.text(&unescape(&format!("&{};", &*name))),
                Event::Eof => break,
                _ => {}
            }
        }
        let why = match self {
            Self { depth: 1.., .. } => "is cut short",
            Self { has_root: false, .. } => "has no `testsuite` element",
            Self { has_hidden_failure: true, .. } => "counts failures but names no failed test",
            _ => return Ok(()),
        };
        Err(why.into())
    }

    fn start(&mut self, tag: &BytesStart) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("nests over {MAX_DEPTH} deep"));
        }
        let name = tag.local_name();
        match (&*name.as_ref().to_ascii_lowercase(), &mut self.case) {
            ("testsuites" | "testsuite", None) => {
                let [name, file, failures, errors] =
                    attributes(tag, ["name", "file", "failures", "errors"])?;
                let is_some = |count: &String| count.trim().parse().is_ok_and(|it: u64| it > 0);
                self.suites.push(Suite {
                    name: crate::text::clip(&name, 1000),
                    file: crate::text::clip(&file, 1000),
                    claims_failure: [failures, errors].iter().any(is_some),
                    failed_before: self.failed,
                });
                self.has_root = true;
            }
            ("testcase", None) => self.start_case(tag)?,
            ("testcase", Some(_)) => return Err("has a test case inside another".into()),
            (kind @ ("failure" | "error" | "flakyfailure" | "flakyerror"), Some(case))
                if case.test.status != Status::Failed =>
            {
                case.test.status =
                    if kind.starts_with("flaky") { Status::Flaky } else { Status::Failed };
                [case.message] = attributes(tag, ["message"])?;
            }
            ("failure" | "error", Some(case)) => {
                let [message] = attributes(tag, ["message"])?;
                if case.message.len() < MAX_OUTPUT {
                    case.message.extend(["\n", &message]);
                }
            }
            ("failure" | "error", None) => self.start_suite_s_failure(tag)?,
            ("skipped", Some(case)) if case.test.status == Status::Passed => {
                case.test.status = Status::Skipped
            }
            _ => {}
        }
        Ok(())
    }

    fn start_suite_s_failure(&mut self, tag: &BytesStart) -> Result<(), String> {
        let [message] = attributes(tag, ["message"])?;
        let (suite, file) = self.innermost_suite();
        let test = TestCase {
            name: if suite.is_empty() { "the suite" } else { suite }.into(),
            key: suite.into(),
            location: self.paths.location(file, 1),
            status: Status::Failed,
            ..TestCase::default()
        };
        self.case = Some(Case { test, message, is_suite_s: true, ..Case::default() });
        Ok(())
    }

    fn innermost_suite(&self) -> (&str, &str) {
        self.suites.last().map_or(("", ""), |suite| (&suite.name, &suite.file))
    }

    fn start_case(&mut self, tag: &BytesStart) -> Result<(), String> {
        let [name, class, file, line, status, time] =
            attributes(tag, ["name", "classname", "file", "line", "status", "time"])?;
        let (suite, suite_file) = self.innermost_suite();
        let class = if class.trim().is_empty() { suite } else { class.trim() };
        let name = name.trim();
        let file = if file.is_empty() { suite_file } else { file.trim() };
        let is_whole = !name.is_empty() && (class.is_empty() || name == class);
        let status = match &*status.trim().to_ascii_lowercase() {
            "notrun" | "skipped" | "disabled" => Status::Skipped,
            "fail" | "failed" => Status::Failed,
            _ => Status::Passed,
        };
        let test = TestCase {
            millis: time.trim().parse().ok().map(|seconds: f64| (seconds * 1000.0) as u32),
            name: if is_whole { name.into() } else { [class, "::", name].concat() },
            key: [class, "\t", name].concat(),
            location: self.paths.location(file, line.trim().parse().unwrap_or(1)),
            status,
            ..TestCase::default()
        };
        self.case = Some(Case { test, ..Case::default() });
        Ok(())
    }

    fn text(&mut self, text: &str) {
        let Some(case) = &mut self.case else { return };
        if case.text.len() > MAX_OUTPUT {
            case.end_text();
        }
        case.text.push_str(text);
    }

    fn end(&mut self, name: &str) {
        self.depth = self.depth.saturating_sub(1);
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        let is_suite_s = self.case.as_ref().is_some_and(|case| case.is_suite_s);
        if is("testcase") || is_suite_s && (is("failure") || is("error")) {
            self.end_case();
        } else if let Some(case) = &mut self.case {
            case.end_text();
        } else if (is("testsuite") || is("testsuites"))
            && let Some(suite) = self.suites.pop()
        {
            self.has_hidden_failure |= suite.claims_failure && self.failed == suite.failed_before;
        }
    }

    fn end_case(&mut self) {
        let Some(mut case) = self.case.take() else { return };
        if matches!(case.test.status, Status::Failed | Status::Flaky) {
            case.end_text();
            self.failed += 1;
            let output = case.output.take();
            if case.message.trim().is_empty() {
                let lines = output.lines().take_while(|line| !line.trim_start().starts_with("at "));
                case.message = lines.take(8).collect::<Vec<_>>().join("\n");
            }
            let failure = Failure {
                message: case.message,
                output,
                is_load_error: case.is_suite_s,
                ..Failure::default()
            };
            case.test.failure = Some(failure.into());
        } else if case.test.status == Status::Passed {
            case.test.printed = Printed::Text(case.output.take());
        }
        self.results.add(case.test);
    }
}

impl Case {
    fn end_text(&mut self) {
        if !self.text.trim().is_empty() {
            self.output.push(&self.text.trim().replace("\r\n", "\n").replace('\r', "\n"));
        }
        self.text.clear();
    }
}

/// The values of `names`, each empty if it is absent.
fn attributes<const N: usize>(tag: &BytesStart, names: [&str; N]) -> Result<[String; N], String> {
    let mut values = [const { String::new() }; N];
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| format!("has a malformed attribute: {error}"))?;
        let key = attribute.key.as_ref();
        if let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(key)) {
            values[index] = unescape(&attribute.value);
        }
    }
    Ok(values)
}

/// Unlike XML's own rules, this takes references to control characters and leaves unknown ones.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(';').and_then(|(name, rest)| {
            let character = match name {
                "lt" => '<',
                "gt" => '>',
                "amp" => '&',
                "quot" => '"',
                "apos" => '\'',
                _ => char::from_u32(match name.strip_prefix("#x") {
                    Some(hex) => u32::from_str_radix(hex, 16).ok()?,
                    None => name.strip_prefix('#')?.parse().ok()?,
                })?,
            };
            Some((character, rest))
        });
        let (character, rest) = known.unwrap_or(('&', piece));
        plain.push(character);
        plain.push_str(rest);
    }
    plain
}
