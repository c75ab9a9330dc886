//! `debug`.

use crate::support::boundary::{Boundary, processes_with, signal};
use crate::support::debugging::{self, shop};
use crate::support::terminal::Terminal;
use crate::support::{Run, World, eventually};

fn debug(world: &World, args: &[&str]) -> Run {
    Boundary::namespace().run(world, &[&["debug"], args].concat())
}

fn at_the_prompt(world: &World, args: &[&str]) -> Terminal {
    let command = Boundary::namespace().command(world, &[&["debug"], args].concat());
    let mut user = Terminal::start(command, (24, 80));
    user.sees(":/workspace");
    user
}

fn with_suite(keys: &str, files: &[(&str, &str)]) -> World {
    let config = format!("[[suite]]\n{keys}\n");
    World::with_change(&[&[(".cargo/observe.toml", &*config)], files].concat(), &[])
}

#[test]
fn a_command_follows_the_test_on_streams_of_its_own() {
    debugging::a_command_follows_the_test_on_streams_of_its_own(&Boundary::unprivileged_namespace());
}

#[test]
fn with_nothing_to_do_it_ends_as_the_test_did() {
    let world = shop();
    debug(&world, &["tax"]).exits(1).says("tax is 02");
    debug(&world, &["tax", "--base", "--against=main"]).exits(0).says("ok 2 - adds tax");
    let mended = format!(
        "echo 'echo tax=20 >app.sh; rerun' | {} debug tax --backend namespace",
        crate::support::XTASK
    );
    world.sh(&mended).exits(0).says("tax is 02").says("\nok 2");
}

#[test]
fn a_name_has_to_pick_one_test() {
    let world =
        with_suite("test = \"printf '1..2\\\\nok 1 - red hat\\\\nok 2 - red cap\\\\n'\"", &[]);
    debug(&world, &["red"]).exits(2).says("fits 2 tests").says("  red hat").says("  red cap");
    debug(&world, &["blue"]).exits(2).says("no test has `blue`");
    debug(&world, &["--suite", "blue"]).exits(2).says("no suite named `blue`");
    debug(&world, &["--patch", "/"]).exits(2).says("it is a directory");
}

#[test]
fn a_step_that_fails_leaves_a_shell_in_which_to_mend_it() {
    let keys = "setup = 'cp source copy'\ntest = 'grep good copy'";
    let world = with_suite(keys, &[("other", "")]);
    let script = "rerun; echo first $?; echo good >source; rerun";
    debug(&world, &["--", script]).exits(0).says("the set-up failed").says("first 1\ngood\n");

    world.commit("Add", &[("source", "bad\n")]);
    let script = "rerun; echo first $?; echo good >source; rerun";
    debug(&world, &["--", script]).exits(0).says("first 1\ngood\n").says("runs again");
}

#[test]
fn a_patch_brings_the_edits_exactly_and_nothing_else() {
    let files = [
        (".gitattributes", "*.bat text eol=crlf\n* filter=evil diff=evil\n"),
        (".gitignore", "/out/\n"),
        ("a.bat", "one\ntwo\n"),
        ("dos", "one\r\ntwo\r\n"),
        ("dir/tool", "#!/bin/sh\n"),
        ("script", "true\n"),
        ("lock", "1\n"),
        ("turns", "file\n"),
    ];
    let world = with_suite("setup = 'echo 2 >lock; echo >made'\ntest = 'true'", &files);
    world.git(&["config", "--global", "filter.evil.clean", "touch ~/ran; cat"]);
    let edits = r#"sed -i s/two/2/ a.bat dos; mv dir moved; chmod +x script; printf '\0\377' >'-é b'
        rm turns; mkdir turns; echo inside >turns/in"#;
    let litter = r#"mkdir out sub __pycache__ .GIT; touch out/x __pycache__/x .GIT/config made
        git init -q sub; echo x >.git/hooks/post-merge; mkfifo pipe; touch "$(printf 'a\033[2J')""#;
    let run = debug(&world, &["--patch", "../fix", "--", &format!("{edits}\n{litter}")]).exits(0);
    run.says("saved the edits to 8 files").says("left out .GIT/config, a, pipe").never_says("\x1b");
    assert!(!world.home.join("ran").exists());

    let state = "git add --all; git write-tree; git reset --quiet --hard";
    let patched =
        world.sh(&format!("rm a.bat; git checkout .; git apply ../fix; {state}")).exits(0);
    assert_eq!(patched.stdout, world.sh(&format!("{edits}; {state}")).exits(0).stdout);
    debug(&world, &["--patch", "../fix", "--", "touch script"]).says("../fix is left as it was");
}

#[test]
fn a_patch_knows_a_virtual_environment_by_what_it_holds() {
    let world = with_suite("test = 'true'", &[("src/a.py", "")]);
    let script = "mkdir -p src/venv env/lib node_modules
        touch src/venv/own.py environ.py env/pyvenv.cfg env/lib/six.py node_modules/a.js";
    let run = debug(&world, &["--patch=../fix", "--", script]).exits(0);
    run.says("saved the edits to 2 files (environ.py, src/venv/own.py)");
}

#[test]
fn edits_outlast_a_timeout() {
    let script = "echo tax=1 >app.sh; sleep 999";
    let world = shop();
    debug(&world, &["--timeout=9", "--patch=../fix", "--", script]).exits(124);
    world.sh("grep -x +tax=1 ../fix").exits(0);
}

