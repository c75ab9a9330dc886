//! The smallest set of the change's hunks that brings a failure about.

use super::diff::Diff;
use super::docket::Docket;
use super::minimise::minimise;
use super::positions::Positions;
use super::subject::{Outcome, Subject};
use super::{sameness, source, suspects};
use crate::model::{
    CulpritHunk, Entry, Experiment, Fate, Hunk, Location, OnBase, Rates, Sources, Stage, Subset,
    Tests, Version,
};
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

/// Further failures are only matched against the culprits that these searches found.
const MAX_SEARCHES: usize = 12;
/// No further search starts after this, or ten times the first run if that is longer.
const PATIENCE: Duration = Duration::from_secs(90);

/// Causes of one failure, each of which is enough.
const MAX_CAUSES: usize = 3;
/// The runs, each way, that confirm a culprit.
const CONFIRMATIONS: u32 = 2;

/// The base fails with it, and the change does not fail that way without it.
#[derive(Clone)]
pub struct Culprit {
    pub hunks: Subset,
    /// The search ended because it was done, not because time ran out.
    pub is_minimal: bool,
    pub causes: usize,
}

impl Culprit {
    /// The likeliest first: an edit of application code, before an addition that it needs.
    pub fn ranked(
        &self,
        subject: &Subject,
        sources: &dyn Sources,
        all: &[Hunk],
    ) -> Vec<CulpritHunk> {
        let test = if subject.is_test() { subject.location.as_ref() } else { None };
        let mut hunks: Vec<(bool, &Hunk)> = (self.hunks.iter())
            .map(|&at| (source::is_test_code(sources, &all[at], test), &all[at]))
            .collect();
        hunks.sort_by_key(|(is_test_code, hunk)| {
            (
                *is_test_code,
                source::is_prose_path(&hunk.path),
                hunk.fate == Fate::Deleted,
                hunk.removed.is_empty(),
            )
        });
        let describe = |(is_test_code, hunk): (bool, &Hunk)| CulpritHunk {
            at: Location { path: hunk.path.clone(), line: hunk.line },
            is_test_code,
        };
        hunks.into_iter().map(describe).collect()
    }
}

/// Adds the culprit of each subject not yet searched for to `culprits`, by the subject's index.
/// Returns the subjects whose trials contradict each other.
pub fn find(
    docket: &mut Docket,
    culprits: &mut BTreeMap<usize, Option<Culprit>>,
) -> Result<Vec<usize>> {
    let mut open = docket.indices(|subject| {
        let evidence = subject.evidence(&docket.ledger);
        let is_new = match evidence.base {
            // No trial of a subset can be trusted for a test that fails on the base now and then.
            OnBase::Passes => evidence.base_reruns.failed == 0,
            OnBase::Absent => true,
            OnBase::FailsDifferently => {
                subject.is_test() && evidence.rates != Some(Rates::NotHigher)
            }
            _ => false,
        };
        !subject.is_flaky(&docket.ledger) && is_new && !docket.brief.blamed.contains(&subject.test)
    });
    // A test that takes its run down with it is quicker to follow than that crash.
    let tests = open.iter().map(|&at| &docket.subjects[at]).filter(|it| it.is_test());
    let tests: HashSet<&String> = tests.map(|it| &it.test).collect();
    let is_echo = |it: &Subject| it.stage() == Some(Stage::Crash) && tests.contains(&it.test);
    open.retain(|index| !culprits.contains_key(index) && !is_echo(&docket.subjects[*index]));
    if open.is_empty() {
        return Ok(Vec::new());
    }
    let hunks = docket.diff.hunks();
    if hunks.len() > 1 {
        docket.announce_for("looking for the culprit among", hunks.len(), "hunk");
    }
    let old_halves = old_halves(docket.diff);
    let is_own_unit = |at: &usize| !old_halves.values().any(|old| old == at);
    let order: Vec<usize> = (0..hunks.len()).filter(is_own_unit).collect();
    let last_start = docket.ledger.spent() + PATIENCE.max(10 * docket.pace);
    let tests = docket.experiment(Version::Change, &open).tests;
    let mut search = Search { docket, hunks, order, old_halves, tests };
    let (mut searches, mut known, mut doubted) = (0, Vec::<Culprit>::new(), Vec::new());

    for index in open {
        let mut shared = known.iter().filter(|culprit| search.has_shown(&culprit.hunks, index));
        let may_search = searches < MAX_SEARCHES && search.docket.ledger.spent() < last_start;
        let found = if let Some(single) = shared.clone().find(|culprit| culprit.hunks.len() == 1) {
            Some(single.clone())
        } else if may_search {
            searches += 1;
            let found = search.narrow(index, &Subset::new())?;
            known.extend(found.clone());
            found
        } else {
            shared.next().map(|culprit| Culprit { is_minimal: false, ..culprit.clone() })
        };
        culprits.insert(index, None);
        let Some(mut culprit) = found else { continue };
        culprit.hunks = search.without_bystanding_tests(culprit.hunks, index)?;
        match search.confirm(&mut culprit, index, may_search)? {
            Some(true) => {
                culprit.hunks = search.whole_renames(&culprit.hunks);
                culprits.insert(index, Some(culprit));
            }
            Some(false) => doubted.push(index),
            None => {}
        }
    }
    Ok(doubted)
}

