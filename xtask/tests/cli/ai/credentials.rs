use super::{KEY, broken_project, dispatch};
use serde_json::json;

#[test]
fn only_the_needed_variables_cross_and_each_is_exact() {
    let awkward = " a 'b' \"c\" $HOME `d` \\\n né\n";
    let mut world = broken_project();
    world.set("AI_REVIEW_NOTE", awkward);
    for name in ["OPENAI_API_KEY", "GH_TOKEN", "METRICSAI_WEBHOOK_KEY", "AWS_SECRET_ACCESS_KEY"] {
        world.set(name, format!("made-up-{name}"));
    }
    world.program("claude", "true");
    world.write("ci/dispatch", "#!/bin/sh\nprintf '[%s]' \"$AI_REVIEW_NOTE\"; env >&2\n");

    let run = dispatch(&world, &[]).exits(0).never_says(KEY).says("ANTHROPIC_API_KEY=***");
    assert_eq!(run.stdout, format!("[{awkward}]"));
    let run = run.says("can read ANTHROPIC_API_KEY\n").says("AI_RUN_SUITE=1").says("CI=true");
    run.never_says("OPENAI").never_says("GH_TOKEN").never_says("METRICSAI").never_says("AWS_");

    let run = dispatch(&world, &["--", "--pr", "7", "--submit", "--simulate"]).exits(0);
    run.says("GH_TOKEN=***").says("METRICSAI_WEBHOOK_KEY=***").never_says("ANTHROPIC");
}

#[test]
fn a_login_is_copied_alone_and_does_not_outlive_the_run() {
    let mut world = broken_project();
    world.env.remove("ANTHROPIC_API_KEY");
    let login = json!({"claudeAiOauth": {"accessToken": KEY, "refreshToken": "made-up-refresh"}});
    world.write(world.dir.join("dotfiles/.credentials.json"), &login.to_string());
    world.write(world.dir.join("dotfiles/projects/chat.jsonl"), "private");
    world.write(world.home.join(".codex/auth.json"), r#"{"OPENAI_API_KEY": "made-up-other"}"#);
    std::os::unix::fs::symlink(world.dir.join("dotfiles"), world.home.join(".claude")).unwrap();
    world.program("claude", "true");
    world.write(
        "ci/dispatch",
        "#!/bin/sh\ncd; ls -A .claude .codex; cat .claude/.credentials.json\n",
    );

    let run = dispatch(&world, &["--keep"]).exits(0).says("can read a copy of claude's login");
    assert_eq!(
        run.stdout,
        ".claude:\n.credentials.json\n{\"claudeAiOauth\":{\"accessToken\":\"***\"}}"
    );
    assert_eq!(world.leftovers().len(), 1);
    world.sh(&format!("grep -rl {KEY} \"$TMPDIR\"")).exits(1);
}

#[test]
fn missing_credentials_stop_the_run_before_staging_but_not_a_dry_run() {
    let mut world = broken_project();
    world.env.remove("ANTHROPIC_API_KEY");
    let agent = ["main", "--agent", "--keep"];
    world.observe(&agent).exits(2).says("claude has no key or login").says("ANTHROPIC_API_KEY");
    let expired = json!({"claudeAiOauth": {"accessToken": KEY, "expiresAt": 1000}});
    world.write(world.home.join(".claude/.credentials.json"), &expired.to_string());
    world.observe(&agent).exits(2).says("has expired").says("run `claude` once");
    assert!(world.leftovers().is_empty());

    let plan = world.xtask(&["observe", "main", "--agent", "--backend", "namespace", "--dry-run"]);
    plan.exits(0).says("has expired").says("api.anthropic.com");
}
