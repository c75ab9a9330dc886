//! A repository cannot widen its own sandbox.

use crate::support::terminal::on_terminal;
use crate::support::{Run, World};

const CONFIG: &str = ".cargo/observe.toml";
const WIDER: &str = "[sandbox]\nallow_hosts = ['evil.test']\n";
const TOKEN: &str = "made-up-deploy-token";

fn run(world: &World, flags: &[&str]) -> Run {
    world.observe(&[flags, &["--", "true"]].concat())
}

/// A new clone, whose default branch has this config.
fn clone_with(config: &str) -> World {
    let mut world = World::new();
    world.commit("Start", &[(CONFIG, config), ("ci/dispatch", "#!/bin/sh\n")]);
    world.git(&["clone", "--quiet", ".", "../clone"]);
    world.repo = world.dir.join("clone");
    world.set("DEPLOY_TOKEN", TOKEN);
    world
}

#[test]
fn what_hands_over_something_of_the_user_s_needs_it_on_the_default_branch_too() {
    for (setting, reason) in [
        ("env = ['DEPLOY_TOKEN']", "your value of this variable"),
        ("dispatcher = 'ci/dispatch'", "your logins"),
        ("allow_hosts = ['127.0.0.1:5432']", "this machine or its network"),
        ("image = '../home'", "these files of yours"),
        ("enabled = false", "with no sandbox"),
    ] {
        let world = clone_with(&format!("[sandbox]\n{setting}\n[[suite]]\ntest = 'true'\n"));
        world.xtask(&["observe"]).exits(2).says(reason).says("--trust-config").never_says(TOKEN);
    }
    // The control: these hand nothing over.
    run(&clone_with(&format!("{WIDER}env = ['NOT_SET']\ncpus = 1")), &[]).exits(0);
}

#[test]
fn every_command_asks_until_one_is_answered_and_a_ci_runner_does_not() {
    let config = "[sandbox]\nbackends = ['namespace']\nenv = ['DEPLOY_TOKEN']\n\
                  [[suite]]\ntest = 'test -n \"$DEPLOY_TOKEN\"'\n";
    let mut world = clone_with(config).hooked();
    world.branch("topic", "main", "file");
    for command in [&["observe"][..], &["exec", "--", "true"], &["warm"], &["doctor"]] {
        world.xtask(command).exits(2).says("not approved");
    }
    world.push("origin topic").exits(1).says("not approved");
    run(&world, &["--dry-run", "--trust-config"]).exits(0);
    run(&world, &[]).exits(2);

    world.set("CI", "true").set("GITHUB_ACTIONS", "true");
    world.observe(&["--gate"]).exits(0);
    world.set("CI", "");
    run(&world, &[]).exits(2);

    world.xtask(&["hook", "install", "--trust-config"]).exits(0);
    world.push("origin topic").exits(0);
}

#[test]
fn somebody_else_s_branch_needs_it_although_it_equals_its_upstream() {
    let world = clone_with("sandbox.backends = ['namespace']");
    let theirs = format!(
        "cd ../repo; git checkout -qb theirs; echo \"{WIDER}\" >{CONFIG}; git commit -qam Widen"
    );
    world.sh(&theirs).exits(0);
    world.sh("git fetch -q; git checkout -q theirs").exits(0);
    let refused = run(&world, &[]).exits(2).says("+ allow_hosts = [\"evil.test\"]");
    refused.says("- backends = [\"namespace\"]").says("origin/main");

    // A local `main` that has merged it is not the project's word for it.
    world.sh("git checkout -q main; git merge -q theirs").exits(0);
    run(&world, &[]).exits(2);
    world.sh("git -C ../repo branch -qf main theirs; git fetch -q").exits(0);
    run(&world, &[]).exits(0);
}

#[test]
fn with_no_remote_the_local_default_branch_decides() {
    let world = World::with_change(&[("a", "")], &[(CONFIG, WIDER)]);
    run(&world, &["HEAD"]).exits(2);
    run(&world, &["main", "--rev=topic"]).exits(2);
    run(&world, &["main", "--trust-config"]).exits(0);
    run(&world, &[]).exits(0);

    let world = World::with_change(&[("a", "")], &[(CONFIG, "[[suite]]\nimage = 'evil'\n")]);
    run(&world, &["main"]).exits(2);
}

#[test]
fn the_user_s_own_edit_needs_none_and_covers_for_no_commit() {
    let world = clone_with("");
    world.write(CONFIG, &format!("{WIDER}env = ['DEPLOY_TOKEN']\n"));
    run(&world, &[]).exits(0);
    world.git(&["add", CONFIG]);
    run(&world, &[]).exits(0);

    let world = World::with_change(&[], &[(CONFIG, WIDER)]);
    world.write(CONFIG, &format!("{WIDER}cpus = 1\n"));
    run(&world, &[]).exits(2).says("+ allow_hosts").never_says("+ cpus");
}

#[test]
fn neither_a_link_nor_an_unfinished_merge_passes_for_the_user_s_edit() {
    let world = World::new();
    world.sh("mkdir .cargo; ln -s ../real.toml .cargo/observe.toml").exits(0);
    world.commit("Start", &[("real.toml", "")]);
    world.git(&["checkout", "--quiet", "-b", "topic"]);
    world.commit("Edit", &[("real.toml", WIDER)]);
    run(&world, &[]).exits(2).says("+ allow_hosts");

    for bring_in in [
        "merge -q --no-ff --no-commit topic",
        "merge -q --squash topic; git branch -qD topic",
        "cherry-pick -n topic; git branch -qD topic",
        "checkout -q topic -- .",
    ] {
        let world = World::with_change(&[], &[(CONFIG, WIDER)]);
        world.sh(&format!("git checkout -q main; git {bring_in}")).exits(0);
        run(&world, &[]).exits(2).says("+ allow_hosts");
    }
}

#[test]
fn a_fetched_branch_is_not_the_default_for_being_the_only_one() {
    let mut world = World::with_change(&[], &[(CONFIG, WIDER)]);
    world.sh("git clone -q -o theirs . ../clone; git -C ../clone remote add ours ../repo").exits(0);
    world.repo = world.dir.join("clone");
    run(&world, &[]).exits(2).says("no default branch is known");
}

#[test]
fn an_approval_ends_with_its_clone() {
    let world = clone_with("sandbox.env = ['DEPLOY_TOKEN']");
    world.approve();
    world.sh("mv .git ../old; cp -R ../old .git").exits(0);
    run(&world, &[]).exits(2);
}

#[test]
fn an_approval_at_the_prompt_is_remembered_for_those_settings_only() {
    let world = World::with_change(&[("a", "")], &[(CONFIG, "sandbox.cpus = 1")]);
    let args = ["observe", "--backend=namespace", "main", "--", "true"];
    assert_eq!(on_terminal(&world, &args, "n\n").0, 2);
    assert_eq!(on_terminal(&world, &args, "y\n").0, 0);
    world.xtask(&args).exits(0);
    world.commit("Wider", &[(CONFIG, "sandbox.cpus = 2")]);
    world.xtask(&args).exits(2);
}
