//! Finds the tests in a package's scripts, among the lint, coverage and other scripts around them.

use super::package::Package;
use super::types::checks_types;
use crate::ecosystems::description::Steps;
use crate::ecosystems::project::{Project, file_name};
use crate::ecosystems::shell::{self, Command, Word, changes_shell};
use crate::text::quote;
use glob::{MatchOptions, Pattern};
use regex_lite::Regex;

/// Real scripts stay far below this. One that calls itself does not.
const MAX_CALLS: usize = 200;

/// Programs that check style or packaging, or tidy, and run no test.
const CHECKERS: &str = "attw aud biome codecov coveralls cspell depcheck dependency-check dprint \
    eclint editorconfig-checker es-check eslint evalmd flow husky installed-check jscs jshint jslint \
    knip license-checker lint-staged lockfile-lint ls-engines madge markdownlint markdownlint-cli2 \
    npmignore nsp oxfmt oxlint prettier publint remark safe-publish-latest semistandard \
    simple-git-hooks size-limit snazzy standard stylelint ts-standard tslint type-coverage xo";

const CHECKS: &[&str] = &["audit", "format", "lint", "style"];

/// Runners that we read only by their output or exit status.
const OTHER_RUNNERS: &str = "ava borp bun cucumber-js cypress jasmine karma lab nodeunit qunit tap \
    tape uvu vows";

/// The steps of the script that `command` runs, or `None` if it runs none that we can follow.
pub fn expand(project: &Project, command: &Command) -> Option<Steps> {
    let package = Package::of(project);
    let (name, arguments) = called_script(&package, command)?;
    let prefix = [node_options(project).as_slice(), &command.prefix].concat();
    let mut walk = Walk { project, package, steps: Steps::default(), calls: 0 };
    for name in scripts_named(&walk.package, &name) {
        walk.script(&name, &prefix, &arguments)?;
    }
    Some(walk.steps)
}

/// A manager gives these to each script that it runs, and we start the runner ourselves.
fn node_options(project: &Project) -> Option<Word> {
    let settings = project.ancestors().find_map(|it| it.read(".npmrc"))?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let options =
        pairs.find(|(key, _)| key.trim() == "node-options")?.1.trim().trim_matches(['"', '\'']);
    Some(Word {
        source: format!("NODE_OPTIONS={}", quote(options)),
        text: format!("NODE_OPTIONS={options}"),
    })
}

/// A script's steps, without those that only check.
pub fn steps_of(project: &Project, script: &str) -> Option<Vec<Command>> {
    let call = ["npm", "run", script].map(Word::literal);
    Some(expand(project, &Command::of(call.into()))?.kept)
}

/// The name of the script that `command` runs, and the words that are passed on to it. To pnpm, a
/// name between slashes is a pattern.
pub fn called_script(package: &Package, command: &Command) -> Option<(String, Vec<Word>)> {
    let command = command.without(&["-s", "--silent", "--if-present", "--sequential"], &[]);
    let at = match (command.program(), command.word(1)) {
        ("npm" | "pnpm" | "yarn", "run" | "run-script") | ("node", "--run") => 2,
        ("npm", "test" | "t") | ("pnpm" | "yarn", _) => 1,
        _ => return None,
    };
    let name = if command.word(at) == "t" { "test" } else { command.word(at) };
    if command.is_compound || scripts_named(package, name).is_empty() {
        return None;
    }
    let rest = match &command.words[at + 1..] {
        [first, rest @ ..] if first.text == "--" => rest,
        // npm keeps flags for itself, and they may choose other packages.
        [first, ..] if command.program() == "npm" && first.text.starts_with('-') => return None,
        rest => rest,
    };
    Some((name.into(), rest.to_vec()))
}

fn scripts_named(package: &Package, name: &str) -> Vec<String> {
    let pattern = name.strip_prefix('/').and_then(|it| Regex::new(it.strip_suffix('/')?).ok());
    let mut names = package.script_names();
    names.retain(|it| pattern.as_ref().map_or(it == name, |pattern| pattern.is_match(it)));
    names
}

