//! The packages that must be built before tests can import them.

use super::declared::builds_before;
use super::package::Package;
use super::scripts::steps_of;
use super::types::checks_types;
use super::workspace::in_dependency_order;
use crate::ecosystems::{Project, Purpose};

/// Builds the packages whose output the tests load, each after those that it depends on.
pub fn builds(project: &Project, root: &Project, members: &[Project], purpose: Purpose) -> String {
    let own = Package::of(project);
    let mut users = vec![Package::of(project)];
    if project.dir == root.dir {
        users.extend(members.iter().map(Package::of));
    }
    let is_needed = |member: &&Project| {
        let package = Package::of(member);
        users.iter().any(|user| user.uses(&package))
    };
    let mut needed = in_dependency_order(members, members.iter().filter(is_needed));
    needed.retain(|member| Package::of(member).unbuilt_entry(member).is_some());
    if own.unbuilt_entry(project).is_some_and(|entry| tests_load(project, &own, &entry, purpose)) {
        needed.push(project);
    }
    needed.into_iter().filter_map(build_of).collect()
}

fn build_of(project: &Project) -> Option<String> {
    let package = Package::of(project);
    let names = ["build", "compile", "prepare", "prepack", "prepublish"];
    let name = names.into_iter().find(|name| package.script(name).is_some())?;
    Some(format!("(cd {} && npm run --silent {name})\n", project.in_guest()))
}

/// Whether tests import the built package rather than its sources, with no step that builds it.
fn tests_load(project: &Project, package: &Package, entry: &str, purpose: Purpose) -> bool {
    let steps = steps_of(project, "test").unwrap_or_default();
    let mut before = steps.iter().take_while(|step| step.line() != purpose.line);
    let is_listed = steps.iter().any(|step| step.line() == purpose.line);
    if is_listed && before.any(|step| !checks_types(project, step)) {
        return false;
    }
    // Installing may build it in CI, which is then no step of the job.
    let is_built_by_install =
        ["prepare", "prepublish"].iter().any(|it| package.script(it).is_some());
    match builds_before(project, purpose.line) {
        Some(true) => return true,
        Some(false) if !is_built_by_install => return false,
        _ => {}
    }
    let output = entry.split('/').next().unwrap_or(entry);
    let name = package.field("name").as_str().unwrap_or(output);
    let is_in_tests = |needle: String| project.mentions(&needle, &["*test*", "*spec*"]);
    let is_imported =
        |to: String| is_in_tests(format!("from {to}")) || is_in_tests(format!("require({to}"));
    let mut targets = [name, "..", "../", "../.."].into_iter();
    purpose.line.contains(output)
        || targets.any(|to| is_imported(format!("'{to}'")) || is_imported(format!("\"{to}\"")))
        || is_in_tests(format!("./{output}"))
}
