//! A repository cannot widen its own sandbox without the user's approval.
//!
//! A term that hands over something of the user's needs it on any branch. Any other needs it where
//! it differs from the default branch. The user's own uncommitted edits need none.

use super::{Branch, Branches, Repo, read_or_fetch};
use crate::config::{ConfigFile, Handover, Policy, Route, Settings, Term, cache, is_ci_runner};
use crate::exit::usage;
use crate::model::event;
use anyhow::Result;
use camino::Utf8PathBuf;
use std::os::unix::fs::MetadataExt;

const APPROVALS: &str = "approvals-v1";
/// The checked-out commit, and those that git is in the middle of bringing in.
const COMMITS_IN_CHECKOUT: [&str; 4] = ["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];
/// With any of these, a checked-out file may say what no commit seems to.
const REWRITING_ATTRIBUTES: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// What the settings are about to be used for.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub route: Route,
    /// The config's own, and not one that a flag names.
    pub runs_dispatcher: bool,
    pub is_dry_run: bool,
}

/// A term that needs approval.
struct Objection {
    term: Term,
    is_removal: bool,
    why: String,
}

/// Shows the settings that need approval, asks once, and remembers the answer.
pub fn require_approval(repo: &Repo, settings: &Settings, occasion: Occasion) -> Result<()> {
    if !settings.flags.trust_config {
        let objections = objections(repo, settings, occasion);
        if objections.is_empty() {
            return Ok(());
        }
        let shown = listing(&settings.policy, &objections);
        event::warn(&format!("the sandbox's settings need your approval:\n{shown}"));
        if occasion.is_dry_run {
            event::status("a real run asks for it, unless you pass --trust-config");
        } else if !event::confirm("Allow these settings in this repository? [y/N]") {
            return Err(usage(
                format!("the settings in {} are not approved", settings.config_path),
                "read them, then run `observe` or `doctor` once with --trust-config; or check out a \
                 branch that you trust, and test this one with --rev",
            ));
        }
    }
    if !occasion.is_dry_run {
        approve(repo, settings);
    }
    Ok(())
}

/// Remembers that the user accepts exactly these settings in this repository.
pub fn approve(repo: &Repo, settings: &Settings) {
    cache::remember(APPROVALS, &key(repo, &settings.policy), &settings.policy.text);
}

/// Whether the user has approved all these settings, or there are none.
pub fn is_accepted(repo: &Repo, settings: &Settings) -> bool {
    settings.policy.terms.is_empty() || is_approved(repo, &settings.policy)
}

fn is_approved(repo: &Repo, policy: &Policy) -> bool {
    cache::recall(APPROVALS, &key(repo, policy)).is_some()
}

fn key(repo: &Repo, policy: &Policy) -> String {
    // Another clone may come to lie at the same path.
    let identity = repo.common_dir.metadata().ok().map(|dir| dir.created().map_err(|_| dir.ino()));
    format!("{}\n{identity:?}\n{}", repo.common_dir, policy.text)
}

fn objections(repo: &Repo, settings: &Settings, occasion: Occasion) -> Vec<Objection> {
    let is_settled = matches!(occasion.route, Route::InPlace | Route::CiRunner)
        || is_approved(repo, &settings.policy);
    // A file outside the checkout is the user's own.
    let Some(path) = path_in_checkout(repo, settings).filter(|_| !is_settled) else {
        return Vec::new();
    };
    let mut found = handovers(settings, occasion);
    for difference in differences(repo, &path, &settings.policy) {
        if !found.iter().any(|known| known.term == difference.term) {
            found.push(difference);
        }
    }
    found.retain(|objection| has_a_say(&objection.term, occasion));
    if !found.is_empty()
        && let Some(committed) = committed_policies(repo, &path)
    {
        let unapproved: Vec<_> = committed.iter().filter(|it| !is_approved(repo, it)).collect();
        found.retain(|Objection { term, is_removal, .. }| {
            settings.borrowed.has(term) || unapproved.iter().any(|it| it.has(term) != *is_removal)
        });
    }
    found
}

/// On the host, few settings change anything.
fn has_a_say(term: &Term, Occasion { route, runs_dispatcher, .. }: Occasion) -> bool {
    route.is_sandboxed()
        || (term.key() == "dispatcher" && runs_dispatcher)
        || (term.key() == "enabled" && route != Route::HostByFlag)
}

fn handovers(settings: &Settings, occasion: Occasion) -> Vec<Objection> {
    // What a flag asks for too, or overrides, is the user's decision.
    let takes_effect = |handover: &Handover| match handover {
        _ if is_ci_runner() => false,
        Handover::Variable(name) => !settings.flags.env.contains(name),
        Handover::Address(rule) => !settings.flags.allow_host.contains(rule),
        Handover::Files => settings.forced_image.is_none(),
        Handover::Credentials => occasion.runs_dispatcher,
        Handover::Machine => occasion.route == Route::HostByConfig,
    };
    let object = |term: &Term| {
        let why = term.handover().filter(takes_effect)?.to_string();
        Some(Objection { term: term.clone(), is_removal: false, why })
    };
    settings.policy.terms.iter().filter_map(object).collect()
}