struct Walk<'a> {
    project: &'a Project,
    package: Package,
    steps: Steps,
    calls: usize,
}

impl Walk<'_> {
    fn step(&mut self, command: &Command) -> Option<()> {
        let command = unwrapped(self.project, command);
        if let Some((name, arguments)) = called_script(&self.package, &command) {
            let names = scripts_named(&self.package, &name);
            return names
                .iter()
                .try_for_each(|it| self.inner_script(it, &command.prefix, &arguments));
        }
        if matches!(command.program(), "run-s" | "run-p" | "npm-run-all" | "npm-run-all2") {
            for word in command.words[1..].iter().filter(|word| !word.text.starts_with('-')) {
                let pattern = Pattern::new(&word.text.replace(':', "/")).ok()?;
                let options =
                    MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
                let mut names = self.package.script_names();
                names.retain(|name| pattern.matches_with(&name.replace(':', "/"), options));
                names.first()?;
                for name in &names {
                    self.inner_script(name, &command.prefix, &[])?;
                }
            }
        } else if changes_shell(&command) {
            return None;
        } else if is_check(&command) {
            self.steps.omitted.push(command);
        } else if !is_chore(&command) {
            self.steps.kept.push(command);
        }
        Some(())
    }

    /// One that cannot be taken apart can still be left out, if all that it runs are checks.
    fn inner_script(&mut self, name: &str, prefix: &[Word], arguments: &[Word]) -> Option<()> {
        let (kept, omitted) = (self.steps.kept.len(), self.steps.omitted.len());
        if self.script(name, prefix, arguments).is_some() {
            return Some(());
        }
        self.steps.kept.truncate(kept);
        self.steps.omitted.truncate(omitted);
        let steps = shell::parse(self.package.script(name)?).filter(|_| self.calls < MAX_CALLS)?;
        let own = || steps.iter().filter(|it| !changes_shell(it) && !is_chore(it));
        own().all(is_check).then(|| self.steps.omitted.extend(own().cloned()))
    }

    fn script(&mut self, name: &str, prefix: &[Word], arguments: &[Word]) -> Option<()> {
        self.calls += 1;
        for stage in [&format!("pre{name}"), name, &format!("post{name}")] {
            let Some(line) = self.package.script(stage) else { continue };
            if self.calls >= MAX_CALLS || line.contains("npm_") {
                return None;
            }
            let (mut steps, before) = (shell::parse(line)?, self.steps.kept.len());
            if stage == name
                && let Some(last) = steps.last_mut()
            {
                last.words.extend_from_slice(arguments);
            }
            for mut step in steps {
                step.prefix.splice(..0, prefix.iter().cloned());
                self.step(&step)?;
            }
            // Each suite starts afresh, so what tidies up after one would find nothing.
            let is_after = stage.strip_prefix("post") == Some(name);
            // Of a program that we do not know, the script's name is all that there is to go by.
            let is_lint = name.split(':').next().is_some_and(|it| CHECKS.contains(&it));
            let is_needless = |step: &mut Command| {
                let runs_own_code = ["node", "tsx", "sh", "bash", "tsc"].contains(&step.program())
                    || self.project.has(step.word(0));
                (is_after || is_lint && !runs_own_code)
                    && !starts_a_runner(step)
                    && !checks_types(self.project, step)
            };
            self.steps.omitted.extend(self.steps.kept.extract_if(before.., is_needless));
        }
        Some(())
    }
}

fn is_check(command: &Command) -> bool {
    let command = match command.program() {
        "npx" => &command.without(&["-y", "--yes", "--no-install", "--no"], &[]).from(1),
        _ => command,
    };
    // As in `npx npm@10 audit`, which reaches for a service.
    let is_audit = ["npm", "pnpm", "yarn"].iter().any(|it| command.program().starts_with(it));
    match (command.program(), command.word(1)) {
        ("nyc" | "c8" | "istanbul", "report" | "check-coverage") => true,
        (_, "audit") => is_audit,
        (program, _) => CHECKERS.split(' ').any(|name| Some(name) == program.split('@').next()),
    }
}

