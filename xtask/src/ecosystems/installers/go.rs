//! Go modules.

use super::{Install, Installer, Purpose};
use crate::ecosystems::project::Project;
use crate::ecosystems::{Caches, Ecosystem, Sharing};

pub const INSTALLER: Installer = Installer {
    ecosystem: Ecosystem::Go,
    manifests: &["go.mod"],
    programs: &["go", "gotestsum"],
    // `./...` stops at the edge of a module.
    covers: |_, _| false,
    install,
    plain_install: |_, command| {
        command.is_with_flags(&["go", "mod", "download"]).then(Sharing::default)
    },
    caches: || Caches { downloads: vec!["go/pkg"], built: vec!["go-build"], ..Caches::default() },
};

const PRELUDE: &str = include_str!("../../../guest/runners/go-path.sh");

fn install(project: &Project, _: Purpose) -> Install {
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
