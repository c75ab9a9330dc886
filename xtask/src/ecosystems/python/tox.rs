//! What tox would install and run for one Python, from whichever file configures it.

use super::tox_names::{expanded, holds, python_of};
use crate::config::is_variable_name;
use crate::ecosystems::declared::{Task, UNKNOWN};
use crate::ecosystems::project::{Project, lookup};
use crate::ecosystems::shell::Command;
use crate::text::{pattern, quote};
use configparser::ini::{Ini, IniDefault};
use regex_lite::{Captures, Regex};
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const TASK: Task = Task { program: "tox", script };

/// Of substitutions that lead to more of them, and of what they may grow to.
const MAX_DEPTH: usize = 4;
const MAX_BYTES: usize = 32 << 10;

type Section = BTreeMap<String, String>;

pub struct Tox {
    file: &'static str,
    /// As an INI file names them, whatever the format.
    sections: BTreeMap<String, Section>,
    /// The ordinary test environments that it lists, or that the command names.
    environments: Vec<String>,
}

/// Where the word `tox` is, however it is started.
pub fn position(command: &Command) -> Option<usize> {
    let starters = ["python", "python3", "uv", "uvx", "pipx", "poetry", "pdm", "tox"];
    let is_started = starters.contains(&command.program()) && !command.has(&["install", "add"]);
    command.words.iter().rposition(|word| is_started && word.text == "tox")
}

fn script(project: &Project, command: &Command) -> Option<(&'static str, String)> {
    let command = command.from(position(command)?);
    if command.has(&["--version", "--notest", "-l", "--listenvs", "-a", "list", "-c", "--conf"]) {
        return None;
    }
    let tox = Tox::of(project, &command)?;
    let main = tox.environment(None)?;
    let others = tox.others().filter(|name| *name != main).map(|name| tox.script(name));
    // A script that changes its directory would take the next with it.
    let others = others.filter(|script| !script.contains("\ncd ") && !script.starts_with("cd "));
    Some((tox.file, [tox.script(&main)].into_iter().chain(others).collect()))
}

impl Tox {
    /// `command` starts with `tox`.
    pub fn of(project: &Project, command: &Command) -> Option<Self> {
        let manifest = project.toml("pyproject.toml");
        let table = lookup(&manifest, &["tool", "tox"]).and_then(toml::Value::as_table);
        let legacy = table.and_then(|it| it.get("legacy_tox_ini")?.as_str());
        let found = [
            ("tox.ini", project.read("tox.ini").map(|text| from_ini(&text))),
            ("setup.cfg", project.read("setup.cfg").map(|text| from_ini(&text))),
            ("pyproject.toml", legacy.map(from_ini).or(table.map(from_toml))),
            ("tox.toml", Some(from_toml(&project.toml("tox.toml")))),
        ];
        let has_tests =
            |sections: &BTreeMap<String, _>| sections.keys().any(|it| it.starts_with("testenv"));
        let (file, sections) = found
            .into_iter()
            .find_map(|(file, sections)| Some((file, sections.filter(has_tests)?)))?;
        let mut tox = Self { file, sections, environments: Vec::new() };
        let listed = ["tox", "tox:tox"].iter().find_map(|section| {
            ["envlist", "env_list"].iter().find_map(|key| tox.sections.get(*section)?.get(*key))
        });
        let listed = expanded(listed.map_or("", String::as_str));
        let attached = command.words.iter().filter_map(|word| word.text.strip_prefix("-e"));
        let mut named =
            expanded(&attached.chain(command.values(&["-e"])).collect::<Vec<_>>().join(","));
        // A name that only says which Python leaves the other factors to the list.
        named.retain(|name| {
            !name.contains('$')
                && name != "py"
                && python_of(name).is_none_or(|_| name.contains('-'))
        });
        tox.environments = match (named.is_empty(), listed.is_empty()) {
            (false, _) => named,
            (true, false) => listed,
            (true, true) => vec!["py".into()],
        };
        let may_fail = |name: &str| {
            tox.lines(name, None, &["ignore_outcome"]).concat().eq_ignore_ascii_case("true")
        };
        let mut ordinary = tox.environments.clone();
        ordinary
            .retain(|name| !is_other_work(name) && (python_of(name).is_some() || !may_fail(name)));
        tox.environments = ordinary;
        if tox.environments.is_empty() && !command.words.iter().any(|it| it.text.starts_with("-e"))
        {
            tox.environments.push("py".into());
        }
        Some(tox)
    }

