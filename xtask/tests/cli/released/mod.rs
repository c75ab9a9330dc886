//! What users stored with the release at 77016da. That release wrote the hook, the report, the head
//! of the config, and the warm cache's manifest and layout.

use crate::onboarding::alias::with_alias;
use crate::onboarding::clone::RAN;
use crate::support::boundary::Boundary;
use crate::support::{World, XTASK};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::os::unix::fs::{MetadataExt, symlink};

const CONFIG: &str = ".cargo/observe.toml";
const HOOK: &str = ".git/hooks/pre-push";
const ALIAS_HOOK: &str = include_str!("pre-push");
const WARM_MANIFEST: &str =
    r#"{"commit":"@","tree":"@","set_up":["006f03315416"],"lfs_pointers":[],"bytes":57344}"#;

#[test]
fn a_config_with_every_key_runs_its_suite() {
    let suite = r#"mkdir reports; name=$(cat installed service)-$COLOUR-${#CORP_TOKEN}
        echo "<testsuite><testcase name='"$name"'><failure/></testcase></testsuite>" >reports/a.xml"#;
    let base = [(CONFIG, include_str!("observe.toml")), ("web/run-tests", "")];
    let mut world = World::with_change(&base, &[("web/run-tests", suite)]);
    world.program("smolvm", "exit 1");
    world.set("CORP_TOKEN", "made-up");
    let run = world.xtask(&["observe", "main", "--json-only", "--gate", "--trust-config"]).exits(1);
    assert_eq!(run.entry("ready up-teal-7")["suite"], "web");
}

/// Asserts that `new` has every value of `old`, in the same place.
fn assert_keeps(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, old)| assert_keeps(old, &new[key], &format!("{place}.{key}"))),
        Value::Array(items) => {
            assert_eq!(Some(items.len()), new.as_array().map(Vec::len), "{place}");
            items.iter().zip(0..).for_each(|(old, index)| assert_keeps(old, &new[index], place));
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn a_report_is_read_whole_and_gates() {
    let (world, saved) = (World::new(), include_str!("report.json"));
    world.write("report.json", saved);
    let run = world.xtask(&["observe", "--json-in=report.json", "--json-only", "--gate=change"]);
    assert_keeps(&serde_json::from_str(saved).unwrap(), &run.exits(1).json(), "");
}

#[test]
fn a_hook_that_calls_the_alias_guards_a_push_and_then_compiles_nothing() {
    let world = with_alias();
    world.write(HOOK, &format!("{ALIAS_HOOK}# The user's own line.\n"));
    world.push("origin red").exits(1).says(RAN).says("from now on the hook runs a copy");
    world.write("xtask/src/main.rs", "does not compile");
    world.push("origin red").exits(1).says("break tests").never_says("starting cargo xtask");
    assert!(world.text_of(HOOK).ends_with("own line.\n"));
    world.xtask(&["hook", "uninstall"]).exits(0).says("Removed");
}

#[test]
fn a_hook_that_calls_a_binary_keeps_its_backend_and_the_hook_before_it() {
    let world = World::published();
    world.commit("Drop the backends", &[(CONFIG, "[[suite]]\ntest = './test.sh'\n")]);
    world.push("origin main").exits(0);
    world.branch("red", "main", "broken");
    let lines = ALIAS_HOOK.lines().filter(|line| !line.contains("starting cargo xtask"));
    let call = format!("'{XTASK}' hook run --backend namespace");
    world.write(HOOK, &Vec::from_iter(lines).join("\n").replace("cargo xtask hook run", &call));
    world.write(format!("{HOOK}.before-observe"), "#!/bin/sh\necho the earlier hook\n");
    for _ in 0..2 {
        world.push("origin red").exits(1).says(RAN).says("the earlier hook");
        assert!(!world.text_of(HOOK).contains(XTASK));
    }
}

#[test]
fn a_warm_cache_gives_its_compiler_output_and_loses_the_login_that_set_up_left() {
    let config = "[[suite]]\nsetup = 'echo $MY_TOKEN > ~/.login; echo $MY_TOKEN > .saved'\n\
                  test = 'cat $OBSERVE_STATE/go-build/log ~/.login .saved'\n";
    let world = World::new();
    let commit = world.commit("Start", &[(CONFIG, config)]);
    let toolchain = ["python3", "node", "go"].map(|name| {
        world.program(name, "");
        format!("{}/bin/{name} 11", world.dir.display())
    });
    // Only a guest can tell whom its files belong to here.
    Boundary::namespace().run(&world, &["warm"]).exits(0);
    let newest = world.sh("echo ~/.cache/*/warm-v1/*/layers/state").stdout;
    let uid = std::fs::metadata(newest.trim()).unwrap().uid();
    let owner = Some(uid).filter(|&uid| uid != world.dir.metadata().unwrap().uid());
    world.xtask(&["clean"]).exits(0);

    let key = format!(
        "{}/.git\nNamespace Owner({owner:?})\n{}",
        world.repo.display(),
        toolchain.concat()
    );
    let key: String = Sha256::digest(key)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let entry = world.home.join(format!(".cache/xtask-observe/warm-v1/{key}-{:024}", 1));
    for (path, content) in [
        ("manifest.json", &*WARM_MANIFEST.replace('@', &commit)),
        ("layers/workspace/.cargo/observe.toml", config),
        ("layers/workspace/.saved", "made-up-token\n"),
        ("layers/state/home/.login", "made-up-token\n"),
        ("layers/state/006f03315416/go-build/log", "built long ago\n"),
    ] {
        world.write(entry.join(path), content);
    }
    let of_the_user = world.home.join("documents/letter");
    world.write(&of_the_user, "");
    symlink(of_the_user.parent().unwrap(), entry.join("layers/state/home/link")).unwrap();
    world.sh(&format!("chown -R {uid} {}/layers", entry.display())).exits(0);

    for _ in 0..2 {
        world
            .observe(&["-v", "--gate", "--all"])
            .exits(0)
            .says("built long ago")
            .never_says("made-up");
        world.sh("grep -r made-up ~/.cache").exits(1);
    }
    assert!(of_the_user.exists(), "the migration followed a guest's link");
}
