//! Each change gets the verdicts that `--all --cold` gives it, however little of it runs.

use super::{CONFIG, unaffected};
use crate::support::{Run, World};
use serde_json::{Value, json};

/// A script that makes a change, the gate's status for it, and how many tests it leaves out.
type Case<'a> = (&'a str, i32, u64);

fn verdicts(run: &Run) -> Value {
    let report = run.json();
    let entries = report["classifications"].as_array().unwrap().iter();
    let mut entries: Vec<Value> = entries
        .map(|it| json!([it["test"], it["verdict"], it["in_scope"], it["culprit"]]))
        .collect();
    entries.sort_by_key(Value::to_string);
    let counts = ["passed", "failed", "skipped"].map(|count| &report["tests"][count]);
    json!([run.status, report["result"], counts, entries])
}

#[track_caller]
fn compare(base: &[(&str, &str)], cases: &[Case]) {
    let world = World::with_change(base, &[]);
    for &(script, status, left_out) in cases {
        world.sh(&format!("git checkout -q -B topic main; {script}")).exits(0);
        world.commit("Edit", &[]);
        let gate = |flags: &[&str]| {
            world.observe(&[&["main", "--gate=change", "--reruns=1"], flags].concat())
        };
        let quick = gate(&[]);
        assert_eq!((quick.status, unaffected(&quick)), (status, left_out), "{script}: {quick:#?}");
        // Its records would take the place of those under test.
        let cache = world.home.join(".cache");
        std::fs::rename(&cache, world.dir.join("aside")).unwrap();
        assert_eq!(verdicts(&quick), verdicts(&gate(&["--all", "--cold"])), "{script}");
        std::fs::remove_dir_all(&cache).unwrap();
        std::fs::rename(world.dir.join("aside"), &cache).unwrap();
    }
}

#[test]
fn a_script_is_left_out_only_if_it_uses_nothing_that_changed() {
    let test = "set -e; grep -q good data; grep -q good link; sh helper.sh; [ ! -e absent ]\n\
                [ $(ls plugins | wc -l) = 1 ]; [ -x tool ]; [ -f needed ]; [ -z $(cat empty) ]\n\
                grep -q good generated";
    let config = "[[suite]]\nsetup = 'cp schema generated'\ntest = 'sh test.sh'\n";
    let good = ["data", "schema", "linked", "of helper", "plugins/one", "needed", "page"];
    let world = [
        (CONFIG, config),
        ("test.sh", &*format!("ln -s linked link; {test}")),
        ("helper.sh", "grep -q good 'of helper'"),
        ("tool", "#!/bin/sh\n"),
        ("empty", ""),
    ];
    compare(
        &[&world[..], &good.map(|path| (path, "good\n"))].concat(),
        &[
            ("echo more >>page", 0, 1),
            ("echo other >plugins/one", 0, 1),
            ("echo more >>data", 0, 0),
            ("echo bad >data", 1, 0),
            ("echo bad >linked", 1, 0),
            ("echo bad >'of helper'", 1, 0),
            ("echo bad >schema", 1, 0),
            ("echo bad >empty", 1, 0),
            ("echo >absent", 1, 0),
            ("echo >plugins/two", 1, 0),
            ("chmod -x tool", 1, 0),
            ("rm needed", 1, 0),
            ("echo again >>page", 0, 1),
        ],
    );
}

#[test]
fn a_file_that_is_measured_or_seen_through_git_counts_as_used() {
    for test in ["[ $(stat -c %s page) = 2 ]", "git show HEAD:page | grep -q 1"] {
        let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", test), ("page", "1\n")];
        compare(&base, &[("echo 22 >page", 1, 0)]);
    }
}

