//! Works out what to remove and what to put back, to bring a guest's files to a snapshot.

use super::listing::{Expected, Name, ancestors, directory, in_workspace, path_of};
use crate::change::Tree;
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Debug, Default, PartialEq)]
pub struct Repair {
    /// Each with all that is below it.
    pub remove: Vec<Name>,
    /// By their source's index.
    pub put_back: BTreeMap<usize, Vec<Name>>,
}

impl Repair {
    /// A directory's name in `damaged` goes only if it is not expected. Any other is renewed
    /// whole. `holders` are directories that have to stay.
    pub fn plan(expected: &Expected, damaged: &BTreeSet<Name>, holders: &HashSet<&[u8]>) -> Self {
        let mut repair = Self::default();
        let mut removed: HashSet<&[u8]> = HashSet::new();
        for name in damaged {
            let path = path_of(name);
            if ancestors(name).any(|above| removed.contains(above))
                || holders.contains(path)
                || path != &name[..] && expected.has_directory(path)
            {
                continue;
            }
            removed.insert(path);
            repair.remove.push(path.into());
            for (name, source) in expected.at(path) {
                repair.put_back.entry(source).or_default().push(name.clone());
            }
        }
        repair
    }
}

/// The files that differ on the way to `tree`, and the directories that they may leave empty.
pub fn differences_as_damage(tree: &Tree, differences: &[&[u8]]) -> Vec<Name> {
    let mut damaged: Vec<Name> = differences.iter().map(|path| in_workspace(path)).collect();
    let gone = differences.iter().filter(|path| !tree.has(path));
    damaged.extend(gone.flat_map(|path| ancestors(path)).map(|dir| in_workspace(&directory(dir))));
    damaged
}

#[cfg(test)]
mod tests {
    use super::super::listing::Listing;
    use super::super::survey::Survey;
    use super::*;

    fn names(words: &str) -> Vec<Name> {
        words.split_whitespace().map(|word| word.replace("w/", "workspace/").into()).collect()
    }

    fn survey_output(records: &str) -> Vec<u8> {
        names(records).join(&0)
    }

    #[test]
    fn each_kind_of_damage_is_undone_from_its_own_source() {
        let tracked = Listing::new(names("w/a w/data/x w/data/y w/dropped w/lock"), Vec::new());
        let set_up = Listing::new(names("w/lock w/out/ w/out/gen tmp/pid"), names("w/dropped"));
        let expected = Expected(vec![&tracked, &set_up]);
        let top = "e./workspace ./w/a ./w/data ./w/lock ./w/out";
        for (records, remove, from_tree, from_set_up) in [
            (top.into(), "", "", ""),
            (format!("{top} f./w/new f./w/dropped"), "w/dropped w/new", "", ""),
            ("f./w/a f./w/lock".into(), "w/a w/lock", "w/a", "w/lock"),
            ("e./w/data ./w/data/x e./tmp".into(), "tmp/pid w/data/y", "w/data/y", "tmp/pid"),
            (top.replace(" ./w/out", ""), "w/out", "", "w/out/ w/out/gen"),
            (format!("{top} f./w/data"), "w/data", "w/data/x w/data/y", ""),
            (format!("{top} e./w/a f./w/a/in"), "w/a", "w/a", ""),
            ("p./w/out ./w/out/gen".into(), "w/out", "", "w/out/ w/out/gen"),
            (
                "m./w/data ./w/data/x ./w/data/y".into(),
                "w/data/x w/data/y",
                "w/data/x w/data/y",
                "",
            ),
            (
                "e./state/c k./state/c/pip e./state/c/app f./state/c/app/t".into(),
                "state/c/app",
                "",
                "",
            ),
        ] {
            let output = survey_output(&records);
            let survey = Survey::parse(&output, &["workspace", "tmp"]);
            let mut repair = Repair::plan(&expected, &survey.damage(&expected), &survey.holders);
            let [tree, layer] = [0, 1].map(|at| repair.put_back.remove(&at).unwrap_or_default());
            let wanted = [remove, from_tree, from_set_up].map(names);
            assert_eq!([repair.remove, tree, layer], wanted, "{records}");
        }
    }

    #[test]
    fn a_step_s_listing_has_what_it_wrote_and_removed_and_survives_the_cache() {
        let tracked = Listing::new(names("w/a w/old/x w/old/y"), Vec::new());
        let output = survey_output("e./workspace ./w/a ./w/out e./w/out ./w/out/gen f./w/out/gen");
        let listing = Survey::parse(&output, &["workspace"]).listing(&Expected(vec![&tracked]));
        assert_eq!(listing, Listing::new(names("w/out/ w/out/gen"), names("w/old/x w/old/y")));
        for listing in [listing, tracked, Listing::default()] {
            assert_eq!(Listing::decode(&listing.encode()), listing);
        }
    }
}
