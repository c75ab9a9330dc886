//! Go modules.

use crate::ecosystems::install::{Caches, Install, Purpose, Sharing};
use crate::ecosystems::layout::Layout;
use crate::ecosystems::project::Project;
use crate::ecosystems::shell::Command;

/// `./...` stops at the edge of a module, so none covers another.
pub const LAYOUT: Layout = Layout { manifests: &["go.mod"], settings: &[], covers: |_, _| false };

pub fn caches() -> Caches {
    Caches { downloads: vec!["go/pkg"], built: vec!["go-build"], ..Caches::default() }
}

pub fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    command.is_with_flags(&["go", "mod", "download"]).then(Sharing::default)
}

const PRELUDE: &str = include_str!("guest/go-path.sh");

pub fn install(project: &Project, _: Purpose) -> Install {
    let requires = project
        .read("go.mod")
        .is_some_and(|text| text.lines().any(|line| line.starts_with("require")));
    let downloads = requires && !project.has("vendor/modules.txt");
    Install {
        downloads,
        prelude: PRELUDE.into(),
        setup: if downloads { "go mod download\n".into() } else { String::new() },
        sharing: Project::new(&project.tree, "")
            .sharing(&["**/go.mod", "**/go.sum", "**/go.work"], &["**/go.work.sum"]),
        ..Install::default()
    }
}
