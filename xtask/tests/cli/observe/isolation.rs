//! Trials are independent: of each other, of other trees' set-up, and of a warm run's tests.

use crate::support::boundary::Boundary;
use crate::support::{Run, World, isolation};

const CONFIG: &str = ".cargo/observe.toml";

fn gate(boundary: &Boundary, world: &World) -> Run {
    boundary.run(world, &["observe", "main", "--gate=change", "--json-only", "--verbose", "--all"])
}

/// Cold, and then over a warm cache of the base.
fn cold_and_warm(world: &World, check: impl Fn(Run)) {
    let boundary = Boundary::unprivileged_namespace();
    check(
        boundary.run(world, &["observe", "main", "--gate=change", "--json-only", "-v", "--cold"]),
    );
    boundary.run(world, &["warm", "main"]).exits(0);
    check(gate(&boundary, world).says("from the warm cache"));
}

fn passes_on_the_base(run: Run) {
    let entry = run.exits(1).blames("", "APPLICATION_BUG", true);
    assert_eq!(entry["evidence"]["base"], "passes", "{entry:#}");
}

#[test]
fn on_the_host_no_trial_sees_what_another_left() {
    isolation::no_trial_sees_what_another_left(&Boundary::none());
}

#[test]
fn on_the_host_home_has_the_user_s_files_and_keeps_nothing_new() {
    let test = "cat ~/.config/tool/login && mkdir ~/.cache/app \"$XDG_DATA_HOME/app\" && grep 1 a";
    let mut world = World::with_change(&[("a", "1"), ("t.sh", test)], &[("a", "2")]);
    world.sh("mkdir -p ~/.config/tool ~/.cache/other ~/data; touch ~/.config/tool/login").exits(0);
    world.set("XDG_DATA_HOME", world.home.join("data").to_str().unwrap());
    let args = ["observe", "main", "--gate=change", "--json-only", "--", "sh", "t.sh"];
    passes_on_the_base(Boundary::none().run(&world, &args));
    world.sh("[ -f ~/.config/tool/login ]; [ ! -e ~/.cache/app ]; [ ! -e ~/data/app ]").exits(0);
}

#[test]
fn a_table_cached_in_home_serves_neither_the_base_nor_a_later_run() {
    let test =
        "mkdir -p ~/.cache/t; [ -f ~/.cache/t/t ] || cp table ~/.cache/t/t; grep good ~/.cache/t/t";
    let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", test), ("table", "good")];
    cold_and_warm(&World::with_change(&base, &[("table", "bad")]), passes_on_the_base);
}

#[test]
fn a_crash_on_first_start_is_no_flake() {
    let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", "mkdir -p ~/.app; ls ~/.app")];
    let change = [("t.sh", "ls ~/.app || { mkdir ~/.app; exit 1; }")];
    cold_and_warm(&World::with_change(&base, &change), passes_on_the_base);
}

/// Its test fails, but only where no earlier trial has left a file.
fn failing_on_first_start() -> World {
    let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", "true")];
    World::with_change(&base, &[("t.sh", "[ -f left ] || { touch left; exit 1; }")])
}

#[test]
fn snapshots_need_no_printf_but_the_shell_s() {
    let world = failing_on_first_start();
    world.program("printf", "exit 127");
    passes_on_the_base(gate(&Boundary::none(), &world));
}

