//! The stream that bats gives its formatters: TAP, with `suite FILE` and `begin N TITLE`.

use crate::ecosystems::project::below;
use crate::ecosystems::readers::collector::{Collector, Transcript};
use crate::ecosystems::readers::lines::summary;
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::{Failure, Location, Results, Status, TestCase};
use crate::text::clip;

#[derive(Default)]
pub struct BatsReader {
    paths: Paths,
    results: Collector,
    planned: Option<u64>,
    /// The number of the latest result.
    latest: u64,
    /// From the top of the tree.
    path: String,
    running: Option<String>,
    /// Its diagnostics follow.
    failing: Option<(TestCase, Transcript)>,
    /// Its tests then have no results.
    has_broken_file: bool,
}

impl BatsReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }

    /// With no title, it stands for the file.
    fn case(&self, title: &str) -> TestCase {
        let file = below(self.paths.dir(), &self.path).unwrap_or(&self.path);
        TestCase {
            name: if title.is_empty() { file.into() } else { format!("{file} > {title}") },
            key: format!("{file}\n{title}"),
            location: Some(Location { path: self.path.clone(), line: 1 }),
            ..TestCase::default()
        }
    }

    fn result(&mut self, has_passed: bool, number: u64, text: &str) {
        self.flush();
        // What follows the title is a directive, or the time.
        let running = self.running.take().filter(|title| text.starts_with(title));
        let title = running.as_deref().unwrap_or(text.split(" # ").next().unwrap_or(text));
        self.latest = self.latest.max(number);
        if has_passed {
            let is_skipped = text[title.len()..].starts_with(" # skip");
            let status = if is_skipped { Status::Skipped } else { Status::Passed };
            return self.results.add(TestCase { status, ..self.case(title) });
        }
        let is_file = running.is_none() && (title == "setup_file failed" || self.path.is_empty());
        self.has_broken_file |= is_file;
        let mut case = self.case(if is_file { "" } else { title });
        if running.is_none() {
            // No filter selects a hook.
            case.key.truncate(case.key.find('\n').map_or(0, |end| end + 1));
        }
        if case.name.is_empty() {
            case.name = title.into();
        }
        case.failure = Some(Failure { is_load_error: is_file, ..Failure::default() }.into());
        self.failing = Some((TestCase { status: Status::Failed, ..case }, Transcript::default()));
    }

    fn flush(&mut self) {
        let Some((mut case, mut notes)) = self.failing.take() else { return };
        if let Some(failure) = &mut case.failure {
            let is_place = |line: &&str| line.contains(", line ") && line.ends_with([')', ',']);
            let lines = notes.text().lines().filter(|line| !is_place(line)).map(str::trim);
            failure.message = summary(&Vec::from_iter(lines));
            failure.output = notes.take();
        }
        self.results.add(case);
    }
}

impl Reader for BatsReader {
    fn line(&mut self, line: &str) {
        let numbered = |word: &str| {
            let (number, text) = line.strip_prefix(word)?.split_once(' ')?;
            Some((number.parse::<u64>().ok()?, text))
        };
        if let Some((number, text)) = numbered("ok ") {
            self.result(true, number, text);
        } else if let Some((number, text)) = numbered("not ok ") {
            self.result(false, number, text);
        } else if let Some((_, title)) = numbered("begin ") {
            self.flush();
            self.running = Some(clip(title, 10_000));
        } else if let Some(path) = line.strip_prefix("suite ") {
            self.flush();
            self.path = self.paths.in_tree(path).unwrap_or_else(|| path.into());
        } else if let Some(count) = line.strip_prefix("1..") {
            self.planned = self.planned.or(count.trim().parse().ok());
        } else if let Some((_, notes)) = &mut self.failing
            && let Some(note) = line.strip_prefix('#')
            && !note.starts_with(" bats warning: Executed")
        {
            notes.push(note.strip_prefix(' ').unwrap_or(note));
        }
    }

    fn score(&self) -> Option<Score> {
        let score = self.results.score(self.failing.as_ref().map(|(case, _)| case));
        let running = self.running.as_deref().map(|title| self.case(title).name);
        self.planned.map(|_| score.running(running))
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        self.flush();
        let is_whole = self.planned.is_some_and(|it| self.latest >= it || self.has_broken_file);
        if !is_whole || self.running.is_some() {
            let test = self.running.as_deref().map(|title| self.case(title).name);
            self.results.cut_short(test, status, log);
        }
        self.results.finish(status, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::readers::tests::{outcomes_of, score_of};

    fn outcomes(output: &str, status: u8) -> String {
        outcomes_of(BatsReader::new(Paths::new("/w", "")), output, status)
    }

    #[test]
    fn tests_are_named_by_their_file() {
        let output = "1..4\nsuite /w/a.bats\nbegin 1 a # b\nok 1 a # b\nbegin 2 c\nok 2 c # skip\n\
            suite /w/b.bats\nnot ok 3 setup_file failed\n# no such helper";
        assert_eq!(outcomes(output, 1), "Passed a.bats > a # b, Skipped a.bats > c, Failed b.bats");
    }

    #[test]
    fn a_test_that_never_ends_is_named() {
        assert_eq!(outcomes("1..1\nsuite /w/a.bats\nbegin 1 a", 0), "Crash in a.bats > a");
        assert_eq!(outcomes("", 0), "Crash");
    }

    #[test]
    fn a_failure_counts_before_its_diagnostics_end() {
        let reader = &mut BatsReader::new(Paths::new("/w", ""));
        assert_eq!(score_of(reader, "1..2\nsuite /w/a.bats\nbegin 1 a"), "0/0/0, > a.bats > a");
        assert_eq!(score_of(reader, "not ok 1 a"), "0/1/0, a.bats > a");
    }
}
