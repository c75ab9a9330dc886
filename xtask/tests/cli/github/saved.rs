use super::world;
use crate::support::World;
use serde_json::json;

const OLD: &str = r#"{
  "mode": "OBSERVED",
  "summary": "One test failed.",
  "classifications": [{
    "test": "cart adds tax", "path": "cart.test.ts", "line": 7, "verdict": "TEST_BUG",
    "category": "behavioral-drift", "confidence": "high", "rationale": "The rate changed."
  }]
}"#;

fn save_shard(world: &World, index: u32, in_scope: Option<bool>) {
    let entry = |in_scope| json!({ "test": format!("t{index}"), "verdict": "TEST_BUG", "in_scope": in_scope });
    let report = json!({
        "schema_version": 1, "mode": "OBSERVED", "isolation": "namespace", "commit": "abc",
        "shard": format!("{index}/3"), "tests": { "passed": 2, "failed": in_scope.iter().count() },
        "classifications": Vec::from_iter(in_scope.map(entry)),
    });
    world.write(format!("reports/shard-{index}/report.json"), &report.to_string());
}

#[test]
fn the_old_tools_json_reads_alike_however_it_was_saved() {
    let world = world();
    let read = |bytes: &[u8]| {
        std::fs::write(world.repo.join("old.json"), bytes).unwrap();
        world.xtask(&["observe", "--json-only", "--json-in", "old.json"]).exits(0)
    };
    let clean = read(OLD.as_bytes());
    assert_eq!(clean.blames("cart adds tax", "TEST_BUG", true)["line"], 7);
    let utf16 = format!("\u{feff}{OLD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("\u{feff}{}", OLD.replace('\n', "\r\n")).into_bytes(),
        OLD.replace("TEST_BUG", " test_bug ").replace(": 7", r#": "7""#).into_bytes(),
        format!("log\n<!-- AI_CLASSIFIER_JSON_BEGIN -->\n{OLD}\n<!-- AI_CLASSIFIER_JSON_END -->")
            .into(),
        format!("```json\n{OLD}\n```\n").into(),
        utf16,
    ] {
        assert_eq!(read(&variant).stdout, clean.stdout);
    }
}

#[test]
fn only_a_whole_set_of_shards_can_pass_the_gate() {
    let world = world();
    let merge = |more: &[&str]| world.xtask(&[&["observe", "--json-in", "reports"], more].concat());
    save_shard(&world, 1, None);
    save_shard(&world, 3, Some(false));
    merge(&[]).exits(125).says("missing for shard 2/3").says("AI_REVIEW_RESULT:INCONCLUSIVE");

    save_shard(&world, 2, None);
    merge(&["--gate=change"]).exits(0).says("6 passed, 1 failed, 0 skipped, in 3 reports");
    merge(&["--gate"]).exits(1);
    merge(&["--gate", "--no-block"]).exits(0);
    merge(&["--json-in", "reports/shard-2"]).exits(125).says("2/3 is given twice");
    save_shard(&world, 2, Some(true));
    merge(&["--gate=change"]).exits(1);
    merge(&["--gate", "--dry-run", "--json-out", "out.json"]).exits(0);
    assert!(!world.repo.join("out.json").exists());
}

#[test]
fn unusable_input_keeps_the_old_exit_codes() {
    let world = world();
    world.write("empty.json", "");
    world.write("newer.json", r#"{"schema_version": 99, "classifications": []}"#);
    world.write("none/readme.txt", "");
    for (args, status, said) in [
        ("--post-only --json-in empty.json", 2, "--pr"),
        ("--post-only --pr 1", 2, "--json-in"),
        ("--post-only --pr 1 --json-in absent.json", 2, "cannot read absent.json"),
        ("--post-only --pr 1 --json-in none", 2, "holds no .json file"),
        ("--post-only --pr 1 --json-in empty.json", 1, "it is empty"),
        ("--post-only --pr 1 --json-in newer.json", 1, "schema_version is 99"),
        ("--post-only --pr 1 --json-in /dev/zero", 1, "over 128 MiB"),
    ] {
        let args: Vec<&str> = ["observe"].into_iter().chain(args.split(' ')).collect();
        world.xtask(&args).exits(status).says(said);
    }
}
