//! Chooses the suites for a change.

use super::request::Observation;
use crate::change::Change;
use crate::ecosystems::Suite;
use crate::exit::usage;
use crate::lab::Finder;
use crate::model::Shard;
use anyhow::Result;
use camino::Utf8Path;

/// The suites to run, and notes on those left out.
pub fn choose(
    finder: &Finder,
    change: &Change,
    asked: &Observation,
) -> Result<(Vec<Suite>, Vec<String>)> {
    let mut suites = finder.all_in(&change.head.tree)?;
    let names: Vec<&str> = suites.iter().map(|suite| suite.name.as_str()).collect();
    if let Some(unknown) = asked.suites.iter().find(|name| !names.contains(&name.as_str())) {
        let hint = format!("choose from: {}", names.join(", "));
        return Err(usage(format!("there is no suite named `{unknown}`"), hint));
    }
    let mut notes = Vec::new();
    if !asked.suites.is_empty() {
        suites.retain(|suite| asked.suites.contains(&suite.name));
    } else if change.compared_base().is_some() {
        let unaffected = suites.extract_if(.., |suite| !is_affected(suite, &change.files));
        notes.extend(unaffected.map(|suite| {
            format!("Skipped the suite {}: the change touches none of its paths.", suite.name)
        }));
    }
    // Suites that cannot be split are dealt out whole.
    if let Some(Shard { index, count }) = asked.shard {
        let mut turns = (1..=count).cycle();
        suites.retain(|suite| suite.runner.can_shard() || turns.next() == Some(index));
    }
    Ok((suites, notes))
}

fn is_affected(suite: &Suite, files: &[String]) -> bool {
    let covers = |pattern: &String| {
        let pattern = pattern.trim().trim_start_matches("./");
        let glob = glob::Pattern::new(pattern).ok();
        files.iter().any(|file| {
            glob.as_ref().is_none_or(|glob| glob.matches(file))
                || Utf8Path::new(file).starts_with(pattern)
        })
    };
    suite.paths.is_empty() || suite.paths.iter().any(covers)
}
