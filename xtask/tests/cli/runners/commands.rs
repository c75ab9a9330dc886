use super::counts;
use crate::support::World;

#[test]
fn a_command_needs_none_of_the_projects_set_up() {
    let manifest = "[package]\nname = 'a'\n[dependencies]\nabsent = { git = 'https://git.test/a' }";
    let world =
        World::with_change(&[("Cargo.toml", manifest)], &[("check.sh", "test -f Cargo.toml")]);
    for command in ["true", "sh check.sh && echo done"] {
        assert_eq!(counts(&world.observe(&["main", "--gate", "--", command]).exits(0)), [1, 0, 0]);
    }
}

#[test]
fn junit_files_are_found_at_any_depth_and_a_runners_retry_is_flaky() {
    let script = r#"mkdir -p 'my out/a/b'
        echo '<testsuite><testcase name="steady"/></testsuite>' >'my out/one.xml'
        echo '<testsuite><testcase name="wobbly"><flakyFailure/></testcase></testsuite>' >'my out/a/b/two.xml'"#;
    let config = "[[suite]]\ntest = 'sh check.sh'\njunit = 'my out/**/*.xml'";
    let world =
        World::with_change(&[(".cargo/observe.toml", config), ("check.sh", script)], &[("a", "")]);
    let run = world.observe(&["main"]).exits(0);
    run.blames("wobbly", "FLAKY_FAILURE", false);
    assert_eq!(run.json()["classifications"].as_array().unwrap().len(), 1);
}

#[test]
fn a_report_that_the_change_cuts_short_fails_the_gate() {
    let whole = "echo '<testsuite><testcase name=\"a\"/></testsuite>' >out.xml";
    let config = "[[suite]]\ntest = 'sh check.sh'\njunit = 'out.xml'";
    let base = [(".cargo/observe.toml", config), ("check.sh", whole)];
    let world = World::with_change(&base, &[("check.sh", &whole.replace("</testsuite>", ""))]);
    world.observe(&["main", "--gate=change"]).exits(1).says("cut short");
}

#[test]
fn tap_in_the_output_names_the_tests() {
    let script = "echo 1..2; echo ok 1 - first; echo ok 2 - second";
    let world =
        World::with_change(&[("t.sh", script)], &[("t.sh", &script.replace("ok 2", "not ok 2"))]);
    let run = world.observe(&["main", "--", "sh", "t.sh"]).exits(0);
    assert_eq!(run.entry("second")["evidence"]["base"], "passes");
    assert_eq!(counts(&run), [1, 1, 0]);
}

#[test]
fn only_a_default_image_is_given_the_runner_s_package() {
    let world = World::with_change(&[("CMakeLists.txt", "enable_testing()\nadd_test(a b)")], &[]);
    world.program("smolvm", "echo smolvm 1.37.3");
    let plan = |flags: &[&str]| {
        world.xtask(&[&["observe", "main", "--backend=smolvm", "--dry-run"], flags].concat())
    };
    plan(&[]).exits(0).says("buildpack-deps:bookworm, with cmake");
    plan(&["--image", "own:1"]).exits(0).says("own:1").never_says("with cmake");
}
