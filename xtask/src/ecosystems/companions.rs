//! Adds to the detected suites those that test what their commands leave out.

use super::plan::recognise;
use super::{Changed, Project, Suite, shell};
use crate::change::Tree;

/// Each comes after the suite whose set-up and compiler output it shares.
pub fn with_companions(suites: Vec<Suite>, tree: &Tree, changed: Changed) -> Vec<Suite> {
    let mut all = Vec::new();
    let mut suites = suites.into_iter().peekable();
    while let Some(suite) = suites.next() {
        let wider = suites.next_if(|next| next.beside.is_some());
        let widest = wider.as_ref().unwrap_or(&suite);
        let companions = companions_of(&suite, &widest.line, tree, changed).unwrap_or_default();
        let wider = wider.map(|it| Suite { beside: Some(suite.name.clone()), ..it });
        all.extend([suite].into_iter().chain(wider).chain(companions));
    }
    all
}

fn companions_of(suite: &Suite, line: &str, tree: &Tree, changed: Changed) -> Option<Vec<Suite>> {
    let ecosystem = suite.ecosystems.first().filter(|_| suite.is_detected)?;
    let (project, command) = (Project::new(tree, &suite.dir), shell::parse(line)?.pop()?);
    let wanted = (ecosystem.description().commands.companions)(&project, &command, changed);
    let companions = wanted.into_iter().filter_map(|companion| {
        let plan = recognise(&project, &companion.command)?;
        Some(Suite {
            name: format!("{}+{}", suite.name, companion.label),
            line: plan.line,
            source: None,
            runner: plan.runner.into(),
            is_optional: suite.is_optional || companion.is_optional,
            beside: Some(suite.name.clone()),
            is_spare: companion.is_spare,
            omitted: Vec::new(),
            ..suite.clone()
        })
    });
    Some(companions.collect())
}
