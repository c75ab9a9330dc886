//! Which commits brought a hunk. Where the history on this machine cannot tell, none is named.

use super::git::first_bytes;
use super::hunks::header;
use super::{Change, Git};
use crate::model::{Fate, Hunk};
use crate::text::safe_line;
use std::collections::HashMap;
use std::ops::Range;

/// Of those that touch one file.
const MAX_COMMITS: usize = 100;
const MAX_OUTPUT: u64 = 8 << 20;

/// A commit that touches a file, and its parents.
#[derive(Clone)]
struct Touch {
    commit: String,
    parents: Vec<String>,
}

pub struct History<'a> {
    git: Git,
    base: &'a str,
    head: &'a str,
    touches: HashMap<String, Option<Vec<Touch>>>,
    /// By commit and path.
    lost: HashMap<(String, String), Option<Vec<Range<usize>>>>,
    subjects: HashMap<String, String>,
}

impl<'a> History<'a> {
    pub fn of(change: &'a Change) -> Option<Self> {
        let git = change.store.git.clone().with_env("GIT_LITERAL_PATHSPECS", "1");
        Some(Self {
            git: git.with_env("GIT_DIFF_OPTS", "--unified=0"),
            base: &change.base.as_ref()?.commit,
            head: &change.head.commit,
            touches: HashMap::new(),
            lost: HashMap::new(),
            subjects: HashMap::new(),
        })
    }

    /// The commit with the largest share in the hunk comes first. `has_lines` is false for a hunk
    /// that stands for its whole file, such as a new mode.
    pub fn commits_behind(&mut self, hunk: &Hunk, has_lines: bool) -> Vec<String> {
        let Some(touches) = self.touches(&hunk.path) else { return Vec::new() };
        let newest_first = || touches.iter().map(|touch| touch.commit.clone()).collect::<Vec<_>>();
        // A file may have come from another path, with a history of its own.
        let is_plain = touches.len() == 1 && hunk.fate == Fate::Edited;
        if is_plain || hunk.fate == Fate::Deleted {
            return newest_first().into_iter().take(1).collect();
        } else if !has_lines {
            return newest_first();
        }
        let mut shares = self.added_by(hunk);
        if shares.as_ref().is_some_and(Vec::is_empty) {
            shares = match hunk.fate {
                // It was only moved.
                Fate::Added => return newest_first().into_iter().rev().take(1).collect(),
                _ => self.removed_by(hunk, &touches),
            };
        }
        let mut shares = shares.unwrap_or_default();
        let age = |commit: &str| touches.iter().take_while(|it| it.commit != commit).count();
        shares.sort_by_key(|(commit, lines)| (std::cmp::Reverse(*lines), age(commit)));
        let mut commits = Vec::from_iter(shares.into_iter().map(|(commit, _)| commit));
        // A later commit may only have touched up the lines, as a rename does.
        if !commits.is_empty() {
            let earlier = self.ever_edited_by(hunk).unwrap_or_default();
            let earlier = Vec::from_iter(earlier.into_iter().filter(|it| !commits.contains(it)));
            commits.extend(earlier);
        }
        commits
    }

    /// Every commit that edited the added lines or what they were before, oldest first.
    fn ever_edited_by(&self, hunk: &Hunk) -> Option<Vec<String>> {
        if hunk.added.is_empty() || hunk.fate != Fate::Edited {
            return None;
        }
        let lines = format!("-L{},+{}:{}", hunk.line, hunk.added.len(), hunk.path);
        let log = ["log", "--no-patch", "--no-textconv", "--no-merges", "--format=%H"];
        let log = self.output(&[&log[..], &[&lines, &self.range()]].concat())?;
        Some(log.split_whitespace().rev().map(Into::into).collect())
    }

    pub fn subject(&mut self, commit: &str) -> String {
        let read = || self.output(&["log", "-1", "--format=%<(1000,trunc)%s", commit, "--"]);
        let subject = self.subjects.get(commit).cloned().or_else(read).unwrap_or_default();
        self.subjects.insert(commit.into(), subject.clone());
        safe_line(&subject, 200)
    }

