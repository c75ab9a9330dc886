//! The output of `cargo test`: a build, then each test binary in turn, then doc tests.

use super::errors::{RustErrors, panic_message};
use super::libtest::Harness;
use crate::ecosystems::project::{Paths, below, file_name, join};
use crate::ecosystems::readers::collector::{
    Collector, MAX_CASES, MAX_FAILURE_BYTES, MAX_NAME_BYTES, MAX_PRINTED_BYTES, Transcript, failed,
};
use crate::ecosystems::readers::lines::{for_each_line, uncoloured};
use crate::ecosystems::{Activity, Reader, Score};
use crate::model::{Breakage, Printed, Results, Status, TestCase};
use crate::text::clip;
use std::collections::HashSet;
use std::io::BufRead;

/// What selects a test again. `source` is the target's root file, and `flag` is Cargo's for that
/// kind of target.
pub enum Key<'a> {
    Binary { package: &'a str, target: &'a str, source: &'a str, flag: &'a str, test: &'a str },
    Doc { filter: &'a str, library: &'a str },
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a str) -> Self {
        match key.splitn(5, '\t').collect::<Vec<_>>()[..] {
            [package, target, source, flag, test] => {
                Self::Binary { package, target, source, flag, test }
            }
            [filter, library] => Self::Doc { filter, library },
            _ => Self::Doc { filter: key, library: "" },
        }
    }
}

#[derive(Default)]
pub struct CargoReader {
    paths: Paths,
    errors: RustErrors,
    unbuilt: Option<Breakage>,
    /// The last one is the one running.
    binaries: Vec<Binary>,
    kept: Kept,
    /// A binary's file name, then its tests in the order in which they start.
    queue: Vec<String>,
    queue_bytes: usize,
}

/// What the finished binaries hold.
#[derive(Default)]
struct Kept {
    names: usize,
    name_bytes: usize,
    output_bytes: usize,
    printed_bytes: usize,
    has_overflowed: bool,
}

#[derive(Default)]
struct Binary {
    /// With its hash. Empty for doc tests.
    file: String,
    /// The crate, for doc tests.
    library: String,
    /// The target's root file, from its package's directory.
    source: String,
    is_unit: bool,
    /// The name and directory, which only our wrapper tells.
    package: Option<(String, String)>,
    /// Doc tests come in two runs.
    runs: Vec<Harness>,
    /// Output that belongs to no test.
    stray: Transcript,
    last_started: Option<String>,
    status: Option<u8>,
    listed: Option<Vec<String>>,
}

impl CargoReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }

    fn begin(&mut self, binary: Binary) {
        if let Some(last) = self.binaries.last_mut() {
            for run in &mut last.runs {
                self.kept.names += run.outcomes.len();
                self.kept.name_bytes +=
                    run.outcomes.iter().map(|(name, _)| name.len()).sum::<usize>();
                self.kept.output_bytes += run.outputs.values().map(String::len).sum::<usize>();
                if self.kept.output_bytes > MAX_FAILURE_BYTES {
                    run.outputs.clear();
                }
                self.kept.printed_bytes += run.printed.values().map(String::len).sum::<usize>();
                if self.kept.printed_bytes > 2 * MAX_PRINTED_BYTES {
                    run.printed.clear();
                }
            }
            self.kept.output_bytes += last.stray.text().len();
            if self.kept.output_bytes > MAX_FAILURE_BYTES {
                last.stray.take();
            }
        }
        self.kept.name_bytes += 1000 + binary.source.len() + binary.file.len();
        self.kept.has_overflowed |=
            self.kept.names > MAX_CASES || self.kept.name_bytes > MAX_NAME_BYTES;
        // Chosen doc tests run even if the other chosen tests have not built.
        if self.binaries.is_empty() {
            let is_fatal = |it: &Breakage| it.failure.output.contains("error: could not compile");
            self.unbuilt = self.errors.breakage(&self.paths).filter(is_fatal);
        }
        self.binaries.push(binary);
        self.errors = RustErrors::default();
    }
}

