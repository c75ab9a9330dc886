//! Finding and fetching a pull request.

use super::{Scene, isolated};
use crate::support::Run;

const CHECKSUMS: &str = "find . -type f | sort | xargs cksum";

impl Scene {
    #[track_caller]
    fn finds_the_pull_request(&self) {
        let before = self.world.sh(CHECKSUMS).stdout;
        let run = self.observe("--pr 7 --simulate --json-only").exits(0);
        let report = run.json();
        assert!(report["commit"] == self.head && report["base"] == self.fork_point, "{run:#?}");
        assert_eq!(self.world.sh(CHECKSUMS).stdout, before);
    }

    fn clone_again(&self, options: &str) {
        let clone = format!("git clone -q {options} https://github.com/acme/shop.git .");
        self.world.sh(&format!("find . -mindepth 1 -delete; {clone}")).exits(0);
    }
}

#[test]
fn a_forks_pull_request_is_tested_and_the_checkout_is_untouched() {
    isolated(|scene| {
        scene.world.write("test.sh", "an edit in progress");
        let before = scene.world.sh(CHECKSUMS).stdout;
        let run =
            scene.observe("--pr 7 --backend namespace --post-comment --gate --json-only").exits(1);
        assert_eq!(run.json()["classifications"][0]["evidence"]["base"], "passes");
        let checks_tests = |run: &Run| run.stdout.contains("no new test was checked");
        assert!(checks_tests(&run), "the script names no tests: {}", run.stdout);
        assert!(!checks_tests(
            &scene.observe("--pr 7 --backend namespace --no-check-tests --json-only")
        ));
        assert_eq!(scene.world.sh(CHECKSUMS).stdout, before);
        let body = scene.comment_body();
        for expected in ["**OBSERVED**", &scene.head[..12], "isolation: namespace", "| change |"] {
            assert!(body.contains(expected), "{expected}: {body}");
        }
    });
}

#[test]
fn a_pull_request_needs_a_microvm_and_consent_to_credentials() {
    isolated(|mut scene| {
        scene.world.write(".cargo/observe.toml", "sandbox.backends = ['namespace']");
        scene.world.program("smolvm", "exit 1");
        scene.observe("--pr 7 -- true").exits(125).says("no sandbox, so nothing was run");
        scene.observe("--pr 7 --backend namespace -- true").exits(0);

        scene.world.set("AI_REVIEW_TOOL", "claude");
        for role in ["--agent", "--dispatcher test.sh"] {
            let args = format!("--pr 7 --backend namespace {role}");
            scene.observe(&args).exits(2).says("--allow-credentials");
        }
    });
}

#[test]
fn a_pull_request_is_debugged_on_either_side_with_no_token_and_no_checkout() {
    isolated(|scene| {
        let before = scene.world.sh(CHECKSUMS).stdout;
        let script = r#"test -z "$GH_TOKEN" || exit 9; rerun"#;
        let debug = |side: &[&str]| {
            let start = ["debug", "--pr=7", "--backend=namespace"];
            scene.world.xtask(&[&start, side, &["--", script]].concat())
        };
        debug(&[]).exits(1);
        debug(&["--base"]).exits(0);
        assert_eq!(scene.world.sh(CHECKSUMS).stdout, before);
    });
}

#[test]
fn the_pull_requests_code_never_sees_the_token_or_the_key() {
    isolated(|mut scene| {
        scene.world.set("METRICSAI_WEBHOOK_KEY", "made-up-webhook-key");
        let check = r#"test -z "$GH_TOKEN$METRICSAI_WEBHOOK_KEY""#;
        for route in ["--backend=namespace", "--no-sandbox"] {
            let args =
                ["observe", "--pr=7", route, "--post-comment", "--gate", "--", "sh", "-c", check];
            scene.world.xtask(&args).exits(0);
        }
        assert_eq!(scene.hub.state().comments.len(), 2, "a comment for each run");
    });
}

#[test]
fn a_merged_pull_request_is_compared_with_its_old_base() {
    isolated(|scene| {
        scene.hub.state().pulls[0]["state"] = "closed".into();
        let merge =
            "git fetch -q origin pull/7/head; git merge -q FETCH_HEAD; git push -q origin main";
        scene.world.sh(merge).exits(0);
        scene.finds_the_pull_request();
        scene.world.sh("git -C ../hub/acme/shop.git branch -m main trunk").exits(0);
        scene.finds_the_pull_request();
    });
}

