//! What the hook tests, and against what.

use super::clone::RAN;
use crate::support::World;

#[test]
fn a_first_push_is_tested_openly_without_a_base() {
    let world = World::unpublished().hooked();
    world.branch("red", "main", "broken");
    world.push("origin red").exits(1).says("push blocked").says("--no-verify");
    let run = world.push("origin main").exits(0).says(RAN).says("there is no base");
    run.never_says("AI_REVIEW_RESULT");
    assert_eq!(world.remote_refs(), "main");
}

#[test]
fn what_an_earlier_remote_had_does_not_vouch_for_a_push_to_an_empty_one() {
    let world = World::published();
    world.branch("red", "main", "broken");
    world.push("origin red").exits(0);
    world.sh("git init -q --bare ../new.git; git remote set-url origin ../new.git").exits(0);
    world.hooked().push("origin red:main").exits(1).says(RAN);
}

#[test]
fn the_pushed_commits_are_tested_whatever_is_checked_out() {
    let world = World::published().hooked();
    world.branch("green", "main", "fine");
    world.branch("red", "main", "broken");
    world.push("origin green red").exits(1).says("against origin/main");

    world.sh("git checkout -q red; git rm -q broken").exits(0);
    world.push("origin HEAD").exits(1).says("break tests");
    world.git(&["reset", "--quiet", "--hard"]);
    world.push("origin 'green@{0 seconds ago}:refs/heads/green'").exits(0);
    assert_eq!(world.remote_refs(), "green main");
}

#[test]
fn a_deletion_starts_nothing_and_hides_nothing() {
    let world = World::published();
    world.push("origin main:old main:older").exits(0);
    let world = world.hooked();
    world.branch("red", "main", "broken");
    world.push("origin :old").exits(0).never_says(RAN);
    world.push("origin :older red").exits(1).says(RAN);
    assert_eq!(world.remote_refs(), "main older");
}

#[test]
fn a_push_with_no_new_code_starts_no_sandbox() {
    let world = World::published();
    world.commit("More", &[("more", "")]);
    world.push("origin main").exits(0);
    let world = world.hooked();
    for script in [
        "git push origin main",
        "git push origin main:copy",
        "git tag -am v1 v1 main~; git push origin v1",
        "git tag blob main:test.sh; git push origin blob",
        "git notes add -m note; git push origin refs/notes/commits",
        "git commit -q --allow-empty -m Empty; git push origin main",
        "git reset -q --soft main~2; git commit -qm Reworded; git push -f origin main",
        "git push -f origin main~:main",
    ] {
        world.sh(script).exits(0).never_says(RAN);
    }
}

#[test]
fn a_tag_on_new_code_is_tested_once_beside_its_branch() {
    let world = World::published().hooked();
    world.branch("red", "main", "broken");
    world.sh("git tag -am v1 v1 red; git push origin v1").exits(1).says(RAN);
    world.branch("green", "main", "fine");
    let run = world.sh("git tag -am v2 v2 green; git push origin green v2").exits(0);
    assert_eq!(run.stdout.matches(RAN).count(), 1, "{run:?}");
}

#[test]
fn a_failure_that_came_from_the_default_branch_warns_and_does_not_block() {
    let world = World::published();
    world.branch("rebased", "main", "one");
    world.branch("merged", "main", "two");
    world.commit("Somebody breaks main", &[("broken", "")]);
    world.push("origin main rebased merged").exits(0);
    let world = world.hooked();
    for script in [
        "git rebase -q main rebased; git push -f origin rebased",
        "git checkout -q merged; git merge -q main; git push origin merged",
    ] {
        world.sh(script).exits(0).says("not this change");
    }
}

#[test]
fn a_force_push_over_commits_that_we_never_fetched_is_tested() {
    let world = World::published();
    let theirs =
        "git clone -q ../remote.git ../theirs; cd ../theirs; git commit -q --allow-empty -m x";
    world.sh(&format!("{theirs}; git push -q")).exits(0);
    let world = world.hooked();
    world.commit("Break", &[("broken", "")]);
    world.push("-f origin main").exits(1).says("against origin/main");
}

#[test]
fn a_force_push_of_a_commit_that_is_parked_on_another_branch_is_tested() {
    let world = World::published();
    world.branch("parked", "main", "broken");
    world.branch("topic", "main", "fine");
    world.commit("More", &[("more", "")]);
    world.push("origin main parked topic").exits(0);
    let world = world.hooked();
    for target in ["main", "topic"] {
        world.push(&format!("-f origin parked:{target}")).exits(1).says("break tests");
    }
}

