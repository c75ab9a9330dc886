//! `cargo test`.

use super::cargo_reader::{CargoReader, Key};
use super::install::{has_default_members, workspace_root};
use super::units;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, below, join, lookup, parent};
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Kind, Reader, Runner, Seen, Selection, Units, Used};
use crate::model::{Location, Shard, TestCase};
use crate::text::{quote, quote_all};
use std::collections::{BTreeMap, BTreeSet};

pub const KIND: Kind = Kind { name: "cargo", command, is_used, recognise };

const FILES: &[(&str, &str)] = &[
    ("cargo-binary.sh", include_str!("guest/cargo-binary.sh")),
    ("cargo-doc.sh", include_str!("guest/cargo-doc.sh")),
];

const TARGET_FLAGS: &[&str] = &[
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--bench",
    "--benches",
    "--all-targets",
    "--doc",
];

struct Cargo {
    command: Command,
    workspace: String,
    /// False when the project runs its test binaries through a program of its own.
    wraps_binaries: bool,
    has_own_rustdoc: bool,
}

/// The package that `init` adds only starts this tool.
fn is_used(project: &Project) -> bool {
    let ours = ["dependencies", env!("CARGO_PKG_NAME")];
    project.dir.is_empty() || lookup(&project.toml("Cargo.toml"), &ours).is_none()
}

fn command(project: &Project) -> String {
    if has_default_members(project) { "cargo test" } else { "cargo test --workspace" }.into()
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let subcommand =
        command.words.iter().skip(1).find(|word| !word.text.starts_with(['+', '-']))?;
    if command.program() != "cargo"
        || !matches!(&*subcommand.text, "test" | "t")
        || command.has(&["--no-run", "--list", "--help", "-h"])
    {
        return None;
    }
    // These change the output that we read, and not which tests run.
    let switches = ["-q", "--quiet", "-v", "-vv", "--verbose", "--no-fail-fast"];
    let command = command.without(&switches, &["--color", "--format", "--message-format"]);
    let manifest = command.values(&["--manifest-path"]).pop().map(|path| project.path(path));
    let package = manifest.map(|path| Project::new(&project.tree, parent(&path)));
    let workspace = workspace_root(package.as_ref().unwrap_or(project)).dir;
    let wraps_binaries = !command.has(&["--target"]) && !has_own_runner(project);
    let has_own_rustdoc = command.has(&["--config"])
        || configs(project).any(|config| lookup(&config, &["build", "rustdoc"]).is_some());
    Some(Box::new(Cargo { command, workspace, wraps_binaries, has_own_rustdoc }))
}

fn configs(project: &Project) -> impl Iterator<Item = toml::Table> {
    let files = [".cargo/config.toml", ".cargo/config"];
    project.ancestors().flat_map(move |project| files.map(|file| project.toml(file)))
}

fn has_own_runner(project: &Project) -> bool {
    let may_be_ours = |target: &str| {
        target == "cfg(all())" || ["linux", "darwin", "unix"].iter().any(|it| target.contains(it))
    };
    let targets = configs(project).filter_map(|mut it| it.remove("target")?.try_into().ok());
    targets
        .flat_map(|targets: toml::Table| targets)
        .any(|(name, settings)| may_be_ours(&name) && settings.get("runner").is_some())
}

impl Cargo {
    /// The user's command with `flags` for Cargo.
    fn line(&self, flags: &str) -> String {
        // The name of a file is all that Cargo takes here: it expands no variable.
        let wrapper =
            r#"--config "target.'cfg(all())'.runner = ['sh', '$OBSERVE_FILES/cargo-binary.sh']""#;
        let added =
            format!("--no-fail-fast {} {flags}", if self.wraps_binaries { wrapper } else { "" });
        format!("{} 2>&1", self.command.line_ending(added.trim_end()))
    }

    /// Doc tests cannot be divided, so the first shard has them all.
    fn shard(&self, Shard { index, count }: Shard) -> String {
        if index > 1 && self.command.has(&["--doc"]) {
            return "true".into();
        }
        let flags = if index == 1 || self.command.has(TARGET_FLAGS) { "" } else { "--tests" };
        format!("export OBSERVE_SHARD={index}/{count}\n{}", self.line(flags))
    }

