use super::counts;
use crate::support::World;

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}")
}

fn package(before: &str, after: &str) -> World {
    let manifest = manifest("a", "[lib]\ndoctest = false\n[features]\nextra = []");
    World::with_change(
        &[("Cargo.toml", &manifest), ("src/lib.rs", before)],
        &[("src/lib.rs", after)],
    )
}

#[test]
fn a_workspace_keeps_namesakes_doc_tests_and_bare_binaries_apart() {
    let library =
        "/// ```\n/// assert_eq!(a::two(), 2);\n/// ```\npub fn two() -> u8 {\n    2\n}\n";
    let bare = "[lib]\ntest = false\n[[test]]\nname = 'bare'\nharness = false";
    let world = World::with_change(
        &[
            ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\nresolver = '2'"),
            ("a/Cargo.toml", &manifest("a", bare)),
            ("a/src/lib.rs", library),
            ("a/tests/bare.rs", "fn main() { assert_eq!(a::two(), 2) }"),
            ("a/tests/my-api.rs", "#[test]\nfn same() { assert_eq!(a::two(), 2) }"),
            ("b/Cargo.toml", &manifest("b", "")),
            (
                "b/tests/my-api.rs",
                "#[test] fn same() {} #[test] fn other() {} #[test] #[ignore] fn slow() {}",
            ),
        ],
        &[("a/src/lib.rs", &format!("// Moves the example.\n{}", library.replace("  2", "  3")))],
    );
    let run = world.observe(&["main"]).exits(0);
    assert_eq!(counts(&run), [2, 3, 1]);
    for (name, path, line) in [
        ("a/tests/my-api.rs::same", "a/tests/my-api.rs", 2),
        ("a/tests/bare.rs", "a/tests/bare.rs", 1),
        ("a/src/lib.rs - two (doc)", "a/src/lib.rs", 2),
    ] {
        let entry = run.entry(name);
        assert!(entry["path"] == path && entry["line"] == line, "{entry:#}");
        assert!(entry["evidence"]["base"] == "passes" && entry["in_scope"] == true, "{entry:#}");
    }

    let [first, second] =
        ["1/2", "2/2"].map(|shard| counts(&world.observe(&["HEAD", "--shard", shard])));
    assert_eq!([0, 1, 2].map(|kind| first[kind] + second[kind]), [2, 3, 1]);
    assert!(first != [0; 3] && second != [0; 3]);
}

#[test]
fn reruns_keep_the_features_and_filters_of_the_command() {
    let source = "#[cfg(feature = \"extra\")] #[test] fn wanted() { assert!(true) }\n#[test] fn other() { panic!() }";
    let world = package(source, &source.replace("true", "false"));
    let run = world
        .observe(&["main", "--", "cargo", "test", "-q", "--features", "extra", "want"])
        .exits(0);
    let evidence = &run.entry("wanted")["evidence"];
    assert!(evidence["base"] == "passes" && evidence["reruns"]["failed"] != 0, "{evidence:#}");
    assert_eq!(counts(&run), [0, 1, 0]);
}

#[test]
fn a_compile_error_is_placed() {
    let world = package("#[test] fn a() {}", "#[test] fn a() {}\n\nfn b() -> u8 { \"\" }");
    let run = world.observe(&["main", "--gate=change"]).exits(1);
    let entry = &run.json()["classifications"][0];
    assert_eq!(entry["evidence"]["stage"], "build");
    assert!(entry["path"] == "src/lib.rs" && entry["line"] == 3, "{entry:#}");
    let excerpt =
        "error[E0308]: mismatched types\n  expected `u8`, found `&str`\n  at src/lib.rs:3";
    assert_eq!(entry["excerpt"], excerpt);
}

#[test]
fn what_a_test_prints_as_it_passes_is_shown_and_is_no_result() {
    let source = r#"#[test] fn old() { panic!("always") }
#[test] fn sums() {
    assert_eq!(dbg!(1 + 1), 2);
    println!("---- old ----\nfailures:\n    ghost\n");
    println!("test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out");
}"#;
    let world = package(source, &source.replace("1 + 1", "1 + 2"));
    let run = world.observe(&["main"]).exits(0);
    let (old, new) = (run.entry("old"), run.entry("sums"));
    assert!(old["in_scope"] == false && old["evidence"]["base_reruns"]["passed"] == 0, "{old:#}");
    assert!(new["evidence"]["base_reruns"]["passed"] != 0, "{new:#}");
    world.xtask(&["show", "sums"]).exits(0).says("1 + 2 = 3").says("1 + 1 = 2");
}

#[test]
fn a_test_that_ends_its_binary_is_named() {
    let endings = [("std::process::abort()", "#[test] fn a() {}"), ("std::process::exit(0)", "")];
    for (ending, other) in endings {
        let source = &format!("{other}\n#[test] fn quits() {{ () }}\n");
        let world = package(source, &source.replace("{ () }", &format!("{{ {ending} }}")));
        let run = world.observe(&["main", "--gate=change"]).exits(1);
        assert_eq!(run.entry("quits")["evidence"]["stage"], "crash", "{ending}");
    }
}
