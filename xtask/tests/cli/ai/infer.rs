use super::{broken_project, recorded, records_and_answers};
use serde_json::json;

const PREDICT: &[&str] = &["observe", "main", "--no-run-suite"];

#[test]
fn a_prediction_sees_the_related_tests_and_starts_no_sandbox() {
    let mut world = broken_project();
    let source = "def add_vat(net):\n    return net * 1.2\n";
    let tests = [
        ("tests/test_shop.py", "assert add_vat(10) == 12\n"),
        ("tests/test_mail.py", "unrelated\n"),
    ];
    world.commit("Add", &[("tax.py", source), tests[0], tests[1]]);
    world.commit("Raise", &[("tax.py", &source.replace("1.2", "1.3"))]);
    let entry = |path| json!({"test": path, "path": path, "verdict": "TEST_BUG", "rationale": "r"});
    records_and_answers(
        &world,
        json!({"classifications": [entry(tests[0].0), entry("../../outside")]}),
    );
    world.program("smolvm", "exit 1");
    world.set("AI_RUN_SUITE", "0");

    let run = world.xtask(&["observe", "HEAD~1", "--sandbox", "--json-only"]).exits(0);
    assert_eq!(
        (&run.json()["mode"], &run.json()["isolation"]),
        (&json!("INFERRED"), &json!("none"))
    );
    assert_eq!(
        (&run.entry("shop")["path"], &run.entry("outside")["path"]),
        (&json!(tests[0].0), &json!(""))
    );
    let prompt = recorded(&world, "prompt");
    assert!(prompt.contains("1 assert add_vat(10)") && !prompt.contains("unrelated"), "{prompt}");
    world.xtask(&["observe", "HEAD~1", "--gate"]).exits(1).says("PREDICTION");
}

#[test]
fn a_prediction_needs_a_known_tool() {
    let mut world = broken_project();
    world
        .set("AI_REVIEW_TOOL", "gemini")
        .xtask(PREDICT)
        .exits(2)
        .says("AI_REVIEW_TOOL is `gemini`");
    world.set("AI_REVIEW_TOOL", " ").xtask(PREDICT).exits(2).says("AI_REVIEW_TOOL is not set");
    records_and_answers(&world, json!({"classifications": []}));
    world.set("AI_REVIEW_TOOL", " Claude ").xtask(PREDICT).exits(0).says("No failure is predicted");
}

#[test]
fn no_prediction_is_never_a_pass() {
    let world = broken_project();
    records_and_answers(&world, json!({"classifications": [{"test": "t", "verdict": "FINE"}]}));
    world.xtask(PREDICT).exits(125).says("INCONCLUSIVE").says("`FINE` is not a verdict");
    world.xtask(&["observe", "--no-run-suite"]).exits(125).says("no diff to predict from");
}
