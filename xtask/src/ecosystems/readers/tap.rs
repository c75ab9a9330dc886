//! The Test Anything Protocol, with indented subtests and YAML or comment diagnostics.

use super::collector::{Collector, Transcript, failure};
use super::lines::uncoloured;
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::{Printed, Results, Status, TestCase};
use crate::text::clip;

const MAX_DEPTH: usize = 64;
const MESSAGE_KEYS: &str = "message error operator expected wanted actual found got diff";

#[derive(Default)]
pub struct Tap {
    paths: Paths,
    results: Collector,
    has_header: bool,
    /// Both for the top level, summed over streams that follow one another.
    planned: Option<u64>,
    seen: u64,
    has_numbers: bool,
    /// The subtests that are open, outermost first.
    open: Vec<Subtest>,
    /// tape names a test in a comment, and each of its points after the kind of assertion.
    heading: String,
    /// The latest point, which diagnostics may follow.
    pending: Option<(TestCase, Transcript)>,
    /// What is no TAP, since the latest point. It may be that test's or the next one's.
    printed: Transcript,
    /// The indentation of the YAML block that we are in.
    yaml: Option<usize>,
    is_after_point: bool,
    is_after_yaml: bool,
}

#[derive(Default)]
struct Subtest {
    name: String,
    /// Of its own result, which comes after those of its children.
    indent: usize,
    has_children: bool,
    has_failed_child: bool,
    /// Its own result, if that came first, as node-tap has it before a `{`.
    early: Option<(TestCase, Transcript)>,
}

impl Tap {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }

    fn note(&mut self, line: &str) {
        if let Some((_, notes)) = &mut self.pending {
            notes.push(line);
        }
    }

    fn open_subtest(&mut self, indent: usize, name: &str) {
        self.flush();
        self.open.retain(|subtest| subtest.indent < indent);
        if self.open.len() == MAX_DEPTH {
            return self.results.unreadable(format!("TAP subtests nest over {MAX_DEPTH} deep"));
        }
        let name = clip(name, 300);
        self.open.push(Subtest { name, indent, ..Subtest::default() });
    }

    fn point(&mut self, indent: usize, mut status: Status, rest: &str) {
        self.flush();
        let printed = Printed::Text(self.printed.take());
        self.is_after_point = true;
        let unnumbered = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if indent == 0 {
            self.seen += 1;
            self.has_numbers |= self.seen == 1 && &rest[..rest.len() - unnumbered.len()] == "1";
        }
        let mut description = unnumbered.trim_start().trim_start_matches("- ");
        if let Some((before, directive)) = directive_in(description) {
            description = before;
            if directive != "time" {
                status = Status::Skipped;
            }
        }
        let description = description.trim().replace("\\#", "#");
        let outer = self.open.iter().take_while(|subtest| subtest.indent < indent).count();
        let own = self.open.drain(outer..).next().unwrap_or_default();
        for subtest in &mut self.open {
            subtest.has_children = true;
            subtest.has_failed_child |= status == Status::Failed;
        }
        if own.has_children && (status != Status::Failed || own.has_failed_child) {
            return;
        }
        let leaf = if description.is_empty() { format!("test {}", self.seen) } else { description };
        let mut titles: Vec<&str> = self.open.iter().map(|subtest| &*subtest.name).collect();
        if outer == 0 && own.name.is_empty() && !self.heading.is_empty() {
            titles.push(&self.heading);
        }
        titles.push(&leaf);
        let name = titles.join(" > ");
        let case = TestCase { name, key: leaf, status, printed, ..TestCase::default() };
        let opens_block = rest.ends_with(" {") && rest.contains("# time=");
        if status != Status::Failed && !opens_block {
            return self.results.add(case);
        }
        self.pending = Some((case, Transcript::default()));
        if opens_block {
            self.open_block(indent);
        }
    }

    /// The latest point turns out to be that of the subtests that follow.
    fn open_block(&mut self, indent: usize) {
        let Some((case, notes)) = self.pending.take() else { return };
        self.open_subtest(indent, &case.key);
        if let Some(subtest) = self.open.last_mut() {
            subtest.early = Some((case, notes));
        }
    }

    fn close_block(&mut self, indent: usize) {
        let is_it = |it: &Subtest| it.indent == indent && it.early.is_some();
        let Some(at) = self.open.iter().position(is_it) else { return };
        self.flush();
        let block = self.open.drain(at..).next().unwrap_or_default();
        match block.early {
            Some((case, notes)) if case.status == Status::Failed && !block.has_failed_child => {
                self.pending = Some((case, notes));
            }
            Some((case, _)) if !block.has_children => self.results.add(case),
            _ => {}
        }
    }

    fn flush(&mut self) {
        let Some((mut case, notes)) = self.pending.take() else { return };
        if let Printed::Text(before) = &mut case.printed {
            before.push_str(self.printed.text());
        }
        let notes = notes.text();
        let labelled = |key| Some(format!("{key}: {}", field(notes, key)?));
        let message: Vec<String> = MESSAGE_KEYS.split(' ').filter_map(labelled).collect();
        let message = if message.is_empty() {
            let lines = notes.lines().filter(|line| !line.starts_with("duration"));
            lines.take(8).collect::<Vec<_>>().join("\n")
        } else {
            message.join("\n")
        };
        let place = field(notes, "location").or_else(|| field(notes, "at")).unwrap_or_default();
        let place = place.rsplit('(').next().unwrap_or_default();
        let perl = || {
            let (path, line) = notes.split_once("at ")?.1.split_once(" line ")?;
            self.paths.location(path, line.split('.').next()?.parse().ok()?)
        };
        case.location = self.paths.parse(place).or_else(perl);
        case.failure = failure(if message.trim().is_empty() { "not ok" } else { &message }, notes);
        self.results.add(case);
    }
}

