//! Each runner and installer, the real program, through the product.

mod ava;
mod bats;
mod browser;
mod gate;
mod go;
mod maven;
mod native;
mod new_tests;
mod node;
mod projects;
mod python;
mod ruby;
mod rust;
mod services;
mod setup;
mod units;

use crate::support::{Run, World, XTASK};
use serde_json::Value;

/// A project whose change breaks one test, while another fails on the base too.
struct Story<'a> {
    base: &'a [(&'a str, &'a str)],
    change: &'a [(&'a str, &'a str)],
    /// The test's exact name, file and line.
    broken: (&'a str, &'a str, u64),
    /// The first lines of its excerpt, and the last.
    excerpt: (&'a str, &'a str),
    /// Passed, failed and skipped, with the change.
    counts: [u64; 3],
}

impl Story<'_> {
    fn world(&self) -> World {
        World::with_change(self.base, self.change)
    }

    /// Names, places, counts, reruns and the base.
    #[track_caller]
    fn is_told(&self, world: &World) -> Run {
        let run = world.observe(&["main"]).exits(0);
        let (name, path, line) = self.broken;
        let entry = run.blames(name, "APPLICATION_BUG", true);
        assert!(
            entry["test"] == name && entry["path"] == path && entry["line"] == line,
            "{entry:#}"
        );
        let (excerpt, (start, end)) = (entry["excerpt"].as_str().unwrap(), self.excerpt);
        assert!(excerpt.starts_with(start) && excerpt.ends_with(end), "{excerpt}");
        assert_eq!(entry["evidence"]["base"], "passes", "{entry:#}");
        assert!(entry["evidence"]["reruns"]["failed"].as_u64() > Some(0), "{entry:#}");
        assert_eq!(entry["culprit"]["path"], self.change[0].0, "{entry:#}");

        let old = run.entry("lready");
        assert!(
            old["in_scope"] == false && old["evidence"]["base"] == "fails_the_same_way",
            "{old:#}"
        );
        assert_eq!(counts(&run), self.counts, "{}", run.stdout);
        run
    }

    /// `show` has what the broken test printed as it passed on the base.
    #[track_caller]
    fn is_shown(&self, world: &World, printed: &str) {
        let run = world.xtask(&["show", self.broken.0]).exits(0);
        let (_, on_base) = run.stdout.split_once("--- On the base").unwrap();
        assert!(on_base.contains(printed), "{}", run.stdout);
        self.is_mended(world);
    }

    /// `debug` runs the broken test, and once that is mended it passes, so the old failure is left out.
    #[track_caller]
    fn is_mended(&self, world: &World) {
        // What a test leaves in the tree stays there, and some stories' tests fail on finding it.
        let mend = r#"cd "$OBSERVE_ROOT" && find . -name left -type f -delete &&
            git checkout -q "$OBSERVE_BASE" . && rerun && exit "$OBSERVE_STATUS"; exit 0"#;
        let args = ["debug", self.broken.0, "--against=main", "--backend=namespace", "--", mend];
        let run = world.xtask(&args).never_says("learn their names").never_says("observe: starts");
        assert!((1..124).contains(&run.status), "{}\n{}", run.stdout, run.stderr);
    }

    /// Two shards have every test between them, and none twice.
    #[track_caller]
    fn is_divided(&self, world: &World) {
        let runs = ["1/2", "2/2"].map(|shard| world.observe(&["HEAD", "--shard", shard]).exits(0));
        let [first, second] = runs.each_ref().map(counts);
        assert_eq!([0, 1, 2].map(|kind| first[kind] + second[kind]), self.counts);
        assert!(first != [0; 3] && second != [0; 3], "{first:?} and {second:?}");
        let mut failed: Vec<String> = runs.iter().flat_map(failed_names).collect();
        failed.sort();
        failed.dedup();
        assert_eq!(failed.len() as u64, self.counts[1], "{failed:?}");
    }

    #[track_caller]
    fn check(&self, printed_on_base: &str) {
        let world = self.world();
        self.is_told(&world);
        self.is_shown(&world, printed_on_base);
        self.is_divided(&world);
    }
}

/// `observe` in a network whose one server is https://mirror.test, with the files in `../mirror/static`.
fn observe_beside_mirror(world: &World, args: &[&str]) -> Run {
    let mirror = world.dir.join("mirror");
    world.write(mirror.join("mirror.py"), include_str!("../provision/mirror.py"));
    let mut command = world.command("unshare");
    command.args(["--net", "--mount", "python3"]).arg(mirror.join("mirror.py")).arg(&mirror);
    command.args([XTASK, "observe", "--sandbox", "--backend=namespace", "--json-only"]);
    Run::of(command.args(args).env("SSL_CERT_FILE", mirror.join("ca.pem")))
}

fn counts(run: &Run) -> [u64; 3] {
    ["passed", "failed", "skipped"].map(|kind| run.json()["tests"][kind].as_u64().unwrap())
}

fn failed_names(run: &Run) -> Vec<String> {
    let name = |entry: &Value| entry["test"].as_str().unwrap().to_owned();
    run.json()["classifications"].as_array().unwrap().iter().map(name).collect()
}
