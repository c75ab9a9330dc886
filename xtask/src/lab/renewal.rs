//! The unchanged files that a move between trees writes anew, so that a build tool which goes by
//! times notices what it would otherwise miss.

use crate::change::{Difference, Tree};
use crate::ecosystems::{Ecosystem, Used, parent};
use std::collections::BTreeSet;

/// `unlisted` has what the compiler has read behind its build tool's back.
pub fn files<'t>(
    old: &Tree,
    new: &'t Tree,
    differences: &[Difference],
    unlisted: &Used,
) -> Vec<&'t [u8]> {
    let path_of = |file: &Difference| String::from_utf8_lossy(&file.new.path).into_owned();
    // Attributes decide how other files are written out. And through a new link, a build tool
    // would see the old time of another file, and take its own output for fresh.
    let reaches_all = |file: &Difference| {
        file.new.path.ends_with(b".gitattributes")
            || file.new.is_link()
            || unlisted.contains(&path_of(file))
    };
    if differences.iter().any(reaches_all) {
        return new.raw_paths().collect();
    }
    // A macro or a build script that lists a directory names only the files that it found there.
    let comes_or_goes = |file: &&Difference| file.old_mode == "000000" || file.new.removes();
    let paths: Vec<String> = differences.iter().filter(comes_or_goes).map(path_of).collect();
    if paths.is_empty() || !Ecosystem::all_in(new).iter().any(|it| it.trusts_file_times()) {
        return Vec::new();
    }
    let [before, after] = [old, new].map(directories);
    let lasting = |path: &'_ String| {
        let is_lasting = |dir: &&str| before.contains(dir) && after.contains(dir);
        above(path).find(is_lasting).unwrap_or_default().to_owned()
    };
    let listed: BTreeSet<String> = paths.iter().map(lasting).collect();
    let is_neighbour = |path: &&str| {
        above(path).any(|dir| listed.contains(dir))
            || parent(path).is_empty() && listed.contains("")
    };
    match unlisted.iter().any(|path| is_neighbour(&path.as_str())) {
        true => new.raw_paths().collect(),
        false => new.paths().filter(is_neighbour).map(str::as_bytes).collect(),
    }
}

/// From the nearest outwards, without the top.
fn above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

fn directories(tree: &Tree) -> BTreeSet<&str> {
    tree.paths().flat_map(above).collect()
}