/// For each hunk that adds a renamed file, the one that deletes it under its old name.
fn old_halves(diff: &Diff) -> BTreeMap<usize, usize> {
    let index = |path: &String| diff.hunks().iter().position(|hunk| hunk.path == *path);
    diff.renames().iter().filter_map(|(old, new)| index(new).zip(index(old))).collect()
}

struct Search<'s, 'a> {
    docket: &'s mut Docket<'a>,
    hunks: &'s [Hunk],
    /// The indices of `hunks` that a subset may have.
    order: Vec<usize>,
    /// These are not in `order`, since half a rename would delete the file or double it.
    old_halves: BTreeMap<usize, usize>,
    /// Those of all the subjects, so that one trial answers for each.
    tests: Tests,
}

impl Search<'_, '_> {
    fn is_whole(&self) -> bool {
        !matches!(self.tests, Tests::Only(_))
    }

    fn version(&self, subset: &Subset) -> Version {
        match subset.len() {
            0 => Version::Base,
            all if all == self.order.len() => Version::Change,
            _ => Version::Partial(self.whole_renames(subset)),
        }
    }

    fn whole_renames(&self, subset: &Subset) -> Subset {
        subset
            .iter()
            .chain(subset.iter().filter_map(|at| self.old_halves.get(at)))
            .copied()
            .collect()
    }

    /// What each run of the subset's tree that had the subject's test showed.
    fn outcomes(&self, subset: &Subset, index: usize) -> Vec<Outcome> {
        let (docket, version) = (&*self.docket, self.version(subset));
        let subject = &docket.subjects[index];
        let counts = |entry: &&Entry| {
            let has_it =
                entry.experiment.is_whole() || !self.is_whole() && entry.has_chosen(&subject.test);
            has_it && entry.is_plain_run_of(&version)
        };
        let first = if version == Version::Base { 0 } else { subject.seen_in };
        let entries = docket.ledger.entries()[first..].iter().filter(counts);
        let mut outcomes: Vec<_> = entries.map(|it| subject.outcome(&docket.ledger, it)).collect();
        // The base's own failure counts as a pass, even if it has the very same message.
        let is_old = || match version {
            Version::Change => false,
            _ if subject.tally(&docket.ledger, &Version::Base).passed > 0 => false,
            Version::Base => true,
            Version::Partial(_) | Version::Grafted(..) => {
                let mut positions =
                    Positions::between_base_and(version.clone(), docket.diff, docket.brief);
                sameness::compare(docket, subject, &version, &mut positions).is_same
            }
        };
        let has_failed =
            |it: &Outcome| matches!(it, Outcome::FailedAlike | Outcome::FailedOtherwise);
        if subject.is_test() && outcomes.iter().any(has_failed) && is_old() {
            outcomes.fill(Outcome::Passed);
        }
        outcomes
    }

    fn outcome(&self, subset: &Subset, index: usize) -> Option<Outcome> {
        self.outcomes(subset, index).first().copied()
    }

    fn has_shown(&self, subset: &Subset, index: usize) -> bool {
        self.outcome(subset, index) == Some(Outcome::FailedAlike)
    }

