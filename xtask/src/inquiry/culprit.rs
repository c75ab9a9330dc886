//! The smallest set of the change's hunks that brings a failure about.

use super::docket::Docket;
use super::minimise::minimise;
use super::source;
use super::subject::{Outcome, Subject};
use crate::model::{
    CulpritHunk, Entry, Experiment, Hunk, Location, OnBase, Sources, Subset, Tests, Version,
};
use anyhow::Result;
use std::collections::BTreeMap;
use std::time::Duration;

/// Further failures are only matched against the culprits that these searches found.
const MAX_SEARCHES: usize = 12;
/// No further search starts after this, or ten times the first run if that is longer.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Culprit {
    pub hunks: Subset,
    /// The search ended because it was done, not because time ran out.
    pub is_minimal: bool,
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
            (*is_test_code, source::is_prose_path(&hunk.path), hunk.removed.is_empty())
        });
        let describe = |(is_test_code, hunk): (bool, &Hunk)| CulpritHunk {
            at: Location { path: hunk.path.clone(), line: hunk.line },
            is_test_code,
        };
        hunks.into_iter().map(describe).collect()
    }
}

/// Adds each subject's culprit to `culprits`, by the subject's index.
pub fn find(
    docket: &mut Docket,
    hunks: &[Hunk],
    culprits: &mut BTreeMap<usize, Culprit>,
) -> Result<()> {
    let open = docket.indices(|subject| {
        let is_new = || match subject.evidence(&docket.ledger).base {
            OnBase::Passes | OnBase::Absent => true,
            OnBase::FailsDifferently => subject.is_test(),
            _ => false,
        };
        !subject.is_flaky(&docket.ledger) && is_new()
    });
    if !open.is_empty() && hunks.len() > 1 {
        docket.announce_for("looking for the culprit among", hunks.len(), "hunk");
    }
    // The search tries prefixes, so it reaches the last hunks only if it must. Each edit of a
    // manifest costs a new set-up, and prose is seldom to blame.
    let mut order: Vec<usize> = (0..hunks.len()).collect();
    order.sort_by_cached_key(|&at| {
        (docket.lab.is_installed_from(&hunks[at].path), source::is_prose_path(&hunks[at].path))
    });
    let last_start = docket.ledger.spent() + PATIENCE.max(10 * docket.pace);
    let tests = docket.only(&open).unwrap_or_else(|| docket.whole());
    let mut search = Search { docket, hunks, order, tests };
    let (mut searches, mut known) = (0, Vec::<Culprit>::new());

    for index in open {
        let mut shared = known.iter().filter(|culprit| search.has_shown(&culprit.hunks, index));
        let found = if let Some(single) = shared.clone().find(|culprit| culprit.hunks.len() == 1) {
            Some(single.clone())
        } else if searches < MAX_SEARCHES && search.docket.ledger.spent() < last_start {
            searches += 1;
            let found = search.narrow(index)?;
            known.extend(found.clone());
            found
        } else {
            shared.next().map(|culprit| Culprit { is_minimal: false, ..culprit.clone() })
        };
        if let Some(culprit) = found {
            let hunks = search.without_bystanding_tests(culprit.hunks, index)?;
            culprits.insert(index, Culprit { hunks, ..culprit });
        }
    }
    Ok(())
}

struct Search<'s, 'a> {
    docket: &'s mut Docket<'a>,
    hunks: &'s [Hunk],
    /// The indices of `hunks`, in the order in which to try them.
    order: Vec<usize>,
    /// Those of all the subjects, so that one trial answers for each.
    tests: Tests,
}

impl Search<'_, '_> {
    fn is_whole(&self) -> bool {
        !matches!(self.tests, Tests::Only(_))
    }

    /// The trials of this search, each with its subset.
    fn trials(&self) -> impl Iterator<Item = (&Subset, &Entry)> {
        self.docket.ledger.entries().iter().filter_map(|entry| match &entry.experiment.version {
            Version::Partial(subset) if entry.experiment.is_whole() == self.is_whole() => {
                Some((subset, entry))
            }
            _ => None,
        })
    }

    fn outcome(&self, subset: &Subset, index: usize) -> Option<Outcome> {
        let (_, entry) = self.trials().find(|(tried, _)| *tried == subset)?;
        Some(self.docket.subjects[index].outcome(&self.docket.ledger, entry))
    }

    fn has_shown(&self, subset: &Subset, index: usize) -> bool {
        subset.len() == self.hunks.len()
            || self.outcome(subset, index) == Some(Outcome::FailedAlike)
    }

    /// Runs the subset unless the ledger has it. `None` once time is up.
    fn shows(&mut self, subset: &Subset, index: usize) -> Result<Option<bool>> {
        if subset.len() < self.hunks.len() && self.outcome(subset, index).is_none() {
            self.docket
                .run(Experiment::new(Version::Partial(subset.clone()), self.tests.clone()))?;
            // The end of the budget may have cut that trial short.
            if !self.docket.has_time() {
                return Ok(None);
            }
        }
        Ok(Some(self.has_shown(subset, index)))
    }

    fn narrow(&mut self, index: usize) -> Result<Option<Culprit>> {
        let order = self.order.clone();
        let in_order = |places: &Subset| places.iter().map(|&place| order[place]).collect();
        let found = minimise(order.len(), &mut |places| self.shows(&in_order(places), index))?;

        // If every subset failed, the test may be one that fails alone on any code.
        let never_passed =
            order.len() > 1 && self.trials().all(|(subset, _)| self.has_shown(subset, index));
        if !self.is_whole() && never_passed && self.shows(&Subset::new(), index)? == Some(true) {
            self.tests = self.docket.whole();
            return self.narrow(index);
        }
        Ok(found.map(|(places, is_minimal)| Culprit { hunks: in_order(&places), is_minimal }))
    }

    /// An edit of a test may be needed only for the failure's exact words. If the test passes
    /// with that edit alone and fails without it, the rest is the culprit.
    fn without_bystanding_tests(&mut self, subset: Subset, index: usize) -> Result<Subset> {
        let Docket { sources, subjects, ledger, .. } = &*self.docket;
        let (tests, code): (Subset, Subset) =
            subset.iter().partition(|&&at| source::is_test_code(*sources, &self.hunks[at], None));
        if tests.is_empty()
            || code.is_empty()
            || subjects[index].evidence(ledger).base != OnBase::Passes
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
