//! From how a run ended to our exit status.

use crate::boundary::is_interrupted;
use crate::exit;
use crate::model::Outcome;
use crate::pipeline::Ending;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Gate {
    /// Any classified failure
    Any,
    /// Only failures that the change is answerable for
    Change,
}

pub fn exit_status(ending: &Ending, gate: Option<Gate>) -> u8 {
    let report = match ending {
        Ending::Report(report) => report,
        Ending::Status(status) => return *status,
    };
    let is_blocked = match gate {
        Some(Gate::Any) => !report.classifications.is_empty(),
        Some(Gate::Change) => report.classifications.iter().any(|entry| entry.in_scope),
        None => false,
    };
    match report.result {
        _ if is_interrupted() => exit::INTERRUPTED,
        Outcome::Inconclusive if report.problems.iter().any(|problem| problem.timed_out) => {
            exit::TIMED_OUT
        }
        Outcome::Inconclusive => exit::NOT_OBSERVED,
        _ if is_blocked => exit::GATE_FAILED,
        _ => exit::OK,
    }
}
