use super::{Story, counts};
use crate::support::World;

const GOOD: (&str, &str) = ("shop.js", "exports.double = (n) => n * 2;\n");
const BAD: (&str, &str) = ("shop.js", "exports.double = (n) => n * 3;\n");

const PRICES: &str = "const assert = require('assert');
const { double } = require('../shop.js');
describe('prices (net)', () => {
  it('zero', () => assert.equal(double(0), 0));
  it('doubles 3?', () => { console.log('it is ' + double(3)); assert.equal(double(3), 6); });
  it.skip('later', () => {});
});
";
const OTHER: &str = "describe('other', () => {
  BEFORE(() => { throw new Error('always'); });
  it('already red', () => {});
});
it('zero', () => {});
";

/// The same tests for every runner. `header` brings in `describe` and `it`, on their first line.
fn with_story(package: &str, header: &str, before: &str, check: impl FnOnce(Story)) {
    let (prices, other) =
        (format!("{header}{PRICES}"), header.to_owned() + &OTHER.replace("BEFORE", before));
    let start =
        if package.contains("jest") { "assert.equal(received" } else { "AssertionError: 9 == 6" };
    check(Story {
        base: &[
            ("package.json", package),
            GOOD,
            ("test/prices.test.js", &prices),
            ("test/stock.test.js", &other),
        ],
        change: &[BAD],
        broken: ("test/prices.test.js > prices (net) > doubles 3?", "test/prices.test.js", 5),
        excerpt: (start, "  at test/prices.test.js:5"),
        counts: [2, 2, 1],
    });
}

fn package(test: &str, dependency: &str, more: &str) -> String {
    let lint = r#""lint": "absent-linter .", "pretest": "npm run lint""#;
    format!(
        r#"{{"name": "shop", {more} "scripts": {{{lint}, "test": "{test}"}}, "devDependencies": {{{dependency}}}}}"#
    )
}

const MOCHA: &str = r#""mocha": "10.8.2""#;

#[test]
fn node_test() {
    let header = "const { describe, it, before } = require('node:test'); ";
    with_story(&package("node --test test/*.js", "", ""), header, "before", |story| {
        story.check("it is 6")
    });
}

#[test]
fn mocha_among_lint_and_coverage() {
    let test =
        "eslint . && cross-env A=b nyc --reporter=text mocha --bail -R dot && nyc check-coverage";
    with_story(&package(test, MOCHA, ""), "", "before", |story| story.check("it is 6"));
}

#[test]
fn jest() {
    let package = package("jest --coverage", r#""jest": "29.7.0""#, "");
    with_story(&package, "", "beforeAll", |story| story.check("it is 6"));
}

#[test]
fn jest_s_cache_hides_no_edit_of_a_transformer() {
    let settings = r#""jest": {"transform": {"\\.txt$": "<rootDir>/text.js"}},"#;
    let transformer =
        "exports.process = (text) => ({code: `exports.text = '${require('./word')}'`})";
    let base = [
        ("package.json", &*package("jest", r#""jest": "29.7.0""#, settings)),
        ("text.js", transformer),
        ("word.js", "module.exports = 'good'"),
        ("a.txt", ""),
        ("a.test.js", "test('reads', () => expect(require('./a.txt').text).toBe('good'))"),
    ];
    let world = World::with_change(&base, &[("word.js", "module.exports = 'bad'")]);
    world.observe(&["main", "--reruns=0"]).blames("reads", "APPLICATION_BUG", true);
}

#[test]
fn vitest() {
    let package = package("vitest --globals", r#""vitest": "3.2.4""#, "");
    with_story(&package, "", "beforeAll", |story| story.check("it is 6"));
}

/// Has the real package manager write its lock file.
fn locked_by(pin: &str, install: &str) {
    let package = package("mocha", MOCHA, &format!(r#""packageManager": "{pin}","#));
    with_story(&package, "", "before", |story| {
        let world = World::new();
        world.commit("Start", story.base);
        world.write(".gitignore", "node_modules\n.yarn\n.pnp*\n");
        world.sh(install).exits(0);
        world.commit("Lock", &[]);
        world.git(&["checkout", "--quiet", "-b", "topic"]);
        world.commit("Edit", story.change);
        story.is_told(&world);
    });
}

#[test]
fn npm_with_a_lock_file() {
    locked_by("npm@10.0.0", "npm install --package-lock-only");
}

#[test]
fn pnpm() {
    locked_by("pnpm@10.18.0", "npx --yes pnpm@10.18.0 install --lockfile-only");
}

#[test]
fn yarn_classic() {
    locked_by(
        "yarn@1.22.22",
        "npx --yes yarn@1.22.22 install --registry \"$(npm config get registry)\"",
    );
}

#[test]
fn yarn_berry() {
    let install = "YARN_NPM_REGISTRY_SERVER=$(npm config get registry) npx --yes -p @yarnpkg/cli-dist@4.9.2 yarn install";
    locked_by("yarn@4.9.2", install);
}

#[test]
fn a_workspace_member_tests_its_siblings_fresh_build() {
    let core = r#"{"name": "core", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "mkdir -p dist && cp index.js dist"}}"#;
    let app =
        r#"{"name": "app", "dependencies": {"core": "*"}, "scripts": {"test": "node --test"}}"#;
    let test = "require('node:test')('doubles', () => require('assert').equal(require('core').double(3), 6));";
    let base = [
        (
            "package.json",
            r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#,
        ),
        ("packages/core/package.json", core),
        ("packages/core/index.js", GOOD.1),
        ("packages/app/package.json", app),
        ("packages/app/app.test.js", test),
    ];
    let world = World::with_change(&base, &[("packages/core/index.js", BAD.1)]);
    let entry = world.observe(&["main"]).exits(0).blames("doubles", "APPLICATION_BUG", true);
    assert!(
        entry["path"] == "packages/app/app.test.js"
            && entry["culprit"]["path"] == "packages/core/index.js",
        "{entry:#}"
    );
}

#[test]
fn tape_is_read_as_tap() {
    let test = "const test = require('tape');
test('doubles', (t) => { t.equal(require('./shop.js').double(3), 6); t.end(); });
test('other', (t) => { t.equal(1, 1); t.end(); });";
    let package = package("tape test.js", r#""tape": "4.17.0""#, "");
    let world = World::with_change(&[("package.json", &package), GOOD, ("test.js", test)], &[BAD]);
    let run = world.observe(&["main"]).exits(0);
    let entry = run.blames("doubles", "APPLICATION_BUG", true);
    assert!(entry["path"] == "test.js" && entry["line"] == 2, "{entry:#}");
    assert_eq!(entry["excerpt"], "operator: equal\nexpected: 6\nactual: 9\n  at test.js:2");
    assert_eq!(counts(&run), [1, 1, 0]);
}

#[test]
fn a_native_addon_builds_with_no_download_of_headers() {
    let addon = "#include <node_api.h>
        NAPI_MODULE_INIT() { napi_value n; napi_create_int32(env, 7, &n); return n; }\n";
    let test = "require('node:test')('loads', () =>
        require('assert').equal(require('./build/Release/seven.node'), 7));\n";
    let files = [
        ("package.json", r#"{"name": "seven", "scripts": {"test": "node --test"}}"#),
        ("binding.gyp", r#"{"targets": [{"target_name": "seven", "sources": ["seven.c"]}]}"#),
        ("seven.c", addon),
        ("seven.test.js", test),
    ];
    let run = World::with_change(&files, &[]).observe(&[]).exits(0);
    assert_eq!((counts(&run), &run.json()["denied_hosts"]), ([1, 0, 0], &serde_json::json!([])));
}
