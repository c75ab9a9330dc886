use super::{KEY, broken_project, recorded, records_and_answers};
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
