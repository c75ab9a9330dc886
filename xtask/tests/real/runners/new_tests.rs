//! `--check-tests` under real runners. In each, a test that needs the change keeps its file from
//! building or loading on the base, beside one that does not need it.

use super::{maven, ruby};
use crate::support::World;

/// Each pair is the end of a new test's name, and whether it fails without the change.
#[track_caller]
fn check(world: &World, expected: &[(&str, bool)]) {
    let run = world.observe(&["main", "--check-tests", "--reruns=0"]).exits(0);
    let found = run.json()["new_tests"].as_array().unwrap().clone();
    assert_eq!(found.len(), expected.len(), "{}", run.stdout);
    for (name, fails) in expected {
        let test = found.iter().find(|it| it["test"].as_str().unwrap().ends_with(name)).unwrap();
        assert_eq!(test["fails_without_change"], *fails, "{name}");
    }
}

#[test]
fn unittest_does_not_take_a_lost_import_for_the_error_that_it_expects() {
    let old = "import unittest\n\nclass T(unittest.TestCase):\n    def test_old(self): pass\n";
    let new = format!(
        "from card import charge\n{old}
    def test_refuses(self):
        with self.assertRaises(Exception):
            charge(0)

    def test_idles(self): pass
"
    );
    let change = [("test_shop.py", &*new), ("card.py", "def charge(n): return 1 / n\n")];
    let world = World::with_change(&[("test_shop.py", old)], &change);
    check(&world, &[("test_refuses", true), ("test_idles", false)]);
}

#[test]
fn rspec_does_not_take_a_lost_file_for_the_error_that_it_expects() {
    let specs = r#"require "shop/gift_card"

RSpec.describe "a gift card" do
  it("refuses") { expect { Shop::GiftCard.charge(0) }.to raise_error(StandardError) }
  it("idles") {}
end
"#;
    let code = "module Shop\n  class GiftCard\n    def self.charge(n) = 1 / n\n  end\nend\n";
    let world = ruby::offline(
        &[(".rspec", ""), ("spec/old_spec.rb", "RSpec.describe('old') { it('works') {} }\n")],
        &[("spec/card_spec.rb", specs), ("lib/shop/gift_card.rb", code)],
    );
    check(&world, &[("refuses", true), ("idles", false)]);
}

#[test]
fn nextest_runs_the_inline_test_that_builds() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
    let old = "#[test]\nfn old() {}\n";
    let new = format!(
        "pub fn fee() {{}}\n\n{old}\n#[test]\nfn charges() {{\n    fee();\n}}\n\n#[test]\nfn idles() {{}}\n"
    );
    let base = [("Cargo.toml", manifest), (".config/nextest.toml", ""), ("src/lib.rs", old)];
    let world = World::with_change(&base, &[("src/lib.rs", &new)]);
    check(&world, &[("charges", true), ("idles", false)]);
}

#[test]
fn maven_runs_the_method_that_compiles() {
    let tests = "package shop;
public class CardTest {
    @org.junit.Test public void charges() { new Card(); }
    @org.junit.Test public void idles() {}
}
";
    let world = maven::one_module(&[
        ("src/main/java/shop/Card.java", "package shop;\nclass Card {}\n"),
        ("src/test/java/shop/CardTest.java", tests),
    ]);
    check(&world, &[("charges", true), ("idles", false)]);
}