fn is_chore(command: &Command) -> bool {
    !command.is_compound
        && matches!((command.program(), command.word(1)), ("playwright", "install") | ("echo", _))
}

fn is_program(word: &Word) -> bool {
    let known = "_mocha cross-env jest mocha node npm pnpm tsx vitest yarn";
    known.split(' ').chain(OTHER_RUNNERS.split(' ')).any(|known| known == file_name(&word.text))
}

fn starts_a_runner(step: &Command) -> bool {
    is_test(step) || step.has(&["--test", "jest", "mocha", "vitest", "playwright"])
}

/// Without the wrappers that only measure coverage, find a program or set variables.
pub fn unwrapped(project: &Project, command: &Command) -> Command {
    let is_dependency = |name| {
        let package = Package::of(project);
        package.script(name).is_none() && package.depends_on(name)
    };
    let start = match (command.program(), command.word(1)) {
        ("cross-env" | "env" | "npx", next) if !next.starts_with('-') => Some(1),
        ("npm" | "pnpm" | "yarn", "exec") => Some(2 + usize::from(command.word(2) == "--")),
        ("pnpm" | "yarn", next) if is_dependency(next) => Some(1),
        // nyc can also load a compiler, and must then stay.
        ("nyc", _) if command.has(&["-i"]) || nyc_loads_modules(project, command) => None,
        ("nyc" | "c8", _) => command.words.iter().position(is_program),
        ("istanbul", "cover" | "test") => {
            return match command.words.iter().position(is_program) {
                Some(start) => command.from(start).without(&["--"], &[]),
                None => command.clone(),
            };
        }
        _ => None,
    };
    let names_program =
        |&at: &usize| at < command.words.len() && !command.word(at).starts_with('-');
    let only_reports = matches!(command.word(1), "report" | "check-coverage");
    match start.filter(names_program) {
        // Each turn drops a word.
        Some(start) if command.words.len() < MAX_CALLS => unwrapped(project, &command.from(start)),
        _ if command.program() == "nyc" && !only_reports => {
            let mut command = command.without(&["--check-coverage"], &[]);
            command.words.insert(1, Word::literal("--check-coverage=false"));
            command
        }
        _ => command.clone(),
    }
}

fn nyc_loads_modules(project: &Project, command: &Command) -> bool {
    let files = [".nycrc", ".nycrc.json", ".nycrc.yml", ".nycrc.yaml", "nyc.config.js"];
    let settings = project.read_all(&files) + &Package::of(project).field("nyc").to_string();
    let mut own_flags = command.words[1..].iter().take_while(|word| word.text.starts_with('-'));
    settings.contains("require") || own_flags.any(|word| word.text.starts_with("--require"))
}

/// Asks a runner that can write TAP to do so, and not to fail for want of coverage.
pub fn speaking_tap(project: &Project, step: &Command) -> String {
    let major = |range: &str| {
        range.trim_start_matches(['^', '~', '>', '=', 'v']).split('.').next()?.parse::<u32>().ok()
    };
    match step.program() {
        _ if step.is_compound => step.line(),
        "tap" => {
            let version =
                Package::of(project).field("devDependencies")["tap"].as_str().and_then(major);
            let flags = match version {
                Some(..5) => "--tap",
                Some(5..15) => "--reporter=tap --no-coverage",
                Some(15..18) => "--reporter=tap --no-coverage --no-check-coverage",
                _ => "--reporter=tap --allow-incomplete-coverage --allow-empty-coverage",
            };
            let switches = ["--100", "--check-coverage", "--cov", "--coverage", "--bail", "-b"];
            step.without(&switches, &["-R", "--reporter", "--coverage-report"]).line_with(1, flags)
        }
        _ => step.line(),
    }
}

/// Whether a step that no runner recognises is a test nonetheless.
pub fn is_test(step: &Command) -> bool {
    let names_tests = |word: &Word| {
        word.text.split(['/', '.', '-', '_']).any(|part| matches!(part, "test" | "tests" | "spec"))
    };
    OTHER_RUNNERS.split(' ').any(|name| name == step.program())
        || matches!(step.program(), "node" | "tsx" | "ts-node")
            && step.words.iter().any(names_tests)
}
