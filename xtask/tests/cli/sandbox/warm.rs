//! The warm cache: what rebuilds, and what is kept.

use crate::support::boundary::{Boundary, signal};
use crate::support::{Run, World, eventually};

const CONFIG: &str = ".cargo/observe.toml";
const MANIFEST: &str =
    "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
const LIB: &str = "mod value;\n#[test]\nfn is_one() {\n    assert_eq!(value::VALUE, 1);\n}\n";

fn warm(world: &World) -> Run {
    Boundary::namespace().run(world, &["warm"])
}

fn entries(world: &World) -> usize {
    std::fs::read_dir(world.home.join(".cache/xtask-observe/warm-v1")).map_or(0, Iterator::count)
}

#[test]
fn unchanged_files_do_not_rebuild_and_changed_ones_do() {
    let mut world = World::new();
    world.commit(
        "Start",
        &[
            (CONFIG, "cache.refresh = false"),
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", LIB),
            ("src/value.rs", "pub const VALUE: u8 = 1;\n"),
        ],
    );
    warm(&world).exits(0);
    let observe = |world: &World| {
        world.observe(&["--gate", "--all", "--verbose", "--reruns=0"]).says("from the warm cache")
    };

    world.commit("Unrelated", &[("README", "")]);
    observe(&world).exits(0).never_says("Compiling");

    world
        .set("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
        .set("GIT_AUTHOR_DATE", "2001-01-01T00:00:00Z");
    world.commit("An edit with an old date", &[("src/value.rs", "pub const VALUE: u8 = 2;\n")]);
    observe(&world).exits(1).says("left: 2");

    warm(&world).exits(0);
    assert_eq!(entries(&world), 1, "the new entry replaces the old");
    world.git(&["revert", "--no-edit", "HEAD"]);
    observe(&world).exits(0);

    world.git(&["rm", "--quiet", "src/value.rs"]);
    assert_eq!(observe(&world).exits(1).entry("build")["evidence"]["stage"], "build");
}

#[test]
fn an_install_runs_again_only_when_its_inputs_change() {
    let config = "cache.refresh = false\n[[suite]]\nsetup = 'cargo fetch && echo own step'\ntest = 'echo made $(stat -c %y Cargo.lock)'\n";
    let base = [(CONFIG, config), ("Cargo.toml", MANIFEST), ("src/lib.rs", "")];
    let world = World::with_change(&base, &[]);
    warm(&world).exits(0);
    world.commit("Edit", &[("src/lib.rs", "\n")]);
    let made = |flags: &[&str]| {
        let run =
            world.observe(&[&["--gate", "--all", "-v"], flags].concat()).exits(0).says("own step");
        run.stderr.lines().find(|line| line.contains("made 2")).unwrap().to_owned()
    };
    let cached = made(&[]);
    assert_eq!(made(&[]), cached);
    assert_ne!(made(&["--cold"]), cached);
    world.commit("Upgrade", &[("Cargo.toml", &MANIFEST.replace("0.1.0", "0.2.0"))]);
    assert_ne!(made(&[]), cached);
}

#[test]
fn another_toolchain_starts_cold() {
    let world = World::with_change(&[(CONFIG, "[[suite]]\ntest = 'true'\n")], &[]);
    world.program("node", "echo v1");
    warm(&world).exits(0);
    world.observe(&["--all"]).says("from the warm cache");
    world.program("node", "echo v2.0");
    world.observe(&["--all"]).exits(0).never_says("from the warm cache");
}

#[test]
fn a_refresh_is_made_from_the_base_and_never_from_the_change() {
    // A compiler's output is all that a test run leaves in the cache.
    let config = "[[suite]]\ntest = 'out=$OBSERVE_STATE/go-build; mkdir -p $out; cat side >>$out/seen; echo seen $(cat $out/seen).'\n";
    let world =
        World::with_change(&[(CONFIG, config), ("side", "base\n")], &[("side", "change\n")]);
    world.observe(&["main", "-v"]).says("making the warm cache").says("seen base change.");
    world
        .observe(&["main", "--all", "-v"])
        .never_says("the warm cache from")
        .says("seen base change.");
}

#[test]
fn a_killed_or_failed_warm_leaves_no_entry() {
    let world = World::with_change(&[(CONFIG, "[[suite]]\nsetup = 'false'\ntest = 'true'\n")], &[]);
    warm(&world).exits(125).says("nothing was cached");
    assert_eq!(entries(&world), 0);

    world.write(CONFIG, "cache.refresh = false\n[[suite]]\ntest = 'touch started; sleep 900'\n");
    let mut child = Boundary::namespace()
        .command(&world, &["warm"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the suite starts", || {
        world.sh("ls ~/.cache/*/warm-v1/*/layers/workspace/started").status == 0
    });
    world.observe(&["--", "true"]).exits(0).never_says("from the warm cache");
    signal(&child, libc::SIGKILL);
    child.wait().unwrap();
    eventually("the draft goes", || entries(&world) == 0);
}

#[test]
fn the_cap_evicts_and_clean_spares_what_is_in_use() {
    let config = "cache.max_mib = 3\ncache.refresh = false\n[[suite]]\nsetup = 'mkdir -p ~/.cargo/git; head -c 2000000 /dev/zero >~/.cargo/git/big'\ntest = 'true'\n";
    let mut world = World::with_change(&[(CONFIG, config)], &[]);
    warm(&world).exits(0);
    world.sh("git clone -q . ../other").exits(0);
    world.repo = world.dir.join("other");
    warm(&world).exits(0);
    assert_eq!(entries(&world), 1);

    let mut command = Boundary::namespace()
        .command(&world, &["observe", "--", "sh", "-c", "touch started; sleep 900"]);
    let mut user = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("the run starts", || world.sh("ls $TMPDIR/*/guest-*/workspace/started").status == 0);
    world.xtask(&["clean"]).exits(0).says("in use");
    signal(&user, libc::SIGTERM);
    user.wait().unwrap();
    world.xtask(&["clean"]).exits(0).says("MiB  warm cache of").never_says("in use");
    assert!(!world.home.join(".cache/xtask-observe").exists());
}
