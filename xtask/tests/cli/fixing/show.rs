//! `show`.

use crate::support::{Run, World, XTASK};
use insta::assert_snapshot;
use regex_lite::Regex;

const SUITE: &str = "[[suite]]\nname = 'shop'\ntest = 'sh test.sh'\n";
const TESTS: &str = r#"fail() { printf 'not ok %s\n  ---\n  message: %s\n' "$1" "$2"; cat; echo '  ...'; }
echo 1..4
echo ok 1 - opens
if [ "$(cat price)" = 10 ]; then echo ok 2 - charges; else
  seq -f '  line %g' 1300 | fail '2 - charges' "paid with $CORP_TOKEN"
fi
fail '3 - charges tax' "the tax on $(cat price) is wrong" </dev/null
fail '4 - rounds' 'as ever' </dev/null
"#;
const KEPT: &str = "~/.cache/xtask-observe/reports-v1";

fn shop() -> World {
    let base = [(".cargo/observe.toml", SUITE), ("test.sh", TESTS), ("price", "10\n")];
    World::with_change(&base, &[("price", "12\n"), ("docs/a", "")])
}

fn steady(run: Run) -> String {
    let varying = Regex::new(r"\b[0-9a-f]{9,40}\b|\d+ \w+ ago \(.{20}\)").unwrap();
    varying.replace_all(&run.stdout.replace(XTASK, "xtask"), "[…]").into_owned()
}

#[test]
fn the_last_report_comes_back_with_each_test_s_whole_output() {
    let mut world = shop();
    world.xtask(&["show"]).exits(2).says("no report").says("observe` first");
    world.set("CORP_TOKEN", "made-up-token");
    let args = ["observe", "main", "--backend=namespace", "--reruns=1", "--env=CORP_TOKEN"];
    let first = world.xtask(&args).exits(0).never_says("line 650");
    world.env.remove("CORP_TOKEN");

    // Nothing that is no run of this checkout replaces it.
    world.xtask(&["observe", "--simulate", "--json-out=../made-up.json"]).exits(0);
    world.xtask(&["observe", "--json-in=../made-up.json"]).exits(0);
    world.xtask(&["observe", "--dry-run", "--backend=namespace"]).exits(0);
    let again = Run::of(world.command(XTASK).arg("show").current_dir(world.repo.join("docs")));
    let (_, text) = again.stdout.split_once('\n').unwrap();
    assert!(text.contains("Do not push") && first.stdout.starts_with(text), "{again:?}");
    world.xtask(&["show", "--all"]).exits(0).says("as ever");

    let whole = world.xtask(&["show", "charges"]).exits(0).says("line 650").says("paid with ***");
    whole.says("It passes there");
    world.xtask(&["show", "OPEN"]).exits(0).says("opens passed");
    world.xtask(&["show", "charg"]).exits(2).says("fits 2 tests").says("    charges tax");
    world.xtask(&["show", "refunds"]).exits(2).says("no test of the last report");
    world.commit("Go on", &[]);
    assert_snapshot!(steady(world.xtask(&["show", "Tax"]).exits(0)), @r"
    The last report, from […], is of HEAD ([…]) against main ([…]).

    APPLICATION_BUG  this change, medium confidence
      test     charges tax
      | message: the tax on 12 is wrong
      culprit  price:1
      commit   […] Edit
             | - 10
           1 | + 12
      why      It failed in all 3 runs. It fails on the base too, but differently, so that is no excuse. The edit at price:1 is enough to cause it.
      next     Fix the code at price:1. If the new behaviour is meant, update the test instead.
      debug    xtask debug 'charges tax' --against main --backend namespace --env CORP_TOKEN

    --- With the change ---
    message: the tax on 12 is wrong

    --- On the base ---
    message: the tax on 10 is wrong

    HEAD has moved since, from […] to […]. Test again before you push.
    ");

    world.sh("grep -r made-up-token ~/.cache").exits(1);
    assert_eq!(world.sh(&format!("stat -c %a {KEPT} {KEPT}/*")).stdout, "700\n600\n");
    world.sh(&format!("truncate -s 900 {KEPT}/*")).exits(0);
    world.xtask(&["show"]).exits(2).says("it is damaged").says("to make a new one");
    world.xtask(&["clean"]).exits(0);
    world.xtask(&["show"]).exits(2).says("no report");
}

#[test]
fn only_so_many_checkouts_keep_a_report() {
    let world = shop();
    world.sh(&format!("mkdir -p {KEPT}; cd {KEPT}; touch -d yesterday $(seq 30)")).exits(0);
    world.observe(&["--reruns=0", "--", "true"]).exits(0);
    assert_eq!(world.sh(&format!("ls {KEPT}")).stdout.lines().count(), 20);
    let shown = world.xtask(&["show"]).exits(0).stdout;
    assert!(shown.ends_with("\nSafe to push.\n"), "{shown}");
}

#[test]
fn a_report_of_uncommitted_edits_does_not_vouch_for_later_ones() {
    let world = shop();
    world.write("price", "10\n");
    world.observe(&["--worktree", "--", "grep", "10", "price"]).exits(0);
    let shown = world.xtask(&["show"]).exits(0).stdout;
    assert!(shown.ends_with("Test again if they have changed.\n"), "{shown}");
}

#[test]
fn a_long_output_keeps_its_middle() {
    let line = "seq 1 20000 | sed 's/^/line /'; grep -q good app";
    let world = World::with_change(&[("app", "good")], &[("app", "bad")]);
    world.observe(&["main", "--reruns=0", "--", line]).exits(0).never_says("line 10000");
    world.xtask(&["show", "seq"]).exits(0).says("line 9999\nline 10000\n");
}
