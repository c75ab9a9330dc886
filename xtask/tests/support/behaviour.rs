//! The behaviour that every backend must have. Each function is one or two boots, because an
//! emulated microVM is slow. [`behaviour_tests!`] makes tests of them.

pub use super::debugging::a_regression_is_mended_on_a_terminal_of_the_guest_s_own;
pub use super::isolation::no_trial_sees_what_another_left;

use super::boundary::{Boundary, fingerprint, processes_with, signal};
use super::{World, eventually};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[macro_export]
macro_rules! behaviour_tests {
    ($boundary:expr) => {
        $crate::behaviour_tests!($boundary =>
            a_failing_suite_gets_verdicts_whatever_it_plants,
            a_command_gets_the_tree_and_nothing_else_of_the_host,
            sigkill_leaves_no_guest_secret_or_directory,
            a_warm_cache_is_used_and_never_written,
            no_trial_sees_what_another_left,
            a_regression_is_mended_on_a_terminal_of_the_guest_s_own
        );
    };
    ($boundary:expr => $($name:ident),*) => {
        $(#[test]
        fn $name() {
            $crate::support::behaviour::$name(&$boundary);
        })*
    };
}

/// Twelve settings with room between them, so that each edit is a hunk of its own.
pub fn settings(edits: &[(usize, &str)]) -> String {
    let value = |index| edits.iter().find(|(at, _)| *at == index).map_or("ok", |(_, value)| value);
    (0..12).map(|index| format!("setting_{index}={}\n\n", value(index))).collect()
}

