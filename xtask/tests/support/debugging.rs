//! What `debug` must do on every backend, each in one boot.

use super::boundary::{Boundary, fingerprint};
use super::terminal::Terminal;
use super::{Run, World};
use std::fs::File;

const SUITE: &str = r#". ./app.sh
echo 1..2; echo "ok 1 - is served $(cat "$TMPDIR/served")"
[ "$tax" = 20 ] && echo "ok 2 - adds tax" || { echo "not ok 2 - adds tax"; echo "  tax is $tax"; exit 1; }
"#;
const CONFIG: &str = r#"[[suite]]
name = "shop"
dir = "shop"
setup = "echo prepared >made.txt"
services = ['(while [ ! -p "$TMPDIR/served" ] || echo warm >"$TMPDIR/served"; do sleep 1; done) >/dev/null 2>&1 & mkfifo "$TMPDIR/served"']
test = "sh suite.sh"
"#;

/// One suite in a subdirectory, with set-up, a service and a regression.
pub fn shop() -> World {
    let files = [
        (".cargo/observe.toml", CONFIG),
        (".gitignore", "*.log\n"),
        ("shop/suite.sh", SUITE),
        ("shop/app.sh", "tax=20\n"),
        ("shop/old", "old\n"),
    ];
    World::with_change(&files, &[("shop/app.sh", "tax=02\n")])
}

pub fn a_regression_is_mended_on_a_terminal_of_the_guest_s_own(boundary: &Boundary) {
    let mut world = shop();
    world.set("TERM", "xterm").set("TOKEN", "made-up-token-7391");
    let patch = world.home.join("fix.patch");
    let args = ["debug", "--env=TOKEN", "--patch", patch.to_str().unwrap()];
    let command = boundary.command(&world, &args);
    let before = fingerprint(&world);
    let mut user = Terminal::start(command, (30, 90));
    // Each answer differs from the echo of its question.
    user.sees("sandbox\x1b[0m:").types("rerun; echo $?-$CI $PWD $(cat made.txt)\r");
    user.sees("is served warm").sees("tax is 02").sees("1-true /workspace/shop prepared");
    user.types("echo ac\x1b[Db\x01echo $((6*7)) \r").sees("42 echo abc");
    user.types("stty size\r").sees("30 90").resize((40, 120));
    user.types("until [ \"$(stty size)\" != '30 90' ]; do sleep 1; done; stty size\r")
        .sees("40 120");
    user.types("sh -c 'echo asleep$((1+1)); exec sleep 999'\r").sees("asleep2").types("\x03");
    user.sees("$ ").types("echo status $?\r").sees("status 130");
    user.types("echo key $TOKEN; stat -L -c %d:%i /proc/$$/fd/* /dev/pts/*; echo listed$?\r");
    user.sees("key ***").sees("listed");
    user.types("printf '\\033]52;c;aGk=\\007\\033[31mred\\033[?1000h\\n'\r").sees("\x1b[31mred");
    if boundary.isolation == "microvm" {
        // Its image has no editor.
        user.types("$EDITOR app.sh\r").sees("tax=02").types(":s/02/20/\r:wq\r").sees("shop$ ");
    } else {
        user.types("echo tax=20 >app.sh\r");
    }
    user.types("rerun; echo mended $?\r").sees("mended 0");
    user.types("echo $TOKEN >new; echo >a.log; ln -s ~ link; rm old; exit 7\r");

    assert_eq!(user.wait(), 7, "{}", user.shown());
    user.sees("\x1b[?1000l").sees("left out shop/link").sees("saved the edits to 3 files");
    let shown = user.shown();
    assert!(user.is_as_it_was() && !shown.contains("]52;c;aGk=\x07") && !shown.contains("7391"));
    let is_same_kernel = boundary.isolation != "microvm";
    assert!(!(is_same_kernel && shown.contains(&format!("\n{}\r", user.identity()))), "{shown}");
    assert_eq!(fingerprint(&world), before);
    world.assert_no_leftovers();
    world.git(&["apply", patch.to_str().unwrap()]);
    let outcome = world.sh("git status --short --ignored; cat shop/app.sh shop/new").stdout;
    assert_eq!(outcome, " M shop/app.sh\n D shop/old\n?? shop/new\ntax=20\n***\n");
}

pub fn a_command_follows_the_test_on_streams_of_its_own(boundary: &Boundary) {
    let world = shop();
    world.write(world.home.join("input"), "piped\x1b[1m\n");
    let script = "cat - app.sh; echo aside >&2; exit 3";
    let mut command =
        boundary.command(&world, &["debug", "TAX", "--base", "--against=main", "--", script]);
    let run = Run::of(command.stdin(File::open(world.home.join("input")).unwrap())).exits(3);
    assert_eq!(run.stdout, "piped\x1b[1m\ntax=20\n");
    assert!(run.stderr.ends_with("is served warm\nok 2 - adds tax\naside\n"), "{}", run.stderr);
    world.assert_no_leftovers();
}