    /// Newest first. `None` if there are too many, or one is at the edge of a shallow clone, where
    /// a commit seems to bring every file.
    fn touches(&mut self, path: &str) -> Option<Vec<Touch>> {
        if let Some(known) = self.touches.get(path) {
            return known.clone();
        }
        let (range, limit) = (self.range(), format!("-{}", MAX_COMMITS + 1));
        let parse = |line: &str| {
            let mut ids = line.split_whitespace().map(str::to_owned);
            Some(Touch { commit: ids.next()?, parents: ids.collect() })
                .filter(|touch| !touch.parents.is_empty())
        };
        let log =
            self.output(&["log", "--topo-order", "--format=%H %P", &limit, &range, "--", path]);
        let found = log.and_then(|log| log.lines().map(parse).collect::<Option<Vec<_>>>());
        let found = match (found, path.rsplit_once('/')) {
            // A file of a submodule comes with the commit that moves the submodule.
            (Some(none), Some((dir, _))) if none.is_empty() => self.touches(dir),
            (found, _) => found.filter(|touches| touches.len() <= MAX_COMMITS),
        };
        self.touches.insert(path.into(), found.clone());
        found
    }

    /// How many of the added lines each commit wrote, where a reformatting writes none.
    fn added_by(&self, hunk: &Hunk) -> Option<Vec<(String, usize)>> {
        if hunk.added.is_empty() {
            return Some(Vec::new());
        }
        let (lines, range) = (format!("-L{},+{}", hunk.line, hunk.added.len()), self.range());
        let blame =
            ["blame", "--incremental", "-w", "--no-textconv", &lines, &range, "--", &hunk.path];
        let (mut shares, mut outside) = (Vec::<(String, usize)>::new(), Vec::new());
        let (text, mut commit) = (self.output(&blame)?, None);
        for line in text.lines() {
            match (commit, &line.split(' ').collect::<Vec<_>>()[..]) {
                (None, &[id, _, _, count]) => {
                    commit = Some(id);
                    match shares.iter_mut().find(|(known, _)| known == id) {
                        Some((_, lines)) => *lines += count.parse::<usize>().ok()?,
                        None => shares.push((id.into(), count.parse().ok()?)),
                    }
                }
                (Some(id), ["boundary"]) => outside.push(id),
                (_, ["filename", ..]) => commit = None,
                _ => {}
            }
        }
        shares.retain(|(commit, _)| !outside.contains(&commit.as_str()));
        Some(shares)
    }

    /// How many of the removed lines each commit lacks that all its parents have.
    fn removed_by(&mut self, hunk: &Hunk, touches: &[Touch]) -> Option<Vec<(String, usize)>> {
        let removed = hunk.old_start()..hunk.old_start() + hunk.removed.len();
        let mut lacks = |commit: &String| -> Option<usize> {
            let overlap = |it: &Range<usize>| {
                it.end.min(removed.end).saturating_sub(it.start.max(removed.start))
            };
            Some(self.lost_in(commit, &hunk.path)?.iter().map(overlap).sum())
        };
        let mut shares = Vec::new();
        for Touch { commit, parents } in touches {
            let before = parents.iter().map(&mut lacks).collect::<Option<Vec<_>>>()?;
            let more = lacks(commit)?.saturating_sub(before.into_iter().max()?);
            shares.extend((more > 0).then(|| (commit.clone(), more)));
        }
        Some(shares)
    }

    /// The lines of the base's file, from 0, that a commit does not have.
    fn lost_in(&mut self, commit: &str, path: &str) -> Option<Vec<Range<usize>>> {
        let key = (commit.to_owned(), path.to_owned());
        if !self.lost.contains_key(&key) {
            let diff = self.output(&["diff-tree", "-r", "-U0", self.base, commit, "--", path]);
            let ranges = |diff: String| diff.lines().filter_map(header).map(|it| it.0).collect();
            self.lost.insert(key.clone(), diff.map(ranges));
        }
        self.lost[&key].clone()
    }

    fn range(&self) -> String {
        format!("{}..{}", self.base, self.head)
    }

    /// `None` if git fails, as it does for want of an object in a partial clone.
    fn output(&self, args: &[&str]) -> Option<String> {
        let bytes = first_bytes(&self.git.expression(args), MAX_OUTPUT).ok()?;
        ((bytes.len() as u64) < MAX_OUTPUT).then(|| String::from_utf8_lossy(&bytes).into())
    }
}
