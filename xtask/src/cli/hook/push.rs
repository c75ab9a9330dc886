//! From git's list of pushed refs to the commits to test, each with its base.

use crate::change::{Base, Branches, Repo, Selector, Target};
use crate::config::var;
use crate::exit::{cannot_observe, usage};
use crate::text::one_line;
use anyhow::Result;
use std::io::{IsTerminal, Read};

/// Refs whose commits hold something other than the project.
const NOT_CODE: &[&str] = &["refs/notes/", "refs/replace/", "refs/meta/"];

pub enum Plan {
    Test(Pushed),
    /// Why nothing is tested.
    Skip(String),
}

pub struct Pushed {
    pub commit: String,
    name: String,
    /// A commit and its name.
    pub base: Option<(String, String)>,
}

impl Pushed {
    pub fn selector(&self) -> Selector {
        let target = Target::Fetched { commit: self.commit.clone(), label: self.name.clone() };
        let base = self.base.clone().map(|(commit, name)| Base::Commit { commit, name });
        Selector { target, base: base.unwrap_or(Base::None) }
    }

    pub fn describe(&self) -> String {
        format!("{} ({})", self.name, &self.commit[..9])
    }
}

/// One line of the hook's input.
struct Update {
    /// `None` deletes the ref.
    new: Option<String>,
    remote_ref: String,
    /// `None` creates it.
    old: Option<String>,
}

/// A plan for each pushed ref, with each pair of commit and base only once.
pub fn plan(repo: &Repo, remote: Option<&str>) -> Result<Vec<Plan>> {
    let updates = updates()?;
    let remote = remote.map(str::to_owned).or_else(|| var("PRE_COMMIT_REMOTE_NAME"));
    let published = Published::on(repo, remote.as_deref().unwrap_or("origin"), &updates)?;
    let mut plans = Vec::new();
    for update in &updates {
        let plan = published.plan(update)?;
        let is_repeat = |earlier: &Plan| match (earlier, &plan) {
            (Plan::Test(one), Plan::Test(other)) => {
                one.commit == other.commit && one.base == other.base
            }
            _ => false,
        };
        if !plans.iter().any(is_repeat) {
            plans.push(plan);
        }
    }
    Ok(plans)
}

fn updates() -> Result<Vec<Update>> {
    let hint = "git runs this as its pre-push hook; to test a commit by hand, use `observe --rev`";
    // pre-commit keeps git's list to itself, and passes on one ref in variables.
    if let Some(remote_ref) = var("PRE_COMMIT_REMOTE_BRANCH") {
        let new = var("PRE_COMMIT_TO_REF").or_else(|| var("PRE_COMMIT_LOCAL_BRANCH"));
        return Ok(vec![Update { new, remote_ref, old: var("PRE_COMMIT_FROM_REF") }]);
    }
    if std::io::stdin().is_terminal() {
        return Err(usage("there is no list of pushed refs on stdin", hint));
    }
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let is_id = |id: &str| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let object =
        |id: &str| if id.bytes().all(|byte| byte == b'0') { None } else { Some(id.to_owned()) };
    // The first field is what the user typed, and may hold spaces.
    let parse = |line: &str| match line.trim().rsplitn(4, ' ').collect::<Vec<_>>()[..] {
        [old, remote_ref, new, _] if is_id(old) && is_id(new) => {
            Ok(Update { new: object(new), remote_ref: remote_ref.into(), old: object(old) })
        }
        _ => Err(usage(format!("`{}` is not a pushed ref", one_line(line, 200)), hint)),
    };
    let input = String::from_utf8_lossy(&input);
    input.lines().filter(|line| !line.trim().is_empty()).map(parse).collect()
}

/// What the remotes have, as far as this clone knows.
struct Published<'a> {
    repo: &'a Repo,
    branches: Branches<'a>,
    remote: String,
    /// Every remote-tracking ref's commit and short name.
    tracking: Vec<(String, String)>,
    /// The commits that this remote's refs point at.
    tips: Vec<String>,
}

impl<'a> Published<'a> {
    fn on(repo: &'a Repo, remote: &str, updates: &[Update]) -> Result<Self> {
        let urls = repo.git.optional(&["config", "--get-regexp", r"^remote\..*\.url$"]);
        let (urls, ending) = (urls.unwrap_or_default(), format!(".url {remote}"));
        let by_url = urls.lines().find_map(|it| it.strip_prefix("remote.")?.strip_suffix(&ending));
        let remote = by_url.unwrap_or(remote).to_owned();
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let listing = repo.git.text(&["for-each-ref", format, "refs/remotes"])?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        let tracking: Vec<(String, String)> =
            pairs.map(|(commit, name)| (commit.into(), name.into())).collect();

        // Git has just heard from the remote about the pushed refs, so their tracking refs give way.
        let is_gone = |name: &str| {
            let full = name.replacen(&format!("{remote}/"), "refs/heads/", 1);
            updates.iter().any(|it| it.remote_ref == full && it.old.is_none())
        };
        // With its default branch gone, it is not the repository that they describe.
        let branches = Branches::of(repo);
        let is_another = branches.default_on(&remote).is_some_and(|it| is_gone(&it.name));
        let is_current = |name: &str| {
            let is_its = name.starts_with(&format!("{remote}/")) && !name.ends_with("/HEAD");
            is_its && !is_another && !is_gone(name)
        };
        let tracked = tracking.iter().filter(|(_, name)| is_current(name)).map(|it| it.0.clone());
        let replaced = updates.iter().filter_map(|update| repo.commit(update.old.as_ref()?));
        let tips = tracked.chain(replaced).collect();
        Ok(Self { repo, branches, remote, tracking, tips })
    }

