//! Which files each test file of `node --test` depends on, from the log of `guest/node-reads.cjs`.

use crate::change::Tree;
use crate::ecosystems::{Parallel, Seen, Used, file_name};
use std::collections::{BTreeMap, BTreeSet};

pub const LISTING: &str = r#"cat "$OBSERVE_REPORTS/reads""#;
/// The process that starts the others.
const RUNNER: &str = "";

/// `dir` is the suite's, from which units are named.
pub fn divide(tree: &Tree, dir: &str, seen: &Seen) -> Option<BTreeMap<String, Used>> {
    let mut found = Parallel::default();
    let (mut started, mut ended) = (BTreeSet::new(), BTreeSet::new());
    for line in seen.listing.lines() {
        let [unit, kind, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
        let files = found.units.entry(unit.into()).or_default();
        match kind {
            "start" if started.insert(unit) => {}
            "end" => drop(ended.insert(unit)),
            "doubt" => drop(found.doubted.insert(unit.into())),
            "read" if tree.has(path) => drop(files.insert(path.into())),
            // Node copies a directory with no further call that we see.
            "read" => files.extend(tree.paths_in(path).map(String::from)),
            _ => return None,
        }
    }
    for (unit, files) in &found.units {
        // A log that misses the test file itself does not work.
        let is_working = unit == RUNNER || files.contains(&crate::ecosystems::join(dir, unit));
        if !is_working || !ended.contains(&**unit) {
            found.doubted.insert(unit.clone());
        }
    }
    found.common = found.units.remove(RUNNER).filter(|_| !found.doubted.contains(RUNNER))?;
    // Node reads these in native code.
    found.divide(seen, |path| file_name(path) == "package.json")
}
