//! Keeps a secondary ecosystem out of the projects that it only serves.

use super::description::{Description, Precedence};
use super::{ALL, Command, Ecosystem, Project, Suite};

/// Those of `projects` that hold suites, given the suites of the ecosystems before this one.
pub fn admitted(ecosystem: Ecosystem, mut projects: Vec<Project>, found: &[Suite]) -> Vec<Project> {
    if let Precedence::Secondary { is_main } = ecosystem.description().precedence
        && !found.is_empty()
    {
        let is_top_taken = found.iter().any(|suite| suite.dir.is_empty());
        projects.retain(|project| project.dir.is_empty() && (!is_top_taken || is_main(project)));
    }
    projects
}

/// Whether this ecosystem's commands stay as written here, with the set-up of the project's own.
pub fn gives_way(ecosystem: Ecosystem, project: &Project) -> bool {
    let Precedence::Secondary { is_main } = ecosystem.description().precedence else {
        return false;
    };
    let is_tested_by = |it: &Description| {
        matches!(it.precedence, Precedence::Primary)
            && it.layout.is_project(project)
            && has_tests(it, project)
    };
    ALL.iter().any(is_tested_by) && !is_main(project)
}

/// A runner that has no manifest tests any language, and is set up for like any other command.
pub fn to_set_up(ecosystem: Ecosystem) -> Option<Ecosystem> {
    Some(ecosystem).filter(|it| !it.description().layout.manifests.is_empty())
}

/// Whether a command that we do not know may need this ecosystem set up.
pub fn may_serve(ecosystem: Ecosystem, project: &Project, steps: &[Command]) -> bool {
    let description = ecosystem.description();
    matches!(description.precedence, Precedence::Primary)
        || steps.iter().any(|step| description.programs.contains(&step.program()))
        || has_tests(description, project) && !gives_way(ecosystem, project)
}

fn has_tests(description: &Description, project: &Project) -> bool {
    let scripts = description.commands.scripts.as_ref();
    scripts.is_some_and(|scripts| (scripts.test_line)(project).is_some())
        || description.runners.iter().any(|kind| (kind.is_used)(project))
}

#[cfg(test)]
mod tests {
    use crate::ecosystems::tests::{finds, suite};

    const CARGO: (&str, &str) = ("Cargo.toml", "[package]\nname = 'a'");
    const CMAKE: (&str, &str) = ("CMakeLists.txt", "enable_testing()\nadd_test(a b)");
    const GEMFILE: (&str, &str) = ("Gemfile", "gem 'jekyll'");
    const SPEC: (&str, &str) = ("spec/a_spec.rb", "RSpec.describe A");
    const MAKEFILE: (&str, &str) =
        ("Makefile", "check:\n\tcheck-style\ndocs:\n\tbundle exec jekyll\n");
    const AUTOMAKE: [(&str, &str); 2] = [("configure.ac", ""), ("Makefile.am", "TESTS = a")];

    #[test]
    fn each_secondary_ecosystem_is_found_on_its_own() {
        let modules =
            [("pom.xml", "<module>a</module>"), ("a/pom.xml", ""), ("a/src/test/A.java", "")];
        finds(&modules, ":maven");
        finds(&[CMAKE, ("src/CMakeLists.txt", CMAKE.1), AUTOMAKE[0], AUTOMAKE[1]], ":ctest");
        finds(&[("meson.build", "test('a', b)")], ":meson");
        finds(&[("CMakeLists.txt", "project(a)"), AUTOMAKE[0], AUTOMAKE[1]], ":autotools");
        finds(&[("configure", ""), ("Makefile.in", "all test: a")], ":autotools");
        finds(&[("test/a.bats", ""), MAKEFILE], ":bats");
        finds(&[("test/test_helper/bats-assert/a.bats", ""), MAKEFILE], ":make");
        finds(&[("Makefile", "all:\n\ttrue"), GEMFILE], "");
    }

    #[test]
    fn of_two_builds_the_one_that_is_shipped_or_run_in_ci_is_taken() {
        let workflow = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make check";
        for sign in [("configure", ""), (".github/workflows/ci.yml", workflow)] {
            finds(&[CMAKE, AUTOMAKE[0], AUTOMAKE[1], sign], ":autotools");
        }
    }

    #[test]
    fn none_adds_a_suite_to_a_project_that_it_only_serves() {
        finds(&[CARGO, CMAKE, GEMFILE, SPEC, MAKEFILE, ("test/a.bats", "")], ":cargo");
        finds(&[CARGO, ("java/pom.xml", ""), ("java/src/test/A.java", "")], ":cargo");
        finds(&[("test_a.py", "def test_a(): pass"), MAKEFILE], ":pytest");
        finds(&[("package.json", r#"{"scripts": {"test": "bats test"}}"#)], ":command");
        finds(&[CARGO, GEMFILE, SPEC, ("a.gemspec", "")], ":cargo :rspec");
        finds(&[("tool/Cargo.toml", CARGO.1), CMAKE], "tool:cargo :ctest");
    }

    #[test]
    fn nor_is_one_set_up_for_that_project_s_own_command() {
        for command in ["make check", "unknown-runner"] {
            let [alone, beside] = [&[CARGO, MAKEFILE][..], &[CARGO, MAKEFILE, GEMFILE, CMAKE]]
                .map(|files| suite(files, &[command]));
            assert_eq!((alone.state, alone.ecosystems), (beside.state, beside.ecosystems));
        }
    }

    #[test]
    fn a_user_s_own_build_steps_replace_ours() {
        assert_eq!(suite(&[CMAKE], &["ctest"]).setup.len(), 1);
        assert!(suite(&[CMAKE], &["cmake . && make && ctest"]).setup.is_empty());
        assert!(suite(&AUTOMAKE, &["./configure --with-a && make check"]).setup.is_empty());
    }
}