    /// The one for this release of Python 3, or for the newest. Its other factors, such as a
    /// framework's version, are the last that are listed.
    pub fn environment(&self, python: Option<u32>) -> Option<String> {
        let is_for_tests = |name: &&String| {
            python_of(name).is_some() || name.split('-').any(|it| it == "py" || it.contains("test"))
        };
        let plain = self.environments.iter().filter(is_for_tests);
        let nearest = plain.max_by_key(|name| {
            let (own, wanted) = (python_of(name), python.unwrap_or(u32::MAX));
            (own.is_some_and(|own| own <= wanted), own.map(|own| u32::MAX - own.abs_diff(wanted)))
        });
        let name = nearest.or(self.environments.first())?;
        let Some(python) = python else { return Some(name.clone()) };
        let others = name.split('-').filter(|factor| python_of(factor).is_none());
        let own = format!("py3{python}");
        Some(match python_of(name) {
            Some(listed) if listed != python => {
                [&*own].into_iter().chain(others).collect::<Vec<_>>().join("-")
            }
            _ => name.clone(),
        })
    }

    /// The listed environments that are for no one Python, and so have tests of their own.
    pub fn others(&self) -> impl Iterator<Item = &str> {
        let is_own = |name: &&String| self.sections.contains_key(&format!("testenv:{name}"));
        self.environments.iter().filter(|it| python_of(it).is_none()).filter(is_own).map(|it| &**it)
    }

    /// The lines of a setting that apply to `environment`, which runs on this `python`.
    pub fn lines(&self, environment: &str, python: Option<u32>, keys: &[&str]) -> Vec<String> {
        let is_own = |(name, _): &(&String, &Section)| {
            name.strip_prefix("testenv:")
                .is_some_and(|it| expanded(it).iter().any(|it| it == environment))
        };
        let own = self.sections.iter().filter(is_own).map(|(_, section)| section);
        let mut sections = own.chain(self.sections.get("testenv"));
        let value = sections.find_map(|section| keys.iter().find_map(|key| section.get(*key)));
        let python = python.or(python_of(environment));
        let versions = python
            .iter()
            .flat_map(|it| [format!("py3{it}"), format!("3.{it}"), format!("py3.{it}")]);
        let mut factors: Vec<String> =
            environment.split('-').map(String::from).chain(versions).collect();
        factors.extend(["py", "py3", "linux"].map(String::from));
        let text = self.resolved(value.map_or("", String::as_str), &factors, MAX_DEPTH);
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
    }

    /// Without the lines whose factors do not hold, and with the substitutions made.
    fn resolved(&self, value: &str, factors: &[String], depth: usize) -> String {
        static CONDITION: LazyLock<Regex> =
            LazyLock::new(|| pattern(&[r"^([\w!{},.-]+(?:, +[\w!{},.-]+)*):\s+(.*)"]));
        static SUBSTITUTION: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\{([^{}]*)\}"]));
        let mut text = String::new();
        for line in value.replace("\\\n", " ").lines() {
            match CONDITION.captures(line.trim()) {
                Some(found) if holds(&found[1], factors) => text.extend([&found[2], "\n"]),
                Some(_) => {}
                None => text.extend([line, "\n"]),
            }
        }
        let mut room = MAX_BYTES / (MAX_DEPTH + 1 - depth).pow(3);
        // Twice, since a default may itself be a substitution.
        for _ in 0..2 {
            let substitute = |found: &Captures| {
                let value = if room > 0 {
                    self.substitution(&found[1], factors, depth)
                } else {
                    UNKNOWN.into()
                };
                room = room.saturating_sub(value.len() + 64);
                value
            };
            text = SUBSTITUTION.replace_all(&text, substitute).into_owned();
        }
        text
    }

