//! Finds a pull request, by its number or from the checked-out branch.

use super::api::Fault;
use super::failed;
use super::project::{self, OVERRIDE, Project};
use crate::change::Repo;
use crate::config::var;
use crate::exit::usage;
use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// What a query string cannot hold. The colon keeps gh from filling in a `:branch` placeholder.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Debug)]
pub struct Pull {
    /// The repository that it asks to change, never the fork that it comes from.
    pub project: Project,
    pub number: u64,
    pub head: String,
    pub base_branch: String,
    /// The base branch's tip when GitHub last compared the two.
    pub recorded_base: Option<String>,
    pub is_open: bool,
}

impl Pull {
    pub fn numbered(repo: Option<&Repo>, number: u64) -> Result<Self> {
        let what = format!("pull request {number}");
        let hint = format!("check the number and gh's access, or set {OVERRIDE} to OWNER/NAME");
        search(repo, &what, &hint, |project| {
            let reply = lookup(project, &format!("/pulls/{number}"), &what)?;
            reply.map(|reply| Self::read(project, number, &reply)).transpose()
        })
    }

    /// The open pull request of the checked-out branch.
    pub fn of_checkout(repo: &Repo) -> Result<Self> {
        let Some(branch) = repo.branch() else {
            let number = var("GITHUB_REF").and_then(|name| number_in(&name));
            let detached =
                || usage("no branch is checked out", "name the pull request with --pr N");
            return Self::numbered(Some(repo), number.ok_or_else(detached)?);
        };
        let setting = |key| repo.git.optional(&["config", &format!("branch.{branch}.{key}")]);
        let upstream = setting("merge").unwrap_or_default();
        if let Some(number) = number_in(&upstream) {
            return Self::numbered(Some(repo), number);
        }
        // A branch may be pushed under another name, but may also just track the one it left.
        let renamed = upstream.strip_prefix("refs/heads/").filter(|name| {
            let default = repo.git.optional(&["symbolic-ref", "-q", "refs/remotes/origin/HEAD"]);
            let is_default = default.is_some_and(|full| full.ends_with(&format!("/origin/{name}")));
            *name != branch && !is_default && !["main", "master", "develop"].contains(name)
        });
        let mut remotes = project::remotes(repo);
        let pushed_to = setting("pushRemote").or_else(|| setting("remote"));
        remotes.sort_by_key(|remote| Some(&remote.name) != pushed_to.as_ref());

        let what = format!("an open pull request for the branch {branch}");
        search(Some(repo), &what, "open one, or name it with --pr N", |project| {
            let forks = remotes.iter().filter_map(|remote| remote.project.as_ref());
            let mut owners: Vec<&str> = forks.chain([project]).map(Project::owner).collect();
            owners.dedup();
            for name in [branch.as_str()].into_iter().chain(renamed) {
                for owner in &owners {
                    if let Some(pull) = Self::from_branch(project, owner, name, &what)? {
                        return Ok(Some(pull));
                    }
                }
            }
            Ok(None)
        })
    }

    /// Such as `acme/shop#7`.
    pub fn name(&self) -> String {
        format!("{}#{}", self.project.slug, self.number)
    }

    fn from_branch(project: &Project, owner: &str, name: &str, what: &str) -> Result<Option<Self>> {
        let head = utf8_percent_encode(&format!("{owner}:{name}"), RESERVED).to_string();
        let reply = lookup(project, &format!("/pulls?state=open&head={head}"), what)?;
        let listed = reply.as_ref().and_then(Value::as_array).into_iter().flatten();
        let matching = listed.filter(|pull| pull["head"]["ref"] == name);
        let numbered: Vec<_> =
            matching.filter_map(|pull| Some((pull["number"].as_u64()?, pull))).collect();
        match numbered[..] {
            [] => Ok(None),
            [(number, pull)] => Self::read(project, number, pull).map(Some),
            [(one, _), (other, _), ..] => Err(usage(
                format!("{name} has several open pull requests, such as {one} and {other}"),
                "choose one with --pr N",
            )),
        }
    }

    fn read(project: &Project, number: u64, reply: &Value) -> Result<Self> {
        let (head, base) = (&reply["head"], &reply["base"]);
        let (Some(head), Some(base_branch)) = (commit_in(&head["sha"]), base["ref"].as_str())
        else {
            let error = project.nonsense("the reply names no head or no base");
            return Err(error.explain(&format!("read pull request {number}")));
        };
        Ok(Self {
            project: project.clone(),
            number,
            head,
            base_branch: base_branch.into(),
            recorded_base: commit_in(&base["sha"]),
            is_open: reply["state"] != "closed",
        })
    }
}

/// Asks each repository that the remotes name, then the one that the first was forked from.
fn search(
    repo: Option<&Repo>,
    what: &str,
    hint: &str,
    find: impl Fn(&Project) -> Result<Option<Pull>>,
) -> Result<Pull> {
    let candidates = project::candidates(repo)?;
    let parent = std::iter::once_with(|| unasked_parent(&candidates));
    let mut asked = Vec::new();
    for project in candidates.iter().cloned().chain(parent.flatten()) {
        match find(&project)? {
            Some(pull) => return Ok(pull),
            None => asked.push(format!("{}/{}", project.host, project.slug)),
        }
    }
    Err(failed(format!("cannot find {what} in {}", asked.join(" or ")), hint))
}

fn unasked_parent(candidates: &[Project]) -> Option<Project> {
    if var(OVERRIDE).is_some() {
        return None;
    }
    let first = candidates.first()?;
    let parent = first.sibling(first.get("").ok()?["parent"]["full_name"].as_str()?);
    parent.filter(|parent| !candidates.iter().any(|known| known.is(parent)))
}

fn lookup(project: &Project, path: &str, what: &str) -> Result<Option<Value>> {
    match project.get(path) {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if error.fault == Fault::Http(404) => Ok(None),
        Err(error) => Err(error.explain(&format!("look up {what}"))),
    }
}

pub fn commit_in(value: &Value) -> Option<String> {
    let is_hash =
        |text: &&str| text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    value.as_str().filter(is_hash).map(str::to_owned)
}

/// The N of `refs/pull/N/…`, which Actions and `gh pr checkout` both leave behind.
fn number_in(reference: &str) -> Option<u64> {
    reference.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok()
}
