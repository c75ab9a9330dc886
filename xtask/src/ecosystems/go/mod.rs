//! Go: modules and `go test`.

mod declared;
mod parts;
pub mod reader;
mod registries;
mod runner;
mod toolchain;
mod units;

use super::description::{Commands, Description, Precedence};
use super::layout::Layout;
use super::{Caches, Command, Install, Project, Purpose, Sharing, shell};
use crate::text::quote;

pub const DESCRIPTION: Description = Description {
    version_command: "go version",
    toolchain: toolchain::TOOLCHAIN,
    versions: Some(toolchain::VERSIONS),
    image: toolchain::IMAGE,
    boot: "",
    registries: registries::SOURCE,
    // `./...` stops at the edge of a module, so none covers another.
    layout: Layout { manifests: &["go.mod"], settings: &[], covers: |_, _| false },
    needs_manifest: true,
    precedence: Precedence::Primary,
    programs: &["go", "gotestsum"],
    install,
    plain_install,
    caches: || Caches { downloads: vec!["go/pkg"], built: vec!["go-build"], ..Caches::default() },
    runners: &[runner::KIND],
    commands: Commands { declarations: Some(declared::DECLARATIONS), ..Commands::DIRECT },
};

/// Go reads every file of a package, to see whether its build constraints hold.
const IGNORED: &str =
    r#"go list -e TAGS -f '{{range .IgnoredGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}' ./..."#;

/// Go's index of packages spares it from reading the files that build constraints exclude.
const SOURCES: &str = r#"find "$OBSERVE_ROOT" -type f \( -name '*.go' -o -name '*.[chsS]' \)"#;

fn install(project: &Project, purpose: Purpose) -> Install {
    let requires = project.read_all(&["go.mod"]).lines().any(|line| line.starts_with("require"));
    let downloads = requires && !project.has("vendor/modules.txt");
    let top = Project::new(&project.tree, "");
    let command = shell::last_step(purpose.line).unwrap_or_default();
    let tags = format!("-tags={}", command.values(&["-tags", "--tags"]).pop().unwrap_or_default());
    let mut prelude = String::from(include_str!("guest/go-path.sh"));
    if purpose.mentions(declared::RACE_IF_POSSIBLE) {
        prelude += "OBSERVE_HAS_CGO=$(go env CGO_ENABLED)\n";
    }
    Install {
        unbuilt: IGNORED.replace("TAGS", &quote(&tags)),
        built_from: SOURCES.into(),
        downloads,
        prelude,
        setup: if downloads { "go mod download\n".into() } else { String::new() },
        sharing: top.sharing(&["**/go.mod", "**/go.sum", "**/go.work"], &["**/go.work.sum"]),
        ..Install::default()
    }
}

fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    if command.is_with_flags(&["go", "mod", "download"]) { Some(Sharing::default()) } else { None }
}
