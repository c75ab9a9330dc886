//! Whether a change touches a suite's `paths`.

use crate::change::Change;
use crate::ecosystems::{Suite, join};
use camino::Utf8Path;

/// More alternatives than this in one pattern are not spelt out, and so match nothing.
const MAX_ALTERNATIVES: usize = 256;

pub enum Reach {
    Touched,
    Untouched,
    /// This pattern matches no file at all, so it cannot say what the suite depends on.
    Unknown(String),
}

pub fn reach(suite: &Suite, change: &Change) -> Reach {
    let changed = || change.files.iter().map(String::as_str);
    let matches_any = |pattern: &String| matches(pattern, &suite.dir, changed());
    if suite.paths.is_empty() || suite.paths.iter().any(matches_any) {
        return Reach::Touched;
    }
    let is_dead = |pattern: &&String| !matches(pattern, &suite.dir, change.head.tree.paths());
    suite.paths.iter().find(is_dead).cloned().map_or(Reach::Untouched, Reach::Unknown)
}

/// A pattern is read from the top of the tree, and also from the suite's directory.
fn matches<'a>(pattern: &str, dir: &str, mut files: impl Iterator<Item = &'a str>) -> bool {
    let mut forms = Vec::new();
    for alternative in alternatives(pattern.trim()) {
        for start in ["", dir] {
            let path = join(start, &alternative);
            forms.push((glob::Pattern::new(&path).ok(), path));
        }
    }
    files.any(|file| {
        forms.iter().any(|(glob, path)| {
            glob.as_ref().is_some_and(|it| it.matches(file))
                || Utf8Path::new(file).starts_with(path)
        })
    })
}

/// The pattern itself, and what `{a,b}` in it stands for.
fn alternatives(pattern: &str) -> Vec<String> {
    let mut all = vec![pattern.to_owned()];
    let mut next = 0;
    while let Some(pattern) = all.get(next).cloned().filter(|_| all.len() < MAX_ALTERNATIVES) {
        next += 1;
        if let Some((head, after)) = pattern.split_once('}')
            && let Some((before, choices)) = head.rsplit_once('{')
        {
            all.extend(choices.split(',').map(|choice| [before, choice.trim(), after].concat()));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_people_write_them() {
        let has = |pattern| matches(pattern, "web", ["web/src/app.sh"].into_iter());
        for pattern in ["web", "./web/", "/web/**", "src/**", "web/**/*.{js,{c,sh}}", "../web/src"]
        {
            assert!(has(pattern), "{pattern}");
        }
        for pattern in ["api/**", "we", "**/*.{js,ts}", "../src/**"] {
            assert!(!has(pattern), "{pattern}");
        }
    }
}
