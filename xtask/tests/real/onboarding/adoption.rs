//! Runs the commands of docs/onboarding.md. Every test compiles the crate, so they take turns
//! with one target directory.

use super::clone::RAN;
use crate::support::{Run, World};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

const PAGE: &str = include_str!("../../../../docs/onboarding.md");
const SHOP: &str = "pub fn total() -> u8 {\n    3\n}\n\n#[test]\nfn adds() {\n    assert_eq!(total(), 1 + 2);\n}\n";
const PACKAGE: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";

static TARGET_DIR: Mutex<()> = Mutex::new(());

/// The commands of one section of the page.
fn blocks_under(heading: &str) -> Vec<&'static str> {
    let rest = PAGE.split_once(&format!("\n## {heading}\n")).unwrap().1;
    let section = rest.split("\n## ").next().unwrap();
    section.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0).collect()
}

/// A machine on which `$TOOL` is a git repository of this checkout's files.
struct Machine {
    world: World,
    _turn: MutexGuard<'static, ()>,
}

impl Machine {
    fn new() -> Self {
        let turn = TARGET_DIR.lock().unwrap_or_else(PoisonError::into_inner);
        let mut world = World::new();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("adoption");
        let (dir, shared) = (world.dir.display().to_string(), shared.display());
        world.set("CARGO_HOME", format!("{shared}/cargo-home"));
        world.set("CARGO_TARGET_DIR", format!("{shared}/target"));
        world.set("CARGO_INCREMENTAL", "0");
        // The page's config tries smolvm first, and only the microVM tests may boot it.
        let dirs = world.env["PATH"].split(':');
        let path: Vec<&str> = dirs.filter(|dir| !Path::new(dir).join("smolvm").exists()).collect();
        world.set("PATH", path.join(":"));
        world.set("CARGO_INSTALL_ROOT", &dir).set("TOOL", format!("file://{dir}/tool"));
        world.set("CHECKOUT", concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        let copy = r#"mkdir ../tool; cp -R "$CHECKOUT"/Cargo.* "$CHECKOUT"/README.md "$CHECKOUT"/xtask ../tool"#;
        world.sh(copy).exits(0);
        world.sh("cd ../tool; git init -q; git add --all; git commit -qm Tool").exits(0);
        world.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git").exits(0);
        Self { world, _turn: turn }
    }

    /// With the binary under test as `xtask`, where the way it was installed is not the point.
    fn with_binary() -> Self {
        let machine = Self::new();
        std::os::unix::fs::symlink(crate::support::XTASK, machine.world.dir.join("bin/xtask"))
            .unwrap();
        machine
    }

    #[track_caller]
    fn follow(&self, heading: &str) -> Run {
        self.world.sh(blocks_under(heading)[0]).exits(0)
    }

    fn publish(&self, files: &[(&str, &str)]) {
        self.world.commit("Start", files);
        self.world.push("-u origin main").exits(0);
    }

    #[track_caller]
    fn blocks_a_bad_push(&self, file: &str) {
        let world = &self.world;
        world.push("origin main").exits(0);
        world.commit("Break", &[(file, &world.text_of(file).replace('3', "4"))]);
        world.push("origin main").exits(1).says(RAN).says("adds").says("push blocked");
        assert_eq!(world.leftovers(), [] as [&Path; 0]);
    }
}

#[test]
fn a_node_repository_adopts_a_binary_installed_from_git() {
    let machine = Machine::new();
    machine.follow("Install the binary");
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('./total'), 1 + 2));";
    machine.publish(&[
        ("package.json", r#"{ "name": "shop", "scripts": { "test": "node --test" } }"#),
        ("total.js", "module.exports = 3;\n"),
        ("total.test.js", test),
    ]);
    machine.world.sh(blocks_under("Make a sandboxed push")[1]).exits(0).says("PASSED").says(RAN);
    machine.blocks_a_bad_push("total.js");
}

