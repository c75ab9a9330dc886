//! What the runners share that write their results through one of our reporters.

use super::project::{Paths, find_line};
use super::readers::events::{EventReader, file_and_test};
use super::{Command, Reader, Runner, Selection};
use crate::change::Tree;
use crate::model::{Location, Shard, TestCase};
use crate::text::quote;
use std::collections::HashSet;

pub type Files = &'static [(&'static str, &'static str)];

pub struct Reporting {
    pub name: &'static str,
    pub files: Files,
    /// It can use `$OBSERVE_SHARD`, or the file `$OBSERVE_CHOSEN`, when the selection is one of those.
    pub script: fn(Command, Selection) -> String,
    pub dir: String,
    pub command: Command,
}

impl Runner for Reporting {
    fn name(&self) -> &str {
        self.name
    }

    fn script(&self, selection: Selection) -> String {
        let exports = match selection {
            Selection::All => String::new(),
            Selection::Shard(Shard { index, count }) => {
                format!("export OBSERVE_SHARD={index}/{count}\n")
            }
            Selection::Only(cases) => {
                let entries = cases.iter().map(|case| file_and_test(case));
                let entries =
                    entries.map(|(file, test)| serde_json::json!({ "file": file, "test": test }));
                format!(
                    "export OBSERVE_CHOSEN=\"$OBSERVE_REPORTS/chosen\"\nprintf %s {} >\"$OBSERVE_CHOSEN\"\n",
                    quote(&serde_json::Value::from_iter(entries).to_string())
                )
            }
        };
        format!("{exports}{} 2>&1", (self.script)(self.command.clone(), selection))
    }

    /// A pattern for one file's test also chooses a hung test of that title in another.
    fn script_around(&self, cases: &[&TestCase], hung: &[&str]) -> String {
        let is_namesake = |case: &&&TestCase| {
            let title = file_and_test(case).1.replace('\n', " > ");
            !title.is_empty() && hung.iter().any(|name| name.ends_with(&title))
        };
        let files: HashSet<&str> =
            cases.iter().filter(is_namesake).map(|it| file_and_test(it).0).collect();
        let (apart, others): (Vec<&TestCase>, Vec<_>) =
            cases.iter().partition(|it| files.contains(file_and_test(it).0));
        if apart.is_empty() || others.is_empty() {
            return self.script(Selection::Only(cases));
        }
        let [first, second] = [others, apart].map(|it| self.script(Selection::Only(&it)));
        format!("({first}\n)\nstatus=$?\n({second}\n) && exit $status")
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let by_hand = Self { command: self.command.taking_flags(), dir: self.dir.clone(), ..*self };
        Some(by_hand.script(Selection::one_or_all(&case)))
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        self.files
    }

    fn reports(&self) -> Vec<String> {
        vec!["\"$OBSERVE_REPORTS\"/*.events".into()]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(EventReader::new(Paths::new(root, &self.dir)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let mut reported = case.location.clone().filter(|location| tree.has(&location.path))?;
        let text = tree.read(&reported.path).unwrap_or_default();
        let skipped = reported.line as usize - 1;
        if skipped > 0 {
            // Python counts a function's lines from its first decorator.
            let mut rest = text.lines().skip(skipped).peekable();
            if rest.peek().is_some_and(|line| line.trim_start().starts_with('@')) {
                reported.line += rest.position(|line| line.contains("def ")).unwrap_or(0) as u32;
            }
            return Some(reported);
        }
        // Each title comes after that of the group around it. A generated title is not found.
        let mut found = reported;
        for title in file_and_test(case).1.lines().filter(|title| !title.is_empty()) {
            let forms = ['\'', '"', '`']
                .map(|mark| format!("{mark}{}{mark}", title.replace(mark, &format!("\\{mark}"))));
            let mut number = 0;
            let is_it = |line: &str| {
                number += 1;
                number >= found.line && forms.iter().any(|form| line.contains(form))
            };
            found = find_line(tree, &found.path, is_it).unwrap_or(found);
        }
        Some(found)
    }
}
