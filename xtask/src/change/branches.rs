//! Which branch is the project's own, as far as this clone knows.

use super::Repo;
use super::repo::Ref;

const USUAL_NAMES: [&str; 2] = ["main", "master"];

pub struct Branch {
    /// Such as `origin/main`.
    pub name: String,
    pub commit: String,
}

/// The local and remote-tracking branches.
pub struct Branches<'a> {
    repo: &'a Repo,
    refs: &'a [Ref],
}

impl<'a> Branches<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        Self { repo, refs: repo.refs() }
    }

    /// The remote's default branch, or the local one until a remote has been heard from. One remote
    /// among several may well be a stranger's, so it is never picked for want of another.
    pub fn default(&self) -> Option<Branch> {
        let sole = || self.repo.git.optional(&["remote"]).filter(|names| !names.contains('\n'));
        let is_known = |remote: &String| self.under(&format!("refs/remotes/{remote}/")).count() > 0;
        let named = ["origin", "upstream"].map(String::from).into_iter().find(is_known);
        match named.or_else(|| sole().filter(is_known)) {
            Some(remote) => self.default_on(&remote),
            None => self.local_default(),
        }
    }

    pub fn tips(&self) -> impl Iterator<Item = &str> {
        self.refs.iter().map(|it| it.commit.as_str())
    }

    pub fn default_on(&self, remote: &str) -> Option<Branch> {
        ["HEAD"].iter().chain(&USUAL_NAMES).find_map(|name| self.on(remote, name))
    }

    pub fn on(&self, remote: &str, name: &str) -> Option<Branch> {
        self.named(&format!("refs/remotes/{remote}/{name}"))
    }

    fn local_default(&self) -> Option<Branch> {
        let local = |name: &str| self.named(&format!("refs/heads/{name}"));
        let configured = || local(&self.repo.git.optional(&["config", "init.defaultBranch"])?);
        let sole = || match Vec::from_iter(self.under("refs/heads/"))[..] {
            [name] if self.under("refs/remotes/").count() == 0 => self.named(name),
            _ => None,
        };
        USUAL_NAMES.into_iter().find_map(local).or_else(configured).or_else(sole)
    }

    fn under(&self, prefix: &str) -> impl Iterator<Item = &String> {
        self.refs.iter().map(|it| &it.name).filter(move |name| name.starts_with(prefix))
    }

    fn named(&self, full: &str) -> Option<Branch> {
        let found = self.refs.iter().find(|it| it.name == full)?;
        Some(Branch { name: found.short_name()?.into(), commit: found.commit.clone() })
    }
}
