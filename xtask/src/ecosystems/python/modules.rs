//! Our own Python modules, and how a command comes to load them.

use crate::ecosystems::Command;

pub const PYTHON_EVENTS: (&str, &str) =
    ("observe_events.py", include_str!("guest/observe_events.py"));

/// The place of `-m module` in a Python command, or of the script if `coverage run` starts it.
pub fn python_module(command: &Command, module: &str) -> Option<usize> {
    let is_python = command.program().starts_with("python") || command.program() == "coverage";
    (1..command.words.len())
        .find(|&at| is_python && command.word(at - 1) == "-m" && command.word(at) == module)
}

/// Lets Python find our modules in `line`, even if `command` sets its own search path.
pub fn with_our_modules(command: &Command, mut line: String) -> String {
    if let Some(own) = command.prefix.iter().find(|word| word.source.starts_with("PYTHONPATH=")) {
        line = line.replacen(&own.source, &format!("{}:\"$PYTHONPATH\"", own.source), 1);
    }
    format!("export PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}$OBSERVE_FILES\"\n{line}")
}
