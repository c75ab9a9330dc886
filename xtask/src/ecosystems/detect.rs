//! Puts suites together from the tree, the config and the command line.

use super::description::Description;
use super::plan::{self, Plan};
use super::project::{Project, join};
use super::setup::{self, Part, plausible};
use super::{Ecosystem, Purpose, Suite, precedence};
use crate::change::Tree;
use crate::config::{SuiteConfig, is_variable_name};
use crate::exit::{cannot_observe, usage};
use crate::text::{digest, quote, quote_all};
use anyhow::Result;

const HOW_TO_NAME_A_COMMAND: &str = "name the test command after `--`, or as `test` in a \
    [[suite]] of .cargo/observe.toml; docs/runners.md says what is detected";

/// The tree's suites. `command`, unless empty, is the one test command to run, in `dir`,
/// which is where the user is.
pub fn detect(
    tree: &Tree,
    configured: &[SuiteConfig],
    command: &[String],
    dir: &str,
) -> Result<Vec<Suite>> {
    let mut suites = Vec::new();
    if !command.is_empty() {
        suites.extend(from_config(tree, &config_for(command, configured, dir))?);
    } else if configured.is_empty() {
        suites = detected(tree, &SuiteConfig::default(), None, dir);
    } else {
        for config in configured {
            suites.extend(from_config(tree, config)?);
        }
    }
    if suites.is_empty() {
        return Err(cannot_observe("found no test suite", HOW_TO_NAME_A_COMMAND));
    }
    tell_names_apart(&mut suites);
    Ok(suites)
}

/// A command takes the place of `test` in its directory's suite, whose services it may need.
fn config_for(command: &[String], configured: &[SuiteConfig], dir: &str) -> SuiteConfig {
    let line = command_line(command);
    let is_here = |config: &&SuiteConfig| dir_of(config) == join("", dir);
    let config = configured.iter().find(is_here).cloned().unwrap_or_default();
    SuiteConfig { dir: Some(dir.into()), test: Some(line), runner: None, paths: vec![], ..config }
}

/// The words that the user gave as a test command, for `sh`.
pub fn command_line(command: &[String]) -> String {
    match command {
        [line] if line.contains(char::is_whitespace) => line.clone(),
        _ => {
            let pairs = command.iter().map_while(|word| word.split_once('='));
            let pairs = pairs.take_while(|(name, _)| is_variable_name(name));
            let env: Vec<_> =
                pairs.map(|(name, value)| format!("{name}={} ", quote(value))).collect();
            env.concat() + &quote_all(&command[env.len()..])
        }
    }
}

pub fn dir_of(config: &SuiteConfig) -> String {
    join("", config.dir.as_deref().unwrap_or_default().trim())
}

fn from_config(tree: &Tree, config: &SuiteConfig) -> Result<Vec<Suite>> {
    let project = Project::new(tree, &dir_of(config));
    let kind = config.runner.as_deref().map(plan::runner_named).transpose()?.flatten();
    if !project.dir.is_empty() && project.files().next().is_none() {
        let cause = format!("the tree under test has no directory `{}`", project.dir);
        return Err(usage(cause, "commit it, or correct `dir` in the [[suite]]"));
    }
    let plans = match (&config.test, kind) {
        (Some(line), _) if line.trim().is_empty() => {
            return Err(usage("the test command is empty", HOW_TO_NAME_A_COMMAND));
        }
        (Some(line), None) if config.runner.is_some() => vec![plan::plain(&project, line, config)],
        (Some(line), _) => plan::for_line(&project, line, config),
        (None, Some((ecosystem, kind))) => plan::for_kind(&project, ecosystem, kind, config),
        (None, None) => Vec::new(),
    };
    if !plans.is_empty() {
        return Ok(assemble_all(&project, plans, config));
    }
    let mut suites = detected(tree, config, Some(&project), "");
    if suites.is_empty() && config.dir.is_none() {
        suites = detected(tree, config, None, "");
    }
    if suites.is_empty() {
        let cause = format!("found no test suite in `{}/`", project.dir);
        return Err(cannot_observe(cause, HOW_TO_NAME_A_COMMAND));
    }
    Ok(suites)
}

/// The suites in one directory, or in the whole tree. The user is in `dir`.
fn detected(tree: &Tree, config: &SuiteConfig, only: Option<&Project>, dir: &str) -> Vec<Suite> {
    let mut elsewhere = Vec::new();
    let mut suites_of = |project: &Project, ecosystem| -> Vec<Suite> {
        let mut plans = plan::usual(project, ecosystem, config);
        elsewhere.extend(plans.iter_mut().flat_map(|it| std::mem::take(&mut it.origin.elsewhere)));
        assemble_all(project, plans, config)
    };
    let optional = |suite: Suite| Suite { is_optional: true, ..suite };
    let mut suites = Vec::new();
    for ecosystem in Ecosystem::all() {
        let Description { layout, commands, .. } = ecosystem.description();
        let projects = match only {
            Some(project) if layout.is_project(project) => vec![project.clone()],
            Some(_) => Vec::new(),
            None => layout.projects(tree),
        };
        let projects = precedence::admitted(ecosystem, projects, &suites);
        for project in &projects {
            let is_left_out = only.is_none() && (commands.is_left_out)(project);
            let found = suites_of(project, ecosystem).into_iter();
            suites.extend(found.map(|suite| if is_left_out { optional(suite) } else { suite }));
        }
        for project in projects.iter().filter(|_| only.is_none()).flat_map(commands.delegates_to) {
            if projects.iter().all(|known| known.dir != project.dir) {
                suites.extend(suites_of(&project, ecosystem).into_iter().map(optional));
            }
        }
    }
    let has_manifests = !suites.is_empty();
    for ecosystem in Ecosystem::all().filter(|_| !has_manifests) {
        let Description { needs_manifest, commands, .. } = ecosystem.description();
        if !needs_manifest {
            let loose = || (commands.loose_projects)(&Project::new(tree, ""), dir);
            let mut projects = only.map_or_else(loose, |project| vec![project.clone()]);
            // A suite that came from a task has named the rest of that task already.
            let are_guessed = suites.iter().all(|suite| suite.source.is_none());
            let adds = |it: &Project| are_guessed && (commands.adds_to)(it, &programs_of(&suites));
            projects.retain(|it| suites.is_empty() || adds(it));
            suites.extend(projects.iter().flat_map(|project| suites_of(project, ecosystem)));
        }
    }
    for (dir, line) in elsewhere.into_iter().filter(|_| only.is_none()) {
        if tree.has_dir(&dir) && suites.iter().all(|suite| suite.dir != dir) {
            let project = Project::new(tree, &dir);
            let plans = plan::for_line(&project, &line, config);
            suites.extend(assemble_all(&project, plans, config).into_iter().map(optional));
        }
    }
    suites
}

