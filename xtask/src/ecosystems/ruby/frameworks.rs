//! Which test frameworks a project's files are written for.

use crate::ecosystems::project::{Project, file_name, parent};

#[derive(Clone, Copy, PartialEq)]
pub enum Framework {
    RSpec,
    Minitest,
    TestUnit,
}

const TEST_DIRS: [&str; 3] = ["test", "tests", "spec"];

impl Framework {
    pub fn all_in(project: &Project) -> Vec<Self> {
        let all = [Self::RSpec, Self::Minitest, Self::TestUnit];
        all.into_iter().filter(|it| it.is_used(project)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::RSpec => "rspec",
            Self::Minitest => "minitest",
            Self::TestUnit => "test-unit",
        }
    }

    pub fn is_used(self, project: &Project) -> bool {
        let says = |text, dirs: &[&str]| {
            let globs: Vec<String> = dirs.iter().map(|dir| format!("{dir}/*.rb")).collect();
            project.mentions(text, &Vec::from_iter(globs.iter().map(String::as_str)))
        };
        let starts_minitest = |dirs: &[&str]| {
            ["minitest/autorun", "maxitest/autorun", "Minitest::Test", "rails/test_help"]
                .iter()
                .any(|text| says(text, dirs))
        };
        match self {
            _ if !has_tests(project) => false,
            // Minitest has specs too.
            Self::RSpec => {
                test_files(project).any(|path| path.ends_with("_spec.rb"))
                    && (project.has(".rspec")
                        || says("RSpec.", &TEST_DIRS)
                        || !says("minitest", &["spec"])
                            && (project.read_all(&["Gemfile", "Rakefile"]).contains("rspec")
                                || !starts_minitest(&TEST_DIRS)))
            }
            Self::Minitest => starts_minitest(&TEST_DIRS),
            Self::TestUnit => ["test/unit", "Test::Unit::"].iter().any(|it| says(it, &TEST_DIRS)),
        }
    }
}

fn has_tests(project: &Project) -> bool {
    test_files(project).next().is_some()
}

/// Relative to the project.
pub fn test_files(project: &Project) -> impl Iterator<Item = &str> {
    project.files().filter(|path| {
        let Some(stem) = file_name(path).strip_suffix(".rb") else { return false };
        let is_named_so = ["test_", "test-", "tc_", "spec_"].iter().any(|it| stem.starts_with(it))
            || ["_test", "-test", "_spec"].iter().any(|it| stem.ends_with(it))
            || stem == "test";
        let top = parent(path).split('/').next().unwrap_or_default();
        is_named_so && !stem.ends_with("_helper") && TEST_DIRS.contains(&top)
    })
}