#[test]
fn a_survey_that_fails_is_not_taken_for_an_untouched_tree() {
    let world = failing_on_first_start();
    world.program("find", r#"case $* in *-prune*) exit 1; esac; PATH=${PATH#*:} exec find "$@""#);
    gate(&Boundary::none(), &world).exits(125).says("cannot tell which files have changed");
}

#[test]
fn each_tree_gets_its_own_set_up_s_output() {
    let config = "[[suite]]\nsetup = 'for at in . ~ $TMPDIR; do cp -n schema $at/made; done; true'\n\
                  test = 'grep -c good made ~/made $TMPDIR/made | grep -c :1 | grep 3'";
    let world = World::with_change(&[(CONFIG, config), ("schema", "good")], &[("schema", "bad")]);
    cold_and_warm(&world, passes_on_the_base);
    world.git(&["checkout", "--quiet", "main"]);
    gate(&Boundary::unprivileged_namespace(), &world).exits(0).says("from the warm cache");
}

#[test]
fn the_base_runs_with_its_own_suite() {
    let config = |mode| format!("[[suite]]\ntest = '[ $MODE = a ]'\n\nenv.MODE = '{mode}'\n");
    let world = World::with_change(&[(CONFIG, &config("a"))], &[(CONFIG, &config("b")), ("a", "")]);
    cold_and_warm(&world, |run| {
        assert_eq!(run.entry("")["culprit"]["path"], CONFIG);
        passes_on_the_base(run);
    });
}

#[test]
fn a_suite_that_the_change_adds_has_no_excuse_on_the_base() {
    let world = World::with_change(&[("a", "")], &[(CONFIG, "[[suite]]\ntest = 'false'")]);
    let run = gate(&Boundary::namespace(), &world).exits(1);
    assert_eq!(run.entry("")["evidence"]["base"], "absent");
}

#[test]
fn git_shows_each_tree_as_checked_out() {
    let config = "[[suite]]\ntest = 'git diff --quiet HEAD && ! git ls-files | grep forbidden'";
    let world = World::with_change(&[(CONFIG, config)], &[("a", ""), ("forbidden", ""), ("z", "")]);
    cold_and_warm(&world, |run| {
        assert_eq!(run.entry("")["culprit"]["path"], "forbidden");
        passes_on_the_base(run);
    });
}

#[test]
fn a_process_that_set_up_leaves_is_there_for_every_trial_and_is_the_tree_s_own() {
    let serve = "side=$(cat side); setsid sh -c \"while sleep 0.02; do echo $side >>~/said; done\" >/dev/null 2>&1 &";
    let test = "rm -f ~/said; until [ -s ~/said ]; do sleep 0.02; done; ! grep -m1 bad ~/said";
    let config = "[[suite]]\nsetup = 'sh serve.sh'\ntest = 'sh t.sh'";
    let base = [(CONFIG, config), ("serve.sh", serve), ("t.sh", test), ("side", "good")];
    cold_and_warm(&World::with_change(&base, &[("side", "bad")]), passes_on_the_base);
}

#[test]
fn installed_dependencies_that_a_test_damages_are_installed_again_and_then_copied() {
    let config = "[[suite]]\nsetup = 'echo installing; mkdir -p node_modules/a; echo 1 >node_modules/a/b'\n\
                  test = 'grep 1 node_modules/a/b || exit 0; echo 2 >node_modules/a/b; exit 1'";
    let config = format!("cache.refresh = false\n{config}");
    let run = gate(&Boundary::namespace(), &World::with_change(&[(CONFIG, &config)], &[]));
    assert_eq!(run.entry("")["evidence"]["reruns"], serde_json::json!({"passed": 0, "failed": 3}));
    assert_eq!(run.stderr.matches("installing").count(), 2);
}

#[test]
fn set_up_runs_only_when_the_tree_changes_and_a_suite_never_sees_another_s() {
    let config = "[[suite]]\nname = 'a'\nsetup = 'echo preparing; touch made'\ntest = 'grep 1 a'\n\
                  [[suite]]\nname = 'b'\ntest = '[ ! -e made ]'";
    let world = World::with_change(&[(CONFIG, config), ("a", "1")], &[("a", "2")]);
    let run = gate(&Boundary::namespace(), &world).exits(1);
    assert_eq!(run.json()["tests"]["passed"], 1);
    // The base, the change, the base again, and the change to confirm its culprit.
    assert_eq!(run.stderr.matches("preparing").count(), 4);
}

#[test]
fn a_warm_entry_of_the_first_release_gives_its_build_and_not_its_tests_litter() {
    let test = "[ ! -e ~/litter ] && [ ! -e node_modules ] && [ -e made ] && ls ~/.cargo/git/kept";
    let config = "[[suite]]\nsetup = 'touch made'\ntest = 'sh t.sh'";
    let world = World::with_change(&[(CONFIG, config), ("t.sh", test)], &[]);
    Boundary::namespace().run(&world, &["warm"]).exits(0);

    // That release kept what its tests wrote in HOME and in dependencies, and had no snapshots.
    let script = r#"cd ~/.cache/xtask-observe/warm-v1/*
        sed -i 's/"layers":\[\]/"set_up":["0123456789ab"]/; s/,"seal":"[^"]*"//' manifest.json
        rm -r ../../trials-v1; cd layers
        rm -r state/snapshots; mkdir -p state/home/.cargo/git workspace/node_modules
        touch state/home/litter state/home/.cargo/git/kept workspace/node_modules/litter
        chown -R --reference=state state workspace"#;
    world.sh(script).exits(0);
    gate(&Boundary::namespace(), &world).exits(0).says("an earlier release made that cache");
}

#[test]
fn compiled_output_beside_a_source_goes_only_when_that_source_does() {
    let test =
        "mkdir -p __pycache__ .cache; [ -f __pycache__/a.1.pyc ] || cp a.py __pycache__/a.1.pyc
        [ -f __pycache__/b.1.pyc ] || { echo compiling; touch __pycache__/b.1.pyc; }
        [ -f __pycache__/table ] || cp a.py __pycache__/table
        grep good __pycache__/a.1.pyc && grep good __pycache__/table";
    let base =
        [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", test), ("a.py", "good"), ("b.py", "")];
    let run = gate(&Boundary::namespace(), &World::with_change(&base, &[("a.py", "bad")]));
    assert_eq!(run.stderr.matches("compiling").count(), 1);
    passes_on_the_base(run);
}

#[test]
fn what_a_build_script_writes_into_the_tree_is_there_in_every_trial() {
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        std::fs::write("src/made.rs", "pub const ONE: u8 = 1;").unwrap();
    }"#;
    let lib =
        |value| format!("mod made;\n#[test]\nfn one() {{ assert_eq!(made::ONE, {value}) }}\n");
    let manifest = "[package]\nname = 'a-b'\nversion = '0.1.0'\n[lib]\ndoctest = false\n";
    let base = [("Cargo.toml", manifest), ("build.rs", script), ("src/lib.rs", &lib(1))];
    let world = World::with_change(&base, &[("src/lib.rs", &lib(2))]);
    Boundary::namespace().run(&world, &["warm", "main"]).exits(0);
    let entry = world.observe(&["main", "--reruns=1"]).entry("one");
    assert!(entry["evidence"]["base"] == "passes" && entry["evidence"]["reruns"]["failed"] == 1);
}

#[test]
fn directories_that_set_up_made_read_only_are_restored_and_stay_so() {
    let set_up = "chmod -R a-w shipped; mkdir made; echo 1 >made/log; chmod a-w made";
    let test = "ls -ld shipped made | grep -c '^dr-x' | grep 2 && [ $(cat made/log) = 1 ] || exit 0
        echo 2 >>made/log; grep good shipped/a || exit; mv made/log gone 2>&- || true";
    let config = format!("[[suite]]\nsetup = '{set_up}'\ntest = 'sh t.sh'");
    let base = [(CONFIG, &*config), ("t.sh", test), ("shipped/a", "good")];
    cold_and_warm(&World::with_change(&base, &[("shipped/a", "bad")]), passes_on_the_base);
}

#[test]
fn set_up_that_reads_git_is_not_taken_from_the_warm_cache() {
    let config =
        "[[suite]]\nsetup = 'git describe --tags --always >version'\ntest = 'grep -x v2 version'";
    let world = World::with_change(&[(CONFIG, config)], &[("a", "")]);
    Boundary::namespace().run(&world, &["warm"]).exits(0);
    world.git(&["tag", "v2"]);
    assert_eq!(gate(&Boundary::namespace(), &world).exits(0).json()["tests"]["passed"], 1);
}

#[test]
fn cargo_sees_a_source_that_arrives_with_an_old_time_and_not_a_test_s_note_in_its_output() {
    let lib = r#"mod value;
        #[test]
        fn one() {
            let note = std::env::current_exe().unwrap().with_file_name("note");
            assert!(std::fs::File::create_new(note).is_ok() && value::VALUE == 1);
        }"#;
    let base = [
        ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\n[lib]\ndoctest = false\n"),
        ("src/lib.rs", lib),
        ("src/1.rs", "pub const VALUE: u8 = 1;"),
        ("src/2.rs", "pub const VALUE: u8 = 2;"),
        ("side", "1"),
    ];
    for set_up in ["cp -p src/$(cat side).rs src/value.rs", "ln -s $(cat side).rs src/value.rs"] {
        let config = format!("evidence.reruns = 0\n[[suite]]\nsetup = '{set_up}'");
        let world =
            World::with_change(&[&base[..], &[(CONFIG, &config)]].concat(), &[("side", "2")]);
        passes_on_the_base(gate(&Boundary::namespace(), &world));
    }
    let world = World::new();
    world.sh("mkdir src; ln -s 1.rs src/value.rs").exits(0);
    world.commit("Start", &base);
    world.sh("git checkout -qb topic; ln -sf 2.rs src/value.rs; git commit -qam Repoint").exits(0);
    passes_on_the_base(gate(&Boundary::namespace(), &world));
}
