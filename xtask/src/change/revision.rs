//! A patch of a tree, from files that a guest has sent. Git writes it here, in the store, so it
//! holds only regular files below the top of the tree, whatever the guest meant it to.

use super::git::{records, trimmed};
use super::store::Edit;
use super::{Git, Tree};
use crate::text::inert;
use anyhow::Result;
use std::collections::BTreeSet;
use std::fs;

/// What test commands and editors leave in a project that has no rule for it.
const LITTER: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.hypothesis/\n*.egg-info/\n\
    .coverage\nCargo.lock\n.nyc_output/\n.*.sw?\n*~\n";
const RULES: [&str; 2] = [".gitignore", ".gitattributes"];

/// One file's new state.
pub struct Revision {
    pub path: String,
    edit: Edit,
}

/// Whether it is a plain path into the tree, and not into `.git` as any file system spells that.
pub fn is_patchable(path: &str) -> bool {
    let is_plain = |part: &str| {
        let letters: String = part.chars().filter(char::is_ascii).collect();
        let name = letters.split(':').next().unwrap_or_default().trim_end_matches([' ', '.']);
        !["", ".", ".."].contains(&part)
            && ![".git", "git~1"].iter().any(|it| name.eq_ignore_ascii_case(it))
    };
    inert(path) == path && !path.contains(['\n', '\t', '\\']) && path.split('/').all(is_plain)
}

impl Revision {
    /// Line ends become what the tree's attributes ask for, as staging converted them too.
    pub fn written(tree: &Tree, path: String, content: &[u8], is_executable: bool) -> Result<Self> {
        let old = tree.store().objects.read(&format!("{}:{path}", tree.id()), usize::MAX);
        let keeps_crlf = old.is_some_and(|old| old.content.contains(&b'\r'));
        let how = if keeps_crlf { "--no-filters".into() } else { format!("--path={path}") };
        let args = ["hash-object", "-w", &how, "--stdin"];
        let object = trimmed(&tree.with_its_rules()?.bytes(&args, content)?);
        let mode = if is_executable { "100755" } else { "100644" }.into();
        Ok(Self { edit: Edit { path: path.clone().into(), mode, object }, path })
    }

    pub fn deleted(tree: &Tree, path: &str) -> Self {
        let (mode, object) = ("000000".into(), "0".repeat(tree.id().len()));
        Self { path: path.into(), edit: Edit { path: path.into(), mode, object } }
    }
}

impl Tree {
    /// For `git apply`, and the paths that it really changes.
    pub fn patch(&self, revisions: Vec<Revision>) -> Result<(Vec<u8>, Vec<String>)> {
        let (store, edits) =
            (self.store(), Vec::from_iter(revisions.into_iter().map(|it| it.edit)));
        let edited = store.edited(self.id(), &edits)?;
        let args = ["diff-tree", "-r", "-p", "--binary", "--no-renames", self.id(), &edited];
        let patch =
            store.git.expression(&args).env_remove("GIT_DIFF_OPTS").stdout_capture().run()?;
        let files = store.differences(self.id(), &edited)?;
        let paths = files.iter().map(|file| String::from_utf8_lossy(&file.new.path).into());
        Ok((patch.stdout, paths.collect()))
    }

    pub fn ignored_among<'p>(
        &self,
        paths: impl Iterator<Item = &'p [u8]>,
    ) -> Result<BTreeSet<Vec<u8>>> {
        let is_askable = |path: &&[u8]| is_patchable(&String::from_utf8_lossy(path));
        // With `./`, no name reads as a pathspec's magic.
        let input: Vec<u8> =
            paths.filter(is_askable).flat_map(|it| [b"./", it, b"\0"].concat()).collect();
        let command =
            self.with_its_rules()?.expression(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let output = command.stdin_bytes(input).stdout_capture().stderr_null().unchecked().run()?;
        Ok(records(&output.stdout).filter_map(|it| Some(it.strip_prefix(b"./")?.into())).collect())
    }

    /// Git in a work tree that holds only this tree's rules for ignoring and converting files.
    fn with_its_rules(&self) -> Result<Git> {
        let store = self.store();
        let dir = store.dir.join(format!("rules-{}", self.id()));
        if !dir.exists() {
            fs::create_dir(&dir)?;
            fs::write(store.dir.join("info/exclude"), LITTER)?;
            let is_rule = |path: &&str| RULES.contains(&path.rsplit('/').next().unwrap_or(path));
            for path in self.paths().filter(is_rule).filter(|path| is_patchable(path)) {
                fs::create_dir_all(dir.join(path).parent().unwrap_or(&dir))?;
                fs::write(dir.join(path), self.read(path).unwrap_or_default())?;
            }
        }
        let git = store.git.clone().with_env("GIT_DIR", store.dir.as_str());
        Ok(git.with_env("GIT_WORK_TREE", dir.as_str()).moved_to(&dir))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_in_the_tree_and_out_of_git() {
        for path in ["a", "a b/é.rs", ".github/x", ".gitignore", "a/..b"] {
            assert!(is_patchable(path), "{path}");
        }
        let hostile = "/a|a/../b|a//b|./a|.git/config|a/.GIT/x|.git./x|.g\u{200c}it/x|GIT~1/x|.git::x/y|a\\b|a\x1b[m|a\nb|";
        for path in hostile.split('|') {
            assert!(!is_patchable(path), "{path:?}");
        }
    }
}