    fn only(&self, cases: &[&TestCase]) -> String {
        let (mut chosen, mut targets, mut doc_filters) =
            (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for case in cases {
            match Key::parse(&case.key) {
                Key::Doc { filter, .. } => drop(doc_filters.insert(filter)),
                Key::Binary { package, target, source, flag, test } => {
                    chosen.push(format!("{package} {target} {test}"));
                    targets.insert((source, flag, target));
                }
            }
        }
        let mut script = String::from("status=0\n");
        if !chosen.is_empty() {
            script += &choose(chosen);
            script += &self.only_targets(&targets);
        }
        if !doc_filters.is_empty() {
            let separator = if self.command.has(&["--"]) { "" } else { "--" };
            let flag = if self.command.has(&["--doc"]) { "" } else { "--doc" };
            let line = self.line(flag);
            script += &format!("{line} {separator} {} || status=$?\n", quote_all(doc_filters));
        }
        script + "exit $status"
    }

    /// Builds just the targets that hold chosen tests. The packages, and so the features, stay.
    fn only_targets(&self, targets: &BTreeSet<(&str, &str, &str)>) -> String {
        if self.command.has(TARGET_FLAGS) {
            return format!("{} || status=$?\n", self.line(""));
        }
        let mut script = String::from("set --\n");
        for (source, flag, target) in targets {
            let exists = format!("[ -f \"$OBSERVE_ROOT\"/{} ]", quote(source));
            script += &match *flag {
                "--test" | "--bench" => {
                    let name = target_pattern(target);
                    format!("if {exists}; then set -- \"$@\" {flag} {name}; fi\n")
                }
                // Cargo refuses these a second time.
                _ => format!(
                    "case \"$* \" in *'{flag} '*) ;; *) if {exists}; then set -- \"$@\" {flag}; fi ;; esac\n"
                ),
            };
        }
        script + &format!("[ $# = 0 ] || {} || status=$?\n", self.line("\"$@\""))
    }
}

/// Lines that have our wrapper run only these tests, each after its package and target.
fn choose(tests: impl IntoIterator<Item = String>) -> String {
    format!(
        "export OBSERVE_CHOSEN=\"$OBSERVE_REPORTS/chosen\"\nprintf '%s\\n' {} >\"$OBSERVE_CHOSEN\"\n",
        quote_all(tests)
    )
}

/// A binary's name has `_` where its target's may have `-`.
fn target_pattern(binary: &str) -> String {
    quote(&binary.replace('_', "[-_]"))
}

impl Runner for Cargo {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        match selection {
            Selection::All => self.line(""),
            Selection::Shard(shard) => self.shard(shard),
            Selection::Only(cases) => self.only(cases),
        }
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let separator = if self.command.has(&["--"]) { "" } else { "--" };
        let (chosen, line) = match case.map(|case| Key::parse(&case.key)) {
            None => (String::new(), self.command.line()),
            Some(Key::Doc { filter, .. }) => {
                let flag = if self.command.has(&["--doc"]) { "" } else { "--doc" };
                let line = self.command.line_ending(flag);
                return Some(format!("{line} {separator} {} \"$@\"", quote(filter)));
            }
            Some(Key::Binary { package, target, flag, test, .. }) => {
                let flags = match flag {
                    _ if self.command.has(TARGET_FLAGS) => String::new(),
                    "--test" | "--bench" => format!("{flag} {}", target_pattern(target)),
                    _ => quote(flag),
                };
                (choose([format!("{package} {target} {test}")]), self.line(&flags))
            }
        };
        Some(format!("export OBSERVE_BY_HAND=1\n{chosen}{line} {separator} \"$@\""))
    }

    fn can_select(&self) -> bool {
        self.wraps_binaries
    }

    fn can_shard(&self) -> bool {
        self.wraps_binaries
    }

