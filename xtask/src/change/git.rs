//! Runs git so that neither the caller's hook variables nor a repository's programs take part.

use crate::exit::cannot_observe;
use crate::text::one_line;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::LazyLock;

/// What git sets for a hook. In a child, each would point git at the user's real repository.
pub const LOCAL_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// By its whole path, git starts without a fork of this process and a search of PATH.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    which::which("git").ok().filter(|path| path.is_absolute()).unwrap_or("git".into())
});

/// Those of [`LOCAL_VARIABLES`] that this process has.
static INHERITED: LazyLock<Vec<&str>> = LazyLock::new(|| {
    LOCAL_VARIABLES.iter().copied().filter(|name| std::env::var_os(name).is_some()).collect()
});

const ALWAYS: &[(&str, &str)] = &[
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("LC_ALL", "C"),
];

#[derive(Clone, Debug)]
pub struct Git {
    dir: Utf8PathBuf,
    env: Vec<(String, String)>,
    options: Vec<String>,
}

impl Git {
    pub fn at(dir: &Utf8Path) -> Self {
        let env = ALWAYS.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self { dir: dir.into(), env, options: Vec::new() }.with_config("core.fsmonitor=false")
    }

    pub(super) fn moved_to(self, dir: &Utf8Path) -> Self {
        Self { dir: dir.into(), ..self }
    }

    pub fn with_env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// `setting` is `key=value`.
    pub fn with_config(mut self, setting: &str) -> Self {
        self.options.extend(["-c".into(), setting.into()]);
        self
    }

    /// Standard output without its final newline.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(trimmed(&self.bytes(args, b"")?))
    }

    /// Like [`Self::text`], for a question to which git answers "none" by failing.
    pub fn optional(&self, args: &[&str]) -> Option<String> {
        self.text(args).ok().filter(|answer| !answer.is_empty())
    }

    pub fn bytes<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Vec<u8>> {
        // xshell writes all input before it reads, which deadlocks once a pipe is full.
        let output = if input.is_empty() {
            let shell = xshell::Shell::new()?;
            shell.change_dir(&self.dir);
            let command = shell.cmd(&*PROGRAM).args(&self.options).args(args).ignore_status();
            let command = INHERITED.iter().fold(command, |command, name| command.env_remove(name));
            command.envs(self.env.clone()).output().map_err(anyhow::Error::from)
        } else {
            let command = self.expression(args).stdin_bytes(input);
            command.stdout_capture().stderr_capture().unchecked().run().map_err(Into::into)
        };
        let output = output.map_err(|error| {
            cannot_observe(format!("cannot run git: {error}"), "install git and put it on PATH")
        })?;
        if !output.status.success() {
            return Err(failure(args[0].as_ref(), &output.stderr));
        }
        Ok(output.stdout)
    }

    /// Hands standard output to `read` as it comes. If that fails, git is stopped.
    pub fn stream<S: AsRef<OsStr>>(
        &self,
        args: &[S],
        read: impl FnOnce(&mut dyn BufRead) -> Result<()>,
    ) -> Result<()> {
        let child = self.expression(args).stdin_null().stderr_capture().unchecked().reader()?;
        let mut stream = BufReader::with_capacity(1 << 16, &child);
        let outcome = read(&mut stream);
        if outcome.is_ok() {
            std::io::copy(&mut stream, &mut std::io::sink())?;
        }
        let ended = child.try_wait()?.filter(|ended| !ended.status.success());
        let refused = ended.map(|ended| failure(args[0].as_ref(), &ended.stderr));
        let _ = child.kill();
        refused.map_or(outcome, Err)
    }

    /// For a command that needs more control than the methods above give.
    pub fn expression<S: AsRef<OsStr>>(&self, args: &[S]) -> duct::Expression {
        let words = self.options.iter().map(OsString::from).chain(args.iter().map(OsString::from));
        let command = duct::cmd(&*PROGRAM, words).dir(&self.dir);
        // In duct the innermost setting wins, so ours are applied before the removals.
        let command =
            self.env.iter().rev().fold(command, |command, (name, value)| command.env(name, value));
        INHERITED.iter().fold(command, |command, name| command.env_remove(name))
    }
}

fn failure(subcommand: &OsStr, stderr: &[u8]) -> anyhow::Error {
    let said = one_line(&String::from_utf8_lossy(stderr), 600);
    let lacks_objects = ["invalid object", "unable to read", "missing", "bad object"];
    let hint = if said.contains("No space left") || said.contains("diskspace") {
        "free some disk space, or point TMPDIR at a larger disk"
    } else if lacks_objects.iter().any(|words| said.contains(words)) {
        "run `git fsck`; if a submodule is a partial clone, fetch its files first"
    } else {
        "run `git status` and `git fsck` to check the repository"
    };
    cannot_observe(format!("git {} failed: {said}", subcommand.display()), hint)
}

/// At most `limit` bytes of a command's output. It is stopped there.
pub(super) fn first_bytes(command: &duct::Expression, limit: u64) -> Result<Vec<u8>> {
    let child = command.stdin_null().stderr_null().reader()?;
    let mut bytes = Vec::new();
    (&child).take(limit).read_to_end(&mut bytes)?;
    let _ = child.kill();
    Ok(bytes)
}

pub(super) fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
