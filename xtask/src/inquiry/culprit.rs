//! Delta debugging: the smallest set of the change's hunks that brings a failure about.

use super::investigate::Inquiry;
use super::source;
use super::subject::{Outcome, Sheet};
use crate::change::{Hunk, Tree};
use crate::model::{CulpritHunk, Location, OnBase};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// Further failures are only matched against the culprits that these searches found.
const MAX_SEARCHES: usize = 12;
/// No further search starts after this, or ten times the first run if that is longer.
const PATIENCE: Duration = Duration::from_secs(90);
/// A set that grows past this explains nothing to a reader.
const MAX_CULPRIT: usize = 12;

/// Indices of hunks.
pub type Subset = BTreeSet<usize>;

/// Whether a subset shows the failure, or `None` once there is no time to ask.
type Shows<'a> = &'a mut dyn FnMut(&Subset) -> Result<Option<bool>>;

/// Fills in each subject's culprit, and returns them by the subject's index.
pub fn find(inquiry: &mut Inquiry, base: &Tree, hunks: &[Hunk]) -> Result<BTreeMap<usize, Subset>> {
    let open = inquiry.indices(|subject| {
        let evidence = &subject.finding.evidence;
        let is_new = evidence.base == OnBase::Passes || evidence.base == OnBase::Absent;
        !subject.is_flaky()
            && (is_new || evidence.base == OnBase::FailsDifferently && subject.case.is_some())
    });
    if !open.is_empty() && hunks.len() > 1 {
        inquiry.announce("looking for the culprit among", hunks.len(), "hunk");
    }
    let last_start = Instant::now() + PATIENCE.max(10 * inquiry.pace);
    let mut searches = 0..MAX_SEARCHES;
    let mut search =
        Search { inquiry, base, hunks, open: &open, alone: true, seen: BTreeMap::new() };
    let (mut culprits, mut known) = (BTreeMap::new(), Vec::<(Subset, bool)>::new());
    for &index in &open {
        let shared = known
            .iter()
            .find(|(subset, _)| subset.len() == 1 && search.recalls(subset, index))
            .cloned();
        let found = match shared {
            None if Instant::now() < last_start && searches.next().is_some() => {
                search.narrow(index)?.inspect(|found| known.push(found.clone()))
            }
            None => known
                .iter()
                .find(|(subset, _)| search.recalls(subset, index))
                .map(|(subset, _)| (subset.clone(), false)),
            shared => shared,
        };
        let Some((subset, is_minimal)) = found else { continue };
        let subset = search.without_bystanding_tests(subset, index)?;
        let change = search.inquiry.change;
        let subject = &mut search.inquiry.subjects[index];
        let describe = |hunk: &Hunk| CulpritHunk {
            at: Location { path: hunk.path.clone(), line: hunk.line },
            is_test_code: source::is_test_code(
                change,
                hunk,
                subject.finding.location.as_ref().filter(|_| subject.case.is_some()),
            ),
        };
        let mut ranked: Vec<(CulpritHunk, &Hunk)> =
            subset.iter().map(|&at| (describe(&hunks[at]), &hunks[at])).collect();
        // An edit of application code is likelier the fault than an addition that it needs.
        ranked.sort_by_key(|(described, hunk)| (described.is_test_code, hunk.removed.is_empty()));
        subject.evidence().culprit_hunks =
            ranked.into_iter().map(|(described, _)| described).collect();
        subject.evidence().culprit_is_minimal = is_minimal;
        culprits.insert(index, subset);
    }
    Ok(culprits)
}

struct Search<'s, 'a, 'l, 'g> {
    inquiry: &'s mut Inquiry<'a, 'l, 'g>,
    base: &'s Tree,
    hunks: &'s [Hunk],
    open: &'s [usize],
    /// Run only the failed tests, not the suite.
    alone: bool,
    /// How each subject fared under each subset. One run answers for all of them.
    seen: BTreeMap<Subset, BTreeMap<usize, Outcome>>,
}

impl Search<'_, '_, '_, '_> {
    fn recalls(&self, subset: &Subset, index: usize) -> bool {
        subset.len() == self.hunks.len()
            || self.outcome(subset, index) == Some(Outcome::FailedAlike)
    }

    fn outcome(&self, subset: &Subset, index: usize) -> Option<Outcome> {
        self.seen.get(subset)?.get(&index).copied()
    }

    /// An edit of a test may be needed only for the failure's exact words. If the test passes
    /// with that edit alone and fails without it, the rest is the culprit.
    fn without_bystanding_tests(&mut self, subset: Subset, index: usize) -> Result<Subset> {
        let (tests, code): (Subset, Subset) = subset
            .iter()
            .partition(|&&at| source::is_test_code(self.inquiry.change, &self.hunks[at], None));
        if tests.is_empty()
            || code.is_empty()
            || self.inquiry.subjects[index].finding.evidence.base != OnBase::Passes
        {
            return Ok(subset);
        }
        self.shows(&code, index)?;
        self.shows(&tests, index)?;
        let outcomes = [&code, &tests].map(|part| self.outcome(part, index));
        Ok(if outcomes == [Some(Outcome::FailedOtherwise), Some(Outcome::Passed)] {
            code
        } else {
            subset
        })
    }

