//! `go test`.

use super::parts::Parts;
use super::reader::GoReader;
use super::units;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, below, join};
use crate::ecosystems::{Command, Kind, Reader, Runner, Seen, Selection, Units, Used};
use crate::model::{Location, Shard, TestCase};
use crate::text::{escape_pattern, quote, quote_all};
use std::collections::{BTreeMap, BTreeSet};

pub const KIND: Kind = Kind {
    name: "go",
    is_used: |project| project.files().any(|path| path.ends_with("_test.go")),
    command: |_| "go test ./...".into(),
    recognise,
};

const NARROW: &str = include_str!("guest/go-shard.sh");
const OVERLAY: &str = include_str!("guest/go-overlay.sh");
const WITH_OVERLAY: &str = r#"${overlay:+"$overlay"}"#;
const LISTING: &str = include_str!("guest/go-listing.sh");
const LOG_READS: &str = r#"if [ -n "$overlay" ]; then
    export OBSERVE_GO_READS="$OBSERVE_REPORTS/reads"
    true >"$OBSERVE_GO_READS"
fi
"#;
const KEEP_PACKAGES: &str = r#"packages=$(list_packages) || exit
packages=$(echo "$packages" | grep -vxFf "$OBSERVE_REPORTS/left-out")
"#;
const FILES: &[(&str, &str)] = &[("go-reads.go", include_str!("guest/go-reads.go"))];

struct Go {
    command: Command,
    /// `None` if the suite is one unit.
    parts: Option<Parts>,
    dir: String,
    /// The module's import path and directory.
    module: (String, String),
}

/// Without a count, Go answers from its cache of results.
fn line(command: &Command, flags: &str) -> String {
    command.line_with(2, format!("-json -count=1 {WITH_OVERLAY} {flags}").trim_end()) + " 2>&1"
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "go" || command.word(1) != "test" || command.has(&["-c", "-list"]) {
        return None;
    }
    let module = project.ancestors().find_map(|project| {
        let text = project.read("go.mod")?;
        let path =
            text.lines().find_map(|line| line.strip_prefix("module"))?.split_whitespace().next()?;
        Some((path.trim_matches('"').to_owned(), project.dir))
    });
    let command = command.without(&["-json", "-failfast"], &[]);
    Some(Box::new(Go {
        parts: Parts::of(&command),
        command,
        dir: project.dir.clone(),
        module: module.unwrap_or_default(),
    }))
}

/// The package, and the test function around any subtest.
fn package_and_function(case: &TestCase) -> (&str, &str) {
    let (package, test) = case.key.split_once('\t').unwrap_or_default();
    (package, test.split('/').next().unwrap_or(test))
}

impl Go {
    fn only(&self, cases: &[&TestCase], flags: &str) -> String {
        let names: BTreeSet<&str> = cases.iter().map(|case| package_and_function(case).1).collect();
        let pattern = format!("^({})$", Vec::from_iter(names).join("|"));
        line(&self.command.without(&[], &["-run"]), &format!("-run {} {flags}", quote(&pattern)))
    }

    fn prelude(&self) -> String {
        self.parts.as_ref().map_or("overlay=\n".into(), |parts| parts.functions() + OVERLAY)
    }
}

impl Units for Go {
    fn of(&self, case: &TestCase) -> String {
        package_and_function(case).0.into()
    }

    /// A package that is left out has the same sources as before, so it need not even be linked.
    fn script_without(&self, units: &[&str]) -> String {
        let tests = match self.parts.as_ref().filter(|_| !units.is_empty()) {
            None => line(&self.command, ""),
            // With none left, the warm cache is being renewed, and wants the compiler's output.
            Some(parts) => format!(
                "{KEEP_PACKAGES}[ -n \"$packages\" ] || {{ {{ {}; }} >/dev/null; exit 0; }}\n{}",
                line(&self.command, "-exec true"),
                line(&parts.narrowed(), "")
            ),
        };
        let left_out = quote_all(units);
        format!(
            "{}printf '%s\\n' - {left_out} >\"$OBSERVE_REPORTS/left-out\"\n{LOG_READS}{tests}",
            self.prelude()
        )
    }

    fn listing(&self) -> String {
        self.parts.as_ref().map(Parts::functions).unwrap_or_default() + LISTING
    }

    fn divide(&self, tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>> {
        units::divide(tree, seen)
    }
}

impl Runner for Go {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let tests = match selection {
            Selection::All => line(&self.command, ""),
            Selection::Shard(Shard { index, count }) => format!(
                "{NARROW}names=$({} | narrow {index} {count})\n{}",
                self.command.line_with(2, &format!("{WITH_OVERLAY} -list .")),
                line(&self.command, "-run \"^($names)\\$\""),
            ),
            Selection::Only(cases) => self.only(cases, ""),
        };
        self.prelude() + &tests
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let Some((package, test)) = case.and_then(|case| case.key.split_once('\t')) else {
            return Some(self.command.line_with(2, "-count=1 \"$@\""));
        };
        // A subtest may depend on those before it, so its whole function runs, as in a trial.
        let function = test.split('/').next().unwrap_or(test);
        let pattern = if test.is_empty() { ".".into() } else { format!("^{function}$") };
        let command = self.parts.as_ref().map_or_else(|| self.command.clone(), Parts::narrowed);
        let flags = format!("-count=1 -run {} \"$@\"", quote(&pattern));
        let line = command.without(&[], &["-run"]).line_with(2, &flags);
        Some(format!("packages={}\n{line}", quote(package)))
    }

    /// We choose by function, so its subtests all run unless they are skipped.
    fn script_around(&self, cases: &[&TestCase], hung: &[&str]) -> String {
        let pattern = |name: &&str| {
            let test = cases.iter().find_map(|case| {
                let (test, function) = (case.key.split_once('\t')?.1, package_and_function(case).1);
                let test = name.strip_prefix(case.name.strip_suffix(test)?)?;
                (test.split('/').next() == Some(function)).then_some(test)
            })?;
            let levels = test.split('/').map(|level| format!("^{}$", escape_pattern(level)));
            Some(Vec::from_iter(levels).join("/"))
        };
        let patterns = Vec::from_iter(hung.iter().filter_map(pattern));
        if patterns.is_empty() {
            return self.script(Selection::Only(cases));
        }
        format!(
            "{}skip=; ! go help testflag | grep -q -e -skip || skip=-skip={}\n{}",
            self.prelude(),
            quote(&patterns.join("|")),
            self.only(cases, r#"${skip:+"$skip"}"#),
        )
    }

    fn units(&self) -> Option<&dyn Units> {
        self.parts.is_some().then_some(self)
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        FILES
    }

    fn can_shard(&self) -> bool {
        !self.command.has(&["-run"])
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(GoReader::new(Paths::new(root, &self.dir), &self.module.0))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (package, function) = package_and_function(case);
        let dir = join(&self.module.1, below(&self.module.0, package)?);
        let files = format!(":(glob){}", join(&dir, "*_test.go"));
        let (path, line) = tree.grep(&format!("func {function}("), &[&files]).into_iter().next()?;
        Some(Location { path, line })
    }
}
