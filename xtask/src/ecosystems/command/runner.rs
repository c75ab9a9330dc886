//! Runs a command as it is written.

use super::reader::AnyReader;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, find_line};
use crate::ecosystems::{Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::{one_line, quote};

pub struct Plain {
    dir: String,
    line: String,
    junit: Option<String>,
}

impl Plain {
    pub fn new(project: &Project, line: &str, junit: Option<&str>) -> Self {
        let junit = junit.map(|pattern| pattern.trim().into());
        Self { dir: project.dir.clone(), line: line.into(), junit }
    }
}

impl Runner for Plain {
    fn name(&self) -> &str {
        "command"
    }

    fn script(&self, _: Selection) -> String {
        format!("sh -c {} 2>&1", quote(&self.line))
    }

    fn can_select(&self) -> bool {
        false
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        self.junit.iter().flat_map(|pattern| glob_words(pattern)).collect()
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(AnyReader::new(one_line(&self.line, 200), Paths::new(root, &self.dir)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let reported = case.location.clone().filter(|location| tree.has(&location.path));
        let in_class = || {
            // JUnit's class names mirror paths: `app.CartTest` is in `app/CartTest.java`.
            let (class, test) = case.key.split_once('\t')?;
            let test = test.split(['(', '[']).next()?;
            let mut stem = class.split('$').next()?.replace('.', "/");
            let holds = |path: &&str, stem: &str| {
                let without_type = path.rsplit_once('.').map_or(*path, |(rest, _)| rest);
                format!("/{without_type}").ends_with(&format!("/{stem}")) || *path == class
            };
            loop {
                let mut files = tree.paths().filter(|path| holds(path, &stem));
                if let Some(found) =
                    files.find_map(|path| find_line(tree, path, |line| line.contains(test)))
                {
                    return Some(found);
                }
                stem.truncate(stem.rfind('/')?);
            }
        };
        match reported {
            Some(Location { path, line: 1 }) => {
                let test = case.key.rsplit('\t').next().unwrap_or_default();
                find_line(tree, &path, |line| line.contains(test))
                    .or(Some(Location { path, line: 1 }))
            }
            reported => reported.or_else(in_class),
        }
    }
}

/// `sh` has no `**`, so that becomes one word for each depth.
fn glob_words(pattern: &str) -> Vec<String> {
    const DEPTHS: usize = 8;
    let word = |pattern: &str| -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "*?[]/._-".contains(c);
        pattern
            .chars()
            .map(|c| if is_plain(c) { c.into() } else { quote(&c.to_string()) })
            .collect()
    };
    match pattern.split_once("**/") {
        Some((before, after)) => (0..DEPTHS)
            .map(|depth| word(&format!("{before}{}{after}", "*/".repeat(depth))))
            .collect(),
        None => vec![word(pattern)],
    }
}
