//! A clone with a bare remote, whose suite fails while a file named `broken` exists.

use crate::support::{Run, World};

const CONFIG: &str = "[sandbox]\nbackends = ['namespace']\n[[suite]]\ntest = './test.sh'\n";
const SUITE: &str = "#!/bin/sh\n\
    check() { \"$@\" || printf 'not '; echo ok; }\n\
    is_apart() { ! env | grep -E '^GIT_(DIR|INDEX_FILE|WORK_TREE|PREFIX)='; }\n\
    echo 1..2; check is_apart; check test ! -e broken\n";

/// Only a run that started a sandbox names its boundary.
pub const RAN: &str = "isolation: namespace";

impl World {
    /// One commit on `main`, and an empty remote.
    pub fn unpublished() -> Self {
        let world = Self::new();
        world.commit("Start", &[(".cargo/observe.toml", CONFIG), ("test.sh", SUITE)]);
        world
            .sh("git init -q --bare ../remote.git; git remote add origin $PWD/../remote.git")
            .exits(0);
        world
    }

    /// `main` is pushed, and there is no `origin/HEAD`.
    pub fn published() -> Self {
        let world = Self::unpublished();
        world.push("origin main").exits(0);
        world
    }

    pub fn hooked(self) -> Self {
        self.xtask(&["hook", "install"]).exits(0).says("Installed");
        self
    }

    /// A branch with one commit on top of `start`, which adds `file`. The checkout stays on `main`.
    pub fn branch(&self, name: &str, start: &str, file: &str) {
        self.git(&["checkout", "--quiet", "-B", name, start]);
        self.commit(name, &[(file, name)]);
        self.git(&["checkout", "--quiet", "main"]);
    }

    pub fn push(&self, args: &str) -> Run {
        self.sh(&format!("git push {args}"))
    }

    pub fn remote_refs(&self) -> String {
        self.git(&["-C", "../remote.git", "for-each-ref", "--format=%(refname:short)"])
            .replace('\n', " ")
    }

    pub fn text_of(&self, path: &str) -> String {
        std::fs::read_to_string(self.repo.join(path)).unwrap()
    }
}
