use super::{KEY, broken_project, recorded, records_and_answers};
use crate::support::World;
use serde_json::json;

const CHECK: &[&str] = &["main", "--", "./check"];

#[test]
fn the_judge_changes_a_verdict_and_nothing_else() {
    let mut world = broken_project();
    world.commit("Leak", &[("notes", KEY)]);
    world.set("GH_TOKEN", "made-up-github-token").set("OPENAI_API_KEY", "made-up-other-key");
    let entries = json!([
        {"id": 1, "verdict": "TEST_BUG", "in_scope": false, "rationale": "It is \u{1b}[2Jmeant."},
        {"id": 2, "test": "invented", "verdict": "APPLICATION_BUG", "rationale": "No."},
    ]);
    records_and_answers(&world, json!({ "classifications": entries }));

    let run = world.observe(CHECK).exits(0).never_says("invented");
    assert_eq!(run.blames("", "TEST_BUG", true)["rationale"], "It is meant.");
    let (prompt, env) = (recorded(&world, "prompt"), recorded(&world, "env"));
    assert!(
        prompt.contains("the price is not 10") && prompt.contains("+12") && !prompt.contains(KEY)
    );
    assert!(env.contains(KEY) && !env.contains("made-up-github") && !env.contains("made-up-other"));
    assert_eq!(recorded(&world, "files"), "");
}

/// Canaries in bystanding files and lines, in a commit message, and in the failing test's output.
fn with_canaries() -> World {
    let check = "#!/bin/sh\n. ./shop; [ $price = 10 ] && exit\n\
        echo \"$price is too dear, at $ALERTS\"; echo password: CANARY-$price; exit 1\n";
    let shop = |price, note| format!("price={price}\n{}# {note}\n", "\n".repeat(10));
    let mut world = World::with_change(
        &[("check", check), ("shop", &shop(10, "CANARY-in-the-old-file"))],
        &[("shop", &shop(12, "CANARY-in-another-hunk")), ("deploy/live.yml", "db: CANARY-in-yaml")],
    );
    world.commit("Rotate CANARY-in-a-message", &[("prod.env", "A=CANARY-in-a-dotenv")]);
    world.set("ANTHROPIC_API_KEY", KEY).set("ALERTS", "https://chat.test/CANARY-forwarded");
    records_and_answers(&world, json!({}));
    world
}

#[test]
fn the_judge_gets_only_the_failure_and_its_culprit_as_a_dry_run_shows() {
    let mut world = with_canaries();
    let args = ["main", "--env=ALERTS", "--json-out=../report", "--", "./check"];
    // The control: the report, which stays on this machine, does have the output.
    world.observe(&args).exits(0).says("too dear");

    world.set("AI_REVIEW_TOOL", "claude");
    let outline = world.observe(&[&["--dry-run"], &args[..]].concat()).exits(0);
    outline.says("and no other part of the change");
    let preview = world.xtask(&["observe", "--dry-run", "--env=ALERTS", "--json-in=../report"]);
    assert!(!world.dir.join("prompt").exists());

    world.observe(&args).exits(0);
    let prompt = recorded(&world, "prompt");
    assert!(prompt.contains("12 is too dear") && prompt.contains("+price=12"), "{prompt}");
    assert!(!prompt.contains("CANARY"), "{prompt}");
    preview.exits(0).says(&prompt);
}

#[test]
fn a_green_run_calls_no_model() {
    let world = broken_project();
    records_and_answers(&world, json!({}));
    assert_eq!(world.observe(&["main", "--", "true"]).exits(0).json()["result"], "NO_ACTION");
    assert!(!world.dir.join("prompt").exists());
}

#[test]
fn a_judge_that_fails_leaves_the_rules_verdict() {
    let mut world = broken_project();
    for (script, patience, expected) in [
        ("echo \"bad key $ANTHROPIC_API_KEY\" >&2; exit 3", "100", "claude failed: bad key ***"),
        ("true", "100", "claude gave no answer"),
        ("sleep 600 & wait", "1", "did not answer within 1 s"),
        ("yes", "1", "did not answer within 1 s"),
    ] {
        world.program("claude", script);
        world.set("AI_REVIEW_TIMEOUT_SECS", patience);
        let run = world.observe(CHECK).exits(0).says("the rules' verdicts stand").says(expected);
        run.blames("", "APPLICATION_BUG", true);
    }
}
