//! The example workflow of docs/ci.md: it is linted, and its commands are run.

use super::isolated;
use crate::support::{World, XTASK};

const PAGE: &str = include_str!("../../../../docs/ci.md");

fn workflow() -> &'static str {
    PAGE.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0
}

/// The workflow's one-line step that holds `flag`.
fn step(flag: &str) -> &'static str {
    let mut commands = workflow().lines().filter_map(|line| line.split_once("run: "));
    commands.find(|(_, command)| command.contains(flag)).unwrap().1
}

#[test]
fn the_workflow_passes_actionlint_and_its_shards_hold_no_token() {
    let world = World::new();
    world.write(".github/workflows/observe.yml", workflow());
    world.sh("command -v shellcheck; actionlint").exits(0);
    let shards = workflow().split_once("\n  report:").unwrap().0;
    assert!(
        !shards.contains("token }}") && !shards.contains("secrets.") && !shards.contains(": write")
    );
    assert!(shards.contains("persist-credentials: false"));
}

#[test]
fn the_shards_run_every_test_once_and_the_last_job_posts_one_comment() {
    isolated(|mut scene| {
        let test = |index| {
            format!(
                "#[test] fn t{index}() {{ let dir = std::env::var(\"RAN\").unwrap(); \
                 std::fs::write(format!(\"{{dir}}/t{index}-{{}}\", std::env::var(\"SHARD\").unwrap().replace('/', \"of\")), \"\").unwrap(); \
                 assert!({index} != 5 || RATE == 1); }}\n"
            )
        };
        let source = |rate| {
            format!("pub const RATE: u8 = {rate};\n{}", (0..12).map(test).collect::<String>())
        };
        let world = &mut scene.world;
        let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
        let files =
            [("Cargo.toml", manifest), ("src/lib.rs", &source(1)), (".cargo/observe.toml", "")];
        let base = world.commit("Add tests", &files);
        world.commit("Break one", &[("src/lib.rs", &source(2))]);
        world.program("xtask", &format!("exec '{XTASK}' \"$@\""));
        let (ran, dir) = (world.dir.join("ran"), world.dir.to_str().unwrap().to_owned());
        std::fs::create_dir(&ran).unwrap();
        world.set("CI", "true").set("GITHUB_ACTIONS", "true").set("RUNNER_TEMP", &dir);
        world.set("RAN", ran.to_str().unwrap()).set("BASE", base).set("PR", "7");

        let token = world.env.remove("GH_TOKEN").unwrap();
        for index in 1..=3 {
            world.set("SHARD", format!("{index}/3")).sh(step("--shard")).exits(0);
            world.sh(&format!("xmllint --noout ../out/junit.xml; mkdir -p ../reports; mv ../out ../reports/{index}")).exits(0);
        }
        let names = world.sh("ls ../ran | cut -d- -f1").stdout;
        let mut names: Vec<&str> = names.lines().collect();
        names.sort_by_key(|name| name[1..].parse::<u8>().unwrap());
        assert_eq!(names, (0..12).map(|index| format!("t{index}")).collect::<Vec<_>>());
        let junit = world.sh("cat ../reports/*/junit.xml").stdout;
        assert_eq!(
            (junit.matches("<testcase").count(), junit.matches("<failure").count()),
            (12, 1)
        );

        world.repo = world.dir.clone();
        world.set("GITHUB_REPOSITORY", "acme/shop");
        world.sh(step("--gate")).exits(1).says("::error file=src/lib.rs");
        world.set("GH_TOKEN", token).sh(step("--post-only")).exits(0);
        assert!(scene.comment_body().contains("11 passed, 1 failed, 0 skipped, in 3 reports"));
    });
}
