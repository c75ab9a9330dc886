//! Which files each Go package's tests depend on, from the output of `guest/go-listing.sh`.

use crate::change::Tree;
use crate::ecosystems::project::below;
use crate::ecosystems::{Parallel, Seen, Used, file_name};
use std::collections::{BTreeMap, BTreeSet};

/// The `go` command reads these for every package.
const SETTINGS: [&str; 6] =
    ["go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt", "default.pgo"];
/// It has no tests. It claims the sources of the packages that were left out, and so keeps them
/// from counting for all.
const SOURCES: &str = "(sources)";

#[derive(Default)]
struct Package<'a> {
    dir: &'a str,
    /// The command names it.
    is_root: bool,
    /// It may read files, or be built from some, that we cannot see.
    is_opaque: bool,
    imports: Vec<&'a str>,
    /// By whole path. The second are only for its own tests.
    files: Vec<String>,
    tests: Vec<String>,
}

#[derive(Default)]
struct Listing<'a> {
    packages: BTreeMap<&'a str, Package<'a>>,
    /// By the directory of each binary that ran.
    reads: BTreeMap<&'a str, Vec<&'a str>>,
    doubted: BTreeSet<&'a str>,
    left_out: BTreeSet<&'a str>,
}

pub fn divide(tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>> {
    let listing = Listing::parse(&seen.listing)?;
    let tracked = |path: &str| below(&seen.root, path).filter(|it| tree.has(it)).map(String::from);
    let (mut found, mut sources) = (Parallel::default(), Used::new());
    let is_unit = |name: &str, package: &Package| {
        let is_main = name.strip_suffix(".test").and_then(|it| listing.packages.get(it));
        package.is_root && !name.contains(' ') && is_main.is_none_or(|it| it.dir != package.dir)
    };
    for (&name, package) in listing.packages.iter().filter(|(name, it)| is_unit(name, it)) {
        let linked = listing.reached(name);
        let built = linked.iter().flat_map(|it| &it.files).chain(&package.tests);
        let mut files: Used = built.filter_map(|path| tracked(path)).collect();
        sources.extend(files.iter().cloned());
        if listing.left_out.contains(name) {
            continue;
        }
        let reads = listing.reads.get(package.dir);
        files.extend(reads.into_iter().flatten().filter_map(|path| tracked(path)));
        let is_unlogged = reads.is_none() && !package.tests.is_empty();
        if is_unlogged
            || listing.doubted.contains(package.dir)
            || linked.iter().any(|it| it.is_opaque)
        {
            found.doubted.insert(name.into());
        }
        found.units.insert(name.into(), files);
    }
    found.units.insert(SOURCES.into(), sources);
    found.divide(seen, |path| SETTINGS.contains(&file_name(path)))
}

impl<'a> Listing<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (mut listing, mut current) = (Self::default(), "");
        let (mut raw, mut links) = (BTreeSet::new(), BTreeSet::new());
        for line in text.strip_suffix("\nend\n")?.lines().filter(|line| !line.is_empty()) {
            match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                ["start", dir, ""] => drop(listing.reads.entry(dir).or_default()),
                ["read", dir, path] => listing.reads.get_mut(dir)?.push(path),
                ["doubt", dir, ""] => drop(listing.doubted.insert(dir)),
                ["left", name] => drop(listing.left_out.insert(name)),
                ["link", path] => drop(links.insert(path)),
                ["raw", path] => drop(raw.insert(path)),
                ["package", name, dir] => {
                    listing.packages.insert(name, Package { dir, ..Package::default() });
                    current = name;
                }
                ref words => listing.packages.get_mut(current)?.add(words)?,
            }
        }
        // What a link leads to may seem to belong to another package alone.
        let is_linked = |path: &str| {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            ends.into_iter().any(|end| links.contains(&path[..end]))
        };
        for package in listing.packages.values_mut() {
            package.is_opaque |=
                package.files.iter().any(|it| raw.contains(&**it) || is_linked(it));
        }
        Some(listing)
    }

    /// The package, its test binary, and what they import from outside the standard library.
    fn reached(&self, name: &str) -> Vec<&Package<'a>> {
        let binary = format!("{name}.test");
        let (mut found, mut pending) = (BTreeMap::new(), vec![name, &binary]);
        while let Some(name) = pending.pop() {
            if let Some(package) = self.packages.get(name)
                && found.insert(name, package).is_none()
            {
                pending.extend(&package.imports);
            }
        }
        found.into_values().collect()
    }
}

impl<'a> Package<'a> {
    fn add(&mut self, words: &[&'a str]) -> Option<()> {
        match *words {
            ["root"] => self.is_root = true,
            ["native"] | ["import", "plugin"] => self.is_opaque = true,
            ["import", name] => self.imports.push(name),
            ["code" | "file", name] => self.files.push(format!("{}/{name}", self.dir)),
            ["test", name] => self.tests.push(format!("{}/{name}", self.dir)),
            _ => return None,
        }
        Some(())
    }
}
