//! The small repository that a guest gets in place of the user's.
//!
//! It has the files of the change and of its base, and the bare commits (no files) back to the
//! nearest tag, which is what `git describe` counts. Other history is absent.

use super::store::write_skeleton;
use super::{Change, Tree, both};
use anyhow::Result;
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io::{BufRead, BufReader};

/// With more commits than this since the tag or the base, the history is left out.
const MAX_COMMITS: usize = 10_000;

/// Each commit's parents.
type History = BTreeMap<String, Vec<String>>;

impl Change {
    /// Writes a git directory at `dir`. `extra_refs` are full names, each with its commit.
    pub fn write_guest_repo(&self, dir: &Utf8Path, extra_refs: &[(String, String)]) -> Result<()> {
        write_skeleton(dir, &self.store.object_format, false)?;
        let base = self.base.as_ref().map(|base| base.commit.as_str());
        let sides: Vec<&str> = base.into_iter().chain([self.head.commit.as_str()]).collect();
        let find_history = || -> Result<_> {
            let tags = self.tags();
            let tagged = self.nearest_tagged(&tags)?;
            Ok((self.history(&sides, tagged.iter().map(String::as_str))?, tags))
        };
        let list_files = || {
            let roots = sides.iter().map(|side| format!("{side}^{{tree}}"));
            let args: Vec<String> = ["rev-list", "--objects", "--no-object-names"]
                .map(str::to_owned)
                .into_iter()
                .chain(roots)
                .collect();
            self.store.git.bytes(&args, b"")
        };
        let (found, objects) = both(find_history, list_files);
        let ((history, tags), mut objects) = (found?, objects?);
        let tags: Vec<&Tag> = tags.iter().filter(|tag| history.contains_key(&tag.commit)).collect();
        for object in history.keys().chain(tags.iter().map(|tag| &tag.object)) {
            objects.extend(format!("{object}\n").bytes());
        }
        let pack = dir.join("objects/pack/pack");
        let args = ["pack-objects", "--quiet", "--window=0", "--compression=0", pack.as_str()];
        let (packed, indexed) = both(
            || self.store.git.bytes(&args, &objects),
            || self.store.write_index(&self.head.commit, &dir.join("index")),
        );
        packed.and(indexed)?;

        let is_cut =
            |parents: &Vec<String>| parents.iter().any(|parent| !history.contains_key(parent));
        let cut: String = history
            .iter()
            .filter(|(_, parents)| is_cut(parents))
            .map(|(id, _)| format!("{id}\n"))
            .collect();
        if !cut.is_empty() {
            fs::write(dir.join("shallow"), cut)?;
        }
        let mut refs: BTreeMap<String, &str> =
            tags.iter().map(|tag| (tag.name.clone(), tag.object.as_str())).collect();
        if let Some(base) = &self.base {
            // `refs/NAME` is where git looks first for a short name, so both of these resolve.
            let names = ["BASE", &base.name].into_iter().filter(|name| is_plain_ref(name));
            let names = names
                .filter(|name| !tags.iter().any(|tag| tag.name == format!("refs/tags/{name}")));
            refs.extend(names.map(|name| (format!("refs/{name}"), base.commit.as_str())));
        }
        refs.extend(extra_refs.iter().map(|(name, commit)| (name.clone(), commit.as_str())));
        let packed: String =
            refs.iter().map(|(name, object)| format!("{object} {name}\n")).collect();
        fs::write(dir.join("packed-refs"), packed)?;
        fs::write(dir.join("HEAD"), format!("{}\n", self.head.commit))?;
        Ok(())
    }

    /// Writes a small git directory at `dir` that has `tree` checked out. It takes its refs from
    /// the repository at `whole`, and borrows that one's objects, which the guest has at `objects`.
    pub fn write_guest_view(
        &self,
        dir: &Utf8Path,
        tree: &Tree,
        whole: &Utf8Path,
        objects: &Utf8Path,
    ) -> Result<()> {
        write_skeleton(dir, &self.store.object_format, false)?;
        fs::write(dir.join("objects/info/alternates"), format!("{objects}\n"))?;
        for name in ["packed-refs", "shallow", "HEAD", "index"] {
            if whole.join(name).exists() {
                fs::copy(whole.join(name), dir.join(name))?;
            }
        }
        let base = match &self.base {
            Some(base) if tree.id() != self.head.tree.id() => base,
            _ => return Ok(()),
        };
        let index = dir.join("index");
        let commit = if tree.id() == base.tree.id() {
            self.store.copy_index(&base.commit, &index).map(|()| base.commit.clone())?
        } else {
            let (commit, indexed) = both(
                || self.pack_commit(tree, &base.commit, &dir.join("objects/pack/pack")),
                || self.store.write_index(tree.id(), &index),
            );
            indexed.and(commit)?
        };
        Ok(fs::write(dir.join("HEAD"), format!("{commit}\n"))?)
    }

