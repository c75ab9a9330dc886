//! The order in which the search for a culprit tries the hunks. It saves runs, and proves nothing.

use super::docket::Docket;
use super::source;
use super::subject::Subject;
use super::words::{declared_name, is_common, tokens};
use crate::model::Hunk;

/// How far above a hunk its function is looked for.
const MAX_FUNCTION_LINES: usize = 200;

/// The likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    /// In a function that the test or its failure names.
    Named,
    /// In a file that the failing tests read.
    Read,
    Other,
    Prose,
    /// Each trial of it costs a new set-up.
    Manifest,
}

/// Returns the order, and how many hunks the likelier groups have together.
pub fn in_order(
    docket: &Docket,
    subject: &Subject,
    hunks: impl Iterator<Item = usize>,
) -> (Vec<usize>, Vec<usize>) {
    let body = subject.location.as_ref().map(|at| source::body(docket.sources, at));
    let mentioned = tokens(&format!("{}\n{}", body.unwrap_or_default(), subject.failure.output));
    let likelihood = |hunk: &Hunk| {
        if docket.lab.is_installed_from(&hunk.path) {
            Likelihood::Manifest
        } else if source::is_prose_path(&hunk.path) {
            Likelihood::Prose
        } else if docket.lab.is_unread(&hunk.path) {
            Likelihood::Other
        } else if names_around(docket, hunk).iter().any(|name| mentioned.contains(name)) {
            Likelihood::Named
        } else {
            Likelihood::Read
        }
    };
    let mut ranked: Vec<_> = hunks.map(|at| (likelihood(&docket.diff.hunks()[at]), at)).collect();
    ranked.sort();
    let up_to = |group| ranked.partition_point(|(likelihood, _)| *likelihood <= group);
    // A guess that holds over half of them gains nothing on halving.
    let likely = [Likelihood::Named, Likelihood::Read].map(up_to).into_iter();
    let likely = likely.filter(|&count| 2 * count < ranked.len()).collect();
    (ranked.into_iter().map(|(_, at)| at).collect(), likely)
}

/// What the hunk's first line declares, and the lines above it that are indented less.
fn names_around(docket: &Docket, hunk: &Hunk) -> Vec<String> {
    let (file, mut depth) = (docket.sources.read(&hunk.path), usize::MAX);
    let above =
        (0..hunk.line as usize).rev().take(MAX_FUNCTION_LINES).filter_map(|at| file.line(at));
    let is_outer = |line: &&str| {
        let indent = line.len() - line.trim_start().len();
        indent < line.len() && indent < depth && std::mem::replace(&mut depth, indent) > 0
    };
    above.filter(is_outer).filter_map(declared_name).filter(|name| !is_common(name)).collect()
}