#[test]
fn a_file_that_the_kernel_copies_counts_as_read_over_the_cache_too() {
    let test = "cp a a2; cat b >~/b2; cp --reflink=auto c c2; ! grep bad a2 ~/b2 c2";
    let files = ["a", "b", "c", "page"].map(|path| (path, "good\n"));
    let base = [&[(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", "true")][..], &files].concat();
    let world = World::with_change(&base, &[("t.sh", test)]);
    world.observe(&["main"]).exits(0).says("starting from the warm cache");
    world.git(&["branch", "-f", "main"]);
    for (path, status) in [("page", 0), ("a", 1), ("b", 1), ("c", 1)] {
        world.git(&["reset", "--quiet", "--hard", "main"]);
        world.commit("Edit", &[(path, "bad\n")]);
        let run = world.observe(&["main", "--gate"]).exits(status).never_says("to learn");
        assert_eq!(unaffected(&run), u64::from(status == 0));
    }
}

fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}\n")
}

#[test]
fn a_crate_is_left_out_only_if_nothing_that_it_builds_from_or_reads_changed() {
    let core = "pub const WORD: &str = include_str!(\"../my word\");\n\
        /// ```\n/// assert_eq!(inner::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }\n\
        #[test] fn core() { assert!(!cfg!(feature = \"odd\")); }";
    let user = "#[test] fn uses() { assert_eq!((inner::one(), inner::WORD), (1, \"good\")); }";
    let reader = "#[test] fn reads() { assert_eq!(std::fs::read(\"data\").unwrap(), b\"good\"); }";
    let starter = "#[test] fn starts() { let dir = std::env::current_exe().unwrap();\n\
        let tool = dir.ancestors().map(|it| it.join(\"tool\")).find(|it| it.is_file()).unwrap();\n\
        assert!(std::process::Command::new(tool).status().unwrap().success()); }";
    let plain = "[lib]\ndoctest = false";
    let base = [
        ("Cargo.toml", "[workspace]\nmembers = ['core', 'user', 'apart', 'tool']\nresolver = '2'"),
        ("README.md", "1"),
        ("core/Cargo.toml", &package("core-x", "[lib]\nname = 'inner'\n[features]\nodd = []")),
        ("core/src/lib.rs", core),
        ("core/my word", "good"),
        (
            "user/Cargo.toml",
            &package("user", &format!("{plain}\n[dependencies]\ncore-x.path = '../core'")),
        ),
        ("user/src/lib.rs", user),
        ("apart/Cargo.toml", &package("apart", plain)),
        ("apart/src/lib.rs", reader),
        ("apart/data", "good"),
        ("apart/tests/starter.rs", starter),
        ("tool/Cargo.toml", &package("tool", "")),
        ("tool/src/main.rs", "fn main() {}"),
        ("tool/tests/built.rs", "#[test] fn built() {}"),
    ];
    compare(
        &base,
        &[
            ("echo 2 >README.md", 0, 6),
            ("echo // >>user/src/lib.rs", 0, 4),
            ("sed -i 's/{ 1 }/{ 2 }/' core/src/lib.rs", 1, 2),
            ("echo bad >'core/my word'", 1, 2),
            ("echo bad >apart/data", 1, 5),
            ("echo 'fn main() { std::process::exit(1) }' >tool/src/main.rs", 1, 5),
            ("echo \"core-x.features = ['odd']\" >>user/Cargo.toml", 1, 0),
        ],
    );
}

#[test]
fn what_a_macro_or_a_build_script_reads_is_built_anew() {
    let the_macro = "#[proc_macro] pub fn load(_: proc_macro::TokenStream) -> proc_macro::TokenStream {\n\
        std::fs::read_to_string(\"number\").unwrap().parse().unwrap() }";
    let script = "fn main() { println!(\"cargo:rerun-if-changed=word\");\n\
        println!(\"cargo:rustc-env=WORD={}\", std::fs::read_to_string(\"word\").unwrap()); }";
    let tests =
        "#[test] fn loads() { assert_eq!((loader::load!(), env!(\"WORD\")), (1, \"good\")); }";
    let base = [
        (
            "Cargo.toml",
            &*package("a", "[lib]\ndoctest = false\n[dependencies]\nloader.path = 'loader'"),
        ),
        ("build.rs", script),
        ("src/lib.rs", tests),
        ("loader/Cargo.toml", &package("loader", "[lib]\nproc-macro = true")),
        ("loader/src/lib.rs", the_macro),
        ("number", "1"),
        ("word", "good"),
        ("page", "1"),
    ];
    compare(&base, &[("echo 2 >page", 0, 1), ("echo 2 >number", 1, 0), ("echo bad >word", 1, 0)]);
}

#[test]
fn a_build_script_sees_a_new_file_and_not_its_own_old_output() {
    let script = r#"fn main() {
        let mut count = 0;
        for case in std::fs::read_dir("cases").unwrap() {
            println!("cargo:rerun-if-changed={}", case.unwrap().path().display());
            count += 1;
        }
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/count.rs", count.to_string()).unwrap();
    }"#;
    let test = r#"#[test] fn counts() { assert_eq!(include!(concat!(env!("OUT_DIR"), "/count.rs")), 1); }"#;
    let manifest = package("a", "[lib]\ndoctest = false");
    compare(
        &[
            ("Cargo.toml", &manifest),
            ("build.rs", script),
            ("src/lib.rs", test),
            ("cases/a/in", "1"),
        ],
        &[
            ("mkdir cases/b; echo 1 >cases/b/in", 1, 0),
            ("sed -i s/count.rs/other.rs/ build.rs", 1, 0),
        ],
    );
}

