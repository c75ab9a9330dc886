//! A throwaway machine for one test: its own HOME, TMPDIR and repository, and a cleared environment.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod behaviour;
pub mod boundary;
pub mod debugging;
pub mod dice;
pub mod isolation;
pub mod server;
pub mod terminal;

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const XTASK: &str = env!("CARGO_BIN_EXE_xtask");

/// Where toolchains and certificates are. Nothing else crosses from the real environment.
const INHERITED: &[&str] = &[
    "PATH",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "PYENV_ROOT",
    "SSL_CERT_FILE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
];

pub struct World {
    pub dir: PathBuf,
    pub repo: PathBuf,
    pub home: PathBuf,
    pub tmp: PathBuf,
    pub env: BTreeMap<String, String>,
    _guard: tempfile::TempDir,
}

impl World {
    /// An empty repository on `main`. `bin/` is first on PATH, for stand-in programs.
    pub fn new() -> Self {
        // A script's background job ignores SIGINT, and so would every run that a test starts.
        // SAFETY: the default action installs no code.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        let guard = tempfile::Builder::new().prefix("world").tempdir().unwrap();
        let dir = guard.path().canonicalize().unwrap();
        let [repo, home, tmp, bin] = ["repo", "home", "tmp", "bin"].map(|name| dir.join(name));
        [&repo, &home, &tmp, &bin].iter().for_each(|path| fs::create_dir(path).unwrap());

        let inherit = |name: &&str| Some((name.to_string(), std::env::var(name).ok()?));
        let mut env: BTreeMap<_, _> = INHERITED.iter().filter_map(inherit).collect();
        let rustup = Path::new(&std::env::var("HOME").unwrap_or_default()).join(".rustup");
        if rustup.is_dir() {
            env.entry("RUSTUP_HOME".into()).or_insert(rustup.display().to_string());
        }
        env.insert("PATH".into(), format!("{}:{}", bin.display(), env["PATH"]));
        env.insert("HOME".into(), home.display().to_string());
        env.insert("TMPDIR".into(), tmp.display().to_string());
        env.insert("RUSTUP_AUTO_INSTALL".into(), "0".into());
        env.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        let identity = "[user]\nname = test\nemail = test@example.invalid\n";
        let rest = "[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[safe]\ndirectory = *\n";
        fs::write(home.join(".gitconfig"), format!("{identity}{rest}")).unwrap();

        let world = Self { dir, repo, home, tmp, env, _guard: guard };
        world.git(&["init", "--quiet"]);
        world
    }

    /// `base` committed on `main`, and `change` on the checked-out branch `topic`.
    pub fn with_change(base: &[(&str, &str)], change: &[(&str, &str)]) -> Self {
        let world = Self::new();
        world.commit("Start", base);
        world.git(&["checkout", "--quiet", "-b", "topic"]);
        world.commit("Edit", change);
        world
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// `path` is relative to the repository. A script with `#!` is made executable.
    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if !content.starts_with("#!") {
            return fs::write(path, content).unwrap();
        }
        // Written by a child: a descriptor open here could leak into another test's fork, and
        // running the script would then fail with "text file busy".
        let script = r#"printf %s "$1" > "$0""#;
        assert!(
            Command::new("/bin/sh")
                .args(["-c", script])
                .arg(&path)
                .arg(content)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Puts a stand-in program on PATH.
    pub fn program(&self, name: &str, script: &str) {
        self.write(self.dir.join("bin").join(name), &format!("#!/bin/sh\n{script}\n"));
    }

    /// Writes the files, commits everything, and returns the commit.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        Run::of(self.command("git").args(args)).exits(0).stdout.trim_end().to_owned()
    }

    pub fn sh(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-ec", script]))
    }

    pub fn xtask(&self, args: &[&str]) -> Run {
        Run::of(self.command(XTASK).args(args))
    }

    /// `observe` on the namespace backend, with the JSON report on stdout.
    pub fn observe(&self, args: &[&str]) -> Run {
        self.xtask(
            &[&["observe", "--sandbox", "--backend", "namespace", "--json-only"], args].concat(),
        )
    }

    /// Approves the config's sandbox settings as they are now.
    pub fn approve(&self) {
        self.xtask(&["exec", "--trust-config", "--backend=namespace", "--", "true"]).exits(0);
    }

    #[track_caller]
    pub fn assert_no_leftovers(&self) {
        assert_eq!(self.leftovers(), Vec::<PathBuf>::new());
    }

    /// What runs have left in TMPDIR.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.tmp).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

#[derive(Debug)]
pub struct Run {
    /// 128+n for a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.shows(text), "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.shows(text), "`{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn shows(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => json,
            Err(error) => panic!("{error} in:\n{}\n{}", self.stdout, self.stderr),
        }
    }

    /// The classification whose test's name holds `name`.
    #[track_caller]
    pub fn entry(&self, name: &str) -> Value {
        let entries = self.json()["classifications"].as_array().unwrap().clone();
        match entries.into_iter().find(|entry| entry["test"].as_str().unwrap().contains(name)) {
            Some(entry) => entry,
            None => panic!("no entry for `{name}` in:\n{}\n{}", self.stdout, self.stderr),
        }
    }

    #[track_caller]
    pub fn blames(&self, name: &str, verdict: &str, in_scope: bool) -> Value {
        let entry = self.entry(name);
        assert!(entry["verdict"] == verdict && entry["in_scope"] == in_scope, "{entry:#}");
        entry
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        use std::os::unix::process::ExitStatusExt;

        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().or(output.status.signal().map(|signal| 128 + signal));
        Self { status: status.unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(600), "never happened: {what}");
        // Ever less often, since looking takes time from an emulated machine's one processor.
        let pause = started.elapsed() / 20;
        std::thread::sleep(pause.clamp(Duration::from_millis(20), Duration::from_secs(3)));
    }
}
