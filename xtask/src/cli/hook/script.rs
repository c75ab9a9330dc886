//! The text of the hook's file.

use crate::cli::tool::Tool;
use crate::config::BackendName;
use crate::model::label;
use crate::text::quote;
use camino::Utf8Path;

const TEMPLATE: &str = include_str!("pre-push.sh");
const SIGNATURE: &str = "# xtask-observe hook:";
const ARM_END: &str = " ;; # observed";
const RUN_PREVIOUS: &str = r#""$0.before-observe""#;
/// `cargo run --quiet` says nothing while it waits.
const NOTICE: &str = "echo 'observe: starting cargo xtask, which may first compile, or wait for \
                      the lock of another build' >&2";

pub fn is_ours(text: &str) -> bool {
    text.contains(SIGNATURE)
}

/// The command that tests a push, without the remote's name and URL.
pub fn hook_run(tool: &Tool, backend: Option<BackendName>) -> String {
    let backend = backend.map_or(String::new(), |name| format!(" --backend {}", label(name)));
    format!("{} hook run{backend}", tool.command())
}

/// One line of `sh` that passes the hook's arguments on.
pub fn call(tool: &Tool, backend: Option<BackendName>) -> String {
    let call = format!(r#"{} "$@""#, hook_run(tool, backend));
    match tool {
        Tool::Alias(_) => format!("{NOTICE}; {call}"),
        Tool::Binary(_) => call,
    }
}

pub fn for_one_repository(previous: &str, call: &str) -> String {
    filled(previous, &format!("  {}", call.replace(">&2; ", ">&2\n  ")))
}

/// For a hooks directory that all of a user's repositories share. It leaves the others alone.
pub fn for_shared_directory(previous: &str, arms: &[String]) -> String {
    let subject = r#""$(git rev-parse --path-format=absolute --git-common-dir)""#;
    filled(previous, &format!("  case {subject} in\n{}\n  esac", arms.join("\n")))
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
    if !regex_lite::Regex::new(own_name).is_ok_and(|pattern| pattern.is_match(text)) {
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
