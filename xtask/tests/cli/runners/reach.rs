//! The changed code gets tested, or the report says that it was not.

use super::counts;
use crate::support::{Run, World};
use serde_json::json;

fn manifest(name: &str, more: &str) -> String {
    format!(
        "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2018'\n[lib]\ndoctest = false\n{more}"
    )
}

const TWO: &str = "pub fn two() -> u8 { 2 }\n#[test] fn is_two() { assert_eq!(two(), 2) }\n";

fn notes(run: &Run) -> String {
    run.json()["notes"].to_string()
}

#[test]
fn a_test_behind_a_feature_runs_and_the_others_count_once() {
    let library = "pub fn one() -> u8 { 1 }\n#[test] fn plain() { assert!(one() > 0) }\n\
        #[test] fn old() { panic!() }\n#[cfg(feature = \"exact\")]\nmod exact;\n";
    let world = World::with_change(
        &[
            ("Cargo.toml", &manifest("a", "[features]\nexact = []\nnightly = []")),
            (
                "src/lib.rs",
                &format!("{library}#[cfg(feature = \"nightly\")] compile_error!(\"\");"),
            ),
            ("src/exact.rs", "#[test] fn is_one() { assert_eq!(crate::one(), 1) }"),
        ],
        &[("src/lib.rs", &library.replace("{ 1 }", "{ 2 }"))],
    );
    let run = world.observe(&["main"]).exits(0);
    assert_eq!(run.blames("is_one", "APPLICATION_BUG", true)["suite"], "cargo+features");
    assert_eq!(counts(&run), [1, 2, 0]);
    assert_eq!(run.json()["classifications"].as_array().unwrap().len(), 2);
}

#[test]
fn features_that_do_not_build_together_give_way_to_those_of_the_changed_file() {
    let library = "#[test] fn plain() {}\n#[cfg(feature = \"fast\")]\nmod fast;\n\
        #[cfg(feature = \"gpu\")]\ncompile_error!(\"no such library\");\n";
    let world = World::with_change(
        &[
            ("Cargo.toml", &manifest("a", "[features]\nfast = []\ngpu = []")),
            ("src/lib.rs", library),
            ("src/fast.rs", TWO),
        ],
        &[("src/fast.rs", &TWO.replace("{ 2 }", "{ 3 }"))],
    );
    let run = world.observe(&["main"]).exits(0);
    assert_eq!(run.blames("is_two", "APPLICATION_BUG", true)["culprit"]["path"], "src/fast.rs");
    assert!(notes(&run).contains("Left out the suite cargo+features"), "{}", notes(&run));
}

#[test]
fn each_changed_member_gets_its_own_features() {
    let library =
        |two| format!("#[cfg(feature = \"on\")] #[test] fn is_two() {{ assert_eq!({two}, 2) }}");
    let features = "[features]\non = []\n";
    let world = World::with_change(
        &[
            ("Cargo.toml", &manifest("a", &format!("{features}[workspace]\nmembers = ['b']"))),
            ("b/Cargo.toml", &manifest("b", features)),
            ("src/lib.rs", &library(2)),
            ("b/src/lib.rs", &library(2)),
        ],
        &[("src/lib.rs", &library(3)), ("b/src/lib.rs", &library(3))],
    );
    assert_eq!(counts(&world.observe(&["main", "--reruns", "0"])), [0, 2, 0]);
}

#[test]
fn a_new_test_need_not_hold_under_a_feature_that_the_project_never_tests() {
    let library = "pub const N: u8 = if cfg!(feature = \"big\") { 9 } else { 1 };\n";
    let base = [("Cargo.toml", &*manifest("a", "[features]\nbig = []")), ("src/lib.rs", library)];
    let tested = format!("{library}#[test] fn small() {{ assert_eq!(N, 1) }}");
    let world = World::with_change(&base, &[("src/lib.rs", &tested)]);
    let run = world.observe(&["main", "--gate", "--reruns", "1"]).exits(0);
    assert!(
        notes(&run).contains("small passes, but not in the suite cargo+features"),
        "{}",
        notes(&run)
    );
}

#[test]
fn a_new_feature_that_does_not_compile_fails_the_gate() {
    let world = World::with_change(
        &[("Cargo.toml", &manifest("a", "")), ("src/lib.rs", TWO)],
        &[
            ("Cargo.toml", &manifest("a", "[features]\nnew = []")),
            ("src/lib.rs", &format!("{TWO}#[cfg(feature = \"new\")] const A: u8 = \"\";")),
        ],
    );
    let run = world.observe(&["main", "--gate=change"]).exits(1);
    assert_eq!(run.json()["classifications"][0]["evidence"]["stage"], "build");
}

