//! Flags, variables, the config file, the plan and the gate.

use crate::support::World;

const CONFIG: &str = ".cargo/observe.toml";

#[test]
fn flags_beat_variables_which_beat_the_file_however_it_was_saved() {
    let config = "\u{feff}[sandbox]\r\n  cpus = 1  \r\nmemory_mib = 100\r\ntimeout_secs = 10\r\nenv = [' A_TOKEN']\r\nimage = 'from-file'\r\n";
    let mut world = World::with_change(&[(CONFIG, config)], &[("edited", "")]);
    world.program("smolvm", "[ \"$1\" = --version ] && exec echo smolvm 1.37.3; touch ~/booted");
    world
        .set("AI_SANDBOX_CPUS", "2")
        .set("AI_SANDBOX_MEM", " 200 ")
        .set("A_TOKEN", "made-up-token");

    let plan = world
        .xtask(&["observe", "--sandbox", "main", "--dry-run", "--cpus=3", "--", "true"])
        .exits(0);

    let plan = plan
        .says("cpus 3, memory (MiB) 200, timeout 10 s")
        .says("from-file")
        .says("microVM")
        .says("against main");
    plan.says("1 file: edited").says("A_TOKEN").never_says("made-up-token");
    assert!(!world.home.join("booted").exists() && world.leftovers().is_empty());
}

#[test]
fn work_that_a_run_leaves_out_is_named() {
    let world = World::with_change(&[("edited", "1"), ("staged", "1"), (".gitignore", "out")], &[]);
    world.write(CONFIG, "");
    world.sh("echo 2 | tee edited staged out; git add staged; mkdir new; touch new/file").exits(0);
    let run = world.observe(&["--", "true"]).exits(0).says("--worktree includes: edited, new/\n");
    let report = run.stdout;
    assert!(report.contains("work in 2 paths was not tested") && !report.contains("new/"));
    world.observe(&["main", "--", "true"]).exits(0).says("includes: edited, staged, new/\n");
    for flag in ["--worktree", "--rev=main"] {
        world.observe(&[flag, "--", "true"]).exits(0).never_says("ncommitted work");
    }

    let nested =
        "git clone -q . ../lib; git submodule -q add ../lib; echo 3 >lib/edited; git init -q own";
    world.sh(&format!("{nested}; touch own/file")).exits(0);
    world.observe(&["--worktree", "--", "true"]).exits(0).says("commit includes: lib, own/\n");
}

#[test]
fn mistakes_exit_2_with_their_cause() {
    let mut world = World::with_change(&[("bad.toml", "[sandbox]\ncpu = 2")], &[]);
    for (args, cause) in [
        (&["--frobnicate"][..], "--frobnicate"),
        (&["nonesuch"], "`nonesuch` is not a commit"),
        (&["--config=bad.toml"], "unknown field `cpu`"),
        (&["--config=absent.toml"], "cannot read absent.toml"),
        (&["--env=GH_TOKEN"], "never forwarded"),
        (&["--allow-host=http://a.test"], "is not a host"),
        (&["--suite=other", "--", "true"], "no suite named `other`"),
    ] {
        world.observe(args).exits(2).says(cause);
    }
    world.xtask(&["-C", "..", "observe"]).exits(2).says("inside a git checkout");
    world.set("AI_SANDBOX_MEM", "lots").observe(&[]).exits(2).says("AI_SANDBOX_MEM is `lots`");
}

#[test]
fn the_gate_decides_the_exit_status() {
    let world = World::with_change(&[("a", "1")], &[("a", "2")]);
    let (regressed, old) =
        (["--", "grep", "1", "a"], ["--", "sh", "-c", "printf '1..2\\nok 1\\nnot ok 2\\n'"]);
    for (flags, suite, status) in [
        (&[][..], regressed, 0),
        (&["--gate"], old, 1),
        (&["--gate=change"], old, 0),
        (&["--gate=change"], regressed, 1),
        (&["--gate", "--no-block"], regressed, 0),
    ] {
        world.observe(&[&["main", "--reruns=0"], flags, &suite].concat()).exits(status);
    }
}

#[test]
fn a_run_with_nothing_to_compare_still_runs_and_says_so() {
    let world = World::with_change(&[("a", "")], &[]);
    for flags in [&[][..], &["main"]] {
        let run = world.observe(&[flags, &["--", "false"]].concat()).says("Nothing was compared");
        run.blames("false", "APPLICATION_BUG", true);
    }
}

#[test]
fn the_json_has_the_promised_fields() {
    let run =
        World::with_change(&[("a", "1")], &[("a", "2")]).observe(&["main", "--", "grep", "1", "a"]);
    let (report, entry) = (run.json(), run.entry("grep"));
    for field in ["schema_version", "result", "mode", "summary", "isolation", "denied_hosts"] {
        assert!(!report[field].is_null(), "{field}");
    }
    for field in [
        "test",
        "path",
        "line",
        "verdict",
        "category",
        "confidence",
        "in_scope",
        "rationale",
        "evidence",
        "culprit",
    ] {
        assert!(!entry[field].is_null(), "{field}");
    }
    assert_eq!(
        ["passed", "failed", "skipped"].map(|count| report["tests"][count].as_u64().unwrap()),
        [0, 1, 0]
    );
}
