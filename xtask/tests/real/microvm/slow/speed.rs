//! What a microVM run spares itself, in boots and bytes.

use super::super::{assert_no_warning, settle_in, take_boots, user, with_registry};
use crate::support::{Run, World};

const TESTS: &str = "import app, unittest\nclass T(unittest.TestCase):\n    \
    def test_first(self): app.work()\n    def test_last(self): pass\n";

fn app(body: &str) -> String {
    format!("def work():\n    {body}\n")
}

/// `body` is what the first test does on the base.
fn project(body: &str, change: (&str, &str)) -> World {
    let base = [("requirements.txt", "greeting\n"), ("test_app.py", TESTS), ("page", "1")];
    let mut world = World::with_change(&[&base[..], &[("app.py", &app(body))]].concat(), &[change]);
    settle_in(&mut world);
    world
}

/// With the number of boots.
#[track_caller]
fn observe(world: &World, what: &str, status: i32) -> (Run, usize) {
    let run = user().run(world, &["observe", "main", "--gate", "--json-only"]).exits(status);
    let boots = take_boots(world);
    eprintln!("{what}: bytes staged for each boot {boots:?}\n{}", run.stderr);
    (run, boots.len())
}

fn commit_on_main(world: &World, branch: &str, path: &str, text: &str) {
    user().git(world, &["checkout", "--quiet", "-B", branch, "main"]).exits(0);
    world.write(path, text);
    user().git(world, &["commit", "--quiet", "--all", "--message=Edit"]).exits(0);
}

#[test]
fn the_cache_and_remembered_trials_spare_boots() {
    with_registry(|_| {
        let copy = "import os; f = os.open('copy', os.O_RDWR | os.O_CREAT); \
            os.copy_file_range(os.open('page', 0), f, 9); assert os.pread(f, 9, 0) == b'1'";
        let world = project("pass", ("app.py", &app(copy)));
        observe(&world, "the first run", 0).0.says("making the warm cache");
        assert_eq!(observe(&world, "the same tree", 0).1, 0);
        user().git(&world, &["branch", "copies"]).exits(0);
        commit_on_main(&world, "topic", "page", "2");
        assert_eq!(observe(&world, "a page", 0).1, 0);

        // This base has only run over the cache, where the kernel copies its file.
        user().git(&world, &["branch", "-f", "main", "copies"]).exits(0);
        commit_on_main(&world, "topic", "page", "2");
        let (run, boots) = observe(&world, "the copied file", 1);
        assert_eq!((boots, &run.entry("test_first")["culprit"]["path"]), (1, &"page".into()));
    });
}

#[test]
fn a_test_that_downloads_runs_and_one_that_hangs_on_a_new_base_is_named() {
    with_registry(|_| {
        let download =
            "import urllib.request as it; it.urlopen('https://mirror.test/simple/greeting/')";
        let world = project(download, ("page", "2"));
        let (run, _) = observe(&world, "a test that downloads", 0);
        assert_eq!(run.json()["tests"]["unaffected"], 0);

        commit_on_main(&world, "main", "app.py", &app("pass"));
        commit_on_main(&world, "topic", "app.py", &app("import time; time.sleep(9000)"));
        let (run, boots) = observe(&world, "a hang", 1);
        assert_eq!(run.entry("test_first")["evidence"]["symptom"], "hangs");
        assert_eq!((boots, &run.json()["tests"]["passed"]), (2, &1.into()));
        assert_no_warning(&run.says("refreshing the warm cache"));
    });
}