#[test]
fn a_build_script_that_runs_git_runs_for_each_tree() {
    let head =
        r#"std::process::Command::new("git").args(["rev-parse", "HEAD"]).output().unwrap().stdout"#;
    let script = format!(
        r#"fn main() {{ println!("cargo:rerun-if-changed=build.rs\ncargo:rustc-env=ID={{:?}}", {head}); }}"#
    );
    let test =
        format!(r#"#[test] fn id() {{ assert_eq!(env!("ID"), format!("{{:?}}", {head})); }}"#);
    let manifest = package("a", "[lib]\ndoctest = false");
    compare(
        &[("Cargo.toml", &manifest), ("build.rs", &script), ("src/lib.rs", &test), ("page", "1")],
        &[("echo 2 >page", 0, 0)],
    );
}

#[test]
fn binaries_that_reach_each_other_through_files_run_together() {
    let writes =
        |text| format!("#[test] fn writes() {{ std::fs::write(\"/tmp/{text}\", \"\").unwrap(); }}");
    let looks = |test: &str| format!("#[test] fn looks() {{ assert!({test}); }}");
    let manifest = package("a", "");
    let there = looks("std::fs::exists(\"/tmp/good\").unwrap()");
    let base =
        [("Cargo.toml", &*manifest), ("tests/a.rs", &writes("good")), ("tests/b.rs", &there)];
    compare(&base, &[("sed -i s/good/bad/ tests/a.rs", 1, 0)]);

    let absent = looks("!std::fs::exists(\"/tmp/bad\").unwrap()");
    let base = [
        ("Cargo.toml", &*manifest),
        ("tests/a.rs", "#[test] fn writes() {}"),
        ("tests/b.rs", &absent),
    ];
    compare(&base, &[(&format!("echo '{}' >tests/a.rs", writes("bad")), 1, 0)]);

    let run = |line| {
        format!(
            "std::process::Command::new(\"sh\").args([\"-c\", \"{line}\"]).status().unwrap().success()"
        )
    };
    let (first, second) = (looks(&run("true")), looks(&run("./tool")));
    let base = [
        ("Cargo.toml", &*manifest),
        ("tests/a.rs", &first),
        ("tests/b.rs", &second),
        ("tool", "#!/bin/sh\n"),
    ];
    compare(&base, &[("sed -i 's/true/chmod -x tool/' tests/a.rs", 1, 0)]);
}
