//! Which of the Cargo commands that a project declares we run.

use super::features::named;
use super::install::has_default_members;
use crate::ecosystems::Project;
use crate::ecosystems::declared::{Breadth, Declarations, Role};
use crate::ecosystems::shell::{Command, Word, words};

pub const DECLARATIONS: Declarations =
    Declarations { tasks: &[], adopt, keeps_to_a_job: false, role };

/// With any of these it is not for this machine, or runs no test.
const UNFIT: &str = "--target --no-run --bench --benches --archive-file";
/// With any of these it tests a part.
const NARROWING: &str =
    "-p --package --test --bin --example --examples --manifest-path --ignored -E";
/// A part that has none of these is among the tests of the whole.
const WIDENING: &str = "--features -F --all-features --no-default-features --example --examples \
    --manifest-path --ignored --include-ignored";
const OPTIONS: &str = "--features -F --exclude --profile -P --cargo-profile --color -j --jobs \
    --test-threads --skip --retries --partition";

fn adopt(project: &Project, command: &Command) -> Option<(Command, Breadth)> {
    let is_for_all = command.has(&["--all", "--workspace"]) || !has_default_members(project);
    let noise = "+stable --all --workspace --lib --bins --tests --doc --nocapture --no-capture -v \
        --verbose -q --quiet --no-fail-fast";
    let mut command = command.without(&words(noise), &["--partition"]);
    let subcommand = match (command.program(), command.word(1), command.word(2)) {
        ("cargo", "test", _) => 1,
        ("cargo", "nextest", "run") => 2,
        _ => return None,
    };
    if command.has(&words(UNFIT)) || command.words.iter().any(|word| word.text.starts_with("-Z")) {
        return None;
    }
    command.words.pop_if(|word| word.text == "--");
    let has_filter = command.from(subcommand).operands(&words(OPTIONS)).next().is_some();
    if has_filter || command.has(&words(NARROWING)) {
        let gist = command.bare_line();
        return command.has(&words(WIDENING)).then_some((command, Breadth::Part(gist)));
    }
    if is_for_all {
        command.words.insert(subcommand + 1, Word::literal("--workspace"));
    }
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
