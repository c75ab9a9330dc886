//! Workspaces and their members.

use super::package::Package;
use crate::ecosystems::layout::Layout;
use crate::ecosystems::project::{Project, below, file_name, join, parent};
use crate::ecosystems::yaml;
use serde_json::Value;

pub const LAYOUT: Layout = Layout { manifests: &["package.json"], settings: &[], covers };

/// The globs of a workspace's members.
fn member_globs(root: &Project) -> Vec<String> {
    let package = Package::of(root);
    let listed = package.field("workspaces");
    let listed = listed.as_array().or(listed["packages"].as_array()).into_iter().flatten();
    let mut globs: Vec<_> = listed.filter_map(Value::as_str).map(|glob| join("", glob)).collect();
    yaml::for_each_value(&root.read_all(&["pnpm-workspace.yaml"]), |keys, glob| {
        if keys == ["packages"] {
            globs.push(join("", glob));
        }
    });
    globs
}

fn is_member(root: &Project, project: &Project) -> bool {
    is_listed(&member_globs(root), root, project)
}

fn is_listed(globs: &[String], root: &Project, project: &Project) -> bool {
    let dir = below(&root.dir, &project.dir).unwrap_or_default();
    !dir.is_empty() && globs.iter().flat_map(|it| glob::Pattern::new(it)).any(|it| it.matches(dir))
}

pub fn workspace_root(project: &Project) -> Project {
    project.ancestors().find(|root| is_member(root, project)).unwrap_or_else(|| project.clone())
}

pub fn members(root: &Project) -> Vec<Project> {
    let manifests = root
        .files()
        .filter(|path| file_name(path) == "package.json" && !path.contains("node_modules/"));
    let globs = member_globs(root);
    manifests.map(|path| root.at(parent(path))).filter(|it| is_listed(&globs, root, it)).collect()
}

/// The members that have a test script, if the root's runs those.
pub fn delegates_to(root: &Project) -> Vec<Project> {
    let mut members = if Package::of(root).delegates_tests() { members(root) } else { Vec::new() };
    members.retain(|member| Package::of(member).test_script().is_some());
    members
}

/// A root script that searches the whole workspace runs its members' tests too.
fn covers(outer: &Project, inner: &Project) -> bool {
    let package = Package::of(outer);
    let Some(line) = package.test_script().and_then(|name| package.script(name)) else {
        return false;
    };
    if !is_member(outer, inner) {
        return Package::of(inner).test_script().is_none();
    }
    let top =
        below(&outer.dir, &inner.dir).and_then(|dir| dir.split('/').next()).unwrap_or_default();
    let has_own_tests =
        outer.files().any(|path| path.starts_with("test/") || path.starts_with("tests/"));
    line.contains(top) || !has_own_tests || Package::of(inner).test_script().is_none()
}

/// `wanted`, each after the members that it depends on.
pub fn in_dependency_order<'a>(
    members: &'a [Project],
    wanted: impl Iterator<Item = &'a Project>,
) -> Vec<&'a Project> {
    fn visit<'a>(
        dir: &str,
        unseen: &mut Vec<(&'a Project, Package)>,
        order: &mut Vec<&'a Project>,
    ) {
        let Some(index) = unseen.iter().position(|(member, _)| member.dir == dir) else { return };
        let (member, package) = unseen.remove(index);
        while let Some(&(next, _)) = unseen.iter().find(|(_, other)| package.uses(other)) {
            visit(&next.dir, unseen, order);
        }
        order.push(member);
    }
    let mut unseen = members.iter().map(|member| (member, Package::of(member))).collect();
    let mut order = Vec::new();
    for member in wanted {
        visit(&member.dir, &mut unseen, &mut order);
    }
    order
}
