//! Credentials in a real microVM.

use super::model::{Model, Reply};
use super::{KEY, REFRESH_TOKEN, broken_project, tools_dir, use_login};
use crate::microvm::{allow_for_emulation, with_registry};
use crate::support::{Run, World};

const AWKWARD: &str = "a 'b' \"c\" $HOME `d` \\ \n\tné 日本 \n";
/// It travels in no header, so it crosses, and shows that the search can find a secret.
const CONTROL: &str = "made-up-control-key-40c1";

/// Prints, in capitals that no masking hides, every made-up secret that the guest has.
const SEARCH: &str = r#"{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/cmdline; umount /secrets
  find /secrets /observe /state /run /tmp /workspace /root -type f -size -2000k -exec cat {} +
} 2>/dev/null | grep -ao 'made-u[p]-[a-z0-9-]*' | sort -u | tr a-z A-Z | xargs -I@ echo found @."#;

const SCRIPT: &str = r#"#!/bin/sh
echo "bytes=$(printf %s "$AI_REVIEW_NOTE" | od -An -v -tx1 | tr -d ' \n')."
echo "home=$(cd && find . -path './.codex/*' -type f | sort | xargs)."
echo "env files=$(grep -rls 'AI_REVIEW_NOTE[=]' /observe /secrets "$HOME/.." --exclude-dir=tools | wc -l)."
codex exec --skip-git-repo-check Classify </dev/null
"#;

fn observe(world: &mut World, tool: &str, args: &[&str]) -> Run {
    // Unpacking is slow under emulation and has a test of its own, so the cache starts full.
    let package = tools_dir().join("ai").join(tool);
    let pin = std::fs::read_to_string(package.join("pin")).unwrap();
    let cache = world.home.join(".cache/xtask-observe/clis-v1");
    std::fs::create_dir_all(&cache).unwrap();
    let name = pin.trim().trim_start_matches('@').replace(['/', '@'], "-");
    std::os::unix::fs::symlink(package, cache.join(name)).unwrap();

    allow_for_emulation(world);
    world.set("AI_REVIEW_CONTROL_KEY", CONTROL);
    let image = format!("{}/guest/", tools_dir().display());
    let guest = ["--backend", "smolvm", "--image", &image, "--cpus", "1", "--mem", "2048"];
    world.xtask(&[&["observe", "main"], args, &guest[..]].concat())
}

#[test]
fn the_env_file_round_trips_and_a_login_authenticates_from_the_host() {
    with_registry(|_| {
        let model = Model::behind_the_front(&[Reply::Say("Logged in.".into())]);
        let mut world = broken_project();
        use_login(&mut world, "codex", &model);
        world.set("AI_REVIEW_NOTE", AWKWARD).write("ci/dispatch", &format!("{SCRIPT}{SEARCH}"));

        let run = observe(&mut world, "codex", &["--dispatcher", "ci/dispatch"]);

        let bytes: String = AWKWARD.bytes().map(|byte| format!("{byte:02x}")).collect();
        run.exits(0)
            .says(&format!("bytes={bytes}."))
            .says("home=./.codex/auth.json ./.codex/config.toml.")
            .says("env files=0.")
            .says("It can use, but not read, a copy of codex's login")
            .says(&format!("found {}.", CONTROL.to_uppercase()))
            .never_says(&KEY.to_uppercase())
            .never_says(&REFRESH_TOKEN.to_uppercase())
            .says("Logged in.");
        assert!(model.requests()[0].head.contains(&format!("Bearer {KEY}")));
        assert!(world.leftovers().is_empty());
    });
}

mod slow {
    use super::*;
    use crate::ai::use_key;

    /// The agent prints its whole environment too, which then goes to the model.
    fn an_agent_finds_no_key(tool: &str, log_in: fn(&mut World, &str, &Model)) {
        let answer = r#"{"mode": "OBSERVED", "tests": {"passed": 1}, "classifications": []}"#;
        let search = Reply::Run(format!("env; {SEARCH}"));
        let model = Model::behind_the_front(&[search, Reply::Say(answer.into())]);
        let mut world = broken_project();
        log_in(&mut world, tool, &model);
        world.set("AI_REVIEW_TIMEOUT_SECS", "1200").set("AI_REVIEW_MODEL", "gpt-5.5");

        observe(&mut world, tool, &["--agent"]).exits(0).says("It can use, but not read");

        assert!(model.requests().iter().all(|request| request.head.contains(KEY)));
        assert!(model.has_seen(&CONTROL.to_uppercase()) && !model.has_seen(&KEY.to_uppercase()));
    }

    #[test]
    fn claude_works_with_a_key_that_stays_on_the_host() {
        with_registry(|_| an_agent_finds_no_key("claude", use_key));
    }

    #[test]
    fn copilot_works_with_a_login_that_stays_on_the_host() {
        with_registry(|_| an_agent_finds_no_key("copilot", use_login));
    }
}
