//! Faults that real smolvm cannot be made to have on demand. The second tier runs the real one.

use crate::support::boundary::processes_with;
use crate::support::{Run, World};

fn observe_with(version: &str, behaviour: &str, config: &str) -> (Run, World) {
    let world = World::with_change(&[(".cargo/observe.toml", config)], &[]);
    world.program("smolvm", &format!("[ \"$1\" = --version ] && exec echo smolvm {version}\necho \"$@\" >>~/calls\n{behaviour}"));
    let mark = world.dir.join("ran-on-host");
    let run = world.xtask(&[
        "observe",
        "--sandbox",
        "--json-only",
        "--image=../bin",
        "--",
        "sh",
        "-c",
        &format!("touch {} || true", mark.display()),
    ]);
    assert!(!mark.exists() && world.leftovers().is_empty());
    (run, world)
}

#[test]
fn an_old_version_stops_the_run_before_any_machine() {
    let (run, world) = observe_with("1.9.0", "", "");
    run.exits(125).says("smolvm 1.9.0 is too old").says("--backend namespace");
    assert!(!world.home.join("calls").exists());
}

#[test]
fn a_failed_boot_blames_no_test_and_names_its_cause() {
    for (behaviour, hint) in [
        ("echo 'write: No space left on device' >&2; exit 1", "xtask clean"),
        ("echo 'volume mount: permission denied' >&2; exit 1", "libkrun"),
        ("echo KVM_EXIT_INTERNAL_ERROR >&2; exit 1", "/dev/kvm"),
        ("exit 0", "did not boot"),
    ] {
        let run = observe_with("1.37.3", behaviour, "").0.exits(125).says(hint);
        assert!(
            run.json()["result"] == "INCONCLUSIVE"
                && run.json()["classifications"] == serde_json::json!([])
        );
    }
}

#[test]
fn the_next_backend_is_used_only_if_the_config_lists_it() {
    let (run, _) = observe_with("1.37.3", "exit 1", "sandbox.backends = ['smolvm', 'namespace']");
    assert_eq!(run.exits(0).says("so the next backend is used").json()["isolation"], "namespace");
}

#[test]
fn the_machine_is_ephemeral_bounded_and_has_only_the_listed_names() {
    let calls = |config| {
        std::fs::read_to_string(observe_with("1.37.3", "exit 1", config).1.home.join("calls"))
            .unwrap()
    };
    let listed = calls("[sandbox]\nallow_hosts = ['a.test']\ncpus = 3\nmemory_mib = 777");
    assert!(
        listed.starts_with("machine run ")
            && listed.contains(" --cpus 3 --mem 777 --timeout ")
            && listed.contains(" --allow-host-pattern a.test "),
        "{listed}"
    );
    let unlisted = calls("");
    assert!(unlisted.contains(" --deny-cidr 0.0.0.0/0 --deny-cidr ::/0 "), "{unlisted}");
    assert!(!unlisted.contains("--net") && !unlisted.contains("/repo"), "{unlisted}");
    let mounts: Vec<_> =
        unlisted.split(" -v ").skip(1).flat_map(|it| it.split(' ').next()).collect();
    assert!(matches!(mounts[..], [inbox] if inbox.ends_with(":/observe:ro")), "{unlisted}");
}

#[test]
fn a_machine_that_outlives_smolvm_is_ended() {
    let machine = r#"setsid sh -c 'touch ~/up; sleep 900; true' "$4/vms/a/boot-config.json" <&- >&- 2>&- &
        until [ -e ~/up ]; do sleep 0.1; done; exit 1"#;
    let (run, world) = observe_with("1.37.3", machine, "");
    run.exits(125);
    let calls = std::fs::read_to_string(world.home.join("calls")).unwrap();
    let state = calls.split(' ').nth(3).unwrap();
    assert!(state.len() <= 54, "smolvm's sockets must fit below {state}");
    assert_eq!((processes_with(state), std::fs::exists(state).unwrap()), (Vec::new(), false));
    let machines = world.home.join(".cache/xtask-observe/machines");
    assert_eq!(std::fs::read_dir(machines).unwrap().count(), 0);
}

#[test]
fn only_a_boot_that_stalls_is_tried_again() {
    let stall = "echo 'Error: wait for ready: agent did not become ready within 31 seconds' >&2";
    for (behaviour, said, boots) in [(stall, "less busy", 3), ("exit 1", "did not boot", 1)] {
        let (run, world) = observe_with("1.37.3", behaviour, "");
        run.exits(125).says(said);
        let calls = std::fs::read_to_string(world.home.join("calls")).unwrap();
        assert_eq!(calls.lines().count(), boots);
    }
}

#[test]
fn output_is_not_lost_when_one_stream_lags() {
    let world = World::with_change(&[], &[]);
    let lagging = r#"[ "$1" = --version ] && exec echo smolvm 1.37.3
for word; do case $word in *:/observe:ro) . "${word%%:*}/settings.sh" ;; esac; done
mark() { printf '\036%s:%s\n' "$marker" "$1"; }
mark ready; sleep 0.2; echo first line; sleep 0.2; mark ready >&2; mark 0; mark 0 >&2; exec sleep 900"#;
    world.program("smolvm", &format!("[ \"$2\" = egress-events ] && exit\n{lagging}"));
    assert_eq!(
        world.xtask(&["exec", "--image=../bin", "--", "true"]).exits(0).stdout,
        "first line\n"
    );
}