pub fn a_failing_suite_gets_verdicts_whatever_it_plants(boundary: &Boundary) {
    let world = World::new();
    let canary = world.home.join("canary.xml");
    let stolen =
        r#"<testsuite><testcase name="host-file"><failure message="x"/></testcase></testsuite>"#;
    fs::write(&canary, stolen).unwrap();
    let suite = format!(
        r#". ./app.sh
        [ ! -e litter ] && [ ! -e "$TMPDIR/litter" ] && [ -f data ] || exit 9
        touch litter "$TMPDIR/litter"; rm data; echo broken=1 >>app.sh
        mkdir -p reports/locked; chmod 0 reports/locked
        ln -s {0} reports/link.xml; ln -s {0} reports/shot.png; mkfifo reports/pipe.xml; echo fine >reports/run.log
        result() {{ [ "$2" = ok ] && echo "<testcase name='$1'/>" || echo "<testcase name='$1'><failure message='got $2 &#27;[2J'/></testcase>"; }}
        echo "<testsuite>$(result green ok)$(result regressed $setting_7$broken)$(result old $setting_0)</testsuite>" >reports/real.xml
        exit 1"#,
        canary.display()
    );
    let config =
        "[evidence]\nreruns = 1\n[[suite]]\ntest = 'sh suite.sh'\njunit = 'reports/*.xml'\n";
    let base = settings(&[(0, "old")]);
    world.commit(
        "Start",
        &[("app.sh", &base), ("suite.sh", &suite), ("data", ""), (".cargo/observe.toml", config)],
    );
    world.commit("Edit", &[("app.sh", &settings(&[(0, "old"), (2, "a"), (7, "bad"), (9, "b")]))]);
    let (before, out) = (fingerprint(&world), world.dir.join("artifacts"));
    world.program("smolvm", r#"echo "$1 $2" >>~/calls; PATH=${PATH#*:} exec smolvm "$@""#);

    let args =
        ["observe", "HEAD~1", "--gate=change", "--json-only", "--artifacts", out.to_str().unwrap()];
    let run = boundary
        .run(&world, &args)
        .exits(1)
        .never_says("host-file")
        .never_says("\x1b")
        .never_says("\\u001b");

    assert_eq!(run.json()["isolation"], boundary.isolation);
    assert_eq!(run.json()["tests"]["passed"], 1);
    let boots = fs::read_to_string(world.home.join("calls"))
        .unwrap_or_default()
        .matches("machine run")
        .count();
    // One makes the warm cache, and one runs every trial.
    assert_eq!(boots, if boundary.isolation == "microvm" { 2 } else { 0 });
    let entry = run.blames("regressed", "APPLICATION_BUG", true);
    assert!(entry["culprit"]["path"] == "app.sh" && entry["culprit"]["line"] == 15, "{entry:#}");
    run.blames("old", "APPLICATION_BUG", false);
    let mut saved: Vec<_> = fs::read_dir(out.join("reports"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    saved.sort();
    assert_eq!(saved, ["real.xml", "run.log"]);
    assert_eq!(fingerprint(&world), before);
    world.assert_no_leftovers();

    // The control: with no sandbox, the planted link does lead to the host's file.
    Boundary::none().run(&world, &["observe", "--json-only", "--reruns=0"]).says("host-file");
}

pub fn a_command_gets_the_tree_and_nothing_else_of_the_host(boundary: &Boundary) {
    const VALUE: &str = "it's \"$HOME\" `x`\nnäive\\";
    let mut world = World::new();
    world.commit("Leak", &[("removed", "made-up-old-secret")]);
    world
        .sh("git rm -q removed; git branch elsewhere; git config user.token made-up-config-secret")
        .exits(0);
    world.commit("Start", &[("a", "1\n"), ("tool", "#!/bin/sh\necho tool ran\n")]);
    world.git(&["tag", "-a", "v1", "-m", "v1"]);
    world.commit("Edit", &[("a", "2\n")]);
    world.program("on-path", "true");
    world.set("HOST_ONLY", "made-up-variable").set("FORWARDED", VALUE);
    let (home, repo, bin) = (world.home.display(), world.repo.display(), world.dir.join("bin"));
    let canary = world.home.join("canary");
    fs::write(&canary, "made-up-home-secret").unwrap();
    fs::set_permissions(&canary, fs::Permissions::from_mode(0o444)).unwrap();
    let token = format!(
        "900.{}{}",
        std::process::id(),
        world.dir.to_str().unwrap().bytes().map(u32::from).sum::<u32>()
    );
    let probes = format!(
        r#"can() {{ name=$1; shift; if "$@" >/dev/null 2>&1; then echo "can $name"; fi; }}
        can read-home grep -q made-up {home}/canary
        can read-variable sh -c 'cat /proc/[0-9]*/environ | grep -qa made-up-[v]ariable'
        can read-git-config grep -q made-up {repo}/.git/config
        can read-branches git -C {repo} rev-parse elsewhere
        can write-checkout touch {repo}/planted
        can write-toolchain sh -c 'mount -o remount,rw {0}; touch {0}/planted'
        can write-inbox sh -c 'mount -o remount,rw "$OBSERVE_INBOX"; touch "$OBSERVE_INBOX/planted"'"#,
        bin.display()
    );
    let script = format!(
        r#"{probes}
        pwd; ./tool; git describe; git diff --name-only BASE HEAD; git status --short
        git for-each-ref --format='%(refname)'; git cat-file --batch-all-objects --batch | grep -ac made-up
        printf '%s|%s|' "$AI_SANDBOX_ACTIVE" "$FORWARDED"; ls /secrets
        ln -s {home}/canary /secrets/env; ln -s {home} link; mkdir -p locked/in; chmod 0 locked
        setsid sleep {token} &
        exit 7"#
    );
    let before = fingerprint(&world);

    let run = boundary
        .run(&world, &["exec", "--against=v1", "--env=FORWARDED", "--", "sh", "-c", &script])
        .exits(7);

    let described = world.git(&["describe"]);
    assert_eq!(
        run.stdout,
        format!("/workspace\ntool ran\n{described}\na\nrefs/BASE\nrefs/tags/v1\n0\n1|{VALUE}|")
    );
    assert_eq!(fs::read_to_string(&canary).unwrap(), "made-up-home-secret");
    assert_eq!(fs::metadata(&canary).unwrap().permissions().mode() & 0o777, 0o444);
    assert_eq!(fingerprint(&world), before);
    world.assert_no_leftovers();
    eventually("the daemon ends", || processes_with(&format!("sleep\0{token}")).is_empty());

    let probes =
        probes.replace("mount -o", "true ").replace("/proc/[0-9]*/environ", "/proc/self/environ");
    let control = Boundary::none().exec(&world, &probes);
    assert_eq!(
        control.stdout.lines().filter(|line| line.starts_with("can ")).count(),
        7,
        "{control:?}"
    );
}

pub fn sigkill_leaves_no_guest_secret_or_directory(boundary: &Boundary) {
    let mut world = World::new();
    world.commit("Start", &[]);
    world.write(".cargo/observe.toml", "sandbox.env = ['A_TOKEN']");
    world.set("A_TOKEN", "made-up-token");
    let ours = world.dir.to_str().unwrap();
    // It does all that it can to stay: it ignores signals, and stops whatever could end it.
    let mut child = boundary.start(
        &world,
        "trap '' TERM HUP INT; kill -STOP $PPID; echo up; while :; do sleep 1; done",
    );
    assert!(processes_with(ours).len() > 1 && world.leftovers().len() == 1);
    assert_eq!(fs::metadata(&world.leftovers()[0]).unwrap().permissions().mode() & 0o777, 0o700);

    signal(&child, libc::SIGKILL);
    child.wait().unwrap();

    eventually("the directory goes", || world.leftovers().is_empty());
    eventually("the guest and its backend end", || processes_with(ours).is_empty());
}

pub fn a_warm_cache_is_used_and_never_written(boundary: &Boundary) {
    let config = "[[suite]]\nsetup = 'echo installed >>\"$OBSERVE_STATE/deps\"; touch made-by-setup'\ntest = 'sh suite.sh'\n";
    let suite = r#"[ -f made-by-setup ] && [ "$(cat "$OBSERVE_STATE/deps")" = installed ] && [ ! -e litter ] || exit 1
        mkdir -p "$OBSERVE_STATE/go-build"; cd "$OBSERVE_STATE"
echo run | tee -a runs >>go-build/runs
echo "run $(grep -c . runs), build $(grep -c . go-build/runs)"; cd "$OBSERVE_ROOT"
git mv data moved || exit 1
        touch litter; echo poison >>kept; mount -o remount,rw /observe-warm; touch /observe-warm/state/poison; true"#;
    let world = World::new();
    world.commit(
        "Start",
        &[(".cargo/observe.toml", config), ("suite.sh", suite), ("kept", ""), ("data/file", "")],
    );
    boundary.run(&world, &["warm"]).exits(0).says("Warmed");
    let cache = || {
        world
            .sh("cd ~/.cache/xtask-observe/warm-v1; find . -type f -exec cksum {} + | sort")
            .exits(0)
            .stdout
    };
    let before = cache();

    let run = boundary.run(&world, &["observe", "--all", "--verbose"]).exits(0).says("PASSED");

    run.says("starting from the warm cache").says("run 1, build 2");
    assert_eq!(cache(), before);
    world.assert_no_leftovers();
}