#[test]
fn shallow_and_partial_clones_work() {
    isolated(|scene| {
        scene.world.sh("git -C ../hub/acme/shop.git config uploadpack.allowFilter true").exits(0);
        for options in ["--depth 1", "--filter=blob:none"] {
            scene.clone_again(options);
            scene.finds_the_pull_request();
            scene.observe("--pr 7 --backend namespace --gate -- grep old old.txt").exits(0);
        }
    });
}

#[test]
fn from_a_forks_clone_the_parents_pull_request_is_found() {
    isolated(|scene| {
        scene.world.git(&["remote", "set-url", "origin", "git@github.com:fork/shop.git"]);
        scene.finds_the_pull_request();
        scene.world.git(&["remote", "add", "upstream", "https://github.com/acme/shop"]);
        scene.finds_the_pull_request();

        scene.world.git(&["checkout", "--quiet", "-b", "fix/topic"]);
        scene.observe("--simulate --post-comment").exits(0).says("posted: https://hub.test/acme");
        assert!(scene.comment_body().contains("head is another commit"));
    });
}

#[test]
fn an_enterprise_host_and_the_override_work() {
    isolated(|mut scene| {
        scene.world.git(&["remote", "set-url", "origin", "https://ghe.test/acme/shop.git"]);
        scene.world.set("GH_ENTERPRISE_TOKEN", super::hub::TOKEN);
        scene.finds_the_pull_request();
        let request = scene.hub.state().requests[0].clone();
        assert_eq!(request.headers["host"], "ghe.test");
        assert_eq!(request.target, "/api/v3/repos/acme/shop/pulls/7");

        scene.world.git(&["remote", "set-url", "origin", "../hub/acme/shop.git"]);
        scene.world.set("AI_REVIEW_REPO", " acme/shop ").set("GH_HOST", "ghe.test");
        scene.finds_the_pull_request();
        scene.world.set("AI_REVIEW_REPO", "fork/shop");
        scene.observe("--pr 7 --simulate").exits(1).says("pull request 7 in ghe.test/fork/shop");
    });
}

#[test]
fn a_named_base_wins_and_a_detached_ci_checkout_finds_its_pull_request() {
    isolated(|mut scene| {
        let run = scene.observe("--pr 7 --against origin/main --simulate --json-only").exits(0);
        assert_eq!(run.json()["commit"], scene.head);
        scene.observe("--pr 7 --against no-such-ref --simulate").exits(2).says("no-such-ref");

        scene.world.git(&["checkout", "--quiet", "--detach"]);
        scene.observe("--simulate --post-comment").exits(2).says("--pr N");
        scene.world.set("GITHUB_REF", "refs/pull/7/merge");
        scene.observe("--simulate --post-comment").exits(0);
        scene.hub.only_comment();
    });
}

#[test]
fn a_missing_login_or_pull_request_stops_the_run_before_the_suite() {
    isolated(|mut scene| {
        let refused = |scene: &Scene, flag: &str, said: &str| {
            let command = format!("{flag} --no-sandbox -- touch {}/ran", scene.world.dir.display());
            scene.observe(&command).exits(1).says(said);
            assert!(!scene.world.dir.join("ran").exists());
        };
        refused(&scene, "--pr 8", "cannot find pull request 8 in github.com/acme/shop");
        refused(&scene, "--post-comment", "an open pull request for the branch main");
        scene.world.set("GH_TOKEN", "made-up-expired-token");
        refused(&scene, "--pr 7", "Bad credentials");
        scene.world.env.remove("GH_TOKEN");
        refused(&scene, "--pr 7", "gh auth login");
    });
}

#[test]
fn doctor_tells_a_working_login_from_a_refused_one() {
    isolated(|mut scene| {
        let doctor = ["doctor", "--backend", "namespace"];
        scene.world.xtask(&doctor).says("logged in to github.com").says("hook install");
        scene.world.set("GH_TOKEN", "made-up-expired-token");
        scene.world.xtask(&doctor).says("no working login").says("gh auth login");
    });
}
