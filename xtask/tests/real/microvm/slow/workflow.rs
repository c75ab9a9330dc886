//! Everything around the tests, with shell suites in the smallest image.

use super::super::{assert_nothing_is_left, settle_in, take_boots, user, with_registry};
use crate::support::boundary::{processes_with, signal};
use crate::support::{World, eventually};
use std::process::Stdio;

const CONFIG: &str = ".cargo/observe.toml";
const SUITE: &str = "[[suite]]\ntest = 'sh test.sh'\n";

fn project(config: &str, base: &str, change: &str) -> World {
    let base = [(CONFIG, config), ("test.sh", base)];
    let mut world = World::with_change(&base, &[("test.sh", change)]);
    settle_in(&mut world);
    world
}

#[test]
fn the_hook_refuses_a_push_however_short_the_timeout_is_beside_the_pull() {
    with_registry(|registry| {
        let world = project(&format!("sandbox.timeout_secs = 20\n{SUITE}"), "true", "false");
        world.sh("git init -q --bare ../remote; git remote add origin ../remote").exits(0);
        world.sh("git push -q origin main; git remote set-head origin main").exits(0);
        user().run(&world, &["hook", "install"]).exits(0);

        registry.set("stall", true);
        let push = std::thread::scope(|scope| {
            scope.spawn(|| {
                eventually("the pull starts", || registry.requests("200 blobs.test") > 1);
                std::thread::sleep(std::time::Duration::from_secs(21));
                registry.set("stall", false);
            });
            user().git(&world, &["push", "origin", "topic"])
        });

        eprintln!("{}{}", push.stderr, push.stdout);
        push.exits(1).says("culprit  test.sh:1").says("image: buildpack-deps:bookworm@sha256:");
        assert_eq!(world.git(&["ls-remote", "origin", "topic"]), "");
        registry.set("down", true);
        world.commit("Mend it", &[("test.sh", "true # again")]);
        user().git(&world, &["push", "origin", "topic"]).exits(0).says("isolation: microvm");
        assert_nothing_is_left(&world);
    });
}

#[test]
fn a_signal_leaves_nothing_whether_it_comes_in_the_pull_the_unpacking_or_the_run() {
    with_registry(|registry| {
        let world = project(SUITE, "true", "echo testing; sleep 900");
        let log = world.dir.join("log");
        let interrupt = |number, what: &str, has_come: &dyn Fn() -> bool| {
            let mut command = user().command(&world, &["observe", "--sandbox", "--verbose"]);
            command.stdout(Stdio::null()).stderr(std::fs::File::create(&log).unwrap());
            let mut child = command.spawn().unwrap();
            eventually(what, has_come);
            signal(&child, number);
            let expected = (number == libc::SIGINT).then_some(130);
            assert_eq!(child.wait().unwrap().code(), expected, "{what}");
            assert_nothing_is_left(&world);
        };
        let says = |text| std::fs::read_to_string(&log).unwrap().contains(text);
        let large_files = || world.sh("find ~ -type f -size +1024k").stdout;
        let signals = [libc::SIGINT, libc::SIGKILL];

        registry.set("stall", true);
        for number in signals {
            interrupt(number, "half a layer arrives", &|| large_files().contains("image.tar"));
            assert_eq!(large_files(), "");
        }
        registry.set("stall", false);
        for number in signals {
            let is_booted = || !processes_with("boot-config.json").is_empty();
            interrupt(number, "smolvm unpacks", &|| says("unpacking") && is_booted());
            assert!(!large_files().contains("qcow2"));
        }
        for number in signals {
            interrupt(number, "the tests run", &|| says("  testing"));
        }
    });
}