    fn substitution(&self, name: &str, factors: &[String], depth: usize) -> String {
        if let Some((section, key)) = name.strip_prefix('[').and_then(|it| it.split_once(']')) {
            let value = self.sections.get(section).and_then(|it| it.get(key)).filter(|_| depth > 0);
            return value
                .map_or(UNKNOWN.into(), |it| self.resolved(it, factors, depth - 1).trim().into());
        }
        let (name, default) = name.split_once(':').unwrap_or((name, ""));
        match &*name.replace('_', "") {
            "posargs" => default,
            "env" => default.split_once(':').map_or(UNKNOWN, |(_, default)| default),
            "tty" => default.split_once(':').map_or("", |(_, otherwise)| otherwise),
            "toxinidir" | "toxroot" => ".",
            "envpython" => "python",
            "envbindir" => "bin",
            "/" => "/",
            "" => ":",
            _ => UNKNOWN,
        }
        .into()
    }

    /// Lines of `sh`.
    fn script(&self, environment: &str) -> String {
        let lines = |keys: &[&str]| self.lines(environment, None, keys);
        let mut script = String::new();
        for line in lines(&["setenv", "set_env"]) {
            let (name, value) = line.split_once('=').unwrap_or_default();
            if is_variable_name(name.trim()) {
                script += &format!("export {}={}\n", name.trim(), quote(value.trim()));
            }
        }
        script.extend(
            lines(&["changedir", "change_dir"]).iter().map(|dir| format!("cd {}\n", quote(dir))),
        );
        for line in [lines(&["commands_pre"]), lines(&["commands"])].concat() {
            // tox goes on whatever becomes of a command with a dash before it.
            match line.strip_prefix('-') {
                Some(line) => script += &format!("{line} || true\n"),
                None => script += &format!("{}\n", line.replace(" []", "")),
            }
        }
        script
    }
}

fn is_other_work(environment: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"latest|main|master|dev|tip|nightly|\bmin|lowest|oldest|pypy|graal|jython|^py2|\bpre\b",
            r"lint|flake|doc(?:s|$|-)|mypy|typ|style|format|isort|black|ruff|check|report|bench|fuzz",
            r"postgres|mysql|oracle|\bwin|macos|darwin|^(?:py)?3\.?\d+t\b",
        ])
    });
    OTHER.is_match(environment)
}

fn from_ini(text: &str) -> BTreeMap<String, Section> {
    let mut syntax = IniDefault::default();
    (syntax.multiline, syntax.case_sensitive) = (true, true);
    // A semicolon starts a requirement's marker.
    syntax.inline_comment_symbols = Some(vec!['#']);
    let sections = Ini::new_from_defaults(syntax).read(text.into()).unwrap_or_default();
    let settings = |all: std::collections::HashMap<_, Option<String>>| {
        all.into_iter().map(|(key, value)| (key, value.unwrap_or_default())).collect()
    };
    sections.into_iter().map(|(name, all)| (name, settings(all))).collect()
}

fn from_toml(top: &toml::Table) -> BTreeMap<String, Section> {
    let section = |table: &toml::Table| -> Section {
        table.iter().map(|(key, value)| (key.clone(), as_lines(value))).collect()
    };
    let mut sections = BTreeMap::from([("tox".to_owned(), section(top))]);
    let named = top.get("env").and_then(toml::Value::as_table).into_iter().flatten();
    let named = named.map(|(name, table)| (format!("testenv:{name}"), table));
    for (name, table) in named.chain(top.get("env_run_base").map(|it| ("testenv".into(), it))) {
        sections.extend(table.as_table().map(|table| (name, section(table))));
    }
    sections
}

/// A TOML value as the INI format would have it.
fn as_lines(value: &toml::Value) -> String {
    use toml::Value::{Array, String as Text, Table};
    let word = |word: &toml::Value| match word {
        Text(text) if text.starts_with("{posargs") => text.clone(),
        Text(text) => quote(text),
        Table(it) if it.get("replace").and_then(|it| it.as_str()) == Some("posargs") => {
            let defaults = it.get("default").and_then(|it| it.as_array()).into_iter().flatten();
            crate::text::quote_all(defaults.filter_map(|it| it.as_str()))
        }
        _ => UNKNOWN.into(),
    };
    let line = |item: &toml::Value| match item {
        Array(words) => words.iter().map(word).collect::<Vec<_>>().join(" ") + "\n",
        other => format!("{}\n", other.as_str().unwrap_or(UNKNOWN)),
    };
    match value {
        Array(items) => items.iter().map(line).collect(),
        Table(pairs) => {
            pairs.iter().map(|(name, value)| format!("{name}={}", line(value))).collect()
        }
        other => line(other),
    }
}
