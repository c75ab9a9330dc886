//! A made-up project and change, drawn from a seed, whose true behaviour is known for every subset.

use crate::model::{Fate, Hunk, SourceFile, Sources, Subset};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub const TESTS: &str = "tests/test_shop.py";
const MOVED: &str = "tests/unit/test_store.py";
const APP: &str = "app.py";

pub struct Dice(TestRng);

impl Dice {
    pub fn seeded(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance as usize
    }
}

/// What a test is like on the base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    Passes,
    Fails,
    FailsWithTheTime,
    FailsWithARandomId,
    /// It reads what an earlier test leaves in HOME, so alone it fails.
    NeedsHome,
    /// An earlier test spoils it, so alone it passes.
    IsSpoilt,
    Skipped,
    /// With this failure rate, in percent.
    Flaky(u32),
}

/// What one hunk does. The number is a test's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Nothing,
    Breaks(usize),
    /// Only both halves together break it.
    HalfBreaks(usize),
    BreaksInSuite(usize),
    BreaksEarlierAssertion(usize),
    ChangesOutput(usize),
    Fixes(usize),
    SetsRate(usize, u32),
    Hides(usize),
    Skips(usize),
    ExitsBefore(usize),
    BreaksLaterStep,
    /// One of two that build only together.
    HalfOfARename,
    Deletes(usize),
    Renames(usize),
    Marks(usize),
    RemovesFile,
    AddsFile,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub effect: Effect,
    pub hunk: Hunk,
}

#[derive(Clone, Debug)]
pub struct Project {
    pub tests: Vec<Nature>,
    pub edits: Vec<Edit>,
    /// The runner is a script that cannot choose tests, and may end at its first failure.
    pub is_script: bool,
    pub stops_early: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Truth {
    Passes,
    /// At which assertion, with what value, and what it printed.
    Fails(&'static str, u32, &'static str),
    Flaky(u32),
    Skipped,
    Absent,
}

impl Project {
    pub fn drawn(dice: &mut Dice) -> Self {
        use {Effect::*, Nature::*};
        let natures = [Fails, FailsWithTheTime, FailsWithARandomId, NeedsHome, IsSpoilt, Skipped];
        let mut nature = |_| match dice.below(20) {
            0 => Flaky(10 + 20 * dice.below(4) as u32),
            odd @ 1..=6 => natures[odd - 1],
            _ => Passes,
        };
        let tests: Vec<Nature> = (0..5).map(&mut nature).collect();
        let mut effects = vec![Nothing; 1 + dice.below(3)];
        let mut free: Vec<usize> = (0..tests.len()).collect();
        let is_script = dice.percent(25);
        for _ in 0..dice.below(3) {
            let test = free.swap_remove(dice.below(free.len()));
            effects.extend(match dice.below(18) {
                0 | 1 => vec![Breaks(test)],
                2 => vec![Breaks(test); 2],
                3 => vec![HalfBreaks(test); 2],
                4 => vec![BreaksInSuite(test)],
                5 => vec![BreaksEarlierAssertion(test)],
                6 => vec![ChangesOutput(test)],
                7 => vec![Fixes(test)],
                8 => vec![Hides(test)],
                9 => vec![Skips(test)],
                10 => vec![ExitsBefore(test)],
                11 if is_script => vec![BreaksLaterStep],
                12 if !effects.contains(&HalfOfARename) => vec![HalfOfARename; 2],
                13 | 14 => vec![Deletes(test)],
                15 => vec![Renames(test)],
                16 => vec![Marks(test)],
                _ => vec![],
            });
        }
        for at in (1..effects.len()).rev() {
            effects.swap(at, dice.below(at + 1));
        }
        let edits_tests = effects.iter().any(|it| matches!(it, Deletes(_) | Renames(_) | Marks(_)));
        if !edits_tests && dice.percent(15) {
            effects.extend([RemovesFile, AddsFile]);
        }
        let stops_early = is_script && dice.percent(30);
        Self { is_script, stops_early, ..Self::with(tests, &effects) }
    }

    pub fn with(tests: Vec<Nature>, effects: &[Effect]) -> Self {
        let mut project = Self { tests, edits: Vec::new(), is_script: false, stops_early: false };
        let old = project.base_lines(TESTS);
        for (index, &effect) in effects.iter().enumerate() {
            let hunk = |path: &str, at: usize, removed: &[String], added: &[String]| Hunk {
                path: path.into(),
                old_line: at as u32 + 1,
                removed: removed.to_vec(),
                added: added.to_vec(),
                ..Hunk::default()
            };
            let own = |test: usize, lines: usize| &old[4 * test..4 * test + lines];
            let hunk = match effect {
                Effect::Deletes(test) => hunk(TESTS, 4 * test, own(test, 4), &[]),
                Effect::Renames(test) => {
                    hunk(TESTS, 4 * test, own(test, 1), &[format!("def test_renamed_{test}():")])
                }
                Effect::Marks(test) => hunk(TESTS, 4 * test, &[], &["@pytest.mark.skip".into()]),
                Effect::RemovesFile => Hunk { fate: Fate::Deleted, ..hunk(TESTS, 0, &old, &[]) },
                Effect::AddsFile => Hunk { fate: Fate::Added, ..hunk(MOVED, 0, &[], &old) },
                _ => hunk(APP, 2 * index, &[], &[format!("edit_{index} = True")]),
            };
            project.edits.push(Edit { effect, hunk });
        }
        project.edits.sort_by_key(|edit| (edit.hunk.path.clone(), edit.hunk.old_line));
        for index in 0..project.edits.len() {
            let (earlier, rest) = project.edits.split_at_mut(index);
            let hunk = &mut rest[0].hunk;
            let above = earlier.iter().map(|edit| &edit.hunk).filter(|it| it.path == hunk.path);
            let shift: isize =
                above.map(|it| it.added.len() as isize - it.removed.len() as isize).sum();
            hunk.line = (hunk.old_line as isize + shift) as u32;
        }
        project
    }

