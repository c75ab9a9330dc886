//! What users read, word for word. `cargo insta review` accepts a change of wording.

use crate::support::dice::Dice;
use crate::support::{Run, World, XTASK};
use insta::assert_snapshot;
use regex_lite::Regex;

const CONFIG: &str = ".cargo/observe.toml";
const SUITE: &str = "[[suite]]\nname = 'shop'\ntest = 'sh tests/shop.sh'\n";
const CODE: (&str, &str) = ("src/shop.sh", "price() { echo 10; }\n");
const TESTS: &str = r#". ./src/shop.sh
check() {
  if [ "$3" = "$4" ]; then echo "ok $1 - $2"; return; fi
  printf 'not ok %s - %s\n  ---\n  message: expected %s, got %s\n  ...\n' "$1" "$2" "$4" "$3"
}
echo 1..2
check 1 opens yes yes
check 2 charges "$(price)" 10
"#;

/// What differs between machines or runs, and the JSON for scripts, which has tests of its own.
const VARYING: &[(&str, &str)] = &[
    (r"\b[0-9a-f]{9,40}\b", "[commit]"),
    (r"observe: \[\d+:\d\d\] .*\n", ""),
    (r"fatal: .*", "[git's words]"),
    (r"(?m)^\{.*\}$", "[json]"),
];

/// `base` replaces files of a small project whose tests pass.
fn shop(base: &[(&str, &str)], change: &[(&str, &str)]) -> World {
    World::with_change(&[&[(CONFIG, SUITE), CODE, ("tests/shop.sh", TESTS)], base].concat(), change)
}

fn observe(world: &World, flags: &[&str]) -> String {
    shown(world, &[&["observe", "main", "--backend=namespace", "--gate=change"], flags].concat())
}

fn shown(world: &World, args: &[&str]) -> String {
    let Run { status, stdout, stderr } = world.xtask(args);
    let mut text = format!("exit {status}\n--- stderr\n{stderr}--- stdout\n{stdout}");
    text = text.replace(world.dir.to_str().unwrap(), "[world]").replace(XTASK, "xtask");
    for (pattern, stand_in) in VARYING {
        text = Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned();
    }
    text
}

