//! The copy of this program that the hook runs. It lies in the git directory, where no checkout
//! writes, so a push never builds or runs what a branch holds.

use crate::change::Repo;
use crate::cli::manifests::read_toml;
use crate::cli::tool::Tool;
use crate::exit::usage;
use crate::output::files;
use crate::text::digest;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::fs;

/// In the git directory.
pub const PLACE: &str = "xtask-observe/xtask";
/// How a script finds it, in any clone and any worktree.
pub const COMMAND: &str = r#""$(git rev-parse --git-common-dir)/xtask-observe/xtask""#;
const LOCK: &str = "Cargo.lock";
/// A workspace's lock file changes with all of the project's dependencies.
const NOT_SOURCES: [&str; 3] = ["tests", "target", LOCK];
const MAX_SOURCE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Origin {
    tool: Tool,
    /// For a tool that the checkout builds.
    sources: Option<String>,
}

pub struct Copy<'a> {
    repo: &'a Repo,
    dir: Utf8PathBuf,
}

impl<'a> Copy<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        Self { repo, dir: repo.common_dir.join("xtask-observe") }
    }

    /// Makes it the program that is running.
    pub fn renew(&self) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        let tool = Tool::running(Some(self.repo));
        let origin = serde_json::to_string(&Origin { sources: self.sources_of(&tool), tool })?;
        let write = || -> std::io::Result<()> {
            // By a rename, since a push may be running the old one.
            let draft = files::draft(&self.program(), "", 0o700)?.into_temp_path();
            fs::copy(std::env::current_exe()?, &draft)?;
            draft.persist(self.program())?;
            fs::write(self.dir.join("origin.json"), origin)
        };
        write().map_err(|error| {
            let hint = "check that directory's permissions, and the free disk space";
            usage(format!("cannot copy this program to {}: {error}", self.dir), hint)
        })
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.dir);
    }

    pub fn exists(&self) -> bool {
        self.program().is_file()
    }

    pub fn is_running(&self) -> bool {
        let real = |path: &std::path::Path| path.canonicalize().ok();
        let running = std::env::current_exe().ok().and_then(|path| real(&path));
        running.is_some() && running == real(self.program().as_std_path())
    }

    /// The tool as its user starts it.
    pub fn original(&self) -> Tool {
        let origin = self.origin().filter(|_| self.is_running());
        origin.map_or_else(|| Tool::running(Some(self.repo)), |origin| origin.tool)
    }

    /// What has changed since it was made. A tool that is gone, as on an old branch, has not.
    pub fn staleness(&self) -> Option<String> {
        let Origin { tool, sources } = self.origin()?;
        match &tool {
            Tool::Alias(package) if Some(self.sources_of(&tool)?) != sources => {
                Some(format!("the checkout has another version in ./{package}"))
            }
            Tool::Binary(path) if differs(path, &self.program())? => {
                Some(format!("{path} has changed"))
            }
            _ => None,
        }
    }

    fn program(&self) -> Utf8PathBuf {
        self.repo.common_dir.join(PLACE)
    }

    fn origin(&self) -> Option<Origin> {
        serde_json::from_slice(&fs::read(self.dir.join("origin.json")).ok()?).ok()
    }

    /// A digest of the package's files, and of the version of this crate that its lock file pins.
    fn sources_of(&self, tool: &Tool) -> Option<String> {
        let Tool::Alias(package) = tool else { return None };
        let (root, below) = (&self.repo.root, Utf8Path::new(".").join(package));
        let mut args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
            .map(String::from)
            .to_vec();
        args.push(format!(":(literal){below}"));
        args.extend(NOT_SOURCES.map(|name| format!(":(literal,exclude){below}/{name}")));
        let paths = String::from_utf8(self.repo.git.bytes(&args, b"").ok()?).ok()?;
        let mut paths: Vec<&str> = paths.split('\0').collect();
        paths.sort_unstable();
        let files = paths.into_iter().filter_map(|path| {
            let content = plain_file(&root.join(path)).and_then(|path| fs::read(path).ok())?;
            Some(format!("{path} {}\n", digest(content)))
        });
        let files: String = files.collect();
        let pin = || {
            let lock =
                package.ancestors().find_map(|dir| plain_file(&root.join(dir).join(LOCK)))?;
            let lock = read_toml(&lock).ok()?;
            let mut packages = lock.get("package")?.as_array_of_tables()?.iter();
            let is_ours = |name: &toml_edit::Item| name.as_str() == Some(env!("CARGO_PKG_NAME"));
            Some(packages.find(|it| it.get("name").is_some_and(is_ours))?.to_string())
        };
        (!files.is_empty()).then(|| digest(files + &pin().unwrap_or_default()))
    }
}

/// A branch may have put a link, to anything, in a file's place.
fn plain_file(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let found = path.symlink_metadata().ok()?;
    (found.is_file() && found.len() <= MAX_SOURCE_BYTES).then(|| path.into())
}

fn differs(original: &Utf8Path, copy: &Utf8Path) -> Option<bool> {
    Some(fs::read(original).ok()? != fs::read(copy).ok()?)
}
