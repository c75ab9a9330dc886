//! Which of the tests that pass with the change are new, and not just renamed or moved.

use super::session::Session;
use crate::inquiry::diff::Diff;
use crate::inquiry::identity::align;
use crate::inquiry::names::{Name, ancestors, mentions, undoubled, words};
use crate::inquiry::source::{extent, is_attribute, test_extent};
use crate::inquiry::weakened::{defines_test, test_name};
use crate::model::{Fate, Location, Results, SourceFile, Status, TestCase, Version};
use anyhow::Result;
use std::collections::{HashMap, HashSet};

/// Each costs a search of the tree.
const MAX_LOCATED: usize = 500;

#[derive(Clone)]
pub struct Newcomer {
    pub case: TestCase,
    /// With the change.
    pub at: Option<Location>,
    /// The base did not show whether it has this test, and neither does the diff.
    pub is_in_doubt: bool,
    /// A row with an old number, which a new row may have taken.
    pub is_stand_in: bool,
}

pub fn find(session: &mut Session, diff: &Diff) -> Result<Vec<Newcomer>> {
    let sitting = session.sitting;
    let is_sound = |it: &Results| it.breakage.is_none() && !it.may_have_stopped && !it.is_nameless;
    let mut roll = sitting.base.as_ref().map(|base| base.cases.clone()).unwrap_or_default();
    follow_renames(&mut roll, &sitting.cases, diff);
    let mut cases: Vec<&TestCase> =
        sitting.cases.iter().filter(|case| case.status == Status::Passed).collect();
    drop_known(&mut cases, &roll);
    let mut is_settled = sitting.base.as_ref().is_none_or(is_sound);
    // A test's shard depends on its name or its place, and the change may alter either.
    // A new suite may run tests that were there before.
    if (sitting.is_shard || sitting.base.is_none()) && is_settled && !cases.is_empty() {
        let base = session.run(Version::Base, session.alone(cases.iter().copied()))?;
        is_settled = is_sound(&base);
        drop_known(&mut cases, &base.cases);
    }
    let is_whole_roll = is_settled && !sitting.is_shard && sitting.base.is_some();
    let locate = |case: &TestCase, is_due: bool| {
        let found = is_due.then(|| session.lab.locate(case, &Version::Change));
        found.flatten().or_else(|| case.location.clone())
    };
    let (removed, mut found) = (removed_tests(diff), Vec::<Newcomer>::new());
    for (index, mut case) in cases.into_iter().enumerate() {
        let mut at = locate(case, index < MAX_LOCATED);
        // Of tests that share a name, the last seems new whichever is added.
        if undoubled(&case.name) != case.name && is_written_anew(diff, case, &at) == Some(false) {
            let is_free = |it: &&TestCase| {
                undoubled(&it.name) == undoubled(&case.name)
                    && found.iter().all(|taken| taken.case.name != it.name)
            };
            let namesakes = sitting.cases.iter().filter(is_free).take(20);
            let mut namesakes = namesakes.map(|it| (it, locate(it, true)));
            (case, at) = namesakes
                .find(|(it, at)| is_written_anew(diff, it, at) == Some(true))
                .unwrap_or((case, at));
        }
        let Name { leaf, variant, .. } = Name::of(&case.name);
        let is_unloaded = roll.iter().any(|file| file.is_load_error_of(case));
        let is_anew = is_written_anew(diff, case, &at);
        let is_edited = at.as_ref().is_none_or(|at| diff.edits_test(at));
        let is_shown = is_settled && !is_unloaded;
        let is_old = match variant {
            "" => is_anew == Some(false) && (!is_whole_roll || is_unloaded),
            _ => !is_edited && !is_shown,
        };
        let is_new_row = is_whole_roll
            && !variant.is_empty()
            && roll.iter().all(|old| Name::of(&old.name).variant != variant);
        let is_moved = at.as_ref().is_some_and(|at| removed.contains(&gist_at(diff, at, leaf)));
        if case.status == Status::Passed && !is_old && (is_new_row || !is_moved) {
            let is_in_doubt = !is_shown && is_anew != Some(true);
            found.push(Newcomer { case: case.clone(), at, is_in_doubt, is_stand_in: false });
        }
    }
    let stand_ins = stand_ins(&found, &sitting.cases);
    Ok([found, stand_ins].concat())
}

