//! What a microVM run spares itself, in boots and bytes.

use super::super::{assert_no_warning, settle_in, take_boots, user, with_registry};
use crate::support::World;

const TESTS: &str = "import app, unittest\nclass T(unittest.TestCase):\n    \
    def test_first(self): app.work()\n    def test_last(self): pass\n";

#[test]
fn the_cache_and_remembered_trials_spare_boots() {
    with_registry(|_| {
        let app = |body: &str| format!("def work():\n    {body}\n");
        let base = [("requirements.txt", "greeting\n"), ("test_app.py", TESTS), ("page", "1")];
        let mut world = World::with_change(
            &[&base[..], &[("app.py", &app("pass"))]].concat(),
            &[("app.py", &app("return"))],
        );
        settle_in(&mut world);
        let observe = |what: &str, status| {
            let run =
                user().run(&world, &["observe", "main", "--gate", "--json-only"]).exits(status);
            let boots = take_boots(&world);
            eprintln!("{what}: bytes staged for each boot {boots:?}\n{}", run.stderr);
            (run, boots.len())
        };
        let commit = |branch: &str, path: &str, text: &str| {
            user().git(&world, &["checkout", "--quiet", "-B", branch, "main"]).exits(0);
            world.write(path, text);
            user().git(&world, &["commit", "--quiet", "--all", "--message=Edit"]).exits(0);
        };

        observe("the first run", 0).0.says("making the warm cache");
        assert_eq!(observe("the same tree", 0).1, 0);
        commit("topic", "page", "2");
        assert_eq!(observe("a page", 0).1, 0);

        // This base has only run over the cache, where the kernel copies its file.
        let copy = "import os; f = os.open('copy', os.O_RDWR | os.O_CREAT); \
            os.copy_file_range(os.open('page', 0), f, 9); assert os.pread(f, 9, 0) == b'1'";
        commit("topic", "app.py", &app(copy));
        observe("a test that copies", 0);
        user().git(&world, &["branch", "-f", "main"]).exits(0);
        commit("topic", "page", "2");
        observe("the copied file", 1).0.never_says("to learn");

        let download =
            "import urllib.request as it; it.urlopen('https://mirror.test/simple/greeting/')";
        commit("main", "app.py", &app(download));
        commit("topic", "page", "3");
        let (run, boots) = observe("a new base, which uses the network", 0);
        assert_eq!((boots, &run.json()["tests"]["unaffected"]), (2, &0.into()));
        assert_no_warning(&run.says("refreshing the warm cache"));

        commit("topic", "app.py", &app("while True: pass"));
        let (run, boots) = observe("a hang", 1);
        assert_eq!(run.entry("test_first")["evidence"]["symptom"], "hangs");
        assert_eq!((boots, &run.json()["tests"]["passed"]), (1, &1.into()));
    });
}
