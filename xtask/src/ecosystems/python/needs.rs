//! What a project's CI, tox or nox installs before the tests, as lines of a requirements file.

use super::declared::DECLARATIONS;
use super::tox::{self, Tox};
use crate::ecosystems::shell::{Command, Word, words};
use crate::ecosystems::{Project, declared};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// The releases of Python 3 for which tox's factors are worked out.
const PYTHONS: RangeInclusive<u32> = 7..=16;
/// Options of installers whose value can be the next word.
const OPTIONS: &str = "-r --requirement -c --constraint -e --editable --group --extra --with \
    --python -p -i --index-url --extra-index-url -f --find-links --no-binary --only-binary \
    --upgrade-strategy --progress-bar --resolution --only-group";

/// By the release of Python 3 from which on each list holds. Only the guest knows its own. Besides
/// pip's lines there are `--group NAME`, and `.[*]` for every extra.
pub type Needs = BTreeMap<u32, Vec<String>>;

pub fn of(project: &Project) -> Needs {
    let found = declared::find(project, &DECLARATIONS);
    let commands = found.commands.iter();
    let of_job: Vec<String> = commands.clone().flat_map(installed_by).collect();
    let named = commands.filter_map(|command| Some(command.from(tox::position(command)?)));
    let tox = named.chain([Command::of(vec![Word::literal("tox")])]).find_map(|command| {
        Tox::of(project, &command).filter(|tox| tox.environment(None).is_some())
    });
    let mut needs = Needs::new();
    for python in PYTHONS {
        let mut lines = of_job.clone();
        lines.extend(tox.iter().flat_map(|tox| of_tox(tox, python)));
        lines.retain(|line| !line.contains('$'));
        if needs.last_key_value().map_or(!lines.is_empty(), |(_, last)| *last != lines) {
            needs.insert(python, lines);
        }
    }
    needs
}

fn of_tox(tox: &Tox, python: u32) -> Vec<String> {
    let environment = tox.environment(Some(python)).unwrap_or_default();
    let lines = |key| tox.lines(&environment, Some(python), &[key]);
    let names = |key| lines(key).join(" ").replace(',', " ");
    let mut all = lines("deps");
    all.extend(
        tox.others()
            .filter(|it| *it != environment)
            .flat_map(|other| tox.lines(other, Some(python), &["deps"])),
    );
    all.extend(names("extras").split_whitespace().map(|extra| format!(".[{extra}]")));
    all.extend(names("dependency_groups").split_whitespace().map(|name| format!("--group {name}")));
    all
}

fn installed_by(command: &Command) -> Vec<String> {
    let install = command.words.iter().position(|word| word.text == "install");
    let by_pip =
        install.filter(|&at| at > 0 && command.word(at - 1).trim_end_matches('3').ends_with("pip"));
    let is_uv = command.program() == "uv" && ["sync", "run"].contains(&command.word(1));
    if command.is_compound || by_pip.is_none() && !is_uv {
        return Vec::new();
    }
    let with = |start: &str, end: &str, flags: &[&str]| -> Vec<String> {
        command.values(flags).iter().map(|value| [start, value, end].concat()).collect()
    };
    let mut lines = [with("--group ", "", &["--group"]), with(".[", "]", &["--extra"])].concat();
    lines.extend(command.has(&["--all-extras"]).then(|| ".[*]".into()));
    if let Some(at) = by_pip {
        lines.extend(with("-r ", "", &["-r", "--requirement"]));
        lines.extend(with("-e ", "", &["-e", "--editable"]));
        let arguments = command.from(at);
        // Not an archive that an earlier step has built, nor the installer itself.
        let is_wanted = |it: &&str| !it.contains('*') && !it.starts_with("dist/") && *it != "pip";
        lines.extend(arguments.operands(&words(OPTIONS)).filter(is_wanted).map(String::from));
    }
    lines
}
