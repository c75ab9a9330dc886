//! Each file in `captured` has a failure's message and output, as a real runner gave them.

use super::*;
use insta::assert_snapshot;
use proptest::prelude::*;

const TREE: &[&str] = &[
    "check.py",
    "check.rb",
    "home.spec.js",
    "lib/shop.rb",
    "node_modules/left/index.js",
    "prices/prices.go",
    "prices/prices_test.go",
    "shop.c",
    "shop.js",
    "shop.py",
    "shop.sh",
    "spec/shop_spec.rb",
    "src/lib.rs",
    "src/main/java/shop/Shop.java",
    "src/test/java/shop/ShopTest.java",
    "test/prices.test.js",
    "test/shop.bats",
    "test/syntax.test.js",
    "test/test_shop.rb",
    "test_a.py",
    "test_prices.py",
    "tests/doubles.c",
    "tests/prices.rs",
    "tests/test_prices.py",
    "tests/test_syntax.py",
];

macro_rules! captured {
    ($name:literal) => {
        include_str!(concat!("captured/", $name, ".txt")).split_once("\n=== output ===\n").unwrap()
    };
}

fn with(test_file: &str, stage: Option<Stage>, (message, output): (&str, &str)) -> String {
    let read = |path: &str| match TREE.contains(&path) {
        true => {
            (1..=30).map(|line| format!("    line({line}).toEqual(0)\n")).collect::<String>().into()
        }
        false => Default::default(),
    };
    let is_doc_test = test_file == "src/lib.rs";
    let places = Places { read: &read, root: "/workspace", dir: "", test_file, is_doc_test };
    let failure = Failure { message: message.into(), output: output.into(), ..Failure::default() };
    excerpt(&failure, stage, &places)
}

fn shown(failure: (&str, &str)) -> String {
    with("", None, failure)
}

