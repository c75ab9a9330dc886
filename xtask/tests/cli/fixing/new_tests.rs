//! `--check-tests`.

use crate::support::{Run, World};

const CONFIG: (&str, &str) = (".cargo/observe.toml", "[[suite]]\ntest = 'sh check.sh'\n");

/// A script with a test for each title and condition.
fn tap(tests: &[(&str, &str)]) -> String {
    let line = |((title, condition), number): (&(&str, &str), usize)| {
        format!(
            "if {condition}; then echo 'ok {number} - {title}'; else echo 'not ok {number} - {title}'; s=1; fi\n"
        )
    };
    let lines: String = tests.iter().zip(1..).map(line).collect();
    format!(". ./shop.sh\ns=0\necho 1..{}\n{lines}exit $s\n", tests.len())
}

/// The names of the new tests that fail without the change, and of those that pass.
fn new_tests(run: &Run) -> [Vec<String>; 2] {
    let report = run.json();
    [true, false].map(|fails| {
        let all = report["new_tests"].as_array().unwrap().iter();
        let chosen = all.filter(|it| it["fails_without_change"] == fails);
        let mut names = Vec::from_iter(chosen.map(|it| it["test"].as_str().unwrap().to_owned()));
        names.sort();
        names
    })
}

#[test]
fn a_new_test_that_passes_without_the_change_is_listed_and_fails_no_gate() {
    let old = tap(&[("has a price", "[ $price ]")]);
    let new = tap(&[("is priced", "[ $price ]"), ("is dearer", "[ $price = 2 ]"), ("idles", ":")]);
    let world = World::with_change(
        &[CONFIG, ("shop.sh", "price=1\n"), ("check.sh", &old)],
        &[("shop.sh", "price=2\n"), ("check.sh", &new)],
    );
    let plain = world.observe(&["main"]).never_says("without the change");
    assert!(new_tests(&plain).concat().is_empty());

    let run = world.observe(&["main", "--check-tests", "--gate"]).exits(0).says("passed already");
    assert_eq!(new_tests(&run), [["is dearer"], ["idles"]]);
    assert_eq!(run.json()["result"], plain.json()["result"]);

    world.commit("Cheapen", &[("shop.sh", "price=2 # each\n")]);
    let run = world.observe(&["HEAD~", "--check-tests"]).exits(0);
    assert!(run.stdout.contains("No new test was checked: the change adds none."));
}

#[test]
fn inline_rust_tests_are_parted_from_their_code_and_from_each_other() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
    let old = "pub struct Coin;\n\npub fn price() -> u8 {\n    1\n}\n";
    let new = "pub mod tax;\n\n#[cfg_attr(test, derive(PartialEq))]\npub struct Coin;\n\n\
        impl Coin {\n    #[cfg(test)]\n    fn any() -> Self {\n        Coin\n    }\n}\n\n\
        /// ```\n/// assert_eq!(shop::price(), 2);\n/// ```\npub fn price() -> u8 {\n    2\n}\n\npub fn fee() {}\n\n\
        #[test]\nfn has_a_fee() {\n    fee();\n}\n\n#[cfg(test)]\nmod tests;\n";
    let tests = "use {super::fee, super::price, crate::tax::rate};\n\n#[test]\nfn is_dearer() {\n    assert_eq!(price(), 2);\n}\n\n\
        #[test]\nfn charges() {\n    fee();\n    rate();\n}\n\n#[test]\nfn idles() {\n    assert!(crate::Coin::any() == crate::Coin);\n}\n";
    let tax = "pub fn rate() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn has_a_rate() {\n        \
        super::rate();\n    }\n\n    #[test]\n    fn is_empty() {}\n}\n";
    let world = World::with_change(
        &[("Cargo.toml", manifest), ("src/lib.rs", old)],
        &[("src/lib.rs", new), ("src/tests.rs", tests), ("src/tax.rs", tax)],
    );
    let run = world.observe(&["main", "--check-tests", "--reruns=0"]).exits(0);
    let [failing, passing] = new_tests(&run);
    assert_eq!(
        failing,
        [
            "has_a_fee",
            "src/lib.rs - price (doc)",
            "tax::tests::has_a_rate",
            "tests::charges",
            "tests::is_dearer"
        ]
    );
    assert_eq!(passing, ["tax::tests::is_empty", "tests::idles"]);
}

#[test]
fn the_flag_is_refused_where_a_setting_keeps_the_suites_from_us() {
    let mut world = World::with_change(&[CONFIG], &[]);
    world.set("AI_RUN_SUITE", "0");
    world.xtask(&["observe", "--check-tests"]).exits(2).says("AI_RUN_SUITE=0 rules out");

    let config = (".cargo/observe.toml", "sandbox.dispatcher = 'dispatch'");
    let world = World::with_change(&[config, ("dispatch", "#!/bin/sh\n")], &[]);
    world.observe(&["--check-tests", "--trust-config"]).exits(2).says("`dispatcher` rules out");
}
