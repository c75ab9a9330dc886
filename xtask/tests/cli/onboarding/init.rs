//! What `init` writes. The second tier builds and runs it.

use crate::support::{Run, World};

const TOOL: &str = "https://git.example.com/tools/observe.git";
const WORKSPACE: &str =
    "[workspace] # ours\nmembers = [\n  \"shop\", # first\n]\nresolver = \"2\"\n";

fn workspace() -> World {
    let world = World::new();
    let package = "[package]\nname = 'shop'\nedition = '2021'\n";
    world.commit(
        "Start",
        &[("Cargo.toml", WORKSPACE), ("shop/Cargo.toml", package), ("shop/src/lib.rs", "")],
    );
    world
}

fn write_only(world: &World, flags: &[&str]) -> Run {
    world.xtask(&[&["init", "--no-run-suite"], flags].concat())
}

fn keys(world: &World) -> String {
    let config = world.text_of(".cargo/observe.toml");
    config
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .into()
}

#[test]
fn the_config_has_no_key_but_the_weaker_backend_when_that_is_asked_for() {
    let world = workspace();
    world.xtask(&["-C", "shop", "init", "--no-run-suite"]).exits(0).says("--git URL");
    assert_eq!(keys(&world), "");
    assert_eq!(world.git(&["status", "--short"]), "?? .cargo/");

    write_only(&world, &["--backend", "namespace"]).exits(0).says("edited");
    write_only(&world, &["--backend", "smolvm"]).exits(0).says("kept");
    assert_eq!(keys(&world), "[sandbox]\nbackends = [\"smolvm\", \"namespace\"]");
    assert!(world.leftovers().is_empty());
}

#[test]
fn an_edit_approves_nothing_that_was_in_the_config_before() {
    let world =
        World::with_change(&[], &[(".cargo/observe.toml", "sandbox.allow_hosts = ['a.test']")]);
    write_only(&world, &["--backend", "namespace"]).exits(0).says("edited");
    world.observe(&["--", "true"]).exits(2).says("not approved");
}

#[test]
fn its_author_need_not_approve_the_config_that_init_wrote() {
    let world = workspace();
    write_only(&world, &["--backend", "namespace"]).exits(0);
    world.commit("Adopt", &[]);
    world.observe(&["HEAD~", "--", "true"]).exits(0);
}

#[test]
fn a_repository_without_tests_gets_a_config_to_fill_in() {
    let world = World::new();
    super::proof::hide_smolvm(&world);
    world
        .xtask(&["init", "--git", TOOL, "--backend=namespace"])
        .exits(125)
        .says("no test suite")
        .says("installed binary");
    assert!(world.text_of(".cargo/observe.toml").contains("# [[suite]]"));
    assert!(!world.repo.join("xtask").exists());
}

#[test]
fn the_alias_is_added_without_disturbing_any_file() {
    let world = workspace();
    let before =
        "\u{feff}# ours\r\n[alias]\r\nb   = 'build' # short\r\n\r\n[build]\r\njobs = 2\r\n";
    world.write(".cargo/config.toml", before);
    write_only(&world, &["--git", TOOL]).exits(0);
    let alias = "xtask = \"run --manifest-path xtask/Cargo.toml --\"\r\n";
    assert_eq!(
        world.text_of(".cargo/config.toml"),
        before.replace("short\r\n", &format!("short\r\n{alias}"))
    );
    assert_eq!(world.text_of("Cargo.toml"), WORKSPACE);
    assert!(
        world
            .text_of("xtask/Cargo.toml")
            .contains(&format!("xtask-observe = {{ git = \"{TOOL}\" }}"))
    );

    // Earlier releases wrote the second.
    for alias in [alias, &alias.replace("run", "run --quiet")] {
        world.commit("Adopt", &[(".cargo/config.toml", &format!("[alias]\r\n{alias}"))]);
        write_only(&world, &["--git", TOOL]).exits(0).says("has the tool already");
        assert_eq!(world.git(&["status", "--short"]), "");
    }
}

#[test]
fn the_tool_s_lock_file_is_committed_in_a_library_that_ignores_its_own() {
    let world = workspace();
    world.commit("Ignore", &[(".gitignore", "Cargo.lock\n")]);
    write_only(&world, &["--git", TOOL]).exits(0);
    world.commit("Adopt", &[("Cargo.lock", ""), ("xtask/Cargo.lock", "")]);
    assert_eq!(world.git(&["ls-files", "*.lock"]), "xtask/Cargo.lock");
}

#[test]
fn a_workspace_that_takes_in_every_directory_excludes_the_xtask() {
    let world = workspace();
    world.write("Cargo.toml", &WORKSPACE.replace("shop", "[sx]*"));
    write_only(&world, &["--path", env!("CARGO_MANIFEST_DIR")]).exits(0);
    world.sh("cargo metadata --offline --format-version 1").exits(0).never_says("xtask");
}

#[test]
fn an_existing_xtask_gets_lines_that_cover_every_command() {
    let world = workspace();
    world.commit("Add ours", &[("xtask/Cargo.toml", "[package]\nname = 'xtask'\n")]);
    let run = write_only(&world, &["--git", TOOL]).exits(0).says("xtask_observe::main()");
    for name in super::reference::subcommands(&world, &[]) {
        assert!(run.shows(&format!("\"{name}\"")), "{name}");
    }
    assert_eq!(world.git(&["status", "--short", "-uall"]), "?? .cargo/observe.toml");
    assert!(world.text_of(".cargo/observe.toml").contains("allow_hosts = [\"git.example.com\"]"));
}

#[test]
fn bad_input_changes_nothing() {
    let world = workspace();
    write_only(&world, &["--path", "shop"]).exits(2).says("does not hold");
    world.commit("Garble", &[(".cargo/config.toml", "[alias")]);
    write_only(&world, &["--git", TOOL]).exits(2).says("not valid TOML");
    assert_eq!(world.git(&["status", "--short"]), "");
}
