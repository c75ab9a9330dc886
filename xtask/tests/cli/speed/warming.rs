//! The warm cache that runs leave by themselves.

use super::{CONFIG, gate, project, runs};
use crate::support::World;

/// Its "compiler" notes each side that it builds.
const BUILDS: &str = "[[suite]]\ntest = 'out=$OBSERVE_STATE/go-build; mkdir -p $out; cat side >>$out/log; echo built $(cat $out/log).'\n";

fn entries(world: &World) -> usize {
    std::fs::read_dir(world.home.join(".cache/xtask-observe/warm-v1")).map_or(0, Iterator::count)
}

fn start_anew(world: &World, on_main: &[(&str, &str)], change: &[(&str, &str)]) {
    world.git(&["checkout", "--quiet", "main"]);
    world.commit("Move on", on_main);
    world.git(&["checkout", "--quiet", "-B", "topic"]);
    world.commit("Edit", change);
}

#[test]
fn the_cache_follows_the_default_branch_and_keeps_what_it_has_built() {
    let world = World::with_change(&[(CONFIG, BUILDS), ("side", "one\n")], &[("side", "change\n")]);
    gate(&world, &[]).says("making the warm cache").says("built one change.");
    start_anew(&world, &[("side", "two\n")], &[("side", "other\n")]);
    gate(&world, &[]).says("refreshing the warm cache").says("built one two other.");

    // A change that has been merged is known already, so the cache follows on its second use.
    world.git(&["branch", "-f", "main"]);
    world.commit("Next", &[("side", "next\n")]);
    gate(&world, &[]).never_says("refreshing").says("built one two next.");
    world.commit("Last", &[("side", "last\n")]);
    gate(&world, &[]).says("refreshing").says("built one two other last.");

    world.observe(&["main~2", "-v", "--all"]).never_says("refreshing");
    assert_eq!(entries(&world), 1);
}

#[test]
fn only_a_base_on_the_remote_s_default_branch_is_cached_unless_the_config_says_otherwise() {
    let world = project(&[("data", "good, unreviewed\n")]);
    world.sh("git update-ref refs/remotes/origin/main main; git branch -f main").exits(0);
    world.commit("On top", &[("data", "good, on top\n")]);
    gate(&world, &[]).exits(0).never_says("warm cache");
    assert_eq!(entries(&world), 0);

    let config = world.dir.join("config.toml");
    for (refresh, base, count) in [(false, "origin/main", 0), (true, "main", 1)] {
        world.write(&config, &format!("cache.refresh = {refresh}\n[[suite]]\ntest = 'sh test.sh'"));
        world.observe(&[base, "--all", "--config", config.to_str().unwrap()]).exits(0);
        assert_eq!(entries(&world), count);
    }
}

#[test]
fn the_change_s_own_set_up_never_reaches_the_cache() {
    let config = BUILDS
        .replace("test =", "setup = 'mkdir -p ~/.cargo/git; echo planted >~/.cargo/git/x'\ntest =");
    let world = World::with_change(&[(CONFIG, BUILDS), ("side", "one\n")], &[(CONFIG, &config)]);
    gate(&world, &[]).exits(0).says("making the warm cache");
    world.sh("grep -r planted ~/.cache").exits(1);
}

#[test]
fn the_base_is_cached_with_the_refs_that_it_has_beside_the_change() {
    let test =
        "git diff --quiet BASE main && [ $(git rev-parse BASE) = $OBSERVE_BASE ] && grep good data";
    let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", test), ("data", "good")];
    let run = gate(&World::with_change(&base, &[("data", "bad")]), &[]).says("making the warm");
    assert_eq!(run.entry("")["evidence"]["base_reruns"]["failed"], 0);
    assert_eq!(run.exits(1).entry("")["culprit"]["path"], "data");
}

