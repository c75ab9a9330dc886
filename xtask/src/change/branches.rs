//! Which branch is the project's own, as far as this clone knows.

use super::Repo;

const USUAL_NAMES: [&str; 2] = ["main", "master"];

pub struct Branch {
    /// Such as `origin/main`.
    pub name: String,
    pub commit: String,
}

/// The local and remote-tracking branches. Each has its full name, and what a symbolic one leads to.
pub struct Branches<'a> {
    repo: &'a Repo,
    refs: Vec<[String; 3]>,
}

impl<'a> Branches<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listing = repo.git.optional(&["for-each-ref", format, "refs/heads", "refs/remotes"]);
        let fields = |line: &str| Vec::from_iter(line.split(' ').map(Into::into)).try_into().ok();
        Self { repo, refs: listing.unwrap_or_default().lines().filter_map(fields).collect() }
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
        self.refs.iter().map(|[_, commit, _]| commit.as_str())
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
        self.refs.iter().map(|[name, ..]| name).filter(move |name| name.starts_with(prefix))
    }

    fn named(&self, full: &str) -> Option<Branch> {
        let [name, commit, target] = self.refs.iter().find(|[name, ..]| name == full)?;
        let name = if target.is_empty() { name } else { target }.splitn(3, '/').last()?;
        Some(Branch { name: name.into(), commit: commit.clone() })
    }
}