    /// Runs the subset until the ledger has it so many times. `None` once time is up.
    fn run(&mut self, subset: &Subset, index: usize, times: u32) -> Result<Option<Vec<Outcome>>> {
        for _ in self.outcomes(subset, index).len()..times as usize {
            self.docket.run(Experiment::new(self.version(subset), self.tests.clone()))?;
            // The end of the budget may have cut that trial short.
            if !self.docket.has_time() {
                return Ok(None);
            }
        }
        Ok(Some(self.outcomes(subset, index)))
    }

    fn shows(&mut self, subset: &Subset, index: usize) -> Result<Option<bool>> {
        Ok(self
            .run(subset, index, 1)?
            .map(|outcomes| outcomes.first() == Some(&Outcome::FailedAlike)))
    }

    /// Searches the hunks other than those in `without`.
    fn narrow(&mut self, index: usize, without: &Subset) -> Result<Option<Culprit>> {
        let left = self.order.iter().copied().filter(|it| !without.contains(it));
        let (order, likely) = suspects::in_order(self.docket, &self.docket.subjects[index], left);
        let in_order = |places: &Subset| places.iter().map(|&place| order[place]).collect();
        let found =
            minimise(order.len(), &likely, &mut |places| self.shows(&in_order(places), index))?;
        Ok(found.map(|(places, is_minimal)| Culprit {
            hunks: in_order(&places),
            is_minimal,
            causes: 1,
        }))
    }

    /// Whether the culprit holds both ways, once it has any further causes. `None` if we cannot say.
    fn confirm(
        &mut self,
        culprit: &mut Culprit,
        index: usize,
        may_search: bool,
    ) -> Result<Option<bool>> {
        loop {
            let rest =
                self.order.iter().copied().filter(|at| !culprit.hunks.contains(at)).collect();
            let Some(without) = self.repeat(&rest, index)? else { return Ok(None) };
            let Some(with) = self.repeat(&culprit.hunks, index)? else { return Ok(None) };
            let shown = without.iter().filter(|&&it| it == Outcome::FailedAlike).count();
            if with.contains(&Outcome::Passed)
                || shown > 0 && (shown < without.len() || rest.is_empty())
            {
                return Ok(Some(false));
            } else if !matches!(with[..], [Outcome::FailedAlike | Outcome::FailedOtherwise, ..]) {
                return Ok(None);
            } else if shown == 0 {
                return Ok(Some(true));
            } else if culprit.causes == MAX_CAUSES || !may_search {
                return Ok(None);
            }
            let Some(other) = self.narrow(index, &culprit.hunks)? else { return Ok(None) };
            culprit.hunks.extend(other.hunks);
            culprit.is_minimal &= other.is_minimal;
            culprit.causes += 1;
        }
    }

    /// The runs of the base and the change so far are why we suspect a culprit, and confirm none.
    fn repeat(&mut self, subset: &Subset, index: usize) -> Result<Option<Vec<Outcome>>> {
        let (subject, reruns) = (&self.docket.subjects[index], self.docket.brief.reruns);
        let due = super::reruns::due(subject, reruns);
        let times = match self.version(subset) {
            Version::Partial(_) => due.clamp(1, CONFIRMATIONS),
            _ if due < CONFIRMATIONS => 1,
            _ => 1 + due + CONFIRMATIONS,
        };
        self.run(subset, index, times)
    }

    /// An edit of a test may be needed only for the failure's exact words. If the test passes
    /// with that edit alone and fails without it, the rest is the culprit.
    fn without_bystanding_tests(&mut self, subset: Subset, index: usize) -> Result<Subset> {
        let Docket { sources, subjects, ledger, .. } = &*self.docket;
        let (tests, code): (Subset, Subset) =
            subset.iter().partition(|&&at| source::is_test_code(*sources, &self.hunks[at], None));
        if tests.is_empty()
            || code.is_empty()
            || subjects[index].evidence(ledger).base == OnBase::Absent
        {
            return Ok(subset);
        }
        self.shows(&code, index)?;
        self.shows(&tests, index)?;
        let is_code_s_doing = self.outcome(&code, index) == Some(Outcome::FailedOtherwise)
            && self.outcome(&tests, index) == Some(Outcome::Passed);
        Ok(if is_code_s_doing { code } else { subset })
    }
}