#[test]
fn edits_outlast_a_signal() {
    let world = shop();
    for number in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        let mut user = at_the_prompt(&world, &["--patch=../fix"]);
        user.types(&format!("echo tax={number} >app.sh; echo edited$?\r")).sees("edited0");
        signal(&user.child, number);
        assert_eq!(user.wait(), 128 + number);
        assert!(user.is_as_it_was());
        world.sh(&format!("grep -x +tax={number} ../fix")).exits(0);
    }
    world.assert_no_leftovers();
}

#[test]
fn rerun_sees_new_files_and_removes_none_of_the_user_s() {
    let keys = "setup = 'cat src/* >/tmp/all'\nservices = ['mkdir -p data']\ntest = 'cat /tmp/all'";
    let world = with_suite(keys, &[("src/a", "a")]);
    let script =
        "printf c >c; printf b >src/b; echo mine >data/own; rerun; mv c src/b; rerun; cat data/own";
    assert_eq!(debug(&world, &["--", script]).exits(0).stdout, "abacmine\n");
}

#[test]
fn no_guest_can_hold_the_user_or_type_for_them() {
    let world = shop();
    let mut user = at_the_prompt(&world, &[]);
    user.types("echo >>app.sh; stty raw; trap '' HUP; echo deaf$((1+1)); sleep 999\r")
        .sees("deaf2");
    user.types("\x1d\x1d\x1d").sees("\x1b[0m\x1b(B");
    assert_eq!(user.wait(), 129);
    user.sees("discarded the edits to 1 file (shop/app.sh)");
    assert!(user.is_as_it_was());
    assert_eq!(user.unread(), 0);
    world.assert_no_leftovers();
}

#[test]
fn an_interrupt_from_outside_gives_the_terminal_back() {
    let world = shop();
    let mut user = at_the_prompt(&world, &[]);
    signal(&user.child, libc::SIGINT);
    assert_eq!(user.wait(), 130);
    assert!(user.is_as_it_was());
    eventually("its processes end", || processes_with(world.tmp.to_str().unwrap()).is_empty());
}

#[test]
fn ctrl_c_in_the_first_run_ends_only_the_test() {
    let test = "test = '[ ! -t 0 ] || { echo waiting; sleep 999; }'";
    let world = with_suite(test, &[]);
    let command = Boundary::namespace().command(&world, &["debug", "waiting"]);
    let mut user = Terminal::start(command, (24, 80));
    user.sees("waiting\r").types("\x03").sees(":/workspace").types("\x1b[A\r");
    user.sees("waiting\r").types("\x03").sees(":/workspace").types("exit 4\r");
    assert_eq!(user.wait(), 4);
}

#[test]
fn a_patch_never_goes_to_a_terminal() {
    let world = shop();
    let (status, shown) =
        crate::support::terminal::on_terminal(&world, &["debug", "--patch=/dev/stdout"], "");
    assert!(status == 2 && shown.contains("is a terminal"), "{shown}");
}

#[test]
fn the_report_s_command_reproduces_the_failure_with_no_run_to_find_it() {
    let world = World::with_change(&[("it's", "20\n")], &[("it's", "02\n")]);
    let line = r#"cat it?s; grep -q 20 it?s && echo 'ok 1 - $(a) "b"' || { echo 'not ok 1 - $(a) "b"'; false; }; s=$?; echo 1..1; exit $s"#;
    let run = world.xtask(&["observe", "main", "--json-only", "--", line]).exits(0);
    let command = run.entry("$(a)")["command"].as_str().unwrap().to_owned();
    world.sh(&command).exits(1).says("02\nnot ok").never_says("learn their names");
    let on_base = command.replace("--against main", "--base");
    world.sh(&on_base).exits(0).says("20\nok");
}

#[test]
fn rerun_starts_the_services_afresh() {
    let serve = "set -e; mkdir lock /tmp/lock ~/lock; mkfifo /tmp/served; price=$(cat price)
        env -i setsid sh -c \"(while :; do echo $price >/tmp/served; sleep 1; done); true\" &";
    let test =
        "mkdir /tmp/used && echo $(cat /tmp/served) $(grep -la 'echo o[l]d' /proc/*/cmdline)";
    let files = [("serve", serve), ("test", test), ("price", "old")];
    let world = with_suite("services = ['sh serve']\ntest = 'sh test'", &files);
    let script =
        "echo new >price; rerun; echo kept >/tmp/notes; echo newer >price; rerun; cat /tmp/n*";
    let run = debug(&world, &["--", script]).exits(0).never_says("a service failed");
    assert_eq!(run.stdout, "new\nnewer\nkept\n");
}

#[test]
fn a_service_whose_start_is_interrupted_does_not_outlive_the_next_rerun() {
    let serve = "setsid sh -c \"sleep 900; echo $(cat price)\" >/dev/null 2>&1 &
        while grep -q slow price; do touch starting; sleep 0.1; done";
    let test = "echo slow ones: $(grep -las 'echo s[l]ow' /proc/*/cmdline | wc -l)";
    let files = [("serve", serve), ("test", test), ("price", "old")];
    let world = with_suite("services = ['sh serve']\ntest = 'sh test'", &files);
    let mut user = at_the_prompt(&world, &[]);
    user.types(
        "(until [ -e starting ]; do sleep 0.1; done; echo now$?) & echo slow >price; rerun\r",
    );
    user.sees("now0").types("\x03").sees(":/workspace");
    user.types("sh test\r").sees("slow ones: 1");
    user.types("echo new >price; rerun; exit\r").sees("slow ones: 0");
    assert_eq!(user.wait(), 0);
}
