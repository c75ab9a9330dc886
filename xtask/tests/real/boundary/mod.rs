//! The boundary, where testing it takes more than Rust and git.

mod microvm;
mod network;
mod warm;

use crate::support::World;
use crate::support::boundary::Boundary;

#[test]
fn the_namespace_guest_reaches_listed_hosts_and_no_others() {
    if network::is_isolated("boundary::the_namespace_guest_reaches_listed_hosts_and_no_others") {
        network::only_listed_hosts_are_reached(&Boundary::namespace());
        network::a_listed_name_may_change_its_address(&Boundary::namespace());
        network::the_user_s_proxy_is_used_and_stays_out_of_sight(&Boundary::namespace());
        for boundary in [Boundary::namespace(), Boundary::unprivileged_namespace()] {
            network::wildcards_ports_and_addresses_are_reached(&boundary);
        }
    }
}

/// In the first tier this would also trip the limit of a sandbox that the suite itself runs in.
#[test]
fn runaway_processes_are_stopped_and_named() {
    let flood = "for n in $(seq 3000); do sleep 900 & done; sleep 30";
    let world = World::with_change(&[("suite.sh", "true")], &[("suite.sh", flood)]);
    let run = world.observe(&["main", "--reruns=0", "--", "sh", "suite.sh"]);
    assert_eq!(
        run.blames("", "ENVIRONMENT_ISSUE", true)["evidence"]["outside_cause"]["kind"],
        "too_many_processes"
    );
}

#[test]
fn a_read_only_bind_is_read_only_in_its_submounts_and_on_a_nodev_disk() {
    if !network::is_isolated(
        "boundary::a_read_only_bind_is_read_only_in_its_submounts_and_on_a_nodev_disk",
    ) {
        return;
    }
    // Private to this test's own mount namespace.
    let world = World::with_change(&[], &[]);
    world
        .sh("mount -t tmpfs -o nodev,noexec,mode=777 scratch /usr/src; touch /usr/src/visible")
        .exits(0);
    let probe = "test -f /usr/src/visible || exit 9; touch /usr/src/planted || unshare -Urm sh -c 'mount -o remount,rw,bind /usr/src; touch /usr/src/planted'";
    for boundary in [Boundary::namespace(), Boundary::unprivileged_namespace()] {
        boundary.exec(&world, probe).exits(1);
    }
    Boundary::none().exec(&world, probe).exits(0);
}

#[test]
fn a_checkout_under_usr_is_not_visible() {
    if !network::is_isolated("boundary::a_checkout_under_usr_is_not_visible") {
        return;
    }
    let mut world = World::with_change(&[("a", "")], &[]);
    world.sh("mount -t tmpfs scratch /usr/src; git clone -q . /usr/src/app").exits(0);
    world.repo = "/usr/src/app".into();
    let probe = "cat a /usr/src/app/.git/config";
    Boundary::namespace().exec(&world, probe).exits(1).never_says("origin");
    Boundary::none().exec(&world, probe).exits(0).says("origin");
}

#[test]
fn refused_user_namespaces_stop_the_run_and_are_named() {
    let world = World::with_change(&[], &[]);
    let mark = world.dir.join("ran-on-host");
    // The limit is that of the test's own user namespace, not the machine's.
    let script = r#"echo 0 >/proc/sys/user/max_user_namespaces; exec "$0" exec --backend namespace -- touch "$1""#;
    let mut command = world.command("unshare");
    command
        .args(["--user", "--map-root-user", "sh", "-ec", script, crate::support::XTASK])
        .arg(&mark);
    crate::support::Run::of(&mut command).exits(125).says("user namespaces");
    assert!(!mark.exists());
}

#[test]
fn real_lfs_content_arrives() {
    let world = World::new();
    world.sh("git lfs install --local; git lfs track '*.bin'; mkdir sub; echo real bytes >sub/a.bin; git add .; git commit -qm add").exits(0);
    assert!(world.git(&["cat-file", "blob", "HEAD:sub/a.bin"]).starts_with("version "));
    assert_eq!(Boundary::namespace().exec(&world, "cat sub/a.bin").exits(0).stdout, "real bytes\n");
}
