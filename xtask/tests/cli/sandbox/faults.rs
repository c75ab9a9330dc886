//! Runaway suites, and trouble around the run.

use crate::support::boundary::Boundary;
use crate::support::{Run, World, XTASK, eventually};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

/// A suite that the change makes run `script`.
fn runaway(config: &str, script: &str) -> Run {
    let base = [(".cargo/observe.toml", config), ("suite.sh", "true")];
    let world = World::with_change(&base, &[("suite.sh", script)]);
    let run = world.observe(&["main", "--gate=change", "--reruns=0", "--", "sh", "suite.sh"]);
    assert_ne!(run.status, 0, "{run:?}");
    world.assert_no_leftovers();
    run
}

fn cause(run: &Run) -> serde_json::Value {
    run.blames("", "ENVIRONMENT_ISSUE", true)["evidence"]["outside_cause"]["kind"].clone()
}

#[test]
fn runaway_memory_is_stopped_and_named() {
    let run = runaway(
        "sandbox.memory_mib = 64",
        "hoard=$(head -c 200000000 /dev/zero | tr '\\0' x); sleep 5",
    );
    assert_eq!(cause(&run), "out_of_memory");
}

#[test]
fn runaway_disk_use_is_stopped_and_named() {
    let run = runaway(
        "sandbox.disk_mib = 32",
        "for part in $(seq 300); do head -c 8000000 /dev/zero >part-$part; sleep 0.05; done",
    );
    assert_eq!(cause(&run), "out_of_disk");
}

#[test]
fn what_other_programs_write_does_not_count_against_a_guest() {
    let config = "sandbox.disk_mib = 8\n[[suite]]\ntest = 'touch up; until [ -e go ]; do sleep 0.1; done; sleep 0.5'";
    let world = World::with_change(&[(".cargo/observe.toml", config)], &[]);
    let guest = "\"$TMPDIR\"/*/guest-*/workspace";
    let run = std::thread::scope(|scope| {
        let run = scope.spawn(|| world.observe(&["HEAD", "--gate", "--reruns=0"]));
        eventually("the test starts", || world.sh(&format!("ls {guest}/up")).status == 0);
        world.sh(&format!("head -c 100000000 /dev/zero >../download; cd {guest}; touch go"));
        run.join().unwrap()
    });
    run.exits(0);
}

#[test]
fn an_inherited_ignored_sigchld_changes_nothing() {
    let world = World::with_change(&[("a", "1")], &[("a", "2")]);
    let args = ["observe", "main", "--gate", "--json-only", "--", "grep", "1", "a"];
    let mut command = Boundary::namespace().command(&world, &args);
    // SAFETY: one system call, which installs no code.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGCHLD, libc::SIG_IGN))) };
    Run::of(&mut command).exits(1).blames("grep", "APPLICATION_BUG", true);
    world.assert_no_leftovers();
}

#[test]
fn a_report_that_cannot_be_written_is_neither_a_pass_nor_a_failed_test() {
    let world = World::with_change(&[], &[]);
    for (output, suite) in [
        (">/dev/full", "true"),
        ("--json-only >/dev/full", "false"),
        ("--json-out /dev/full", "true"),
    ] {
        let run = format!("'{XTASK}' observe --backend=namespace --gate {output} -- {suite}");
        world.sh(&run).exits(125).says("No space left");
    }
}

#[test]
fn a_flood_of_output_changes_no_verdict_and_is_cut() {
    let flood = "yes 'some forty characters of chatter here' | head -c 41943040";
    let world = World::with_change(
        &[("suite.sh", flood)],
        &[("suite.sh", &format!("{flood}; echo; echo the reason; exit 1"))],
    );
    world.observe(&["--rev=main", "--gate", "--", "sh", "suite.sh"]).exits(0);
    let run = world
        .observe(&["--gate", "--reruns=0", "--", "sh", "suite.sh"])
        .exits(1)
        .says("the reason");
    assert!(run.stdout.len() < 64 << 10);
}

#[test]
fn a_suite_s_own_124_137_or_255_is_just_a_failure() {
    let world = World::with_change(&[], &[]);
    for status in [124, 137, 255] {
        let exit = format!("exit {status}");
        assert_eq!(
            world.observe(&["--reruns=0", "--", "sh", "-c", &exit]).exits(0).json()["result"],
            "CLASSIFIED"
        );
        Boundary::namespace().exec(&world, &exit).exits(status).never_says("error");
    }
}

#[test]
fn a_guest_that_dies_mid_suite_is_never_a_pass() {
    let world = World::with_change(&[], &[]);
    let run = world
        .observe(&["--", "sh", "-c", "echo 1..1; echo ok 1; kill -9 2; sleep 900"])
        .exits(125)
        .says("died");
    assert_eq!(run.json()["result"], "INCONCLUSIVE");
}

#[test]
fn a_closed_stdout_is_no_panic_and_keeps_the_gate() {
    let world = World::with_change(&[], &[]);
    for (args, status) in [
        (&["observe", "--gate", "--reruns=0", "--", "false"][..], 1),
        (&["exec", "--", "yes"], 141),
    ] {
        let mut child = Boundary::namespace()
            .command(&world, args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        Run::from(child.wait_with_output().unwrap()).exits(status).never_says("panicked");
    }
    world.assert_no_leftovers();
}

#[test]
fn sixteen_runs_at_once_keep_apart() {
    let world = World::with_change(&[("a", "1")], &[("a", "2")]);
    std::thread::scope(|scope| {
        for index in 0..16 {
            let world = &world;
            scope.spawn(move || {
                let script = format!(
                    "echo {index} >mine; sleep 0.2; grep -qx {index} mine && grep -q {} a",
                    1 + index % 2
                );
                world
                    .observe(&["main", "--gate", "--reruns=1", "--", "sh", "-c", &script])
                    .exits(1 - index % 2);
            });
        }
    });
    world.assert_no_leftovers();
}

/// The outer sandbox provides a small disk: its /tmp takes half of the memory limit.
#[test]
fn a_full_disk_is_a_clear_error_and_leaves_nothing() {
    let world = World::new();
    std::fs::copy(XTASK, world.repo.join("xtask")).unwrap();
    world.commit("Start", &[]);
    let script = "cat /dev/zero >/tmp/filler 2>&-; truncate -s -1M /tmp/filler; ./xtask exec -- echo it ran; echo status $?; ls /tmp | grep -F -e filler -e observe.";
    let run = Boundary::namespace().run(&world, &["exec", "--mem=256", "--", "sh", "-c", script]);
    assert_eq!(run.says("free some disk space").stdout, "status 125\nfiller\n");
}
