use super::{answers, broken_project, emit};
use serde_json::json;

const AGENT: &[&str] = &["main", "--agent"];

fn starts_command(turn: u32) -> String {
    let call =
        json!({"type": "tool_use", "name": "Bash", "input": {"command": "make \u{1b}[2Jcheck"}});
    emit(json!({"type": "assistant", "message": {"id": turn.to_string(), "content": [call]}}))
}

#[test]
fn an_account_of_no_run_is_inconclusive() {
    let world = broken_project();
    let account = |mode, passed, failed| {
        answers(json!({
            "mode": mode, "tests": {"passed": passed, "failed": failed}, "classifications": [],
        }))
    };
    for (script, expected) in [
        (account("OBSERVED", 3, 0), "ran no test"),
        (starts_command(1) + &account("INFERRED", 3, 0), "ran no test"),
        (starts_command(1) + &account("OBSERVED", 0, 0), "ran no test"),
        (starts_command(1) + &account("OBSERVED", 3, 1), "classifies none"),
        (starts_command(1) + &account("OBSERVED", 3, 0) + "exit 1", "claude failed"),
    ] {
        world.program("claude", &script);
        assert_eq!(world.observe(AGENT).exits(125).says(expected).json()["result"], "INCONCLUSIVE");
    }
}

#[test]
fn steps_stream_when_asked_and_a_slow_command_is_no_stall() {
    let mut world = broken_project();
    let account =
        answers(json!({"mode": "OBSERVED", "tests": {"passed": 3}, "classifications": []}));
    world.program("claude", &format!("{}{account}", starts_command(1)));
    let run = world.observe(AGENT).exits(0).never_says("$ make");
    assert_eq!(
        (&run.json()["result"], &run.json()["tests"]["passed"]),
        (&json!("NO_ACTION"), &json!(3))
    );

    world.program("claude", &format!("{}sleep 4\n{account}", starts_command(1)));
    world.set("AI_REVIEW_STREAM", "1").set("AI_REVIEW_TIMEOUT_SECS", "1");
    world.observe(AGENT).exits(0).says("$ make check");
}

#[test]
fn limits_hold_against_a_cli_that_ignores_them() {
    let mut world = broken_project();
    world.program("claude", &((1..=3).map(starts_command).collect::<String>() + "sleep 600"));
    let run = world.observe(&["main", "--agent", "--timeout", "3"]).exits(124);
    assert!(run.stdout.contains("INCONCLUSIVE") || run.shows("did not start"));
    world.set("AI_SUITE_MAX_TURNS", "2").observe(AGENT).exits(125).says("ran out of turns");
    world.program("claude", "sleep 600");
    world.set("AI_REVIEW_TIMEOUT_SECS", "1").observe(AGENT).exits(125).says("did not answer");
}