/// Whether the test is a row that is named after nothing but its place in its table.
pub fn is_numbered(case: &TestCase) -> bool {
    let variant = Name::of(&case.name).variant;
    !variant.is_empty() && (variant.starts_with('#') || variant.split('-').all(is_counter))
}

fn is_counter(word: &str) -> bool {
    word.starts_with(char::is_lowercase) && word.ends_with(|c: char| c.is_ascii_digit())
}

/// The last of such rows seems new wherever one is added, so the others are tried too.
fn stand_ins(found: &[Newcomer], cases: &[TestCase]) -> Vec<Newcomer> {
    let family = |case: &TestCase| Name::of(&case.name).family();
    let numbered = found.iter().filter(|it| is_numbered(&it.case));
    let tables: HashMap<String, &Newcomer> = numbered.map(|it| (family(&it.case), it)).collect();
    let names: HashSet<&str> = found.iter().map(|it| &*it.case.name).collect();
    let rows = cases.iter().filter(|case| {
        !tables.is_empty()
            && case.status == Status::Passed
            && is_numbered(case)
            && !names.contains(&*case.name)
    });
    let stand_in = |case: &TestCase| {
        Some(Newcomer {
            case: case.clone(),
            is_stand_in: true,
            ..(*tables.get(&family(case))?).clone()
        })
    };
    rows.filter_map(stand_in).collect()
}

/// Runners may leave out the parent of a test that fails.
fn drop_known(cases: &mut Vec<&TestCase>, roll: &[TestCase]) {
    let failed = roll.iter().filter(|case| case.status.has_failed());
    let parents = failed.flat_map(|case| ancestors(&case.name));
    let known: HashSet<&str> = roll.iter().map(|case| &*case.name).chain(parents).collect();
    cases.retain(|case| !known.contains(&*case.name));
}

/// Gives the base's tests the names that they have with the change.
fn follow_renames(roll: &mut [TestCase], cases: &[TestCase], diff: &Diff) {
    let own: HashSet<String> = roll.iter().map(|case| case.name.clone()).collect();
    let before = align(roll, &Vec::from_iter(cases), |_| true, Some(diff));
    for case in roll.iter_mut() {
        let Some(old) = before.get(&case.name) else { continue };
        let is_sibling = Name::of(&old.name).family() == Name::of(&case.name).family();
        let [was, is] = [&old.name, &case.name].map(|name| words(undoubled(name)));
        // A row with other values is another test, unless it draws them anew in each run.
        let has_other_values = is_sibling
            && !was.symmetric_difference(&is).all(|word| is_counter(word))
            && was.difference(&is).any(|word| diff.removes_word(word));
        if has_other_values && !own.contains(&case.name) {
            case.name = old.name.clone();
        }
    }
    let names: HashSet<&str> = cases.iter().map(|case| &*case.name).collect();
    let known: HashSet<String> = roll.iter().map(|case| case.name.clone()).collect();
    let mut strangers: Vec<&str> =
        cases.iter().map(|case| &*case.name).filter(|name| !known.contains(*name)).collect();
    for old in roll.iter_mut().filter(|old| !names.contains(&*old.name)).take(MAX_LOCATED) {
        if let Some(at) = strangers.iter().position(|new| is_retitled(diff, &old.name, new)) {
            old.name = strangers.remove(at).into();
        }
    }
}

