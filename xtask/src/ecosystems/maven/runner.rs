//! `mvn test`, and the later phases that include it.

use super::reader::MavenReader;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, file_name, find_line, join, parent};
use crate::ecosystems::shell::{Word, words};
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::quote;
use std::collections::BTreeSet;

pub const KIND: Kind = Kind {
    name: "maven",
    is_used: |project| {
        let is_test = |path: &str| path.contains("src/test/") || path.ends_with("Test.java");
        project.has("pom.xml") && project.files().any(is_test)
    },
    command: |project| {
        let has_wrapper =
            project.has("mvnw") && project.has(".mvn/wrapper/maven-wrapper.properties");
        if has_wrapper { "./mvnw test" } else { "mvn test" }.into()
    },
    recognise,
};

/// With failures ignored, the modules that depend on a failed one are tested too.
const FLAGS: &str = "--batch-mode --fail-at-end -Dmaven.test.failure.ignore=true \
    -Dsurefire.skipAfterFailureCount=0";
const DROPPED: &str =
    "-B --batch-mode -q --quiet -ff --fail-fast -fae --fail-at-end -fn --fail-never";
/// These phases run Failsafe too, which `-Dtest` does not narrow.
const LATE_PHASES: [&str; 4] = ["integration-test", "verify", "install", "deploy"];
/// The wrapper has to download Maven, from a host that may not be allowed.
const WRAPPER_OR_OWN: &str = "if sh ./mvnw --version >/dev/null 2>&1 || ! command -v mvn >/dev/null; \
     then set -- sh ./mvnw; else set -- mvn; fi\n";

struct Maven {
    command: Command,
    project: Project,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let runs_tests = (command.has(&["test", "package"]) || command.has(&LATE_PHASES))
        && !command.has(&["-DskipTests", "-Dmaven.test.skip"]);
    if !matches!(command.program(), "mvn" | "mvnw") || !runs_tests {
        return None;
    }
    let mut command = command.without(&words(DROPPED), &[]);
    // An installed artifact would reach other trees, among the downloads.
    for word in command.words.iter_mut().filter(|it| matches!(&*it.text, "install" | "deploy")) {
        *word = Word::literal("verify");
    }
    Some(Box::new(Maven { command, project: project.clone() }))
}

/// The outermost class, and the method if the test is a plain one of that class.
fn class_and_method(case: &TestCase) -> Option<(&str, Option<&str>)> {
    let is_name = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c))
    };
    let (class, test) = case.key.split_once('\t').filter(|(class, _)| is_name(class))?;
    let outer = class.split('$').next()?;
    let is_method = is_name(test) && !test.contains('.') && test != "initializationError";
    Some((outer, (is_method && outer == class).then_some(test)))
}

impl Maven {
    fn script_with(&self, flags: &str, selection: Selection) -> String {
        let (mut command, mut flags) = (self.command.clone(), flags.to_owned());
        if let Selection::Only(cases) = selection
            && let Some(pattern) = self.pattern(cases)
        {
            command = command.without(&["-Dtest"], &[]);
            flags += " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=";
            flags += &quote(&pattern);
        }
        let mut start = "";
        if command.word(0) == "./mvnw" {
            (start, command.words[0].source) = (WRAPPER_OR_OWN, "\"$@\"".into());
        }
        format!("{start}{} 2>&1", command.line_ending(&flags))
    }

    /// `None` if a test goes by a name that is not its class's.
    fn pattern(&self, cases: &[&TestCase]) -> Option<String> {
        let mut patterns = BTreeSet::new();
        for case in cases {
            let (class, method) = class_and_method(case)?;
            source_of(&self.project, class)?;
            match method {
                Some(method) => patterns.extend([format!("{class}#{method}")]),
                None => patterns.extend([class.into(), format!("{class}$*")]),
            }
        }
        Some(Vec::from_iter(patterns).join(","))
    }
}

fn source_of(project: &Project, class: &str) -> Option<String> {
    let ending = format!("/{}", class.replace('.', "/"));
    let is_it =
        |path: &&str| path.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with(&ending));
    project.files().find(is_it).map(|path| project.path(path))
}

impl Runner for Maven {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        self.script_with(FLAGS, selection)
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let flags = "--batch-mode --fail-at-end -Dmaven.test.failure.ignore=false $flags";
        Some(format!("flags=$*\n{}", self.script_with(flags, Selection::one_or_all(&case))))
    }

    fn can_select(&self) -> bool {
        !self.command.has(&LATE_PHASES)
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        let poms = self.project.files().filter(|path| file_name(path) == "pom.xml");
        // Those under `src` are samples for the tests.
        let modules = poms.map(parent).filter(|dir| !dir.split('/').any(|name| name == "src"));
        let mut modules: BTreeSet<&str> = modules.collect();
        modules.insert("");
        let reports = |dir| format!("./{}/*-reports/TEST-*.xml", quote(&join(dir, "target")));
        modules.into_iter().map(reports).collect()
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(MavenReader::new(Paths::new(root, &self.project.dir)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (class, _) = class_and_method(case)?;
        let path = source_of(&Project::new(tree, &self.project.dir), class)?;
        let method = case.key.split_once('\t')?.1.split(['(', '[', '{']).next()?;
        let declares = |line: &str| {
            line.contains(&format!(" {method}("))
                && ["void ", "fun ", "def "].iter().any(|it| line.contains(it))
        };
        find_line(tree, &path, declares).or(Some(Location { path, line: 1 }))
    }
}
