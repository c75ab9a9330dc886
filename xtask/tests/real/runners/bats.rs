use super::Story;

const TESTS: &str = r#"setup() { . ./shop.sh; }

@test "doubles (3)" {
  [ "$(double 3)" = 6 ]
}

@test "is already red" {
  false
}

@test "comes later" {
  skip
}
"#;

#[test]
fn bats() {
    let story = Story {
        base: &[
            ("shop.sh", "double() { echo $(($1 * 2)); }\n"),
            ("test/shop.bats", TESTS),
            ("test/other.bats", "@test \"doubles (3)\" {\n  true\n}\n"),
        ],
        change: &[("shop.sh", "double() { echo $(($1 * 3)); }\n")],
        broken: ("test/shop.bats > doubles (3)", "test/shop.bats", 3),
        excerpt: (r#"`[ "$(double 3)" = 6 ]' failed"#, "  at test/shop.bats:4"),
        counts: [1, 2, 1],
    };
    let world = story.world();
    story.is_told(&world);
    story.is_mended(&world);
}
