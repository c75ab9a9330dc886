//! Runners that leave out the parts of a suite that a change cannot affect.

use super::{counts, failed_names};
use crate::support::{Run, World};
use serde_json::Value;

type Files<'a> = &'a [(&'a str, &'a str)];

/// Each is read by the unit of its name. The unit `open` reads the last two as well.
const DATA: Files = &[("data.txt", "ok"), ("child.txt", "ok"), ("early.txt", "ok")];

fn verdicts(run: &Run) -> Vec<String> {
    let tell = |it: &Value| format!("{} {} {}", it["test"], it["verdict"], it["in_scope"]);
    let mut told =
        Vec::from_iter(run.json()["classifications"].as_array().unwrap().iter().map(tell));
    told.sort();
    told
}

/// `project` has one test in each of the units `data`, `child`, `early`, `open`, `direct`,
/// `dependent` and `bystander`. `module` breaks `direct` and `dependent`, and `own` only
/// edits `data`.
fn check(project: Files, module: (&str, &str), own: (&str, &str)) {
    let world = World::with_change(&[project, DATA].concat(), &[own]);
    let run = world.observe(&["main"]).exits(0);
    // A subprocess may have read anything, so `child` runs too.
    assert_eq!((counts(&run), &run.json()["tests"]["unaffected"]), ([7, 0, 0], &5.into()));

    world.git(&["checkout", "--quiet", "-b", "other", "main"]);
    let edits = DATA.iter().map(|(path, _)| (*path, "no"));
    world.commit("Break", &Vec::from_iter(edits.chain([module])));
    let run = world.observe(&["main"]).exits(0);
    assert_eq!(run.json()["tests"]["unaffected"], 1, "{}", run.stdout);
    assert_eq!(counts(&run), [2, 5, 0], "{:?}", failed_names(&run));
    assert_eq!(verdicts(&run), verdicts(&world.observe(&["main", "--all", "--cold"]).exits(0)));
}

#[test]
fn go_compiles_a_new_base_into_the_cache_though_its_results_are_known() {
    let code =
        |value: &str| format!("package shop\n\nfunc Name() string {{ return \"{value}\" }}\n");
    let test = "package shop\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) { Name() }\n";
    let base =
        [("go.mod", "module shop\n\ngo 1.21\n"), ("a.go", &code("old")), ("a_test.go", test)];
    let world = World::with_change(&base, &[("a.go", &code("merged-since"))]);
    let search = "grep -rq merged-since ~/.cache/*/warm-v1/*/layers/state";
    world.observe(&["main"]).exits(0);
    world.git(&["branch", "-f", "main"]);
    world.commit("Next", &[("a.go", &code("next"))]);
    world.observe(&["main"]).exits(0).never_says("refreshing");
    world.sh(search).exits(1);
    world.commit("Last", &[("a.go", &code("last"))]);
    world.observe(&["main"]).exits(0).says("refreshing").never_says("running the base");
    world.sh(search).exits(0);
}

#[test]
fn go_packages() {
    let test = |name: &str, imports: &str, early: &str, is_wrong: &str| {
        let text = format!(
            "package {name}\n\nimport (\"testing\"; {imports})\n\n{early}\n\
             func text(b []byte, _ error) string {{ return string(b) }}\n\
             func TestIt(t *testing.T) {{ if {is_wrong} {{ t.Fail() }} }}\n"
        );
        (format!("{name}/it_test.go"), text)
    };
    let read = |name: &str| format!(r#"text(os.ReadFile("../{name}.txt"))"#);
    let cat = r#"text(exec.Command("cat", "../child.txt").Output()) != "ok""#;
    let tests = [
        test("data", r#""os""#, "", &format!(r#"{} != "ok""#, read("data"))),
        test("child", r#""os/exec""#, "", cat),
        test("early", r#""os""#, &format!("var it = {}", read("early")), r#"it != "ok""#),
        test("open", r#""os""#, "", &format!(r#"{} + {} == """#, read("child"), read("early"))),
        test("direct", "", "", "Two != 2"),
        test("dependent", r#""example.com/shop/middle""#, "", "middle.Two != 2"),
        test("bystander", "", "", "false"),
    ];
    let mut project = vec![
        ("go.mod", "module example.com/shop\n\ngo 1.21\n"),
        ("direct/two.go", "package direct\n\nconst Two = 2\n"),
        (
            "middle/two.go",
            "package middle\nimport \"example.com/shop/direct\"\nconst Two = direct.Two\n",
        ),
    ];
    project.extend(tests.iter().map(|(path, text)| (&**path, &**text)));
    let module = ("direct/two.go", "package direct\n\nconst Two = 3\n");
    check(&project, module, (&tests[0].0, &format!("{}// Edited.\n", tests[0].1)));
}

#[test]
fn node_test_files() {
    let test = |name: &str, early: &str, is_right: &str| {
        let text = format!(
            "import test from 'node:test';\nimport assert from 'node:assert';\nimport fs from 'node:fs';\n\
             {early}\ntest('it', async () => assert({is_right}));\n"
        );
        (format!("{name}.test.mjs"), text)
    };
    let spawn = "import { execSync } from 'node:child_process';";
    let tests = [
        test("data", "", "await fs.promises.readFile('data.txt') == 'ok'"),
        test("child", spawn, "execSync('cat child.txt') == 'ok'"),
        test("early", "const it = fs.readFileSync('early.txt', 'utf8');", "it == 'ok'"),
        test("open", "", "fs.readFileSync('child.txt') + fs.readFileSync('early.txt')"),
        test("direct", "import two from './two.mjs';", "two == 2"),
        test("dependent", "import middle from './middle.cjs';", "(await middle).default == 2"),
        test("bystander", "", "!`${process.execArgv}`.includes('preload')"),
    ];
    let mut project = vec![
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("two.mjs", "export default 2;\n"),
        ("middle.cjs", "module.exports = import('./two.mjs');\n"),
    ];
    project.extend(tests.iter().map(|(path, text)| (&**path, &**text)));
    let module = ("two.mjs", "export default 3;\n");
    check(&project, module, (&tests[0].0, &format!("{}// Edited.\n", tests[0].1)));
}