#[test]
fn an_assertion_has_its_values_and_its_place() {
    assert_snapshot!(shown(captured!("pytest-assert")), @r"
    assert 9 == 6
     +  where 9 = double(3)
      at tests/test_prices.py:7 in test_doubles
    ");
    assert_snapshot!(shown(captured!("test-unit")), @r"
    <6> expected but was
    <9>.
      at test/test_shop.rb:6 in test_doubles
    ");
    assert_snapshot!(with("prices/prices_test.go", None, captured!("go-errors")), @r"
    prices/prices_test.go:7: a note
    prices/prices_test.go:9: Double(3) = 9, want 6
    ");
    assert_snapshot!(with("tests/doubles.c", None, captured!("automake")), @"tests/doubles.c:4: main: Assertion `twice(3) == 6' failed.");
    assert_snapshot!(with("src/lib.rs", None, captured!("cargo-doc")), @r"
    assertion `left == right` failed
      left: 9
     right: 6
    ");
}

#[test]
fn what_a_message_lacks_is_added() {
    assert_snapshot!(shown(captured!("unittest-bare")), @r"
    AssertionError
      line(23).toEqual(0)
      at test_prices.py:23 in test_bare
    ");
    assert_snapshot!(shown(captured!("nextest-should-panic")), @r#"
    full
      expected substring: "empty"
      at tests/prices.rs:11
    "#);
    assert_snapshot!(shown(captured!("playwright-wait")), @r"
    TimeoutError: locator.click: Timeout 300ms exceeded.
      waiting for getByRole('button')
      at home.spec.js:7
    ");
}

#[test]
fn only_the_project_s_frames_are_shown() {
    assert_snapshot!(shown(captured!("cargo-backtrace")), @r"
    called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
      at src/lib.rs:12 in shop::total
      at tests/prices.rs:6 in prices::unwraps
    ");
    assert_snapshot!(shown(captured!("go-panic")), @r"
    panic: runtime error: index out of range [4] with length 1
      at prices/prices.go:6 in prices.Price
      at prices/prices_test.go:16 in prices.TestDeep
    ");
    assert_snapshot!(shown(captured!("bats")), @r"
    `load_it' failed
    cat: absent.txt: No such file or directory
      at shop.sh:3 in load_it
      at test/shop.bats:7
    ");
    assert_snapshot!(shown(captured!("unittest-recursion")), @r"
    RecursionError: maximum recursion depth exceeded
      at shop.py:19 in down (repeated)
      at test_prices.py:13 in test_recursion
    ");

    let own = (1..9).map(|line| format!("\n    at f{line} (/workspace/shop.js:{line}:1)"));
    let others = "Error: no\n    at pad (/workspace/node_modules/left/index.js:1:1)\n    at /workspace2/shop.js:9:1";
    assert_snapshot!(shown(("Error: no", &own.fold(others.to_owned(), |all, it| all + &it))), @r"
    Error: no
      at shop.js:1 in f1
      at shop.js:2 in f2
      at shop.js:3 in f3
      …
      at shop.js:8 in f8
    ");
}

#[test]
fn a_chain_ends_in_its_first_cause() {
    assert_snapshot!(shown(captured!("pytest-chained")), @r"
    ValueError: no price for tea
      at shop.py:16 in price
      at tests/test_prices.py:13 in test_chained
    caused by KeyError: 'tea'
      at shop.py:14 in price
    ");
    assert_snapshot!(shown(captured!("node-chained")), @r"
    Error: no price for tea
      at shop.js:9 in exports.price
      at test/prices.test.js:5
    caused by SyntaxError: Expected property name or '}' in JSON at position 1
      at shop.js:6 in parse
    ");
    assert_snapshot!(shown(captured!("rspec-chained")), @r#"
    ArgumentError: no price for tea
      at lib/shop.rb:13 in rescue in price
      at lib/shop.rb:10 in price
      at spec/shop_spec.rb:5
    caused by KeyError: key not found: "tea"
      at lib/shop.rb:11 in fetch
    "#);
    assert_snapshot!(shown(captured!("maven-chained")), @r#"
    java.lang.IllegalStateException: no price for tea
      at src/test/java/shop/ShopTest.java:6 in ShopTest.chained
    caused by java.lang.NumberFormatException: For input string: "tea"
      at src/test/java/shop/ShopTest.java:6 in ShopTest.chained
    "#);
    assert_snapshot!(shown(captured!("cargo-threads")), @r"
    called `Result::unwrap()` on an `Err` value: Any { .. }
      at tests/prices.rs:18
    after an earlier panic: index out of bounds: the len is 0 but the index is 0
      at src/lib.rs:9
    ");
}

#[test]
fn long_values_keep_what_differs() {
    assert_snapshot!(shown(captured!("jest-diff")), @r#"
    Error: expect(received).toEqual(expected) // deep equality
    - Expected  - 1
    + Received  + 1
      …
        "key2": 2,
    -   "key20": 7,
    +   "key20": 20,
        "key21": 21,
      …
      at test/prices.test.js:9
    "#);
    assert_snapshot!(shown(captured!("mocha-values")), @r"
    AssertionError: expected [ { id: +0 }, { id: 1 }, …(28) ] to deeply equal [ { id: +0 }, { id: 1 }, …(28) ]
    - expected
    + actual
      …
        { id: 15 }, { id: 16 }, { id: 17 },
    -   { id: 18 }, { id: 19 }, { id: 7 },
    +   { id: 18 }, { id: 19 }, { id: 20 },
        { id: 21 }, { id: 22 }, { id: 23 },
      …
      at test/prices.test.js:11
    ");

    let list =
        |odd| format!("{:?}", Vec::from_iter((0..150).map(|it| if it == 99 { odd } else { it })));
    assert_snapshot!(shown((&format!("expected:<{}> but was:<{}>", list(99), list(7)), "")), @r"
    expected:…, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, …
    but was:…, 92, 93, 94, 95, 96, 97, 98, 7, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 1…
    ");
    let sides =
        ["-", "+"].map(|sign| (0..40).map(|it| format!("\n{sign} {it}")).collect::<String>());
    assert_snapshot!(shown((&format!("they differ{}", sides.concat()), "")), @r"
    they differ
    - 0
    - 1
    - 2
    - 3
    - 4
      …
    + 0
    + 1
    + 2
    + 3
      …
    ");
}

#[test]
fn a_message_that_lost_its_middle_is_taken_from_the_output() {
    let context =
        |range: std::ops::Range<u32>| range.map(|it| format!("\n  line {it}")).collect::<String>();
    let whole = format!(
        "AssertionError: texts differ{}\n- old\n+ new{}",
        context(0..300),
        context(300..600)
    );
    assert_snapshot!(shown((&crate::text::Excerpt::of(&whole, 2000), &whole)), @r"
    AssertionError: texts differ
      …
      line 299
    - old
    + new
      line 300
      …
    ");
}

#[test]
fn code_that_does_not_build_or_load_has_its_first_error() {
    assert_snapshot!(with("", Some(Stage::Build), captured!("cargo-build")), @r"
    error[E0308]: mismatched types
      expected `u8`, found `&str`
      at src/lib.rs:3
    and 1 more error
    ");
    assert_snapshot!(with("", Some(Stage::Build), captured!("gcc")), @r"
    shop.c:1:27: error: ‘m’ undeclared (first use in this function)
    and 1 more error
    ");
    assert_snapshot!(shown(captured!("pytest-syntax")), @r"
    SyntaxError: invalid syntax
      at tests/test_syntax.py:1
    ");
    assert_snapshot!(shown(captured!("node-syntax")), @r"
    SyntaxError: Unexpected token ';'
      at test/syntax.test.js:1
    ");
}

#[test]
fn a_log_gives_its_exception_or_else_what_speaks_of_an_error() {
    assert_snapshot!(with("", Some(Stage::Crash), captured!("pytest-crash")), @r"
    Fatal Python error: Segmentation fault
      at test_a.py:3 in read
      at test_a.py:6 in test_segv
    the runner ended early with status 139
    ");
    assert_snapshot!(shown(captured!("command-python")), @r"
    ValueError: no price for tea
      at shop.py:16 in price
      at check.py:3
    caused by KeyError: 'tea'
      at shop.py:14 in price
    ");
    assert_snapshot!(shown(captured!("command-ruby")), @r#"
    no price for tea (ArgumentError)
      at lib/shop.rb:13 in rescue in price
      at lib/shop.rb:10 in price
      at check.rb:3
    caused by key not found: "tea" (KeyError)
      at lib/shop.rb:11 in fetch
    "#);
    assert_snapshot!(shown(captured!("command-diff")), @r"
    --- want 2027-01-04 05:06:09.529058127 +0000
    +++ got 2027-01-04 05:06:09.530544258 +0000
     17
     18
     19
    -20
    +twenty
     21
     22
     23
    exited with status 1
    ");

    let log = "ok 1 handles errors\nFAIL: sum\n  of 2 and 2\ngot 5\ncleaning up\nmake: *** [test] Error 1";
    assert_snapshot!(shown(("exited with status 2", log)), @r"
    FAIL: sum
      of 2 and 2
    got 5
    exited with status 2
    ");
    assert_snapshot!(shown(("exited with status 3", "1\n2\n3\n4\n5\n6\n7")), @r"
    3
    4
    5
    6
    7
    exited with status 3
    ");
    assert_snapshot!(with("", Some(Stage::Hang), ("the tests did not finish in time", "KeyError: 1\n    at f (a.js:1:1)\nb\n")), @r"
    the tests did not finish in time
    last printed: b
    ");
    assert_eq!(shown((Failure::HANG, "")), Failure::HANG);
}

#[test]
fn no_cut_leaves_a_part_of_a_key() {
    let token = format!("ghp_{}", "canary".repeat(6));
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}", "canary\n".repeat(9));
    for log in [format!("error: {} {token}", "x".repeat(MAX_WIDTH - 25)), key] {
        assert!(!shown(("exited with status 1", &log)).contains("canary"), "{log}");
    }
}

fn jumble() -> impl Strategy<Value = String> {
    let real = [
        captured!("pytest-chained"),
        captured!("cargo-build"),
        captured!("cargo-backtrace"),
        captured!("go-panic"),
        captured!("node-chained"),
        captured!("rspec-chained"),
        captured!("mocha-values"),
        captured!("maven-chained"),
        captured!("command-python"),
    ];
    let lines = Vec::from_iter(real.iter().flat_map(|(a, b)| a.lines().chain(b.lines())));
    let line = (prop::sample::select(lines), 0..80_usize, "[ -~é\t\x1b]{0,3}|é{150}[ab]");
    let line =
        line.prop_map(|(line, kept, end)| line.chars().take(kept).collect::<String>() + &end);
    prop::collection::vec(line, 0..30).prop_map(|lines| lines.join("\n"))
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn any_output_gives_a_few_inert_lines(message in jumble(), output in jumble(), is_log: bool) {
        let shown = with("", is_log.then_some(Stage::Build), (&message, &output));
        prop_assert!(shown.lines().count() <= MAX_LINES && inert(&shown) == shown);
        prop_assert!(shown.lines().all(|line| line.len() <= MAX_WIDTH));
    }
}