#[test]
fn a_binary_from_the_package_archive_goes_from_a_first_push_to_a_fix() {
    let mut machine = Machine::new();
    let world = &mut machine.world;
    let package = r#"cd ../tool; cargo package --quiet --no-verify; cd ..; rm -rf tool
        mkdir practice; mv "$CARGO_TARGET_DIR"/package/xtask-observe-*.crate practice"#;
    world.sh(package).exits(0);
    world.repo = world.dir.join("practice");
    world.sh(blocks_under("Install the binary")[1]).exits(0);
    world.sh("rm -rf xtask-observe-*").exits(0);

    let [project, adopt] = blocks_under("Make a sandboxed push")[..] else { panic!() };
    world.sh(project).exits(0);
    world.repo.push("shop");
    world.sh(adopt).exits(0).says(RAN).says("Safe to push.");

    let [spoil, look, mend, apply] = blocks_under("Fix a red run")[..] else { panic!() };
    world.sh(spoil).exits(1).says("Do not push: 1 failure to fix first.");
    let session = format!("{} <<'TYPED'\n{mend}TYPED\n", look.trim_end());
    world
        .sh(&session)
        .exits(0)
        .says("With the change")
        .says("test result: ok")
        .says("1 file (src/lib.rs)");
    world.sh(apply).exits(0).says(RAN).says("Safe to push.");
    assert_eq!(world.leftovers(), [] as [&Path; 0]);
}

#[test]
fn a_fresh_workspace_adopts_it_and_a_teammate_joins() {
    let mut machine = Machine::with_binary();
    let workspace = "[workspace]\nmembers = ['shop']\nresolver = '2'\n";
    machine.publish(&[
        ("Cargo.toml", workspace),
        ("shop/Cargo.toml", PACKAGE),
        ("shop/src/lib.rs", SHOP),
    ]);
    machine.follow("Add it to a Cargo repository").says("PASSED").says(RAN);

    machine
        .world
        .sh("git push -q; rm ../bin/xtask; git clone -q ../remote.git '../their clone'")
        .exits(0);
    machine.world.repo = machine.world.dir.join("their clone");
    machine.follow("Join a repository that uses it").says("PASSED").says(RAN);
    machine.world.write("xtask/src/main.rs", "the hook never compiles this");
    machine.blocks_a_bad_push("shop/src/lib.rs");
}

#[test]
fn an_existing_xtask_keeps_its_commands_and_gains_ours() {
    let machine = Machine::with_binary();
    let (world, manifest) = (&machine.world, PACKAGE.replace("shop", "xtask") + "[dependencies]\n");
    let own = "fn main() -> Result<(), String> {\n    Err(\"their own\".into())\n}\n";
    machine.publish(&[
        ("Cargo.toml", "[workspace]\nmembers = ['shop', 'xtask']\nresolver = '2'\n"),
        (".cargo/config.toml", "[alias]\nxtask = 'run --package xtask --'\n"),
        ("shop/Cargo.toml", PACKAGE),
        ("shop/src/lib.rs", SHOP),
        ("xtask/Cargo.toml", &manifest),
        ("xtask/src/main.rs", own),
    ]);
    let printed =
        machine.follow("Add it to a repository that has an xtask").says("off `members`").stdout;
    let blocks: Vec<&str> =
        printed.split("\n\n").filter(|block| block.starts_with("    ")).collect();
    let [dependency, main, alias] = blocks[..] else { panic!("{printed}") };
    world.write(
        "xtask/Cargo.toml",
        &format!("{manifest}{dependency}\n[workspace]\n[profile.dev]\ndebug = false\n"),
    );
    world.write("xtask/src/main.rs", &(own.replace("main", "own_main") + main));
    world.write(".cargo/config.toml", &format!("[alias]\n{alias}\n"));
    world.write("Cargo.toml", &world.text_of("Cargo.toml").replace(", 'xtask'", ""));

    world.sh("cargo xtask dist").exits(1).says("their own");
    world.commit("Adopt", &[]);
    world.sh("cargo xtask -C shop observe; cargo xtask hook install").exits(0).says("PASSED");
    machine.blocks_a_bad_push("shop/src/lib.rs");
}
