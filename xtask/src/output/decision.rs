//! Whether to push, as the hook and `--gate=change` decide it.

use crate::model::{Mode, Outcome, Report};
use crate::text::{count, safe_line};

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Go,
    Stop,
    Unknown,
}

/// `is_of_pull` asks whether to merge instead.
pub fn of(report: &Report, is_of_pull: bool) -> (Decision, String) {
    let verb = if is_of_pull { "merge" } else { "push" };
    let own = report.classifications.iter().filter(|entry| entry.in_scope).count();
    let suites = report.asked.as_ref().filter(|it| it.has_several_suites).map(|it| &it.suites);
    let unknown = |why: &str| (Decision::Unknown, format!("Cannot tell whether to {verb}: {why}."));
    let go = |rest: &str| (Decision::Go, format!("Safe to {verb}{rest}."));
    match (&report.shard, suites.filter(|named| !named.is_empty())) {
        _ if report.mode == Mode::Inferred => unknown("no test was run"),
        _ if report.is_interrupted() => unknown("the run was interrupted"),
        _ if own > 0 => {
            (Decision::Stop, format!("Do not {verb}: {} to fix first.", count(own, "failure")))
        }
        _ if report.result == Outcome::Inconclusive => unknown("the run is inconclusive"),
        (Some(shard), _) => {
            go(&format!(" if the other shards agree with {}", safe_line(shard, 24)))
        }
        (_, Some(_)) => go(" if the other suites agree"),
        _ if report.uncommitted => go(", once the edits are committed"),
        _ if report.classifications.is_empty() => go(""),
        _ => go(": no failure is this change's"),
    }
}