impl Reader for Tap {
    /// A stray `ok` does not make an output TAP.
    fn has_tests(&self) -> bool {
        self.has_header || self.has_numbers || self.planned.is_some() && self.seen > 0
    }

    fn line(&mut self, line: &str) {
        let line = &*uncoloured(line);
        let line = line.strip_prefix('\u{feff}').unwrap_or(line);
        let text = line.trim_ascii();
        let indent = line.len() - line.trim_ascii_start().len();
        let is_after_point = std::mem::take(&mut self.is_after_point);
        let is_after_yaml = std::mem::take(&mut self.is_after_yaml);
        if let Some(yaml) = self.yaml.take().filter(|&yaml| indent >= yaml || text.is_empty()) {
            if text != "..." || indent != yaml {
                self.yaml = Some(yaml);
                self.note(line.get(yaml..).unwrap_or_default());
            }
            self.is_after_yaml = true;
        } else if text == "---" && is_after_point && indent > 0 {
            self.yaml = Some(indent);
        } else if let Some(rest) = after_word(text, "ok") {
            self.point(indent, Status::Passed, rest);
        } else if let Some(rest) = after_word(text, "not ok") {
            self.point(indent, Status::Failed, rest);
        } else if text == "{" && is_after_yaml {
            self.open_block(indent);
        } else if text == "}" {
            self.close_block(indent);
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.open_subtest(indent, name);
        } else if let Some(comment) = text.strip_prefix('#') {
            let is_heading = indent == 0 && comment.starts_with(' ') && !comment.starts_with("  ");
            let is_tape = |notes: &Transcript| notes.text().trim_start().starts_with("operator:");
            let is_between_tests = self.pending.as_ref().is_none_or(|(_, notes)| is_tape(notes));
            if is_heading && self.has_header && is_between_tests {
                self.flush();
                self.heading = clip(comment.trim(), 300);
            }
            self.note(comment.trim());
        } else if let Some(plan) = line.strip_prefix("1..") {
            let count = plan.split([' ', '#']).next().and_then(|count| count.parse::<u64>().ok());
            self.planned =
                count.map(|count| count.saturating_add(self.planned.unwrap_or(0))).or(self.planned);
            self.flush();
        } else if line.starts_with("TAP version ") {
            self.has_header = true;
        } else if text.starts_with("Bail out!") {
            self.results.unreadable(text.into());
        } else {
            self.printed.push(line);
        }
    }

    fn score(&self) -> Option<Score> {
        self.has_tests().then(|| self.results.score(self.pending.as_ref().map(|(case, _)| case)))
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        self.flush();
        let seen = self.seen;
        match self.planned {
            Some(planned) if planned == seen => {}
            _ if status != Some(0) => {
                let names: Vec<&str> = self.open.iter().map(|subtest| &*subtest.name).collect();
                let test =
                    [names.join(" > "), self.heading].into_iter().find(|name| !name.is_empty());
                self.results.cut_short(test, status, log);
            }
            Some(planned) => {
                self.results.unreadable(format!("TAP planned {planned} tests and reported {seen}"))
            }
            None => self
                .results
                .unreadable(format!("TAP ended after {seen} tests with no plan (`1..N`)")),
        }
        self.results.finish(status, log)
    }
}

/// The title, and the directive after it. The `#` in `Cursor#skip` or `#todos` starts none.
fn directive_in(description: &str) -> Option<(&str, String)> {
    description.match_indices('#').find_map(|(at, _)| {
        let (before, after) = (&description[..at], &description[at + 1..]);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let word = after.trim_start().split(|c| !is_word(c)).next()?;
        let is_timing = word == "time" && after.trim_start().starts_with("time=");
        // Unspaced, `#skip` is how titles name a method, and only capitals make it a directive.
        let is_set_off = after.starts_with(' ') || word == word.to_uppercase();
        let word = word.to_lowercase();
        let is_excuse = is_set_off && ["skip", "skipped", "todo"].contains(&word.as_str());
        let is_apart = before.is_empty() || before.ends_with(char::is_whitespace);
        (is_apart && (is_timing || is_excuse)).then_some((before, word))
    })
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(word)?;
    if rest.is_empty() || rest.starts_with(' ') { Some(rest.trim_ascii_start()) } else { None }
}

/// The text of a top-level key in a block, with the lines indented under it. No YAML parser does
/// here: runners print values as their language does, and a long block has lost its middle.
fn field(yaml: &str, key: &str) -> Option<String> {
    // tape indents the keys further than the block's marks.
    let margin = &yaml[..yaml.len() - yaml.trim_start_matches(' ').len()];
    let mut lines = yaml.lines().map(|line| line.strip_prefix(margin).unwrap_or(line));
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
    let first = Some(first.trim_matches(['\'', '"']))
        .filter(|first| !matches!(*first, "" | "|" | "|-" | ">" | ">-"));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with(' ')).map(str::trim);
    Some(first.into_iter().chain(rest).collect::<Vec<_>>().join("\n"))
}