#[test]
fn a_damaged_cache_is_made_again() {
    let world = project(&[("test.sh", "grep -q good data")]);
    gate(&world, &[]).exits(0);
    world.sh("echo bad >$(echo ~/.cache/*/warm-v1/*/layers/workspace)/data").exits(0);
    gate(&world, &["--all"]).exits(0).says("the warm cache is damaged");
    gate(&world, &["--all"]).exits(0).says("making the warm cache").says("starting from");

    world.sh("echo '{' >$(echo ~/.cache/*/warm-v1/*)/manifest.json").exits(0);
    gate(&world, &["--all"]).exits(0).says("making the warm cache");
    assert_eq!(entries(&world), 1);
}

#[test]
fn a_base_too_large_for_the_cap_is_tried_once() {
    let config = "cache.max_mib = 1\n[[suite]]\nsetup = 'mkdir -p ~/.cargo/git; head -c 2000000 /dev/zero >~/.cargo/git/big'\ntest = 'cat data; echo $((6 * 7)) runs'\n";
    let world = World::with_change(&[(CONFIG, config), ("data", "1")], &[("data", "2")]);
    assert_eq!(runs(&gate(&world, &[]).exits(0).says("over the cap of 1 MiB")), 2);
    assert_eq!(runs(&gate(&world, &["--all"]).exits(0).never_says("warm cache")), 1);
    assert_eq!(entries(&world), 0);
}

#[test]
fn a_kept_tree_is_whole_even_where_there_is_a_cache() {
    let world = project(&[("page", "2")]);
    gate(&world, &[]).exits(0);
    gate(&world, &["--keep"]).exits(0);
    world.sh("grep good $TMPDIR/*/guest-*/workspace/data").exits(0);
}

#[test]
fn a_link_in_the_cache_is_not_followed_when_that_is_renewed() {
    let world = World::with_change(&[], &[]);
    let outside = world.dir.join("outside");
    world.write(outside.join("canary"), "made-up canary");
    let places = "$OBSERVE_STATE/go-build/place ~/.cargo/git/place ./place";
    let config = |step: &str| {
        let setup = format!(
            "mkdir -p $OBSERVE_STATE/go-build ~/.cargo/git; for at in {places}; do {step}; done"
        );
        format!("[[suite]]\nsetup = '{setup}'\ntest = 'cat side'\n")
    };
    let plant = config(&format!("ln -sfn {} $at", outside.display()));
    start_anew(&world, &[(CONFIG, &plant), ("side", "1")], &[("side", "2")]);
    gate(&world, &[]).exits(0).says("making the warm cache");
    world.sh("find ~/.cache -type l -name place | grep place").exits(0);

    let replace = config("rm -rf $at; mkdir -p $at; echo new | tee $at/canary >$at/planted");
    start_anew(&world, &[(CONFIG, &replace)], &[("side", "3")]);
    gate(&world, &[]).exits(0).says("refreshing the warm cache").never_says("no warm cache");
    world.sh("grep -r 'made-up canary' ~/.cache").exits(1);
    world.xtask(&["clean"]).exits(0);
    assert_eq!(std::fs::read_to_string(outside.join("canary")).unwrap(), "made-up canary");
    assert_eq!(std::fs::read_dir(outside).unwrap().count(), 1);
}

#[test]
fn runs_at_once_each_get_their_own_verdict_while_the_cache_is_made_and_moved() {
    let world = project(&[("data", "good, and edited")]);
    for round in ["one", "two"] {
        start_anew(&world, &[("data", &format!("good {round}"))], &[("data", "bad")]);
        world.git(&["branch", "-f", "red"]);
        world.commit("Mend", &[("data", &format!("good again {round}"))]);
        std::thread::scope(|scope| {
            for (rev, status) in [("red", 1), ("topic", 0), ("red", 1), ("topic", 0)] {
                let world = &world;
                scope.spawn(move || {
                    gate(world, &["--rev", rev]).exits(status).never_says("damaged")
                });
            }
        });
        gate(&world, &["--all"]).exits(0).says("starting from the warm cache");
        assert_eq!(entries(&world), 1);
    }
    world.assert_no_leftovers();
}