    fn plan(&self, update: &Update) -> Result<Plan> {
        let name = update.remote_ref.splitn(3, '/').last().unwrap_or_default().to_owned();
        let skip = |why: &str| Ok(Plan::Skip(format!("{name} {why}, so it is not tested")));
        let Some(new) = &update.new else { return skip("is being deleted") };
        if self.repo.git.text(&["cat-file", "-e", new]).is_err() {
            let cause = format!("{new} is not in the repository at {}", self.repo.root);
            return Err(cannot_observe(cause, "push from inside the checkout"));
        }
        let commit = match self.repo.commit(new) {
            Some(commit) if !NOT_CODE.iter().any(|it| update.remote_ref.starts_with(it)) => commit,
            _ => return skip("holds no code"),
        };
        let old = update.old.as_ref().and_then(|old| self.repo.commit(old));
        let is_branch = update.remote_ref.starts_with("refs/heads/");
        let base = match &old {
            Some(old) if is_branch && self.contains(&commit, old) => Some(old.clone()),
            _ if is_branch && update.old.is_some() => self.base_of_rewrite(&commit, &name, &old)?,
            _ => self.newest_shared(&commit)?,
        };
        let base = self.past_what_is_merged(&commit, &name, base);
        // From the commit alone, since a partial clone may lack the tree.
        let tree = |commit: &str| {
            self.repo.git.optional(&[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%T",
                commit,
                "--",
            ])
        };
        if base.iter().chain(&old).any(|known| tree(known) == tree(&commit)) {
            return skip("has no new code");
        }
        let base = base.map(|commit| (commit.clone(), self.name_of(commit)));
        Ok(Plan::Test(Pushed { commit, name, base }))
    }

    /// For a force push. That a commit is parked on another branch does not mean that it was tested,
    /// so it is no base for itself, or for what replaces the default branch.
    fn base_of_rewrite(
        &self,
        commit: &str,
        name: &str,
        old: &Option<String>,
    ) -> Result<Option<String>> {
        let shared = self.newest_shared(commit)?;
        let default = self.branches.default_on(&self.remote);
        let is_default = default.is_some_and(|it| it.name == format!("{}/{name}", self.remote));
        if !is_default && shared.as_deref() != Some(commit) {
            return Ok(shared);
        }
        let last_seen = || Some(self.branches.on(&self.remote, name)?.commit);
        Ok(old.clone().or_else(last_seen).and_then(|tip| self.fork(&tip, commit)))
    }

    /// The failures of the default branch, and of the project that this is a fork of, are not the
    /// pusher's. So where the push brings in more of those than `base` has, that is the base.
    fn past_what_is_merged(
        &self,
        commit: &str,
        name: &str,
        base: Option<String>,
    ) -> Option<String> {
        let upstreams = self.upstreams().into_iter().flat_map(|remote| {
            [self.branches.default_on(&remote), self.branches.on(&remote, name)]
        });
        // What git has just heard about the pushed branch itself beats its tracking ref.
        let own = self.branches.default_on(&self.remote);
        let own = own.filter(|it| it.name != format!("{}/{name}", self.remote));
        let forks = upstreams.chain([own]).flatten().filter_map(|it| self.fork(&it.commit, commit));
        base.into_iter().chain(forks).reduce(
            |best, next| {
                if self.contains(&best, &next) { best } else { next }
            },
        )
    }

    /// The remotes that this one is a fork of. Any other may be a contributor's, or a backup.
    fn upstreams(&self) -> Vec<String> {
        let followed = ["branch.main.remote", "branch.master.remote"];
        let followed = followed.iter().filter_map(|key| self.repo.git.optional(&["config", key]));
        let all = followed.chain(["upstream".to_owned()]);
        all.filter(|remote| *remote != self.remote && self.remote != "upstream").collect()
    }

    fn fork(&self, tip: &str, commit: &str) -> Option<String> {
        self.repo.git.optional(&["merge-base", tip, commit])
    }

    /// The newest published ancestor, which is `commit` itself if this remote has it.
    fn newest_shared(&self, commit: &str) -> Result<Option<String>> {
        let here = self.boundary(commit, &self.tips)?;
        if here.as_deref() == Some(commit) {
            return Ok(here);
        }
        // A fork's own branches lag behind the upstream that the work is based on.
        let is_elsewhere = |name: &str| !name.starts_with(&format!("{}/", self.remote));
        let others = self.tracking.iter().filter(|(_, name)| is_elsewhere(name)).map(|it| &it.0);
        let anywhere = self.boundary(commit, &Vec::from_iter(others.chain(&self.tips).cloned()))?;
        Ok(anywhere.filter(|found| found != commit).or(here))
    }

    fn boundary(&self, commit: &str, tips: &[String]) -> Result<Option<String>> {
        let input: String = tips.iter().map(|tip| format!("^{tip}\n")).collect();
        if input.is_empty() {
            return Ok(None);
        }
        let args = ["rev-list", "--boundary", "--date-order", commit, "--stdin"];
        let listing = String::from_utf8(self.repo.git.bytes(&args, input.as_bytes())?)?;
        if listing.is_empty() {
            return Ok(Some(commit.into()));
        }
        let edges = listing.lines().filter_map(|line| line.strip_prefix('-'));
        let newest = edges.reduce(|best, next| if self.contains(next, best) { next } else { best });
        Ok(newest.map(str::to_owned))
    }

    fn contains(&self, commit: &str, ancestor: &str) -> bool {
        self.repo.git.text(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    fn name_of(&self, commit: String) -> String {
        let names = self.tracking.iter().filter(|it| it.0 == commit && !it.1.ends_with("/HEAD"));
        let best = names.map(|it| &it.1).min_by_key(|name| !name.starts_with(&self.remote));
        best.cloned().unwrap_or(commit)
    }
}