    pub fn all(&self) -> Subset {
        (0..self.edits.len()).collect()
    }

    pub fn count(&self, subset: &Subset, effect: Effect) -> usize {
        subset.iter().filter(|&&at| self.edits[at].effect == effect).count()
    }

    pub fn has(&self, subset: &Subset, effect: Effect) -> bool {
        self.count(subset, effect) > 0
    }

    pub fn builds(&self, subset: &Subset) -> bool {
        self.count(subset, Effect::HalfOfARename) != 1
    }

    pub fn test_file(&self, subset: &Subset) -> &'static str {
        let has_moved = self.has(subset, Effect::AddsFile) && self.has(subset, Effect::RemovesFile);
        if has_moved { MOVED } else { TESTS }
    }

    pub fn function(&self, subset: &Subset, test: usize) -> String {
        let word = if self.has(subset, Effect::Renames(test)) { "renamed" } else { "number" };
        format!("test_{word}_{test}")
    }

    pub fn truth(&self, subset: &Subset, test: usize, is_in_suite: bool) -> Truth {
        use {Effect::*, Nature::*};
        let has = |effect| self.has(subset, effect);
        let rate = subset.iter().find_map(|&at| match self.edits[at].effect {
            SetsRate(of, rate) if of == test => Some(rate),
            _ => None,
        });
        let printed = if has(ChangesOutput(test)) { "lost the cart" } else { "" };
        let is_gone = has(RemovesFile) && !has(AddsFile) || has(Deletes(test)) || has(Hides(test));
        if is_gone || (0..=test).any(|earlier| has(ExitsBefore(earlier))) {
            return Truth::Absent;
        } else if has(Skips(test)) || has(Marks(test)) || self.tests[test] == Skipped {
            return Truth::Skipped;
        } else if has(BreaksEarlierAssertion(test)) {
            return Truth::Fails("first", 1, printed);
        } else if has(Breaks(test))
            || self.count(subset, HalfBreaks(test)) == 2
            || has(BreaksInSuite(test)) && is_in_suite
        {
            return Truth::Fails("second", 2, printed);
        }
        match (rate, self.tests[test]) {
            _ if has(Fixes(test)) => Truth::Passes,
            (Some(rate), _) | (_, Flaky(rate)) => Truth::Flaky(rate),
            (_, Passes) => Truth::Passes,
            (_, NeedsHome) if is_in_suite => Truth::Passes,
            (_, IsSpoilt) if !is_in_suite => Truth::Passes,
            _ => Truth::Fails("second", 1, printed),
        }
    }

    fn base_lines(&self, path: &str) -> Vec<String> {
        let test = |it| {
            let assertions = ["first", "second"].map(|which| format!("    assert {which}({it})"));
            [vec![format!("def test_number_{it}():")], assertions.into(), vec![String::new()]]
                .concat()
        };
        match path {
            TESTS => (0..self.tests.len()).flat_map(test).collect(),
            APP => (0..20).map(|line| format!("step_{line}()")).collect(),
            _ => Vec::new(),
        }
    }

    pub fn lines(&self, subset: &Subset, path: &str) -> Vec<String> {
        let mut lines = self.base_lines(path);
        for hunk in subset.iter().rev().map(|&at| &self.edits[at].hunk).filter(|it| it.path == path)
        {
            lines.splice(
                hunk.old_start()..hunk.old_start() + hunk.removed.len(),
                hunk.added.clone(),
            );
        }
        lines
    }

    /// From 1, or 0 if the file has no such line.
    pub fn line_of(&self, subset: &Subset, path: &str, text: &str) -> u32 {
        self.lines(subset, path)
            .iter()
            .position(|it| it.contains(text))
            .map_or(0, |it| it as u32 + 1)
    }
}

impl Sources for Project {
    fn is_compared(&self) -> bool {
        true
    }

    fn hunks(&self) -> anyhow::Result<Vec<Hunk>> {
        Ok(self.edits.iter().map(|edit| edit.hunk.clone()).collect())
    }

    fn read(&self, path: &str) -> SourceFile {
        self.lines(&self.all(), path).join("\n").into()
    }

    fn read_base(&self, path: &str) -> SourceFile {
        self.base_lines(path).join("\n").into()
    }

    fn lines_with(&self, _: &str, _: &str, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn commit_messages(&self) -> Vec<String> {
        Vec::new()
    }
}
