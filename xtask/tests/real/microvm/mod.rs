//! The product as it comes: no flag and no config, real smolvm, an ordinary user, and images and
//! packages from the mock registries of `scripts/with-registry`.

mod slow;

use crate::support::boundary::{Boundary, processes_with};
use crate::support::{Run, World, eventually};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const IMAGE_REGISTRY: &str = "registry-1.docker.io";

/// Starts the calling test again beside the mock registries, and runs `test` there.
pub fn with_registry(test: impl FnOnce(Registry)) {
    if let Some(dir) = std::env::var_os("REGISTRY") {
        return test(Registry(dir.into()));
    }
    let mut again = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/with-registry"));
    again.arg(std::env::current_exe().unwrap()).args(["--nocapture", "--exact"]);
    // These tests take minutes, so what they print is shown as it comes.
    again.arg(std::thread::current().name().unwrap()).stderr(Stdio::inherit());
    Run::of(&mut again).exits(0).says("1 passed");
}

pub struct Registry(PathBuf);

impl Registry {
    /// `down` or `stall`.
    fn set(&self, fault: &str, is_on: bool) {
        let path = self.0.join(fault);
        if is_on { fs::write(path, "") } else { fs::remove_file(path) }.unwrap();
    }

    fn requests(&self, text: &str) -> usize {
        fs::read_to_string(self.0.join("log")).unwrap().matches(text).count()
    }
}

pub fn user() -> Boundary {
    Boundary { flags: Vec::new(), isolation: "microvm", as_ordinary_user: true }
}

/// Under emulation, a guest of the default size boots in about the time that smolvm allows it.
pub fn allow_for_emulation(world: &mut World) {
    if std::path::Path::new("/run/job/command").exists() {
        world.set("AI_SANDBOX_MEM", "1536");
    }
}

/// Points the user's package managers at the mirror, and notes each boot with what is staged for it.
pub fn settle_in(world: &mut World) {
    allow_for_emulation(world);
    let cargo = "source.crates-io.replace-with = 'corp'
        source.corp.registry = 'sparse+https://mirror.test/cargo/'";
    for (path, text) in [
        (".cargo/config.toml", cargo),
        (".config/pip/pip.conf", "[global]\nindex-url = https://mirror.test/simple"),
        (".npmrc", "registry=https://mirror.test/npm/"),
        (".config/go/env", "GOPROXY=https://mirror.test/go\nGOSUMDB=off\n"),
    ] {
        world.write(world.home.join(path), text);
    }
    let authority = world.env["SSL_CERT_FILE"].clone();
    world.set("PIP_CERT", &authority).set("NODE_EXTRA_CA_CERTS", authority);
    world.program(
        "smolvm",
        r#"[ "$2" != run ] || echo $(du -cb "$TMPDIR"/*/guest-*/inbox 2>/dev/null) >>~/boots
        PATH=${PATH#*:} exec smolvm "$@""#,
    );
}

/// The bytes that were staged for each guest since the last call. Under emulation a boot stalls now
/// and then. It is repeated with the same directories, and counts once.
fn take_boots(world: &World) -> Vec<u64> {
    let log = fs::read_to_string(world.home.join("boots")).unwrap_or_default();
    let _ = fs::remove_file(world.home.join("boots"));
    let mut attempts: Vec<&str> = log.lines().collect();
    attempts.dedup();
    let total = |sizes: &str| sizes.split(' ').nth_back(1).unwrap().parse().unwrap();
    attempts.into_iter().map(total).collect()
}

/// A project whose last commit edits two lines of `source`. The second breaks the test `value`.
struct Regression<'a> {
    files: &'a [(&'a str, &'a str)],
    /// Its path, and a text with the words `harmless` and `42`.
    source: (&'a str, &'a str),
    image: &'a str,
}

