//! What a Makefile's targets run, as far as that can be told without running anything.

use super::project::Project;
use crate::text::pattern;
use makefile_lossless::MakefileVariant::GNUMake;
use regex_lite::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// The parser recurses, so it is given nothing larger or deeper than people write.
const MAX_BYTES: usize = 256 << 10;
const MAX_NESTING: usize = 64;
/// Of prerequisites, and of variables that name variables.
const MAX_DEPTH: usize = 6;
/// A variable that grows past this is left as it is written.
const MAX_VALUE: usize = 4 << 10;

pub struct Makefile {
    rules: BTreeMap<String, Rule>,
    variables: BTreeMap<String, String>,
}

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    commands: Vec<String>,
}

impl Makefile {
    pub fn of(project: &Project) -> Option<Self> {
        Self::parse(&NAMES.iter().find_map(|name| project.read(name))?)
    }

    fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES || nesting(text) > MAX_NESTING {
            return None;
        }
        let tree = makefile_lossless::Makefile::parse(text).tree();
        let mut variables = BTreeMap::from([("MAKE".to_owned(), "make".to_owned())]);
        for definition in tree.variable_definitions().filter(|it| !it.is_target_specific()) {
            let (Some(name), Some(value)) = (definition.name(), definition.value_for(GNUMake))
            else {
                continue;
            };
            match definition.assignment_operator().as_deref() {
                Some("+=") => variables.entry(name).or_default().extend([" ", &value]),
                Some("?=") => drop(variables.entry(name).or_insert(value)),
                Some("!=") => drop(variables.insert(name, format!("$(shell {value})"))),
                _ => drop(variables.insert(name, value)),
            }
        }
        let mut rules: BTreeMap<String, Rule> = BTreeMap::new();
        for rule in tree.rules() {
            for target in rule.targets().take(MAX_NESTING) {
                let known = rules.entry(target).or_default();
                known.prerequisites.extend(rule.prerequisites());
                known.commands.extend(rule.recipes());
            }
        }
        Some(Self { rules, variables })
    }

    pub fn has_target(&self, target: &str) -> bool {
        self.rules.contains_key(target)
    }

    /// The commands of a target's prerequisites and then its own, as lines of `sh`. What only make
    /// can work out, such as `$(shell …)`, stays as it is written.
    pub fn recipe(&self, target: &str) -> String {
        let mut script = String::new();
        self.add_recipe(target, MAX_DEPTH, &mut BTreeSet::new(), &mut script);
        script
    }

    fn add_recipe(&self, target: &str, depth: usize, done: &mut BTreeSet<String>, to: &mut String) {
        let Some(rule) = self.rules.get(target) else { return };
        if depth == 0 || !done.insert(target.into()) {
            return;
        }
        for need in self.expanded(&rule.prerequisites.join(" ")).split_whitespace() {
            self.add_recipe(need, depth - 1, done, to);
        }
        for command in &rule.commands {
            if to.len() > MAX_BYTES {
                return;
            }
            let command = self.expanded(command).replace("$$", "$");
            let bare = command.trim_start_matches(['@', '-', '+', ' ', '\t']);
            let goes_on = command[..command.len() - bare.len()].contains('-');
            to.extend([bare, if goes_on { " || true\n" } else { "\n" }]);
        }
    }

    /// A variable that nothing sets is one for the caller, such as `$(ARGS)`, and so is empty. Make
    /// has its own values for a few.
    fn expanded(&self, text: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\$\$|\$[({](\w+)[)}]"]));
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            let mut room = MAX_VALUE.saturating_sub(text.len());
            let value = |found: &Captures| {
                let value = match found.get(1).map(|name| name.as_str()) {
                    Some(name) if self.variables.contains_key(name) => &self.variables[name],
                    Some("CURDIR" | "PWD") => ".",
                    Some("CC" | "CXX" | "RM" | "SHELL" | "HOME" | "PATH") | None => &found[0],
                    Some(_) => "",
                };
                let fits = room.checked_sub(value.len()).inspect(|left| room = *left).is_some();
                if fits { value.to_owned() } else { found[0].to_owned() }
            };
            text = REFERENCE.replace_all(&text, value).into_owned();
        }
        text
    }
}

/// How deep brackets and conditionals go, at most.
fn nesting(text: &str) -> usize {
    let (mut conditionals, mut deepest) = (0usize, 0);
    for line in text.replace("\\\r\n", " ").replace("\\\n", " ").lines() {
        let start = line.trim_start_matches([' ', '\t', '.', '!']);
        conditionals += usize::from(start.starts_with("if") && !line.starts_with('\t'));
        conditionals = conditionals.saturating_sub(usize::from(start.starts_with("endif")));
        let mut brackets = 0usize;
        for byte in line.bytes() {
            brackets += usize::from(matches!(byte, b'(' | b'{'));
            brackets = brackets.saturating_sub(usize::from(matches!(byte, b')' | b'}')));
            deepest = deepest.max(conditionals + brackets);
        }
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::Makefile;

    #[test]
    fn a_recipe_has_its_prerequisites_first_and_its_variables_filled_in() {
        let text = "PY ?= python3\nRUN := $(PY) -m\nRUN += pytest\n\
            test check: lint build build\n\t@$(RUN) $(ARGS) tests/$$SUITE\n\
            lint:\n\t-flake8\nbuild: test\n\t$(MAKE) -C ext\n";
        let makefile = Makefile::parse(text).unwrap();
        assert!(makefile.has_target("check") && !makefile.has_target("PY"));
        assert_eq!(
            makefile.recipe("test"),
            "flake8 || true\nmake -C ext\npython3 -m pytest  tests/$SUITE\n"
        );
    }

    #[test]
    fn a_file_that_is_made_to_exhaust_us_does_not() {
        assert!(Makefile::parse(&format!("a = {}", "$(".repeat(50_000))).is_none());
        assert!(Makefile::parse(&"ifdef A\n".repeat(20_000)).is_none());
        let doubling = format!("a = {}\ntest:\n\t$(a)\n", "$(a)".repeat(500));
        assert!(Makefile::parse(&doubling).unwrap().recipe("test").len() < 10_000);
    }
}
