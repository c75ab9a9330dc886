//! docs/commands.md is the output of `--help`.

use crate::support::World;

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --test cli command_reference";

fn help(world: &World, command: &[&str]) -> String {
    let text = world.xtask(&[command, &["-h"]].concat()).exits(0).stdout;
    text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

pub fn subcommands(world: &World, command: &[&str]) -> Vec<String> {
    let help = help(world, command);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

fn sections(world: &World, command: &[&str]) -> String {
    let title = [&["xtask"], command].concat().join(" ");
    let below = subcommands(world, command).into_iter();
    let below: String = below.map(|name| sections(world, &[command, &[&name]].concat())).collect();
    format!("\n## {title}\n\n```text\n{}```\n{below}", help(world, command))
}

#[test]
fn the_command_reference_is_in_step_with_the_help() {
    let page = format!(
        "# Commands\n\nWith an installed binary, write `xtask` for `cargo xtask`. This page is the \
         tool's own help, and\n`{REGENERATE}` writes it again.\n{}",
        sections(&World::new(), &[])
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale: {REGENERATE}"
    );
}

#[test]
fn completions_are_for_a_known_shell() {
    let world = World::new();
    world.xtask(&["completions", "ZSH"]).exits(0).says("#compdef xtask").says("--junit-out");
    world.xtask(&["completions", "csh"]).exits(2).says("fish");
}
