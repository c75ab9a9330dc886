//! Credentials in a real microVM, in one boot.

use super::model::{Model, Reply};
use super::{KEY, REFRESH_TOKEN, broken_project, offline, tools_dir, use_login};
use crate::support::Run;
use std::process::Command;

/// From the range reserved for documentation. A microVM may not reach the host's loopback.
const MODEL_ADDRESS: &str = "198.51.100.7";
const AWKWARD: &str = "a 'b' \"c\" $HOME `d` \\ \n\tné 日本 \n";

const SCRIPT: &str = r#"#!/bin/sh
echo "bytes=$(printf %s "$AI_REVIEW_NOTE" | od -An -v -tx1 | tr -d ' \n')."
echo "home=$(cd && find . -path './.codex/*' -type f | sort | xargs)."
echo "env files=$(grep -rls 'AI_REVIEW_NOTE[=]' /observe /secrets "$HOME/.." --exclude-dir=tools | wc -l)."
cat ~/.codex/auth.json | tr a-z A-Z
codex exec --skip-git-repo-check Classify </dev/null
"#;

#[test]
fn the_env_file_round_trips_and_a_copied_login_authenticates() {
    offline(|| {
        let add = format!("PATH=$PATH:/usr/sbin ip address add {MODEL_ADDRESS}/32 dev lo");
        Run::of(Command::new("sh").args(["-c", &add])).exits(0);
        let model =
            Model::start_at(&format!("{MODEL_ADDRESS}:0"), &[Reply::Say("Logged in.".into())]);
        let mut world = broken_project();
        use_login(&mut world, "codex", &model);
        world.set("AI_REVIEW_NOTE", AWKWARD).set("SMOLVM_VM_UID_DROP", "off");
        world.write("ci/dispatch", SCRIPT);

        // Unpacking is slow under emulation and has a test of its own, so the cache starts full.
        let package = tools_dir().join("ai/codex");
        let pin = std::fs::read_to_string(package.join("pin")).unwrap();
        let cache = world.home.join(".cache/xtask-observe/clis-v1");
        std::fs::create_dir_all(&cache).unwrap();
        let name = pin.trim().trim_start_matches('@').replace(['/', '@'], "-");
        std::os::unix::fs::symlink(package, cache.join(name)).unwrap();

        let image = format!("{}/guest/", tools_dir().display());
        let guest = ["--backend", "smolvm", "--image", &image, "--cpus", "1", "--mem", "2048"];
        let run = world
            .xtask(&[&["observe", "main", "--dispatcher", "ci/dispatch"], &guest[..]].concat());
        let bytes: String = AWKWARD.bytes().map(|byte| format!("{byte:02x}")).collect();
        run.exits(0)
            .says(&format!("bytes={bytes}."))
            .says("home=./.codex/auth.json ./.codex/config.toml.")
            .says("env files=0.")
            .says(&KEY.to_uppercase())
            .never_says(&REFRESH_TOKEN.to_uppercase())
            .says("Logged in.");
        assert!(model.requests()[0].head.contains(KEY));
        assert!(world.leftovers().is_empty());
    });
}
