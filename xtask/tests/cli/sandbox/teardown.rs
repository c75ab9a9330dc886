//! Every way out leaves nothing behind.

use crate::support::boundary::{Boundary, processes_with, signal};
use crate::support::{Run, World, XTASK, eventually};
use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// No other test uses it, since it is looked for in every command line of the machine.
const SECRET: &str = "made-up-teardown-token";

fn world_with_a_secret() -> World {
    let mut world = World::with_change(
        &[(".cargo/observe.toml", "sandbox.env = ['A_TOKEN']"), ("a", "1")],
        &[("a", "2"), ("b", "")],
    );
    world.set("A_TOKEN", SECRET).approve();
    world
}

/// Sends the signal to 50 runs, at seeded moments that are spread over a run's length.
fn interrupt_everywhere(number: i32) {
    let world = world_with_a_secret();
    let args = ["observe", "main", "--gate", "--reruns=0", "--", "grep", "1", "a"];
    let started = Instant::now();
    Boundary::namespace().run(&world, &args).exits(1);
    let (mut length, mut seed) = (started.elapsed(), number as u32);
    for slot in 0..50 {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let moment =
            length.mul_f64((f64::from(slot) + f64::from(seed) / f64::from(u32::MAX)) / 50.0);
        let mut child = Boundary::namespace()
            .command(&world, &args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let started = Instant::now();
        while started.elapsed() < moment && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        match child.try_wait().unwrap() {
            None => signal(&child, number),
            Some(_) => length = started.elapsed(),
        }
        let status = Run::from(child.wait_with_output().unwrap()).status;
        assert!(status == 128 + number || status == 1, "status {status}");
        eventually("the directory goes", || world.leftovers().is_empty());
    }
    assert_everything_goes(&world);
}

fn assert_everything_goes(world: &World) {
    eventually("the directory goes", || world.leftovers().is_empty());
    eventually("every process ends", || processes_with(world.dir.to_str().unwrap()).is_empty());
}

#[test]
fn sigint_at_any_moment_leaves_nothing_and_is_never_a_pass() {
    interrupt_everywhere(libc::SIGINT);
}

#[test]
fn sigterm_at_any_moment_leaves_nothing_and_is_never_a_pass() {
    interrupt_everywhere(libc::SIGTERM);
}

#[test]
fn sighup_at_any_moment_leaves_nothing_and_is_never_a_pass() {
    interrupt_everywhere(libc::SIGHUP);
}

#[test]
fn sigkill_at_any_moment_leaves_nothing_and_is_never_a_pass() {
    interrupt_everywhere(libc::SIGKILL);
}

#[test]
fn ctrl_c_returns_only_after_teardown_and_reports_nothing_even_on_the_host() {
    let world = world_with_a_secret();
    for boundary in [Boundary::namespace(), Boundary::none()] {
        let args =
            ["observe", "main", "--json-out=../report", "--", "sh", "-c", "touch up; sleep 900"];
        let mut command = boundary.command(&world, &args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // In a sandbox, the base runs in what is to become the warm cache.
        let started = || world.sh("find \"$TMPDIR\" ~ -name up").stdout;
        eventually("the test starts", || !started().is_empty());
        // An impatient user presses it again.
        while child.try_wait().unwrap().is_none() {
            signal(&child, libc::SIGINT);
            std::thread::sleep(Duration::from_millis(1));
        }
        world.assert_no_leftovers();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        assert_eq!(Run::from(output).never_says("error").stdout, "");
        assert!(!world.dir.join("report").exists() && started().is_empty());
        assert_everything_goes(&world);
    }
}

#[test]
fn sigterm_and_sighup_end_the_run_and_the_watchdog_cleans_up_even_on_the_host() {
    let world = world_with_a_secret();
    for boundary in [Boundary::namespace(), Boundary::none()] {
        for number in [libc::SIGTERM, libc::SIGHUP] {
            let mut child = boundary.start(&world, "echo up; sleep 900");
            signal(&child, number);
            assert_eq!(child.wait().unwrap().signal(), Some(number));
            assert_everything_goes(&world);
        }
    }
}

#[test]
fn a_run_outlives_a_signal_that_it_was_started_to_ignore() {
    let world = world_with_a_secret();
    for (start, number) in [("exec nohup", libc::SIGHUP), ("trap '' INT; exec", libc::SIGINT)] {
        let script =
            format!("{start} \"$0\" exec --backend=namespace -- sh -c 'echo; sleep 1; exit 7'");
        let mut command = world.command("sh");
        let mut child =
            command.args(["-c", &script, XTASK]).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        signal(&child, number);
        assert_eq!(child.wait().unwrap().code(), Some(7), "{start}");
        world.assert_no_leftovers();
    }
}

#[test]
fn a_secret_file_is_private_and_is_overwritten_through_its_descriptor() {
    // This stand-in never boots, so the env-file stays where the test can open it.
    let world = world_with_a_secret();
    world.program(
        "smolvm",
        "[ \"$1\" = --version ] && exec echo smolvm 1.37.3; touch ~/started; exec sleep 900",
    );
    let mut child = world
        .command(XTASK)
        .args(["exec", "--keep", "--image=../bin", "--", "true"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("smolvm starts", || world.home.join("started").exists());
    let path = world.sh("find \"$TMPDIR\" -name env -perm 600").stdout;
    let mut file = fs::File::open(path.trim()).unwrap();
    let line = format!("export A_TOKEN='{SECRET}'\n");
    assert_eq!(fs::read_to_string(path.trim()).unwrap(), line);
    let command_lines = world.sh("cat /proc/[0-9]*/cmdline 2>&- || true").stdout;
    assert!(command_lines.contains("--image=../bin") && !command_lines.contains(SECRET));

    signal(&child, libc::SIGKILL);
    child.wait().unwrap();

    eventually("the file goes", || !std::path::Path::new(path.trim()).exists());
    let mut left = Vec::new();
    file.read_to_end(&mut left).unwrap();
    assert_eq!(left, vec![0; line.len()]);
    assert_eq!(world.leftovers().len(), 1, "--keep keeps the rest");
}

#[test]
fn the_sweep_takes_dead_runs_and_spares_live_and_kept_ones() {
    let world = world_with_a_secret();
    let boundary = Boundary::namespace();
    boundary.run(&world, &["exec", "--keep", "--", "true"]).exits(0).says("kept");
    let mut live = boundary.start(&world, "echo up; sleep 900");
    let mut spared = world.leftovers();
    let dead = world.tmp.join("xtask-observe.dead");
    fs::create_dir_all(dead.join("guest-1")).unwrap();
    fs::write(dead.join("locked"), "").unwrap();

    boundary.exec(&world, "true").exits(0);

    let mut left = world.leftovers();
    left.sort();
    spared.sort();
    assert_eq!((left.len(), left), (2, spared));
    signal(&live, libc::SIGINT);
    assert_eq!(live.wait().unwrap().code(), Some(130));
}

#[test]
fn a_timeout_is_124_and_inconclusive() {
    let world = world_with_a_secret();
    let run = world.observe(&["--timeout=1", "--", "sleep", "900"]).exits(124);
    assert_eq!(run.json()["result"], "INCONCLUSIVE");
    Boundary::namespace().run(&world, &["exec", "--timeout=1", "--", "sleep", "900"]).exits(124);
    world.assert_no_leftovers();
}
