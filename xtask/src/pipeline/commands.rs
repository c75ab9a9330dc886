//! Gives each failure of a report the command that reproduces it.

use super::request::{Job, Request};
use crate::change::{Base, Change, Target};
use crate::config::{BackendName, Route, Settings};
use crate::ecosystems;
use crate::model::{Asked, Isolation, Report, label, part_that_picks, shown_name};
use std::cell::LazyCell;
use std::sync::OnceLock;

/// Each search for a part of an awkward name reads all the names.
const MAX_SEARCHES: usize = 200;

type Spelling = Box<dyn Fn() -> String + Send + Sync>;

static SPELLING: OnceLock<Spelling> = OnceLock::new();

/// Says how to find what the user types to start this tool. A green run never asks.
pub fn spell_tool_with(spelling: impl Fn() -> String + Send + Sync + 'static) {
    let _ = SPELLING.set(Box::new(spelling));
}

pub fn tool() -> String {
    SPELLING.get().map_or("cargo xtask".into(), |spelling| spelling())
}

pub fn asked(
    request: &Request,
    route: Route,
    settings: &Settings,
    change: &Change,
    report: &Report,
) -> Option<Asked> {
    let Job::Observe(observation) = &request.job else { return None };
    let flags = &request.guest;
    let short = |commit: &str| commit.get(..12).unwrap_or(commit).to_owned();
    // `show` may be asked from another directory.
    let absolute = |path: &str| {
        std::path::absolute(path).map_or(path.into(), |path| path.to_string_lossy().into_owned())
    };
    let has_fallen_back = report.isolation == Isolation::Namespace
        && !settings.backends_for(Route::Sandbox).contains(&BackendName::Namespace);
    let has_several_suites = || {
        let all = ecosystems::detect(&change.head.tree, &settings.suites, &observation.command, "");
        report.cases.len() > 1 || all.is_ok_and(|suites| suites.len() > 1)
    };
    let matters = !report.classifications.is_empty() || !observation.suites.is_empty();
    Some(Asked {
        pr: request.pr,
        rev: match &request.selector.target {
            Target::Rev(name) if is_relative(name) => Some(short(&change.head.commit)),
            Target::Rev(name) => Some(name.clone()),
            Target::Fetched { commit, .. } => Some(short(commit)),
            _ => None,
        },
        worktree: request.selector.target == Target::Worktree,
        against: match &request.selector.base {
            Base::Named(name) => match &change.base {
                Some(base) if is_relative(name) => Some(short(&base.commit)),
                _ => Some(name.clone()),
            },
            Base::Commit { commit, .. } => Some(short(commit)),
            Base::Default | Base::None => None,
        },
        backend: flags.backend.or(has_fallen_back.then_some(BackendName::Namespace)).map(label),
        image: flags.image.clone().map(|it| if it.starts_with('.') { absolute(&it) } else { it }),
        allow_hosts: flags.allow_host.iter().map(ToString::to_string).collect(),
        env: flags.env.clone(),
        ssh_agent: flags.ssh_agent,
        config: flags.config.as_ref().map(|path| absolute(path.as_str())),
        no_sandbox: matches!(
            route,
            Route::HostByFlag | Route::HostByVariable | Route::HostByConfig
        ),
        test_command: match &observation.command[..] {
            [] => None,
            [word] => Some(word.clone()),
            words => Some(ecosystems::command_line(words)),
        },
        dir: None,
        suites: observation.suites.clone(),
        has_several_suites: matters && has_several_suites(),
    })
}

/// Such a name, as `HEAD~1`, means another commit after the next one is made.
fn is_relative(name: &str) -> bool {
    name.ends_with("HEAD") || name.contains(['~', '^', '@', ':'])
}

/// Replaces whatever commands the report came with, since a saved one's are not to be trusted.
pub fn write(report: &mut Report) {
    if report.classifications.is_empty() {
        return;
    }
    let Report { classifications, cases, asked, .. } = &*report;
    let names = LazyCell::new(|| {
        let others = cases.iter().flat_map(|(_, cases)| cases).filter(|it| !it.status.has_failed());
        let names = classifications.iter().map(|it| &it.test).chain(others.map(|it| &it.name));
        names.map(|name| shown_name(name)).collect::<Vec<_>>()
    });
    let mut searches = 0..MAX_SEARCHES;
    let mut is_unique = |part: &str| {
        searches.next().is_some() && names.iter().filter(|it| it.contains(part)).nth(1).is_none()
    };
    let parts: Vec<String> =
        classifications.iter().map(|it| part_that_picks(&it.test, &mut is_unique)).collect();
    let asked = asked.clone();
    report.tool = tool();
    for (entry, part) in report.classifications.iter_mut().zip(parts) {
        let command = asked.as_ref().map(|it| it.debug_command(&report.tool, &part, &entry.suite));
        (entry.command, entry.part_of_name) = (command.unwrap_or_default(), part);
    }
}