    /// Commits `tree` on top of `parent`, and packs what that adds. Returns the commit.
    fn pack_commit(&self, tree: &Tree, parent: &str, pack: &Utf8Path) -> Result<String> {
        let commit = self.store.write_commit(tree.id(), Some(parent))?;
        let args = ["pack-objects", "--quiet", "--revs", "--window=0", pack.as_str()];
        self.store.git.bytes(&args, format!("{commit}\n^{parent}\n").as_bytes())?;
        Ok(commit)
    }

    fn tags(&self) -> Vec<Tag> {
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let listing =
            self.repo.git.optional(&["for-each-ref", format, "refs/tags"]).unwrap_or_default();
        let parse = |line: &str| {
            let mut words = line.split_whitespace().map(str::to_owned);
            let (name, object) = (words.next()?, words.next()?);
            Some(Tag { name, commit: words.next().unwrap_or(object.clone()), object })
        };
        listing.lines().filter_map(parse).collect()
    }

    /// The newest tagged commit, and the newest with an annotated tag: what `git describe` needs
    /// with and without `--tags`. Asking it would walk the whole history.
    fn nearest_tagged(&self, tags: &[Tag]) -> Result<Vec<String>> {
        let mut wanted: HashSet<&str> = tags.iter().map(|tag| tag.commit.as_str()).collect();
        let annotated: HashSet<&str> = tags
            .iter()
            .filter(|tag| tag.object != tag.commit)
            .map(|tag| tag.commit.as_str())
            .collect();
        let mut found = Vec::new();
        if wanted.is_empty() {
            return Ok(found);
        }
        // Half, so that the side branches above the tag still fit.
        let args = ["rev-list", &format!("--max-count={}", MAX_COMMITS / 2), &self.head.commit];
        let child = self.store.git.expression(&args).stdin_null().stderr_null().reader()?;
        for commit in BufReader::new(&child).lines().map_while(Result::ok) {
            if wanted.contains(commit.as_str()) {
                let is_last = annotated.is_empty() || annotated.contains(commit.as_str());
                wanted.clone_from(&annotated);
                found.push(commit);
                if is_last {
                    break;
                }
            }
        }
        let _ = child.kill();
        Ok(found)
    }

    /// The commits from both sides down to one that the sides and tags all descend from.
    fn history<'a>(
        &self,
        sides: &[&'a str],
        tagged: impl Iterator<Item = &'a str>,
    ) -> Result<History> {
        let git = &self.store.git;
        let mut edge: BTreeSet<String> = tagged.chain([sides[0]]).map(str::to_owned).collect();
        // A merged branch may start below the floor, which then has to move down.
        for _ in 0..8 {
            let floor = match edge.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [only] => Some(only.to_owned()),
                ref several => git.optional(&[&["merge-base", "--octopus"], several].concat()),
            };
            let Some(floor) = floor.filter(|floor| *floor != self.head.commit) else { break };
            let (limit, excluded) = (format!("--max-count={MAX_COMMITS}"), format!("^{floor}"));
            let above =
                git.text(&[&["rev-list", "--parents", &limit, &excluded], sides].concat())?;
            let mut history = parse_history(&above);
            if history.len() == MAX_COMMITS {
                break;
            }
            edge = history
                .values()
                .flatten()
                .filter(|id| !history.contains_key(*id))
                .cloned()
                .collect();
            edge.insert(floor.clone());
            if edge.len() == 1 {
                history.extend(cut_off(&[&floor]));
                return Ok(history);
            }
        }
        Ok(cut_off(sides))
    }
}

/// Commits whose parents are left out.
fn cut_off(commits: &[&str]) -> History {
    commits.iter().map(|&commit| (commit.into(), vec![String::new()])).collect()
}

struct Tag {
    name: String,
    object: String,
    commit: String,
}

fn parse_history(listing: &str) -> History {
    let parse = |line: &str| {
        let mut ids = line.split(' ').map(str::to_owned);
        Some((ids.next()?, ids.collect()))
    };
    listing.lines().filter_map(parse).collect()
}

/// A branch-like name, as opposed to `HEAD~2` or a commit's id.
fn is_plain_ref(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_alphanumeric())
            && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && !part.contains("..")
            && !part.ends_with('.')
            && !part.ends_with(".lock")
    };
    name != "HEAD"
        && name.split('/').all(is_part)
        && !name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
