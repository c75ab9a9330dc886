use super::{Story, counts};

const TESTS: &str = "const test = require('ava');
const double = require('../shop');

test('doubles #3!', (t) => t.is(double(3), 6, console.log('it is', double(3))));
test('is already red', (t) => t.fail());
test.todo('comes later');
test('prints', (t) => t.pass(console.log('not ok 9 - printed')));
";

const PACKAGE: &str =
    r#"{"scripts": {"test": "ava"}, "ava": {"failFast": true}, "devDependencies": {"ava": "6"}}"#;

#[test]
fn ava() {
    let story = Story {
        base: &[
            ("package.json", PACKAGE),
            ("shop.js", "module.exports = (n) => n * 2;\n"),
            ("test/shop.test.js", TESTS),
        ],
        // With a second file, AVA starts each title with that of its file.
        change: &[
            ("shop.js", "module.exports = (n) => n * 3;\n"),
            ("test/more.js", "require('ava')('is new', (t) => t.pass());\n"),
        ],
        broken: ("test/shop.test.js > doubles #3!", "test/shop.test.js", 4),
        excerpt: ("assertion: t.is()\nDifference (- actual, + expected):\n", "- 9\n    + 6"),
        counts: [2, 2, 1],
    };
    let world = story.world();
    story.is_told(&world);
    story.is_shown(&world, "it is 6");

    world.commit("Break a file", &[story.base[1], ("test/more.js", "throw new Error('no');\n")]);
    let run = world.observe(&["main", "--gate=change"]).exits(1);
    assert_eq!((&run.entry("test/more.js")["in_scope"], counts(&run)[0]), (&true.into(), 2));
}