#[test]
fn a_fork_is_synced_despite_upstream_s_failure_and_not_despite_its_own() {
    let world = World::published();
    let upstream = "git clone -q ../remote.git ../upstream; git remote add upstream ../upstream
        cd ../upstream; touch broken; git add broken; git commit -qm Break";
    world.sh(upstream).exits(0);
    let world = world.hooked();
    world.sh("git pull -q upstream main; git push origin main").exits(0);

    // The control: what comes from a contributor's remote is the pusher's to answer for.
    world.sh("git remote rename upstream somebody; git push -f origin main~:main").exits(0);
    world.push("origin main").exits(1).says("break tests");
}

#[test]
fn a_commit_is_tested_with_its_own_suites() {
    let world = World::published().hooked();
    let config = world.text_of(".cargo/observe.toml");
    for (name, edited) in [
        ("adds", format!("{config}[[suite]]\nname = 'more'\ntest = 'false'\n")),
        ("moves", config.replace("./test.sh", "./moved.sh")),
    ] {
        world.git(&["checkout", "--quiet", "-b", name, "main"]);
        if name == "moves" {
            world.git(&["mv", "test.sh", "moved.sh"]);
        }
        world.commit(name, &[(".cargo/observe.toml", &edited)]);
    }
    world.git(&["checkout", "--quiet", "main"]);
    world.push("origin adds").exits(1).says("break tests");
    world.push("origin moves").exits(0).says(RAN);
    world.branch("green", "main", "fine");
    world.sh("git checkout -q adds; git push origin green").exits(0).says(RAN);
}

#[test]
fn a_branch_apart_from_the_project_is_passed_over_openly() {
    let world = World::published().hooked();
    let pages = "git checkout -q --orphan pages; git rm -qrf .; touch index.html; git add .
        git commit -qm Pages; git push origin pages";
    world.sh(pages).exits(0).says("pages has no config and no known suite");

    // The control: deleting the config is no way round the tests.
    world.sh("git checkout -q -b bare main; git rm -qr .cargo; git commit -qm Bare").exits(0);
    world.sh("git checkout -q main; git push origin bare").exits(1);
}

#[test]
fn a_push_from_a_linked_worktree_leaves_the_repository_alone() {
    let world = World::published().hooked();
    world.branch("green", "main", "deep/fine");
    world.branch("red", "main", "broken");
    world.git(&["worktree", "add", "--quiet", "../linked tree", "green"]);
    let state = "cat .git/config .git/index .git/worktrees/*/index .git/worktrees/*/HEAD | cksum";
    let before = world.sh(state).stdout;
    world.sh("cd '../linked tree/deep'; git push origin green").exits(0).says(RAN);
    world.sh("cd '../linked tree/deep'; git push origin red").exits(1).says(RAN);
    assert_eq!(world.sh(state).stdout, before);
}

#[test]
fn a_pass_outlives_a_dropped_connection_but_not_a_change_of_settings() {
    let mut world = World::published().hooked();
    world.branch("green", "main", "fine");
    // This remote lists its refs and hangs up, as one does that has been idle for too long.
    world.program("hangs-up", r#"exec git receive-pack --advertise-refs "$1""#);
    let dropped = |world: &World| {
        let run = world.push("--receive-pack=hangs-up origin green");
        assert!(run.status != 0 && world.remote_refs() == "main", "{run:?}");
        run
    };
    dropped(&world).says(RAN).says("push again");
    dropped(&world).says("has passed already").never_says(RAN);
    let config = world.text_of(".cargo/observe.toml");
    world.write(".cargo/observe.toml", &config.replace("[sandbox]", "[sandbox]\ncpus = 1"));
    dropped(&world).says(RAN);
    world.set("AI_SANDBOX_ALLOW_HOSTS", "a.test");
    dropped(&world).says(RAN);
    world.push("origin green").exits(0).never_says(RAN);
}

#[test]
fn a_push_that_cannot_be_observed_is_blocked_with_a_way_on() {
    let mut world = World::published();
    world.program("smolvm", "echo 'cannot boot' >&2; exit 1");
    world.xtask(&["hook", "install", "--backend", "smolvm"]).exits(0).says("no sandbox yet");
    world.branch("green", "main", "fine");
    // No variable turns the hook's run into a guess.
    world.set("AI_RUN_SUITE", "0");
    let run = world.push("origin green").exits(1).says("could not be observed").says("smolvm");
    run.says("hook install --backend namespace").says("--no-verify");
    world.push("--no-verify origin green").exits(0);
}