#[test]
fn a_green_run() {
    let world = shop(&[], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 0
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    --- stdout

    note: Not tested: the change to README, which no suite built or loaded.
    PASSED  2 tests passed.  [isolation: namespace]
    Safe to push.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:NO_ACTION>>>
    ");
}

#[test]
fn an_application_bug() {
    let world = shop(&[], &[("src/shop.sh", "price() { echo 12; }\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 1
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: failed: charges
    observe: shop: rerunning 1 failed test
    --- stdout

    APPLICATION_BUG  this change, medium confidence
      test     charges
      | message: expected 10, got 12
      culprit  src/shop.sh:1
      commit   [commit] Edit
             | - price() { echo 10; }
           1 | + price() { echo 12; }
      why      It failed in all 6 runs. It passes on the base. The edit at src/shop.sh:1 is enough to cause it.
      next     Fix the code at src/shop.sh:1. If the new behaviour is meant, update the test instead.
      debug    xtask debug 'charges' --against main --backend namespace

    `xtask show TEST` has a test's whole output, and `show --all` every failure.
    FAILED  1 passed, 1 failed; this change answers for 1 failure.  [isolation: namespace]
    Do not push: 1 failure to fix first.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:CLASSIFIED>>>
    ");
}

#[test]
fn a_test_bug() {
    let world = shop(&[], &[("tests/shop.sh", &TESTS.replace(" 10\n", " 11\n"))]);
    assert_snapshot!(observe(&world, &[]), @r#"
    exit 1
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: failed: charges
    observe: shop: rerunning 1 failed test
    --- stdout

    TEST_BUG  this change, high confidence
      test     charges
      | message: expected 11, got 10
      culprit  tests/shop.sh:8
      commit   [commit] Edit
           6 |   echo 1..2
           7 |   check 1 opens yes yes
             | - check 2 charges "$(price)" 10
           8 | + check 2 charges "$(price)" 11
      why      It failed in all 6 runs. It passes on the base. The edit at tests/shop.sh:8, in test code, is enough to cause it.
      next     Correct the test at tests/shop.sh:8.
      debug    xtask debug 'charges' --against main --backend namespace

    `xtask show TEST` has a test's whole output, and `show --all` every failure.
    FAILED  1 passed, 1 failed; this change answers for 1 failure.  [isolation: namespace]
    Do not push: 1 failure to fix first.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:CLASSIFIED>>>
    "#);
}

#[test]
fn an_old_failure() {
    let world = shop(&[("src/shop.sh", "price() { echo 12; }\n")], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 0
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: failed: charges
    observe: shop: rerunning 1 failed test
    --- stdout

    1 old failure, not this change: charges

    note: Not tested: the change to README, which no suite built or loaded.
    `xtask show TEST` has a test's whole output, and `show --all` every failure.
    FAILED  1 passed, 1 failed; none of it is this change's doing.  [isolation: namespace]
    The hook and --gate=change let these pass; a plain --gate does not.
    Safe to push: no failure is this change's.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:CLASSIFIED>>>
    ");
}

#[test]
fn an_environment_issue() {
    let code = "price() { git ls-remote http://prices.test/ 2>&- && echo 10 || echo none; }\n";
    let world = shop(&[("src/shop.sh", code)], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 0
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: failed: charges
    observe: shop: rerunning 1 failed test
    --- stdout

    ENVIRONMENT_ISSUE  not this change, high confidence
      test     charges
      why      It failed in all 5 runs. It asked for prices.test, which the sandbox denied. It fails the same way on the base.
      next     If you trust it, pass --allow-host prices.test or add it to `allow_hosts`.

    denied hosts: prices.test
    note: Not tested: the change to README, which no suite built or loaded.
    1 test could not run here, so this run does not cover them.
    `xtask show TEST` has a test's whole output, and `show --all` every failure.
    FAILED  1 passed, 1 failed (1 blocked by the environment); none of it is this change's doing.  [isolation: namespace]
    The hook and --gate=change let these pass; a plain --gate does not.
    Safe to push: no failure is this change's.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:CLASSIFIED>>>
    ");
}

#[test]
fn a_flake() {
    let dice = Dice::dealing([true, false]);
    let code = format!("price() {{ {} && echo 10 || echo none; }}\n", dice.roll);
    let world = shop(&[("src/shop.sh", &code)], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[&dice.flag]), @r"
    exit 0
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: failed: charges
    observe: shop: rerunning 1 failed test
    observe: shop: comparing failure rates of 1 flaky test
    --- stdout

    FLAKY_FAILURE  not this change, high confidence
      test     charges
      why      On the same code it failed 1 time and passed 20 times. It passes on the base, and fails too seldom to point at the change.
      next     Nothing in this change. It is worth fixing separately.

    note: Not tested: the change to README, which no suite built or loaded.
    `xtask show TEST` has a test's whole output, and `show --all` every failure.
    FAILED  1 passed, 1 failed; none of it is this change's doing.  [isolation: namespace]
    The hook and --gate=change let these pass; a plain --gate does not.
    Safe to push: no failure is this change's.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:CLASSIFIED>>>
    ");
}

#[test]
fn an_inconclusive_run() {
    let config = format!("{SUITE}setup = 'echo out of stock; exit 3'\n");
    let world = shop(&[(CONFIG, &config)], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 125
    --- stderr
    observe: testing HEAD ([commit]) against main ([commit])
    observe: boundary: namespace sandbox (shares this machine's kernel)
    observe: making the warm cache from main
    observe: shop: running the base, to learn its tests
    observe: starting from the warm cache of [commit]
    observe: shop: running the tests (command)
    observe: shop: the set-up failed; trying it again
    --- stdout

    COULD NOT OBSERVE  shop: Set-up fails. It fails the same way on the base.
      next     No test is blamed. Try the failing step with `cargo xtask exec`, or correct it under [[suite]] in the config.
      | out of stock

    INCONCLUSIVE  The run did not finish (0 passed, 0 failed): shop: Set-up fails. It fails the same way on the base.  [isolation: namespace]
    Cannot tell whether to push: the run is inconclusive.

    <!-- AI_CLASSIFIER_JSON_BEGIN -->
    [json]
    <!-- AI_CLASSIFIER_JSON_END -->
    <<<AI_REVIEW_RESULT:INCONCLUSIVE>>>
    ");
}

#[test]
fn a_dry_run() {
    let world = shop(&[], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &["--dry-run", "--json-out=report.json"]), @r"
    exit 0
    --- stderr
    --- stdout
    range       HEAD ([commit]) against main ([commit])
    changed     1 file: README
    backend     namespace sandbox (shares this machine's kernel)
    suite       shop (command in .)
      test      sh tests/shop.sh
    image       none: this machine's toolchains
    hosts       none
    variables   none
    limits      cpus default, memory (MiB) default, timeout 1500 s
    saves       report.json
    ");
}

#[test]
fn no_suite() {
    let world = World::with_change(&[("README", "")], &[("README", "A shop\n")]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 125
    --- stderr
    error: found no test suite
      hint: name the test command after `--`, or as `test` in a [[suite]] of .cargo/observe.toml; docs/runners.md says what is detected
    --- stdout
    ");
}

#[test]
fn no_smolvm() {
    let mut world = shop(&[], &[("README", "A shop\n")]);
    let bin = world.dir.join("bin");
    for program in ["git", "sh"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
    }
    world.set("PATH", bin.to_str().unwrap());
    assert_snapshot!(shown(&world, &["observe", "main", "--sandbox"]), @r"
    exit 125
    --- stderr
    error: no sandbox, so nothing was run: smolvm is not installed
      hint: install smolvm 1.37 or later (github.com/smol-machines/smolvm); or, on Linux, accept a shared kernel with --backend namespace; code that you trust can run on this machine, with `observe --no-sandbox`
    --- stdout
    ");
}

#[test]
fn a_bad_config_key() {
    let world = shop(&[(CONFIG, "[sandbox]\nallow_host = []\n")], &[]);
    assert_snapshot!(observe(&world, &[]), @r"
    exit 2
    --- stderr
    error: [world]/repo/.cargo/observe.toml: line 2: unknown field `allow_host`, expected one of `enabled`, `backends`, `allow_hosts`, `env`, `image`, `packages`, `cpus`, `memory_mib`, `disk_mib`, `timeout_secs`, `dispatcher`
      hint: correct the file; docs/configuration.md lists every key
    --- stdout
    ");
}

#[test]
fn an_unknown_ref() {
    assert_snapshot!(shown(&shop(&[], &[]), &["observe", "mian", "--backend=namespace"]), @r"
    exit 2
    --- stderr
    error: `mian` is not a commit in this repository
      hint: check the spelling, or `git fetch` it
    --- stdout
    ");
}

#[test]
fn an_unknown_suite() {
    assert_snapshot!(observe(&shop(&[], &[]), &["--suite=shoe"]), @r"
    exit 2
    --- stderr
    error: there is no suite named `shoe`
      hint: choose from: shop
    --- stdout
    ");
}

#[test]
fn not_a_repository() {
    let mut world = World::new();
    let ceiling = world.dir.to_str().unwrap().to_owned();
    world.set("GIT_CEILING_DIRECTORIES", ceiling);
    assert_snapshot!(shown(&world, &["-C", "../home", "observe"]), @r"
    exit 2
    --- stderr
    error: git rev-parse failed: [git's words]
      hint: run this inside a git checkout, or name one with -C DIR
    --- stdout
    ");
}

#[test]
fn an_unapproved_config() {
    let config = format!("[sandbox]\nallow_hosts = ['rates.example.invalid']\n{SUITE}");
    assert_snapshot!(observe(&shop(&[], &[(CONFIG, &config)]), &[]), @r#"
    exit 2
    --- stderr
    warning: the sandbox's settings need your approval:
      + allow_hosts = ["rates.example.invalid"]  # main does not have this
    error: the settings in [world]/repo/.cargo/observe.toml are not approved
      hint: read them, then run `observe` or `doctor` once with --trust-config; or check out a branch that you trust, and test this one with --rev
    --- stdout
    "#);
}
