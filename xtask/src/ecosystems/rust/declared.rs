//! Which of the Cargo commands that a project declares we run.

use super::features::named;
use crate::ecosystems::Project;
use crate::ecosystems::declared::{Breadth, Declarations, Role};
use crate::ecosystems::shell::{Command, Word, words};

pub const DECLARATIONS: Declarations = Declarations { tasks: &[], adopt, role };

/// With any of these it tests a part, or for another machine.
const NARROWING: &str = "-p --package --test --bin --example --bench --benches --doc --target \
    --manifest-path --no-run -Z --ignored --partition -E --archive-file";
const OPTIONS: &str = "--features -F --exclude --profile -P --cargo-profile --color -j --jobs \
    --test-threads --skip --retries";

fn adopt(_: &Project, command: &Command) -> Option<(Command, Breadth)> {
    let mut command = command.without(
        &words(
            "+stable --all --workspace --lib --bins --tests --examples --nocapture --no-capture -v --verbose -q --quiet --no-fail-fast",
        ),
        &[],
    );
    let subcommand = match (command.program(), command.word(1), command.word(2)) {
        ("cargo", "test", _) => 1,
        ("cargo", "nextest", "run") => 2,
        _ => return None,
    };
    let has_filter = command.from(subcommand).operands(&words(OPTIONS)).next().is_some();
    let is_unstable = command.words.iter().any(|word| word.text.starts_with("-Z"));
    if has_filter || is_unstable || command.has(&words(NARROWING)) {
        return None;
    }
    command.words.insert(subcommand + 1, Word::literal("--workspace"));
    command.words.pop_if(|word| word.text == "--");
    let features = match command.has(&["--all-features"]) {
        true => 1000,
        false => {
            named(&command).len() + 100 * usize::from(!command.has(&["--no-default-features"]))
        }
    };
    // Of two that build the same, the one that builds sooner.
    let is_plain = !command.has(&["--release", "-r"]) && command.prefix.is_empty();
    let is_default = !command.has(&["--all-features", "--no-default-features", "--features", "-F"]);
    let breadth = if is_default { Breadth::Default } else { Breadth::Whole };
    Some((command, breadth(2 * features + usize::from(is_plain))))
}

fn role(_: &Project, command: &Command) -> Role {
    match (command.program(), command.word(1)) {
        ("rustup", _) | ("cargo", "fetch" | "install" | "clean") => Role::Provision,
        _ => Role::Other,
    }
}