impl Regression<'_> {
    fn world(&self) -> World {
        let (path, text) = self.source;
        let edited = text.replace("harmless", "still harmless").replace("42", "41");
        let mut world =
            World::with_change(&[self.files, &[self.source]].concat(), &[(path, &edited)]);
        settle_in(&mut world);
        world
    }

    #[track_caller]
    fn is_found(&self, world: &World) -> Run {
        let args = ["observe", "main", "--gate", "--json-only"];
        let run = user().run(world, &args).exits(1);
        let (path, text) = self.source;
        let line = text.lines().position(|line| line.contains("42")).unwrap() + 1;
        let entry = run.blames("alue", "APPLICATION_BUG", true);
        assert!(entry["culprit"]["path"] == path && entry["culprit"]["line"] == line, "{entry:#}");
        let report = run.json();
        assert_eq!(report["classifications"], serde_json::json!([entry]));
        assert_eq!(report["isolation"], "microvm");
        assert_eq!(report["images"][0]["name"], self.image);
        assert_eq!(report["tests"]["passed"], 1, "the test that uses the dependency");
        assert_eq!(report["denied_hosts"], serde_json::json!([]));
        assert_nothing_is_left(world);
        eprintln!("{}", run.stderr);
        assert_no_warning(&run);
        run.never_says("trying it again")
    }
}

/// An emulated machine can be slow enough for a false alarm of a hang, which a rerun clears.
#[track_caller]
fn assert_no_warning(run: &Run) {
    let is_warning = |line: &&str| line.contains("warning") && !line.contains("seems to hang");
    assert_eq!(run.stderr.lines().chain(run.stdout.lines()).find(is_warning), None);
}

/// No process, staging directory, machine or half-made entry.
#[track_caller]
fn assert_nothing_is_left(world: &World) {
    let drafts = "find ~/.cache/xtask-observe -maxdepth 2 -name 'draft-*'
        find /tmp -maxdepth 1 -name 'xtask-observe-vm.*' -user 1000";
    eventually("the run's processes end", || {
        [world.dir.to_str().unwrap(), "xtask-observe-vm."].map(processes_with).concat().is_empty()
    });
    eventually("its directories go", || {
        world.leftovers().is_empty() && world.sh(drafts).stdout.is_empty()
    });
}

#[test]
fn a_pytest_regression_is_found_and_the_image_is_fetched_once() {
    with_registry(|registry| {
        let tests = "import app\ndef test_dependency():\n    import greeting\n\
            def test_value():\n    assert app.VALUE == 42\n";
        let project = Regression {
            files: &[
                ("requirements.txt", "greeting\npytest\n"),
                ("test_app.py", tests),
                ("page", "1"),
            ],
            source: ("app.py", "# harmless\n\n\nVALUE = 42\n"),
            image: "python:3.13",
        };
        let world = project.world();
        // The host needs none.
        world.program("python3", "exit 127");

        let first = project.is_found(&world).says("fetching the image python:3.13");

        assert_eq!(registry.requests("200 files.test/greeting-1.0"), 1);
        let digest = first.json()["images"][0]["digest"].as_str().unwrap().to_owned();
        registry.set("down", true);
        take_boots(&world);
        user().git(&world, &["checkout", "--quiet", "main"]).exits(0);
        world.write("page", "2");
        let spared = user().run(&world, &["observe", "main", "--worktree", "--json-only"]).exits(0);
        assert_eq!(
            (&spared.json()["tests"]["unaffected"], take_boots(&world)),
            (&2.into(), vec![])
        );

        let asked = registry.requests(IMAGE_REGISTRY);
        let script = format!(
            "command -v python3; getent hosts {IMAGE_REGISTRY}; stat -f -c %T .
            grep -c 'virtiofs rw' /proc/mounts; cat page >/dev/null; find page -anewer page; true"
        );
        let second = user().exec(&world, &script).exits(0).never_says("once");
        assert_eq!(second.stdout, "/usr/local/python/bin/python3\next2/ext3\n0\npage\n");
        let said = second.says(&format!("denied hosts: {IMAGE_REGISTRY}")).stderr;
        let boots = take_boots(&world).len();
        assert_eq!((registry.requests(IMAGE_REGISTRY), boots), (asked, 1), "{said}");

        user().run(&world, &["clean"]).exits(0).says(&format!("python:3.13 ({}", &digest[..19]));
        assert_eq!(world.sh("find ~ -type f -size +1024k; find ~ -path '*smolvm*'").stdout, "");
    });
}