/// The names by which a script would start these suites.
fn programs_of(suites: &[Suite]) -> Vec<&str> {
    let programs = suites.iter().flat_map(|suite| &suite.ecosystems);
    let programs = programs.flat_map(|ecosystem| ecosystem.description().programs).copied();
    programs.chain(suites.iter().map(|suite| suite.runner.name())).collect()
}

fn assemble_all(project: &Project, plans: Vec<Plan>, config: &SuiteConfig) -> Vec<Suite> {
    let mut suites: Vec<Suite> = Vec::new();
    for plan in plans {
        let widened = suites.first().filter(|_| plan.origin.is_wider).map(|it| it.name.clone());
        let suite = assemble(project, plan, config);
        let number = suites.iter().filter(|it| it.beside.is_some()).count() + 1;
        suites.push(match widened {
            Some(name) if number > 1 => {
                Suite { name: format!("{name}+ci{number}"), beside: Some(name), ..suite }
            }
            Some(name) => Suite { name: format!("{name}+ci"), beside: Some(name), ..suite },
            None => suite,
        });
    }
    suites
}

fn assemble(project: &Project, plan: Plan, config: &SuiteConfig) -> Suite {
    let Plan { runner, ecosystem, build, line, origin } = plan;
    let configured = config.setup.as_deref();
    let setup = configured.unwrap_or("");
    let purpose = Purpose { runner: runner.name(), line: &line, setup, build: &build };
    let part = |ecosystem| Part::new(ecosystem, project, purpose);
    let optional = |ecosystem| Part { is_optional: true, ..part(ecosystem) };
    let mut parts: Vec<Part> = match ecosystem {
        Some(ecosystem) => vec![part(ecosystem)],
        None => plausible(project, &line).into_iter().map(optional).collect(),
    };
    let mut ecosystems: Vec<Ecosystem> = parts.iter().map(|part| part.ecosystem).collect();
    if ecosystem.is_some() {
        ecosystems.extend(Ecosystem::all().find(|it| Some(it.program()) == parts[0].install.also));
    }
    let mut downloads = parts.iter().any(|part| part.install.downloads);
    let builds =
        parts.iter().map(|Part { install, .. }| format!("{}{}", install.arrange, install.build));
    let builds: String = parts.iter().zip(builds).map(|(part, it)| part.guarded(&it)).collect();
    for ecosystem in plausible(project, purpose.setup) {
        downloads = true;
        if !ecosystems.contains(&ecosystem) {
            parts.push(part(ecosystem));
            ecosystems.push(ecosystem);
        }
    }
    let mut prelude: String = parts.iter().map(|part| part.install.prelude.as_str()).collect();
    for (name, value) in &config.env {
        prelude += &format!("export {name}={}\n", quote(value));
    }
    let identity = setup::identity(&parts, configured);
    let is_optional = origin.is_optional || runner.is_optional();
    let default_name = if project.dir.is_empty() { runner.name() } else { &project.dir };
    Suite {
        name: config.name.clone().unwrap_or_else(|| default_name.into()),
        dir: project.dir.clone(),
        ecosystems,
        downloads,
        image: config.image.clone(),
        prelude,
        state: digest(format!("{}\0{}\0{identity:?}", project.dir, runner.name()))[..12].into(),
        setup: setup::steps(project, &parts, configured),
        build: setup::script(&(builds + &build)),
        services: config.services.clone(),
        paths: config.paths.clone(),
        runner: runner.into(),
        setup_lines: configured.map_or_else(|| parts.iter().map(Part::shown).collect(), Into::into),
        build_lines: parts.iter().map(|it| &*it.install.build).chain([&*build]).collect(),
        line,
        is_detected: config.test.is_none(),
        source: origin.source,
        omitted: origin.omitted,
        is_optional,
        is_spare: false,
        beside: None,
        locks: parts.iter().flat_map(|part| part.install.locks.clone()).collect(),
        unbuilt: parts.iter().map(|part| format!("{}\n", part.install.unbuilt)).collect(),
        built_from: parts.iter().map(|part| format!("{}\n", part.install.built_from)).collect(),
        toolchain: Default::default(),
    }
}

fn tell_names_apart(suites: &mut [Suite]) {
    for index in 1..suites.len() {
        let (earlier, rest) = suites.split_at_mut(index);
        let suite = &mut rest[0];
        let by_runner = format!("{}-{}", suite.name, suite.runner.name());
        let names = [suite.name.clone(), by_runner, format!("{}-{}", suite.name, index + 1)];
        let is_free = |name: &String| earlier.iter().all(|other| other.name != *name);
        suite.name = names.into_iter().find(is_free).unwrap_or_default();
    }
}