    fn units(&self) -> Option<&dyn Units> {
        (self.wraps_binaries && !self.has_own_rustdoc).then_some(self)
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        FILES
    }

    fn reports(&self) -> Vec<String> {
        vec!["\"$OBSERVE_REPORTS\"/*.list".into()]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(CargoReader::new(Paths::new(root, &self.workspace)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        match Key::parse(&case.key) {
            Key::Binary { source, test, .. } if case.location.is_none() => {
                find_function(tree, source, test)
            }
            _ => case.location.clone(),
        }
    }
}

impl Units for Cargo {
    fn of(&self, case: &TestCase) -> String {
        match Key::parse(&case.key) {
            Key::Binary { package, target, .. } => units::of_binary(package, target),
            Key::Doc { library, .. } => units::of_doc_tests(library),
        }
    }

    fn script_without(&self, units: &[&str]) -> String {
        let line = self.line(r#"--config "build.rustdoc = '$OBSERVE_FILES/cargo-doc.sh'""#);
        format!(
            "printf '%s\\n' '' {} >\"$OBSERVE_REPORTS/left-out\"\n\
             export OBSERVE_PRODUCTS=\"$CARGO_TARGET_DIR/* $CARGO_TARGET_DIR/*/examples\"\n\
             {line}\nstatus=$?\nsh \"$OBSERVE_FILES/uses.sh\" span ''\nexit $status",
            quote_all(units)
        )
    }

    fn listing(&self) -> String {
        format!("cat \"$OBSERVE_ROOT\"/{}", quote(&join(&self.workspace, "Cargo.lock")))
    }

    fn divide(&self, tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>> {
        units::divide(tree, seen)
    }

    /// It lists a package's files for a build script. A script that uses the history says so.
    fn looks_at_git(&self) -> bool {
        true
    }

    fn unlisted(&self, seen: &Seen) -> Used {
        units::unlisted(seen)
    }
}

/// Where the test `path` is written, in the crate whose root file is `source`.
pub fn find_function(tree: &Tree, source: &str, path: &str) -> Option<Location> {
    let segments: Vec<&str> = path.split("::").collect();
    let files = format!(":(glob){}", join(parent(source), "**/*.rs"));
    // Macros put generated cases in a module that is named after the function.
    let found = (0..segments.len()).rev().take(2).find_map(|last| {
        let modules = &segments[..last];
        let places = tree.grep(&format!("fn {}(", segments[last]), &[&files]);
        places.into_iter().rev().max_by_key(|(file, line)| fit(tree, source, modules, file, *line))
    });
    // A macro may also take the test's name as an argument.
    let name = segments[segments.len() - 1];
    let modules = &segments[..segments.len() - 1];
    let as_argument = || {
        let forms = [format!("({name},"), format!(" {name},"), format!(" {name}:")];
        let places = forms.iter().flat_map(|form| tree.grep(form, &[&files])).rev();
        places.max_by_key(|(file, line)| fit(tree, source, modules, file, *line))
    };
    let found = if name.is_empty() { found } else { found.or_else(as_argument) };
    let (path, line) = match found {
        Some(place) => place,
        None if tree.has(source) => (source.into(), 1),
        None => return None,
    };
    Some(Location { path, line })
}

/// How well a place agrees with a test's module path: by its file, then by the `mod` above it.
fn fit(tree: &Tree, source: &str, modules: &[&str], file: &str, line: u32) -> (usize, bool) {
    let inside = below(parent(source), file).unwrap_or(file).trim_end_matches(".rs");
    let parts: Vec<&str> = inside.trim_end_matches("/mod").split('/').collect();
    let by_file =
        if modules.starts_with(&parts) { parts.len() + 1 } else { usize::from(file == source) };
    let innermost = || {
        let text = tree.read(file)?;
        let above: Vec<&str> = text.lines().take(line as usize).collect();
        let opened =
            above.iter().rev().find_map(|line| line.split_once("mod ")?.1.strip_suffix('{'));
        Some(opened.map(str::trim) == modules.last().copied())
    };
    (by_file, by_file > 0 && innermost().unwrap_or(false))
}
