//! Delta debugging, over numbers that stand for hunks.

use crate::model::Subset;
use anyhow::Result;

/// A set that grows past this explains nothing to a reader.
const MAX_CULPRIT: usize = 12;

/// Whether a subset shows the failure, or `None` once there is no time to ask.
type Shows<'a> = &'a mut dyn FnMut(&Subset) -> Result<Option<bool>>;

/// Finds a subset of `0..count` that shows the failure, and says whether it is minimal.
///
/// It bisects for the shortest prefix that fails, keeps that prefix's last hunk, and goes on
/// among the earlier ones. A subset that does not build merely fails to show the failure, so
/// hunks that need each other are kept together, and are weeded out at the end if innocent.
/// The prefixes of the lengths in `likely`, which ascend, are tried first.
pub fn minimise(count: usize, likely: &[usize], shows: Shows) -> Result<Option<(Subset, bool)>> {
    let (mut kept, mut prefix) = (Subset::new(), count);
    let with =
        |kept: &Subset, prefix: usize| kept.iter().copied().chain(0..prefix).collect::<Subset>();
    let unfinished = |subset: Subset| {
        Ok((subset.len() <= MAX_CULPRIT && subset.len() < count).then_some((subset, false)))
    };
    while prefix > 0 {
        let mut passing = 0;
        while prefix - passing > 1 {
            let guess = likely.iter().find(|&&it| kept.is_empty() && passing < it && it < prefix);
            let middle = guess.copied().unwrap_or((passing + prefix) / 2);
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
        if rest.is_empty() {
            break;
        }
        match shows(&rest)? {
            Some(true) => subset = rest,
            Some(false) => {}
            None => return Ok((subset, false)),
        }
    }
    Ok((subset, true))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    fn search(count: usize, fails: impl Fn(&Subset) -> bool) -> (Option<(Subset, bool)>, usize) {
        let mut asked = BTreeSet::new();
        let found = minimise(count, &[], &mut |subset| {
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
    fn a_right_guess_takes_one_run_and_a_wrong_one_still_finds_the_culprit() {
        for culprit in 0..32 {
            let mut asked = BTreeSet::new();
            let found = minimise(32, &[1, 4], &mut |subset| {
                asked.insert(subset.clone());
                Ok(Some(subset.contains(&culprit)))
            });
            assert_eq!(found.unwrap(), Some(([culprit].into(), true)));
            assert!(asked.len() <= [1, 5, 5, 5].get(culprit).copied().unwrap_or(8), "{culprit}");
        }
    }

    #[test]
    fn with_no_time_there_is_no_culprit() {
        assert_eq!(minimise(5, &[], &mut |_| Ok(None)).unwrap(), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn hunks_that_fail_only_together_are_found_exactly(needed in prop::collection::btree_set(0usize..40, 1..6)) {
            prop_assert_eq!(search(40, |subset| subset.is_superset(&needed)).0, Some((needed.clone(), true)));
        }
    }
}