impl Reader for CargoReader {
    fn line(&mut self, line: &str) {
        if self.kept.has_overflowed {
            return;
        }
        let line = &*uncoloured(line);
        if !self.binaries.last().is_some_and(Binary::is_busy) {
            if let Some(binary) = Binary::announced(line) {
                return self.begin(binary);
            }
            if Harness::start(line).is_some() && self.binaries.last().is_none_or(Binary::is_over) {
                self.begin(Binary { file: "tests".into(), ..Binary::default() });
            }
            self.errors.line(line);
        }
        if let Some(binary) = self.binaries.last_mut() {
            binary.line(line);
        }
    }

    /// A binary's file name, then the names of the tests that it was to run.
    fn report(&mut self, file: &mut dyn BufRead) {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        for_each_line(file, |line| {
            bytes += line.len() + 50;
            if bytes < MAX_NAME_BYTES {
                lines.push(line.to_owned());
            }
        });
        let owner = self.binaries.iter_mut().find(|binary| Some(&binary.file) == lines.first());
        if bytes < MAX_NAME_BYTES
            && let Some(binary) = owner
        {
            binary.listed = Some(lines.split_off(1));
            binary.agree_with_list();
        }
    }

    fn activity(&self) -> Activity {
        let Some(binary) = self.binaries.last().filter(|binary| binary.is_busy()) else {
            return Activity { is_building: true, ..Activity::default() };
        };
        let ended = binary.runs.last().map(|run| run.outcomes.len());
        Activity {
            progress: ended.map(|ended| self.binaries.len() + self.kept.names + ended),
            ..Activity::default()
        }
    }

    /// Prints the list of the binary that has begun since the last peek, if one has.
    fn peek(&self) -> &'static str {
        r#"cd "$OBSERVE_REPORTS" && [ -s begun ] && mv begun taken && read -r list <taken &&
            echo 'list follows' && cat "$list""#
    }

    fn glimpse(&mut self, line: &str) {
        if line == "list follows" {
            (self.queue, self.queue_bytes) = Default::default();
        } else if line != "\0" && self.queue_bytes < MAX_NAME_BYTES {
            self.queue_bytes += line.len() + 50;
            self.queue.push(line.into());
        }
    }

    fn score(&self) -> Option<Score> {
        let (last, mut score) = (self.binaries.last()?, Score::default());
        for binary in &self.binaries {
            for (test, status) in binary.runs.iter().flat_map(|run| &run.outcomes) {
                score.add(*status, || {
                    let mut case = TestCase::default();
                    let is_doc = doc_test(test, &self.paths, &mut case).is_some();
                    if is_doc { case.name } else { binary.prefix(&self.paths) + test }
                });
            }
        }
        let running = last.longest_running(&self.queue);
        Some(score.running(running.map(|test| last.prefix(&self.paths) + test)))
    }

    fn has_tests(&self) -> bool {
        self.binaries.iter().any(|binary| binary.runs.iter().any(|run| !run.outcomes.is_empty()))
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        let mut results = Collector::default();
        if self.kept.has_overflowed {
            results.overflowed();
        }
        let is_build_error = |message: &str| {
            let first = message.lines().next().unwrap_or_default();
            !["test failed", "target failed", "targets failed"].iter().any(|it| first.contains(it))
        };
        if let Some(breakage) = self.unbuilt.or_else(|| self.errors.breakage(&self.paths))
            && status.is_some_and(|status| status != 0)
            && is_build_error(&breakage.failure.message)
        {
            results.broke(breakage);
        }
        let count = self.binaries.len();
        for (index, binary) in self.binaries.into_iter().enumerate() {
            let status = if index + 1 == count { status } else { status.or(Some(101)) };
            binary.collect(&self.paths, status, &mut results);
        }
        results.finish(status, log)
    }
}

