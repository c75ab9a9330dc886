//! Which file of the tree a runner means, however it cites it.

use crate::ecosystems::{join, parent};
use crate::model::SourceFile;

/// A tree may have these, and they are still somebody else's code.
const DEPENDENCIES: &[&str] = &["node_modules", "site-packages", "vendor"];

pub struct Places<'a> {
    pub read: &'a dyn Fn(&str) -> SourceFile,
    /// Where the guest has the tree, and the suite's directory in it.
    pub root: &'a str,
    pub dir: &'a str,
    pub test_file: &'a str,
    pub is_doc_test: bool,
}

/// Splits `path:12:5: more` into the path, the line and `: more`.
pub fn cited(text: &str) -> Option<(&str, u32, &str)> {
    let text = text.strip_prefix("file://").unwrap_or(text);
    let is_before_number = |at: &usize| text[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    let (path, rest) =
        text.split_at(text.match_indices(':').map(|it| it.0).find(is_before_number)?);
    let (line, rest) = number(&rest[1..])?;
    let rest = rest.strip_prefix(':').and_then(number).map_or(rest, |(_column, rest)| rest);
    let is_path = path.starts_with(['/', '<']) || !path.is_empty() && !path.contains(' ');
    is_path.then_some((path, line, rest))
}

/// The number that `text` starts with, and the rest.
pub fn number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

impl Places<'_> {
    /// The path from the top of the tree, if the project has this line.
    pub fn resolve(&self, cited: &str, line: u32) -> Option<String> {
        let has_line = |path: &String| {
            !path.split('/').any(|part| DEPENDENCIES.contains(&part))
                // An error may be at the very end of a file.
                && Some((self.read)(path)).is_some_and(|file| {
                    !file.is_empty() && (1..=file.line_count() + 1).contains(&(line as usize))
                })
        };
        if cited.starts_with('/') {
            let inside = cited.strip_prefix(self.root)?.strip_prefix('/')?;
            return Some(join("", inside)).filter(has_line);
        }
        // A bare name is most likely the test's neighbour, and `..` leads out of a build directory.
        let beside = parent(self.test_file);
        let first = if self.test_file.ends_with(&format!("/{cited}")) { beside } else { self.dir };
        let dirs = [first, self.dir, beside, &join(self.dir, "build"), ""];
        dirs.iter()
            .map(|dir| join(dir, cited))
            .find(has_line)
            .or_else(|| self.class_roots(cited).iter().map(|dir| join(dir, cited)).find(has_line))
    }

    /// Where Maven's layout may have a class's source: the test's module first, then the others.
    fn class_roots(&self, cited: &str) -> Vec<String> {
        let language = match cited.rsplit('.').next() {
            Some("kt") => "kotlin",
            Some(language @ ("java" | "scala" | "groovy")) => language,
            _ => return Vec::new(),
        };
        let pom = (self.read)(&join(self.dir, "pom.xml"));
        let listed = pom.split("<module>").skip(1).filter_map(|it| it.split('<').next());
        let own = self.test_file.split_once("src/test/").map_or(self.dir, |(module, _)| module);
        let modules = [own.into()].into_iter().chain(listed.map(|it| join(self.dir, it.trim())));
        let roots = |it: String| ["main", "test"].map(|of| format!("{it}/src/{of}/{language}"));
        modules.flat_map(roots).collect()
    }

    /// Without the guest's root, and with a leading citation from the top of the tree.
    pub fn relative(&self, line: &str) -> String {
        if !self.root.is_empty() {
            let root = format!("{}/", self.root);
            let mut pieces = line.split(&root);
            let mut shown = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                shown.truncate(shown.strip_suffix("file://").unwrap_or(&shown).len());
                // Elsewhere it is a part of some other path.
                if shown.ends_with(|c: char| c.is_alphanumeric() || c == '.') {
                    shown += &root;
                }
                shown += piece;
            }
            if shown != line {
                return shown;
            }
        }
        // C's `assert` names the program first.
        let start =
            line.find(": ").filter(|_| line.contains(": Assertion ")).map_or(0, |at| at + 2);
        if let Some((path, number, _)) = cited(&line[start..])
            && let Some(found) = self.resolve(path, number)
        {
            return line[start..].replacen(path, &found, 1);
        }
        line.into()
    }
}
