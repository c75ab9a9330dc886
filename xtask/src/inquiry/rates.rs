//! Whether a flaky test fails more often with the change. docs/verdicts.md has the error rates.

use crate::model::{Rates, Tally};

/// The numbers of runs of each side at which the tallies are looked at.
pub const LOOKS: [u32; 7] = [4, 8, 12, 20, 30, 40, 60];
/// A test that passes this many reruns in a row, some of them in its suite, is cleared.
pub const CLEAN_RUNS: u32 = 20;
pub const CLEAN_RUNS_IN_SUITE: u32 = 6;

/// How unlikely it must be that chance gave the change its share of the failures. Each look is one
/// more chance of a false alarm, so the early ones ask for more.
const EARLY_SIGNIFICANCE: f64 = 0.002;
const FINAL_SIGNIFICANCE: f64 = 0.01;
const UNREMARKABLE: f64 = 0.25;

/// `change` leaves out the first run, a failure, which is why we looked.
pub fn compare(change: Tally, base: Tally, has_passed: bool) -> Rates {
    let runs = change.runs().min(base.runs());
    let is_final = runs >= LOOKS[LOOKS.len() - 1];
    let chance = chance_of(change, base);
    let is_no_worse = base.failed * change.runs() >= change.failed * base.runs();
    let is_alike = is_no_worse && (base.failed >= 2 || runs >= CLEAN_RUNS)
        || base.failed >= 3 && runs >= LOOKS[2] && chance > UNREMARKABLE;
    if chance < if is_final { FINAL_SIGNIFICANCE } else { EARLY_SIGNIFICANCE } {
        Rates::Higher
    } else if is_final || has_passed && runs >= LOOKS[0] && is_alike {
        Rates::NotHigher
    } else {
        Rates::Unfinished
    }
}

/// Fisher's exact test, one-sided: the chance of at least so many of the failures on the change.
fn chance_of(change: Tally, base: Tally) -> f64 {
    let choose = |n: u32, k: u32| -> f64 {
        if k > n { 0.0 } else { (0..k).map(|i| f64::from(n - i) / f64::from(i + 1)).product() }
    };
    let failed = change.failed + base.failed;
    let ways = (change.failed..=failed)
        .map(|ours| choose(change.runs(), ours) * choose(base.runs(), failed - ours));
    ways.sum::<f64>() / choose(change.runs() + base.runs(), failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(failed: u32, runs: u32) -> Tally {
        Tally { passed: runs - failed, failed }
    }

    #[test]
    fn the_chance_is_fisher_s() {
        assert!((chance_of(tally(3, 4), tally(1, 4)) - 17.0 / 70.0).abs() < 1e-12);
    }

    #[test]
    fn few_runs_clear_nothing() {
        for (change, base, rates) in [
            (tally(1, 2), tally(0, 1), Rates::Unfinished),
            (tally(4, 8), tally(0, 8), Rates::Unfinished),
            (tally(10, 20), tally(0, 20), Rates::Higher),
            (tally(2, 4), tally(2, 4), Rates::NotHigher),
            (tally(2, 60), tally(0, 60), Rates::NotHigher),
        ] {
            assert_eq!(compare(change, base, true), rates, "{change:?} {base:?}");
        }
    }
}