impl Binary {
    fn announced(line: &str) -> Option<Self> {
        if let Some(library) = line.strip_prefix("   Doc-tests ") {
            return Some(Self { library: clip(library, 200), ..Self::default() });
        }
        let (source, path) =
            line.strip_prefix("     Running ")?.strip_suffix(')')?.split_once(" (")?;
        let unit = source.strip_prefix("unittests ");
        let (file, source) = (file_name(path).into(), unit.unwrap_or(source).into());
        Some(Self { file, source, is_unit: unit.is_some(), ..Self::default() })
    }

    /// While it is, lines that look like Cargo's come from a test.
    fn is_busy(&self) -> bool {
        let is_in_harness = self.runs.last().is_some_and(|run| run.failed.is_none());
        self.status.is_none() && (self.package.is_some() || is_in_harness)
    }

    /// The harness names a test only as it ends, but starts them in order.
    fn longest_running<'q>(&self, queue: &'q [String]) -> Option<&'q str> {
        let (run, (file, tests)) = self.runs.last().zip(queue.split_first())?;
        // Stray output may have garbled a result.
        if *file != self.file || run.failed.is_some() || !self.stray.text().is_empty() {
            return None;
        }
        let ended: HashSet<&str> = run.outcomes.iter().map(|(name, _)| name.as_str()).collect();
        tests.iter().map(String::as_str).find(|test| !ended.contains(test))
    }

    fn is_over(&self) -> bool {
        self.status.is_some() || self.runs.len() > usize::from(self.file.is_empty())
    }

    fn line(&mut self, line: &str) {
        if let Some(note) = line.strip_prefix("observe: ") {
            match note.splitn(4, ' ').collect::<Vec<_>>()[..] {
                ["starts", package, file, dir] if file == self.file => {
                    return self.package = Some((package.into(), dir.into()));
                }
                ["ends", file, status] if file == self.file => {
                    return self.status = status.parse().ok();
                }
                ["last", "was", "test", rest] => {
                    let name =
                        rest.split_once(" ... ").filter(|(name, _)| !name.starts_with("result:"));
                    return self.last_started =
                        name.map(|(name, _)| name.split(' ').next().unwrap_or(name).into());
                }
                _ => {}
            }
        }
        if self.package.is_none() && line.starts_with("  process didn't exit successfully: ") {
            self.status = Some(101);
        }
        if self.status.is_some() {
            return;
        }
        let is_taken = if let Some(run) = self.runs.last_mut().filter(|run| run.failed.is_none()) {
            run.line(line)
        } else if self.runs.len() < 100
            && let Some(run) = Harness::start(line)
        {
            self.runs.push(run);
            true
        } else {
            false
        };
        if !is_taken && !line.is_empty() {
            self.stray.push(line);
        }
    }

    /// Drops results that a test made up, and adds passes that its output garbled.
    fn agree_with_list(&mut self) {
        let (Some(listed), Some(run)) = (&mut self.listed, self.runs.first_mut()) else { return };
        let mut unseen: HashSet<&str> = listed.iter().map(String::as_str).collect();
        run.outcomes
            .retain(|(name, status)| unseen.remove(name.as_str()) || *status == Status::Failed);
        *listed = listed.iter().filter(|name| unseen.contains(name.as_str())).cloned().collect();
        if run.failed.is_some() && run.is_missing_names() {
            run.outcomes.extend(listed.drain(..).map(|name| (name, Status::Passed)));
        }
    }

    fn source_in(&self, paths: &Paths) -> String {
        let dir = self.package.as_ref().map_or("", |(_, dir)| dir);
        join(&paths.in_tree(dir).unwrap_or_default(), &self.source)
    }

    /// What the names of its tests start with.
    fn prefix(&self, paths: &Paths) -> String {
        let source = self.source_in(paths);
        match below(paths.dir(), &source).unwrap_or(&source) {
            "" | "src/lib.rs" => String::new(),
            shown => format!("{shown}::"),
        }
    }

    fn collect(mut self, paths: &Paths, run_status: Option<u8>, results: &mut Collector) {
        let (package, _) = self.package.clone().unwrap_or_default();
        let (source, prefix) = (self.source_in(paths), self.prefix(paths));
        let shown = below(paths.dir(), &source).unwrap_or(&source);
        let target = self.file.rsplit_once('-').map_or(&*self.file, |(target, _)| target);
        let key = format!("{package}\t{target}\t{source}\t{}\t", self.flag());
        let stray = self.stray.take();
        let mut cases = Vec::new();
        let mut unfinished = None;
        for run in &mut self.runs {
            run.close_section();
            if run.has_overflowed {
                results.overflowed();
            }
            for (test, status) in std::mem::take(&mut run.outcomes) {
                let mut case = TestCase { status, millis: run.millis, ..TestCase::default() };
                if status == Status::Failed {
                    let output =
                        run.outputs.remove(&test).unwrap_or_else(|| own_panic(&stray, &test));
                    case = failed(case, panic_message(&output), output);
                } else if let Some(text) = run.printed.remove(&test) {
                    case.printed = Printed::Text(text);
                }
                if doc_test(&test, paths, &mut case).is_some() {
                    case.key = format!("{}\t{}", case.key, self.library);
                    cases.push(case);
                } else {
                    (case.name, case.key) = ([&*prefix, &test].concat(), [&*key, &test].concat());
                    results.add(case);
                }
            }
            if run.failed.is_none() {
                unfinished = Some(run.running.take());
            }
        }
        // Examples on one item are numbered in the order of their lines.
        cases.sort_by_key(|case| case.location.as_ref().map(|location| location.line));
        for case in cases {
            results.add(case);
        }

        let has_failed = self.runs.iter().any(|run| run.failed != Some(0));
        let status = self.status.or(run_status);
        if let Some(running) = unfinished {
            // Tests start in order. Those beside a hanging one finish, but not those beside a crash.
            let left = self.listed.filter(|left| status.is_none() || left.len() == 1);
            let test =
                self.last_started.or(running).or(left.and_then(|left| left.into_iter().next()));
            results.cut_short(test.map(|test| prefix + &test), status, &stray);
        } else if self.package.is_some() && self.runs.is_empty() && self.listed.is_none() {
            // Without a harness the binary is one test.
            let whole = TestCase { name: shown.into(), key, ..TestCase::default() };
            match self.status {
                Some(0) => results.add(TestCase { printed: Printed::Text(stray), ..whole }),
                Some(_) => results.add(failed(whole, panic_message(&stray), stray)),
                None => results.cut_short(Some(whole.name), status, &stray),
            }
        } else if self.status.is_some_and(|status| status != 0) && !has_failed {
            results.cut_short(None, status, &stray);
        }
    }

    fn flag(&self) -> &'static str {
        match self.source.split('/').next() {
            Some("examples") => "--examples",
            Some("benches") => "--bench",
            _ if !self.is_unit => "--test",
            _ if self.source.ends_with("lib.rs") => "--lib",
            _ if self.source.ends_with("main.rs") || self.source.contains("bin/") => "--bins",
            _ => "--tests",
        }
    }
}

/// Fills in `src/lib.rs - Item (line 3)`, whose name must stay the same when lines move.
fn doc_test(test: &str, paths: &Paths, case: &mut TestCase) -> Option<()> {
    let (name, line) = test.strip_suffix(')')?.rsplit_once("(line ")?;
    let (path, item) = name.split_once(" - ")?;
    case.location = paths.location(path, line.parse().ok()?);
    case.name = format!("{path} - {item}(doc)");
    // rustdoc splits its filters at spaces.
    case.key = item.split_whitespace().chain(path.split_whitespace()).next()?.into();
    Some(())
}

/// With `--nocapture`, a test's panic is among everything else that was printed.
fn own_panic(stray: &str, test: &str) -> String {
    let Some(start) = stray.find(&format!("thread '{test}'")) else { return String::new() };
    let own = &stray[start..];
    own.split_once("\nthread '").map_or(own, |(own, _)| own).to_owned()
}
