//! Ctrl-C during the inquiry.

use crate::support::World;
use crate::support::boundary::{Boundary, processes_with};
use crate::support::terminal::Terminal;

/// Its third trial of the change never ends.
const SUITE: &str = r#". ./app.sh
[ $tax = 20 ] || [ "$(cat "$OBSERVE_STATE/trial")" -lt 3 ] || { echo "is stuck"; sleep 999; }
echo 1..3; echo 'ok 1 - green'; echo 'not ok 2 - old'
[ $tax = 20 ] && echo 'ok 3 - adds tax' || { echo 'not ok 3 - adds tax'; echo "  tax is $tax"; }
exit 1"#;

#[test]
fn ctrl_c_prints_what_is_known_and_is_no_pass() {
    let mut world =
        World::with_change(&[("suite.sh", SUITE), ("app.sh", "tax=20")], &[("app.sh", "tax=02")]);
    world.set("TERM", "xterm").set("NO_COLOR", "1");
    let args = ["observe", "main", "-v", "--json-out=../report.json", "--", "sh suite.sh"];
    let mut user = Terminal::start(Boundary::namespace().command(&world, &args), (50, 200));
    user.sees("  is stuck").types("\x03");
    assert_eq!(user.wait(), 130);
    user.sees("test     adds tax").sees("It failed in both runs. It passes on the base.");
    let shown = user.shown();
    assert!(
        shown.ends_with("Cannot tell whether to push: the run was interrupted.\r\n"),
        "{shown}"
    );
    let report = world.sh("cat ../report.json");
    assert_eq!(report.json()["result"], "INCONCLUSIVE");
    assert_eq!(report.entry("old")["evidence"]["base"], "fails_the_same_way");
    world.xtask(&["show", "tax"]).exits(0).says("tax is 02");
    world.assert_no_leftovers();
    assert_eq!(processes_with(world.tmp.to_str().unwrap()), [""; 0]);
}
