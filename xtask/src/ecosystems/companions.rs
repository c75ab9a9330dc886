//! Adds to the detected suites those that test what their commands leave out.

use super::plan::recognise;
use super::{Changed, Project, Suite, shell};
use crate::change::Tree;

/// Each comes after the suite whose set-up and compiler output it shares.
pub fn with_companions(suites: Vec<Suite>, tree: &Tree, changed: Changed) -> Vec<Suite> {
    let mut all = Vec::new();
    let mut suites = suites.into_iter().peekable();
    while let Some(suite) = suites.next() {
        let mut family = vec![suite];
        family.extend(std::iter::from_fn(|| suites.next_if(|next| next.beside.is_some())));
        let (name, companions) = (family[0].name.clone(), companions_of(&family, tree, changed));
        for wider in &mut family[1..] {
            wider.beside = Some(name.clone());
        }
        all.extend(family.into_iter().chain(companions.unwrap_or_default()));
    }
    all
}

fn companions_of(family: &[Suite], tree: &Tree, changed: Changed) -> Option<Vec<Suite>> {
    let suite = family.first().filter(|suite| suite.is_detected)?;
    let (ecosystem, project) = (suite.ecosystems.first()?, Project::new(tree, &suite.dir));
    let commands: Vec<_> = family.iter().filter_map(|it| shell::last_step(&it.line)).collect();
    let wanted = (ecosystem.description().commands.companions)(&project, &commands, changed);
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
