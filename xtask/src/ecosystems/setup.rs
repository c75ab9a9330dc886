//! A suite's set-up: which ecosystems it needs, the step that trees share, and a tree's own step.

use super::description::Description;
use super::shell::{self, Command};
use super::{ALL, Ecosystem, Install, Project, Purpose, Sharing, Step, precedence};
use std::collections::BTreeSet;

/// One ecosystem's share of a suite's set-up.
pub struct Part {
    pub ecosystem: Ecosystem,
    pub install: Install,
    /// For a command that may not need it: a failure is told, and the command still runs.
    pub is_optional: bool,
}

impl Part {
    /// For the ecosystem's nearest project at or above `project`.
    pub fn new(ecosystem: Ecosystem, project: &Project, purpose: Purpose) -> Self {
        let Description { layout, install, .. } = ecosystem.description();
        let nearest = project.ancestors().find(|project| layout.is_project(project));
        let install = install(nearest.as_ref().unwrap_or(project), purpose);
        Self { ecosystem, install, is_optional: false }
    }

    pub fn guarded(&self, script: &str) -> String {
        if !self.is_optional || script.is_empty() {
            return script.into();
        }
        // Not `( ) ||`, inside which the shell would ignore `set -e`.
        format!(
            "set +e\n(\nset -e\n{script})\n\
             [ $? = 0 ] || echo 'set-up failed; the command runs without it' >&2\nset -e\n"
        )
    }

    /// For people.
    pub fn shown(&self) -> String {
        let Install { shown, setup, own_scripts, .. } = &self.install;
        format!("{}{}", if shown.is_empty() { setup } else { shown }, own_scripts.run)
    }

    fn tools(&self) -> String {
        format!("{}{}", self.install.functions, self.install.tools)
    }
}

/// `None` if there is nothing to run.
pub fn script(text: &str) -> Option<String> {
    if text.trim().is_empty() { None } else { Some(format!("set -e\n{text}")) }
}

/// What tells one set-up from another. Its digest names directories in users' warm caches.
pub fn identity(parts: &[Part], configured: Option<&str>) -> Option<String> {
    let tools: String = parts.iter().map(|part| part.guarded(&part.tools())).collect();
    let detected: String = parts.iter().map(|part| part.guarded(&part.install.setup)).collect();
    script(&(tools + configured.unwrap_or(&detected)))
}

pub fn steps(project: &Project, parts: &[Part], configured: Option<&str>) -> Vec<Step> {
    let mut steps = Steps::default();
    for part in parts {
        steps.sharing.extend(part.install.sharing.clone());
    }
    match configured {
        Some(line) => steps.add_configured(project, parts, line),
        None => steps.add_detected(parts),
    }
    let shared = script(&steps.shared).map(|script| Step { script, sharing: Some(steps.sharing) });
    let own = script(&steps.own).map(|script| Step { script, sharing: None });
    shared.into_iter().chain(own).collect()
}

#[derive(Default)]
struct Steps {
    shared: String,
    sharing: Sharing,
    own: String,
}

impl Steps {
    fn add_detected(&mut self, parts: &[Part]) {
        for part in parts {
            let Install { setup, own_scripts, .. } = &part.install;
            self.shared += &part.guarded(&(part.tools() + &own_scripts.held_back_in(setup)));
            self.own += &part.guarded(&own_scripts.run);
        }
    }

    /// The plain installs at the start of the line are shared. Anything else may read any file.
    fn add_configured(&mut self, project: &Project, parts: &[Part], line: &str) {
        self.shared.extend(parts.iter().map(|part| part.guarded(&part.tools())));
        let mut rest = line.trim_start();
        while let Some((commands, after)) = shell::split_first(rest) {
            let installs = commands.iter().map(|command| plain_install(project, parts, command));
            let Some(installs) = installs.collect::<Option<Vec<_>>>() else { break };
            for (command, (part, sharing)) in commands.iter().zip(installs) {
                self.sharing.extend(sharing);
                let own_scripts = &part.install.own_scripts;
                if command.has(&["--ignore-scripts"]) {
                    self.shared += &(command.line() + "\n");
                } else {
                    self.shared += &own_scripts.held_back_in(&(command.line() + "\n"));
                    self.own += &own_scripts.run;
                }
            }
            rest = after;
        }
        if !rest.is_empty() {
            let required = parts.iter().filter(|part| !part.is_optional);
            self.own.extend(required.map(|part| part.install.functions));
            self.own += rest;
        }
    }
}

/// The part that `command` installs for, and what else it reads and writes.
fn plain_install<'a>(
    project: &Project,
    parts: &'a [Part],
    command: &Command,
) -> Option<(&'a Part, Sharing)> {
    if command.is_compound || command.line().contains(['$', '`']) {
        return None;
    }
    parts.iter().find_map(|part| {
        Some((part, (part.ecosystem.description().plain_install)(project, command)?))
    })
}

/// Programs that need nothing installed, unless a script that they are given does.
const SELF_CONTAINED: &str = ": [ awk bash cat cd cmp cp dash diff echo env exec exit export false \
    find git grep just kill ls make mkdir printf rm sed set sh sleep test timeout touch true";

/// The ecosystems that `line` may depend on, going by its words and the scripts that it names.
pub fn plausible(project: &Project, line: &str) -> Vec<Ecosystem> {
    let steps = shell::parse(line).unwrap_or_default();
    let named = steps.iter().flat_map(|step| &step.words).flat_map(|word| match &*word.text {
        "make" => vec!["Makefile", "makefile", "GNUmakefile"],
        "just" => vec!["justfile", "Justfile"],
        path => vec![path],
    });
    let texts: Vec<String> =
        named.filter_map(|path| project.read(path)).chain([line.to_owned()]).collect();
    let words: BTreeSet<&str> =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    // Set-up may be what installs a program that we do not know.
    let is_unknown = |step: &Command| {
        let program = step.program();
        !program.is_empty()
            && !SELF_CONTAINED.split(' ').any(|name| name == program)
            && !ALL.iter().any(|it| it.programs.contains(&program))
            && !project.has(step.word(0))
    };
    let runs_unknown = steps.iter().any(is_unknown);
    let is_needed = |ecosystem: &Ecosystem| {
        let Description { programs, layout, .. } = ecosystem.description();
        let is_mentioned = programs.iter().any(|program| words.contains(program));
        is_mentioned && project.ancestors().any(|project| layout.is_project(&project))
            || programs.iter().any(|program| line.contains(&format!("{program} install ")))
            || runs_unknown && layout.is_project(project)
    };
    let may_be_meant = |ecosystem: &Ecosystem| precedence::may_serve(*ecosystem, project, &steps);
    Ecosystem::all().filter(is_needed).filter(may_be_meant).collect()
}
