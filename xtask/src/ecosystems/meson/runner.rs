//! `meson test`.

use super::reader::MesonReader;
use crate::change::Tree;
use crate::ecosystems::system::{build_dir, is_mainly_automake, source_named};
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::{quote, quote_all};

pub const KIND: Kind = Kind {
    name: "meson",
    is_used: |project| {
        let says = |call: &&str| project.mentions(call, &["*meson.build"]);
        project.has("meson.build")
            && ["test(", "test ("].iter().any(says)
            && !is_mainly_automake(project)
    },
    command: |_| "meson test".into(),
    recognise,
};

struct Meson {
    /// Without `-C`.
    command: Command,
    dir: String,
    build_dir: String,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let is_other_mode =
        command.has(&["--list", "--logbase", "--setup", "--wrapper", "--benchmark"]);
    if command.program() != "meson" || command.word(1) != "test" || is_other_mode {
        return None;
    }
    let build_dir = quote(command.values(&["-C"]).pop().unwrap_or(build_dir(project)));
    let command = command.without(&["-q", "--quiet"], &["-C", "--maxfail"]);
    Some(Box::new(Meson { command, dir: project.dir.clone(), build_dir }))
}

impl Runner for Meson {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let line = self.command.line_with(2, &format!("-C {}", self.build_dir));
        let Selection::Only(cases) = selection else { return format!("{line} 2>&1") };
        // Meson refuses a name that it does not know.
        format!(
            "known=$({line} --list)\nset --\nfor test in {}; do\n\
             case \"$known\n\" in *\"$test\n\"*) set -- \"$@\" \"$test\" ;; esac\ndone\n\
             {line} \"$@\" 2>&1",
            quote_all(cases.iter().map(|case| &case.key))
        )
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        vec![format!("{}/meson-logs/testlog.json", self.build_dir)]
    }

    fn package(&self) -> Option<&'static str> {
        Some("meson")
    }

    fn reader(&self, _: &str) -> Box<dyn Reader> {
        Box::new(MesonReader::default())
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let project = Project::new(tree, &self.dir);
        let declared = || project.grep(&format!("'{}'", case.key), &["*meson.build"]).pop();
        let (path, line) = source_named(&project, &case.key).map(|it| (it, 1)).or_else(declared)?;
        Some(Location { path, line })
    }
}
