//! The text of the hook's file.

use super::copy;
use crate::config::BackendName;
use crate::model::label;
use crate::text::{pattern, quote};
use camino::Utf8Path;
use regex_lite::NoExpand;

const TEMPLATE: &str = include_str!("pre-push.sh");
const SIGNATURE: &str = "# xtask-observe hook:";
const ARM_END: &str = " ;; # observed";
const RUN_PREVIOUS: &str = r#""$0.before-observe""#;
/// How a hook of the first release starts the tool: through the alias, after a notice, or by a path.
const DIRECT_CALL: &str = r"(echo 'observe: starting[^']*' >&2[;\s]+)?((cd ('[^']*'|\S+) && )?cargo xtask|'/[^']*'|/\S+) hook run";

pub fn is_ours(text: &str) -> bool {
    text.contains(SIGNATURE)
}

/// The arguments that name `backend`, after a space.
pub fn flag(backend: Option<BackendName>) -> String {
    backend.map_or(String::new(), |name| format!(" --backend {}", label(name)))
}

/// One line of `sh` that passes the hook's arguments on.
pub fn call(backend: Option<BackendName>) -> String {
    format!(r#"{} hook run{} "$@""#, copy::COMMAND, flag(backend))
}

/// Whether these lines of a script, or of a manager's config, start the tool through cargo.
pub fn compiles(lines: &str) -> bool {
    let code = lines.lines().filter(|line| !line.trim_start().starts_with('#'));
    Vec::from_iter(code.flat_map(str::split_whitespace)).join(" ").contains("cargo xtask hook run")
}

/// Our hook, with this repository's call made to the copy.
pub fn calling_the_copy(text: &str, git_dir: &Utf8Path) -> String {
    let own = own_lines(text, git_dir);
    if own.is_empty() || own.contains(copy::COMMAND) {
        return text.into();
    }
    let call = pattern(&[DIRECT_CALL]);
    text.replace(&own, &call.replace(&own, NoExpand(&format!("{} hook run", copy::COMMAND))))
}

/// The part of our hook that serves this repository.
pub fn own_lines(text: &str, git_dir: &Utf8Path) -> String {
    match arms(text, git_dir) {
        (own, others) if own.is_empty() && others.is_empty() => text.into(),
        (own, _) => own.join("\n"),
    }
}

pub fn for_one_repository(previous: &str, call: &str) -> String {
    filled(previous, &format!("  {call}"))
}

/// For a hooks directory that all of a user's repositories share. It leaves the others alone.
pub fn for_shared_directory(previous: &str, arms: &[String]) -> String {
    let subject = r#""$(git rev-parse --path-format=absolute --git-common-dir)""#;
    // A repository that has moved no longer has its line, but it still has its copy.
    let moved = format!("    *) [ ! -x {} ] || {} ;;", copy::COMMAND, call(None));
    filled(previous, &format!("  case {subject} in\n{}\n{moved}\n  esac", arms.join("\n")))
}

pub fn arm(git_dir: &Utf8Path, call: &str) -> String {
    format!("{}{call}{ARM_END}", arm_start(git_dir))
}

/// The shared hook's lines for this repository, and those for the others.
pub fn arms(text: &str, git_dir: &Utf8Path) -> (Vec<String>, Vec<String>) {
    let arms = text.lines().filter(|line| line.ends_with(ARM_END)).map(str::to_owned);
    arms.partition(|line| line.starts_with(&arm_start(git_dir)))
}

fn arm_start(git_dir: &Utf8Path) -> String {
    format!("    {}) ", quote(git_dir.as_str()))
}

fn filled(previous: &str, observe: &str) -> String {
    TEMPLATE.replace("@PREVIOUS@", previous).replace("@OBSERVE@", observe)
}

/// How to run the hook that was there, once it is renamed. `None` if that would break it.
pub fn previous_call(text: &str) -> Option<String> {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let own_name =
        r#"basename[^\n]*(\$\{?(0|BASH_SOURCE)|argv\[0\]|__file__)|\$\{0##|argv\[0\]\)\.name"#;
    if !pattern(&[own_name]).is_match(text) {
        return Some(RUN_PREVIOUS.into());
    }
    // One script often serves every hook, and goes by its name. Sourcing it keeps `$0`.
    let interpreter = text.lines().next()?.strip_prefix("#!")?.trim();
    let is_shell = interpreter.split([' ', '/']).any(|word| ["sh", "bash", "dash"].contains(&word));
    if !is_shell || has(&["BASH_SOURCE", "readlink", "realpath"]) {
        return None;
    }
    Some(format!(r#"{interpreter} -c '. {RUN_PREVIOUS}' "$0""#))
}