fn differences(repo: &Repo, path: &str, in_force: &Policy) -> Vec<Objection> {
    let object = |term: &Term, is_removal, why: &str| Objection {
        term: term.clone(),
        is_removal,
        why: why.into(),
    };
    let policy_at = |commit: &str| policy_at(repo, commit, path).unwrap_or_default();
    let Some(Branch { name, commit }) = Branches::of(repo).default() else {
        // A CI job often fetches the one commit and no branch.
        let terms = in_force.terms.iter().filter(|_| !is_ci_runner());
        return terms.map(|term| object(term, false, "no default branch is known")).collect();
    };
    let agreed = policy_at(&commit);
    let added = in_force.terms.iter().filter(|term| !agreed.has(term));
    let mut removed: Vec<&Term> = agreed.terms.iter().filter(|term| !in_force.has(term)).collect();
    // A branch that is older than a term has not removed it.
    if !removed.is_empty()
        && let Some(fork) = repo.git.optional(&["merge-base", &commit, "HEAD"])
    {
        let at_fork = policy_at(&fork);
        removed.retain(|term| at_fork.has(term));
    }
    let (only_here, only_there) =
        (format!("{name} does not have this"), format!("{name} has this"));
    let removed = removed.into_iter().map(|term| object(term, true, &only_there));
    removed.chain(added.map(|term| object(term, false, &only_here))).collect()
}

/// What the checkout's commits say, so that the rest is known to be the user's own edit. `None` if
/// the file may have come about in another way: through a link, a submodule or an attribute, or from
/// another branch.
fn committed_policies(repo: &Repo, path: &str) -> Option<Vec<Policy>> {
    let place = repo.root.join(path);
    if let Ok(real) = place.canonicalize_utf8() {
        let literal = format!(":(literal){path}");
        repo.git.optional(&["ls-files", "--cached", "--others", "--", &literal])?;
        let question = [&["check-attr"], &REWRITING_ATTRIBUTES[..], &["--", path]].concat();
        let is_plain = repo.git.optional(&question)?.lines().all(|it| it.ends_with("unspecified"));
        if real != place || !is_plain || is_from_another_branch(repo, path) {
            return None;
        }
    } else if place.ancestors().take(2).any(|path| path.is_symlink()) {
        return None;
    }
    let commits = COMMITS_IN_CHECKOUT.iter().filter_map(|name| repo.commit(name));
    commits.map(|commit| policy_at(repo, &commit, path)).collect()
}

/// A squash merge, `cherry-pick -n` or `checkout BRANCH -- .` leaves no commit in the checkout.
fn is_from_another_branch(repo: &Repo, path: &str) -> bool {
    let blob = repo.git.optional(&["hash-object", "--", path]);
    if blob == repo.git.optional(&["rev-parse", "--verify", "--quiet", &format!("HEAD:{path}")]) {
        return false;
    }
    let is_pending = |message: &str| repo.git_path(message).is_ok_and(|file| file.exists());
    let branches = Branches::of(repo);
    let names: String = branches.tips().map(|tip| format!("{tip}:{path}\n")).collect();
    let blobs =
        repo.git.bytes(&["cat-file", "--batch-check"], names.as_bytes()).unwrap_or_default();
    ["SQUASH_MSG", "MERGE_MSG"].into_iter().any(is_pending)
        || blob.is_none_or(|blob| String::from_utf8_lossy(&blobs).contains(&blob))
}

/// `None` if the file is there and cannot be read.
fn policy_at(repo: &Repo, commit: &str, path: &str) -> Option<Policy> {
    let text = read_or_fetch(repo, commit, path).unwrap_or_default();
    Some(Policy::of(&ConfigFile::parse(&text).ok()?))
}

fn path_in_checkout(repo: &Repo, settings: &Settings) -> Option<String> {
    let absolute = Utf8PathBuf::try_from(std::path::absolute(&settings.config_path).ok()?).ok()?;
    if absolute.starts_with(&repo.root) && !absolute.as_str().contains("/../") {
        return Some(absolute.strip_prefix(&repo.root).ok()?.to_string());
    }
    // The way to the checkout is resolved, and no link inside it.
    let real = |dir: &camino::Utf8Path| dir.canonicalize_utf8().ok();
    let top = absolute.ancestors().filter(|dir| real(dir).as_ref() == Some(&repo.root)).last();
    match top.and_then(|top| absolute.strip_prefix(top).ok()) {
        Some(inside) if !inside.as_str().contains("..") => Some(inside.to_string()),
        _ => Some(real(&absolute)?.strip_prefix(&repo.root).ok()?.to_string()),
    }
}

/// All the settings, since the approval is for all, with a reason beside those that need it.
fn listing(in_force: &Policy, objections: &[Objection]) -> String {
    let marked = objections.iter().map(|Objection { term, is_removal, why }| {
        format!("  {} {term}  # {why}", if *is_removal { '-' } else { '+' })
    });
    let is_unmarked = |term: &&Term| !objections.iter().any(|it| it.term == **term);
    let others = in_force.terms.iter().filter(is_unmarked).map(|term| format!("    {term}"));
    others.chain(marked).collect::<Vec<_>>().join("\n")
}