#[test]
fn a_crate_that_the_workspace_excludes_is_a_suite_unless_it_never_builds() {
    let world = World::with_change(
        &[
            ("Cargo.toml", &manifest("a", "[workspace]\nexclude = ['apart']")),
            ("src/lib.rs", TWO),
            ("apart/b/Cargo.toml", &manifest("b", "")),
            ("apart/b/src/lib.rs", TWO),
            ("apart/chip/Cargo.toml", &manifest("chip", "")),
            ("apart/chip/src/lib.rs", "compile_error!(\"another target\"); #[test] fn t() {}"),
        ],
        &[("apart/b/src/lib.rs", &TWO.replace("{ 2 }", "{ 3 }"))],
    );
    let run = world.observe(&["main", "--gate=change"]).exits(1);
    assert_eq!(run.blames("is_two", "APPLICATION_BUG", true)["path"], "apart/b/src/lib.rs");
    assert!(notes(&run).contains("Left out the suite apart/chip"), "{}", notes(&run));
    assert_eq!(run.json()["result"], "CLASSIFIED");
}

#[test]
fn tests_find_binaries_under_target_and_git_ignores_them() {
    let test = r#"use std::process::Command;
        #[test] fn starts() { assert!(Command::new("target/debug/a").status().unwrap().success()) }
        #[test] fn clean() {
            let status = Command::new("git").args(&["status", "--porcelain"]).output().unwrap();
            assert!(status.status.success() && status.stdout.is_empty(), "{:?}", status)
        }"#;
    let base = [
        ("Cargo.toml", &*manifest("a", "")),
        (".gitignore", "target/\nCargo.lock\n"),
        ("src/lib.rs", ""),
        ("src/main.rs", "fn main() {}"),
        ("tests/a.rs", test),
    ];
    let world = World::with_change(&base, &[("src/lib.rs", "//")]);
    assert_eq!(counts(&world.observe(&["main", "--gate"]).exits(0)), [2, 0, 0]);
}

#[test]
fn a_stale_lock_file_is_told_and_fails_where_ci_forbids_it() {
    let lock = "version = 4\n\n[[package]]\nname = \"a\"\nversion = \"0.1.0\"\n";
    let newer = manifest("a", "").replace("0.1.0", "0.2.0");
    let base = [("Cargo.toml", &*manifest("a", "")), ("Cargo.lock", lock), ("src/lib.rs", TWO)];
    let world = World::with_change(&base, &[("Cargo.toml", &newer)]);
    let run = world.observe(&["main", "--gate"]).exits(0);
    assert!(notes(&run).contains("Cargo.lock is out of date"), "{}", notes(&run));

    let ci = "on: push\njobs: { test: { steps: [{ run: cargo test --locked }] } }";
    world.commit("Check the lock file", &[(".github/workflows/ci.yml", ci)]);
    world.observe(&["main", "--gate=change"]).exits(1).says("--locked");
}

#[test]
fn a_changed_file_that_nothing_built_or_loaded_is_named() {
    let library = "#[cfg(windows)] mod other;\nmod built;\n\
        #[test] fn reads() { std::fs::read(\"read.json\").unwrap(); }";
    let files = ["src/other.rs", "src/built.rs", "read.json", "un read.json"];
    let base = [("Cargo.toml", &*manifest("a", "")), ("src/lib.rs", library), ("gone", "")];
    let world = World::with_change(&[&base[..], &files.map(|it| (it, ""))].concat(), &[]);
    world.git(&["rm", "--quiet", "gone"]);
    world.commit("Edit", &files.map(|it| (it, "//")));
    let is_named = || {
        let run = world.observe(&["main", "--gate"]).exits(0);
        assert_eq!(run.json()["untested"]["files"], json!(["src/other.rs", "un read.json"]));
    };
    is_named();
    // The base is remembered by now, and then the cache has built the change itself.
    is_named();
    world.xtask(&["warm", "--backend", "namespace"]).exits(0);
    is_named();
    let text =
        "Not tested: the change to src/other.rs, un read.json, which no suite built or loaded.";
    world.xtask(&["observe", "main", "--backend", "namespace"]).exits(0).says(text);
}