#[test]
fn packages_are_installed_once_by_apt_and_keep_the_image_s_variables_and_denials() {
    with_registry(|registry| {
        let mut world = project("sandbox.packages = ['greeting']", "", "");
        let script = r#"greet; cat /etc/greeted; stat -c %u:%g /etc/greeted; ls /usr/share/greeting
            dpkg-query -W; echo "$FROM_THE_IMAGE"; ls -d /etc/obsolete.conf /run/greeting; getent hosts apt.test; true"#;
        let expected =
            "hello from apt\nonce\n7:8\nodd\\x2d name\ngreeting\t1\nyes\n/run/greeting\n";

        for is_first in [true, false] {
            let run = user().exec(&world, script).exits(0).says("denied hosts: apt.test");
            assert_eq!((run.stdout.as_str(), run.shows("installing")), (expected, is_first));
        }

        assert_eq!(registry.requests("greeting.deb"), 1);
        // The trial, a question about mirrors, the installation, and the two commands.
        assert_eq!(take_boots(&world).len(), 5);
        world.write(CONFIG, "sandbox.packages = ['absent']");
        world.set("AI_SANDBOX_ALLOW_HOSTS", "");
        let refused = user().exec(&world, "true").exits(125).says("installing absent failed");
        eprintln!("{}", refused.says("the sandbox denied apt.test").stderr);

        // With this package the guest cannot mount the warm cache.
        world.env.remove("AI_SANDBOX_ALLOW_HOSTS");
        world.write(CONFIG, &format!("sandbox.packages = ['broken-mount']\n{SUITE}"));
        user().run(&world, &["warm"]).exits(0);
        let run = user().run(&world, &["observe", "--sandbox", "--gate", "--all"]).exits(0);
        run.says("cannot use the warm cache (no overlays here), so this run starts cold");
        assert_nothing_is_left(&world);
    });
}

#[test]
fn a_private_image_s_login_stays_on_the_host_and_an_empty_allowlist_still_names_denials() {
    with_registry(|_| {
        let config = format!("sandbox.image = 'private/buildpack-deps'\n{SUITE}");
        let world = project(&config, "true", "getent hosts rates.test");
        user().exec(&world, "true").exits(125).says("it needs a login").says("docker login");
        let auth = "bWU6bWFkZS11cC1wYXNzd29yZA==";
        let login = serde_json::json!({"auths": {"https://index.docker.io/v1/": {"auth": auth}}});
        world.write(world.home.join(".docker/config.json"), &login.to_string());

        let run = user().run(&world, &["observe", "--sandbox", "main", "--json-only"]).exits(125);

        let cause = &run.blames("", "ENVIRONMENT_ISSUE", true)["evidence"]["outside_cause"];
        assert!(cause.to_string().contains("rates.test"), "{cause}");
        let secrets = "'made-up-[p]assword|made-up-[p]rivate|bWU6bWFk[Z]S11'";
        let search = format!(
            "grep -rlsE {secrets} /observe /etc /root /run /state /workspace /proc/[0-9]*/environ; true"
        );
        assert_eq!(user().exec(&world, &search).exits(0).stdout, "");
        assert_eq!(world.sh(&format!("grep -rlE {secrets} ~/.cache")).exits(1).stdout, "");
    });
}

#[test]
fn cold_warm_and_kept_runs_see_the_same_files() {
    with_registry(|_| {
        let config = "[[suite]]\nsetup = 'mkdir -m 700 data && touch data/a && chown -R 7:8 data'
            test = 'sh test.sh'\n";
        let test = format!(
            r#"set -ex; [ "$(cat name Name)" = ab ]; [ "$(stat -c %u:%g data/a)" = 7:8 ]
            [ "$(readlink link)" = {0}/./x ]; [ -f {0}/999 ]; touch made-by-test"#,
            "long/".repeat(30) + "bulk"
        );
        let mut world = World::new();
        let bulk = "long/".repeat(30) + "bulk";
        for number in 0..1000 {
            world.write(format!("{bulk}/{number}"), &format!("{number:04}\n").repeat(200));
        }
        std::os::unix::fs::symlink(format!("{bulk}/./x"), world.repo.join("link")).unwrap();
        world
            .commit("Start", &[(CONFIG, config), ("test.sh", &test), ("name", "a"), ("Name", "b")]);
        settle_in(&mut world);
        user().run(&world, &["warm"]).exits(0);
        take_boots(&world);

        let observe = |flags: &[&str]| {
            user()
                .run(&world, &[&["observe", "--sandbox", "--gate", "--all"], flags].concat())
                .exits(0)
        };
        observe(&[]).says("starting from the warm cache");
        observe(&["--cold", "--keep"]).says("kept ");

        let [warm, cold] = take_boots(&world)[..] else { panic!("one boot for each run") };
        eprintln!("bytes staged for 1,000 files: cold {cold}, warm {warm}");
        assert!(warm + 1_000_000 < cold, "a warm run is not sent the files' 1 MB");
        world.sh("ls $TMPDIR/*/guest-*/workspace/made-by-test").exits(0);
    });
}