/// Whether a hunk swaps the one name for the other, and leaves the rest of that line and the next.
fn is_retitled(diff: &Diff, old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(Name::of);
    let titles = match (old.leaf == new.leaf, old.variant == new.variant) {
        (false, true) => [old.leaf, new.leaf],
        // Go writes a subtest's spaces as underscores.
        (true, false) if !old.variant.contains(|c: char| c.is_ascii_digit()) => {
            [old.variant, new.variant]
        }
        _ => return false,
    };
    let [old, new] = titles.map(|title| title.replace('_', " "));
    let plain = |lines: &[String]| lines.iter().map(|it| it.replace('_', " ")).collect::<Vec<_>>();
    let is_small = |lines: &[String]| (1..50).contains(&lines.len());
    diff.in_code().filter(|hunk| is_small(&hunk.removed) && is_small(&hunk.added)).any(|hunk| {
        let (removed, added) = (plain(&hunk.removed), plain(&hunk.added));
        let renamed: Vec<String> = removed.iter().map(|line| line.replace(&old, &new)).collect();
        (0..removed.len()).filter(|&at| mentions(&removed[at], &old)).any(|at| {
            let lines = &renamed[at..renamed.len().min(at + 2)];
            added.windows(lines.len()).any(|it| it == lines)
        })
    })
}

/// Whether the diff adds the line that defines the test. `None` if that line is not known.
fn is_written_anew(diff: &Diff, case: &TestCase, at: &Option<Location>) -> Option<bool> {
    let leaf = Name::of(&case.name).leaf;
    let Some(at) = at else {
        let [removed, added] = [false, true].map(|is_added| {
            let lines =
                diff.in_code().flat_map(|it| if is_added { &it.added } else { &it.removed });
            lines.filter(|line| mentions(line, leaf)).count()
        });
        return (added > removed).then_some(true);
    };
    let mut hunks = diff.in_file(&at.path).peekable();
    if hunks.peek().is_none() {
        return Some(false);
    }
    let file = diff.sources.read(&at.path);
    let head = (at.line.max(1)..).map_while(|line| Some((line, file.line(line as usize - 1)?)));
    let (line, text) = head.take(20).find(|(_, text)| !is_attribute(text))?;
    let is_added = hunks.any(|hunk| {
        hunk.fate == Fate::Added
            || (hunk.line..hunk.line + hunk.added.len() as u32).contains(&line)
                && hunk.removed.iter().all(|old| old != text)
    });
    (is_added || line > 1 || mentions(text, leaf)).then_some(is_added)
}

/// The gists of the tests whose definitions the diff takes away, from any suite.
fn removed_tests(diff: &Diff) -> HashSet<String> {
    let mut gists = HashSet::new();
    let mut kept: HashMap<&str, SourceFile> = HashMap::new();
    for hunk in diff.in_code().filter(|hunk| !hunk.removed.is_empty()) {
        let old = diff.sources.read_base(&hunk.path);
        let now = kept.entry(&hunk.path).or_insert_with(|| diff.sources.read(&hunk.path));
        for (at, line) in (hunk.old_start()..old.line_count()).zip(&hunk.removed) {
            let name = test_name(line.trim(), true);
            let Some(name) = name.filter(|_| defines_test(line) || hunk.path.ends_with(".rs"))
            else {
                continue;
            };
            let lines = extent(&old, at);
            let text: Vec<&str> = lines.map(|line| &old[line as usize - 1]).collect();
            // One that is still there has only been copied.
            if !now.has_lines(&text.join("\n")) {
                gists.insert(gist(&text, name));
            }
        }
    }
    gists
}

fn gist_at(diff: &Diff, at: &Location, name: &str) -> String {
    let file = diff.sources.read(&at.path);
    let lines = test_extent(&file, at).into_iter().flatten();
    gist(&Vec::from_iter(lines.map(|line| &file[line as usize - 1])), name)
}

/// A test's code without its name and layout, wherever it stands.
fn gist(lines: &[&str], name: &str) -> String {
    let code = lines.concat().replacen(name, "", 1).replace("(self, ", "(").replace("(self)", "()");
    code.split_whitespace().collect()
}
