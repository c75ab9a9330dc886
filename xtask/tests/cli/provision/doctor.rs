use crate::support::{Run, World};

const BOTH: &str = "[sandbox]\nbackends = ['smolvm', 'namespace']\n";
const SUITE: &str = "[[suite]]\nname = 'checks'\ntest = 'true'\n";

/// gh is logged out, and smolvm dies as it does on a KVM that cannot run a guest.
fn machine(config: &str) -> World {
    let world = World::new();
    world.commit("Start", &[(".cargo/observe.toml", config)]);
    world.program("gh", "exit 1");
    let boot = "echo 'vcpu: KVM_EXIT_INTERNAL_ERROR' >&2; exit 1";
    world.program(
        "smolvm",
        &format!("[ \"$1\" = --version ] && echo smolvm 1.37.3 && exit\n{boot}"),
    );
    world
}

#[track_caller]
fn row<'a>(run: &'a Run, topic: &str) -> &'a str {
    let is_about =
        |line: &&str| line.get(5..).is_some_and(|rest| rest.starts_with(&format!("{topic} ")));
    run.stdout.lines().find(is_about).unwrap_or_else(|| panic!("no {topic} in {run:#?}"))
}

#[test]
fn a_failed_boot_blocks_unless_the_config_allows_the_next_backend() {
    let world = machine(&format!("sandbox.backends = ['smolvm']\n{SUITE}"));
    let run = world.xtask(&["doctor"]).exits(125).says("KVM_EXIT_INTERNAL_ERROR");
    assert!(row(&run, "smolvm").contains("1.37.3") && row(&run, "namespace").starts_with("ok"));
    assert!(row(&run, "boundary").starts_with("FAIL"));
    let kvm_opens = std::fs::File::options().read(true).write(true).open("/dev/kvm").is_ok();
    assert!(row(&run, "KVM").contains(if kvm_opens { "opens, but" } else { "cannot open" }));
    run.says("--backend namespace").never_says("xtask doctor");

    machine(SUITE).xtask(&["doctor"]).exits(0).says("need a microVM");

    let world = machine(&format!("{BOTH}{SUITE}"));
    let run = world.xtask(&["doctor"]).exits(0).says("cannot cap");
    assert!(row(&run, "boundary").contains("namespace") && row(&run, "suites").contains("checks"));
    assert_eq!(world.leftovers(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn every_failure_has_a_fix() {
    let mut world = machine("sandbox.backends = ['smolvm']");
    world.program("smolvm", "echo smolvm 1.9.0");
    let run = world.set("AI_REVIEW_TOOL", "nonesuch").xtask(&["doctor"]).exits(125);
    let lines: Vec<_> = run.stdout.lines().collect();
    for pair in lines.windows(2).filter(|pair| pair[0].starts_with(['w', 'F'])) {
        assert!(pair[1].trim_start().starts_with("fix: "), "{pair:#?}");
    }
    for topic in ["smolvm", "suites", "AI login", "gh", "hook"] {
        assert!(row(&run, topic).starts_with("warn"), "{topic} in {run:#?}");
    }
}

#[test]
fn the_other_checks_go_on_after_a_bad_config_or_an_old_git() {
    let run = machine("[sandbox]\ncpu = 2").xtask(&["doctor"]).exits(2);
    assert!(row(&run, "config").starts_with("FAIL") && row(&run, "leftovers").contains("none"));

    let world = machine(BOTH);
    world.program("git", "echo git version 2.20.1");
    world.xtask(&["doctor"]).exits(125).says("git 2.20.1 is too old").says("leftovers");
}

#[test]
fn it_works_outside_a_repository_and_removes_what_dead_runs_left() {
    let world = machine("");
    world.write(world.tmp.join("xtask-observe.dead/locked"), "");
    let run = world.xtask(&["-C", "../home", "doctor", "--backend", "namespace"]).exits(0);
    assert!(row(&run, "repository").starts_with("warn"));
    run.says("1 dead run").never_says("KVM");
    assert_eq!(world.leftovers(), [] as [std::path::PathBuf; 0]);
}