    fn shows(&mut self, subset: &Subset, index: usize) -> Result<Option<bool>> {
        if subset.len() < self.hunks.len() && !self.seen.contains_key(subset) {
            let chosen: Vec<&Hunk> = subset.iter().map(|&at| &self.hunks[at]).collect();
            // Some subsets are no tree at all, as when a file and a directory share a name.
            let Ok(tree) = self.inquiry.change.partial(self.base, &chosen) else {
                return Ok(Some(false));
            };
            let Some(trial) = self.inquiry.trial(&tree, self.alone.then_some(self.open))? else {
                return Ok(None);
            };
            if !self.inquiry.has_time() {
                return Ok(None);
            }
            let sheet = Sheet::of(&trial);
            let shown = self
                .open
                .iter()
                .map(|&index| (index, self.inquiry.subjects[index].outcome(&sheet)));
            self.seen.insert(subset.clone(), shown.collect());
        }
        Ok(Some(self.recalls(subset, index)))
    }

    fn narrow(&mut self, index: usize) -> Result<Option<(Subset, bool)>> {
        let count = self.hunks.len();
        let found = minimise(count, &mut |subset| self.shows(subset, index))?;
        // If every subset failed, the test may be one that fails alone on any code.
        let never_passed = count > 1 && self.seen.keys().all(|subset| self.recalls(subset, index));
        if self.alone && never_passed && self.shows(&Subset::new(), index)? == Some(true) {
            (self.alone, self.seen) = (false, BTreeMap::new());
            return self.narrow(index);
        }
        Ok(found)
    }
}

/// Finds a subset of `0..count` that shows the failure, and says whether it is minimal.
///
/// It bisects for the shortest prefix that fails, keeps that prefix's last hunk, and goes on
/// among the earlier ones. A subset that does not build merely fails to show the failure, so
/// hunks that need each other are kept together, and are weeded out at the end if innocent.
fn minimise(count: usize, shows: Shows) -> Result<Option<(Subset, bool)>> {
    let (mut kept, mut prefix) = (Subset::new(), count);
    let with =
        |kept: &Subset, prefix: usize| kept.iter().copied().chain(0..prefix).collect::<Subset>();
    let unfinished = |subset: Subset| {
        Ok((subset.len() <= MAX_CULPRIT && subset.len() < count).then_some((subset, false)))
    };
    while prefix > 0 {
        let mut passing = 0;
        while prefix - passing > 1 {
            let middle = (passing + prefix) / 2;
            match shows(&with(&kept, middle))? {
                Some(true) => prefix = middle,
                Some(false) => passing = middle,
                None => return unfinished(with(&kept, prefix)),
            }
        }
        prefix -= 1;
        kept.insert(prefix);
        for candidate in [Subset::from([prefix]), kept.clone()] {
            match shows(&candidate)? {
                Some(true) => return weed(candidate, shows).map(Some),
                Some(false) if kept.len() < MAX_CULPRIT => {}
                _ => return unfinished(with(&kept, prefix)),
            }
        }
    }
    Ok((!kept.is_empty()).then_some((kept, false)))
}

/// Drops each hunk without which the failure still shows.
fn weed(mut subset: Subset, shows: Shows) -> Result<(Subset, bool)> {
    for hunk in subset.clone() {
        let rest: Subset = subset.iter().copied().filter(|&other| other != hunk).collect();
        match (!rest.is_empty()).then(|| shows(&rest)).transpose()? {
            Some(Some(true)) => subset = rest,
            Some(None) => return Ok((subset, false)),
            _ => {}
        }
    }
    Ok((subset, true))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn search(count: usize, fails: impl Fn(&Subset) -> bool) -> (Option<(Subset, bool)>, usize) {
        let mut asked = BTreeSet::new();
        let found = minimise(count, &mut |subset| {
            asked.insert(subset.clone());
            Ok(Some(fails(subset)))
        });
        (found.unwrap(), asked.len())
    }

    #[test]
    fn one_culprit_among_32_takes_at_most_six_runs() {
        for culprit in 0..32 {
            let (found, runs) = search(32, |subset| subset.contains(&culprit));
            assert_eq!(found, Some(([culprit].into(), true)));
            assert!(runs <= 6, "{runs} runs for {culprit}");
        }
    }

    #[test]
    fn an_innocent_rename_that_must_be_whole_to_build_is_not_blamed() {
        let builds = |subset: &Subset| {
            [1, 9, 30].iter().all(|hunk| subset.contains(hunk) == subset.contains(&1))
        };
        assert_eq!(
            search(32, |subset| builds(subset) && subset.contains(&15)).0,
            Some(([15].into(), true))
        );
    }

    #[test]
    fn with_no_time_there_is_no_culprit() {
        assert_eq!(minimise(5, &mut |_| Ok(None)).unwrap(), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn hunks_that_fail_only_together_are_found_exactly(needed in prop::collection::btree_set(0usize..40, 1..6)) {
            prop_assert_eq!(search(40, |subset| subset.is_superset(&needed)).0, Some((needed.clone(), true)));
        }
    }
}
