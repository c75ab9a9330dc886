"""cargo test."""

from __future__ import annotations

from blueprint import Project, Test

from runners.common import LOG_VARIABLE, Files, Runner, indented, paragraphs, result_of

MANIFEST = """\
[package]
name = "shop"
version = "0.1.0"
edition = "2021"

[workspace]
"""
LOCK = 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n'
# On several threads, tests would have no order to depend on.
CONFIG = '[env]\nRUST_TEST_THREADS = "1"\n'
SUPPORT = """\
#![allow(dead_code)]

use std::collections::{hash_map::RandomState, BTreeMap};
use std::hash::{BuildHasher, Hasher};
use std::io::Write;
use std::{env, fs, path::PathBuf, sync::Mutex, time::UNIX_EPOCH};

static MEMORY: Mutex<BTreeMap<&str, i64>> = Mutex::new(BTreeMap::new());

pub fn record(test: &str, outcome: &str) {
    if let Ok(log) = env::var("LOG_VARIABLE") {
        let mut log = fs::File::options().create(true).append(true).open(log).unwrap();
        writeln!(log, "{test} {outcome}").unwrap();
    }
}

pub fn note(test: &str, step: u32, got: i64, wanted: i64) {
    if got != wanted {
        record(test, &format!("failed at {step} with {got}"));
    }
}

pub fn stop(test: &str, when: i64, status: i32) {
    if when != 0 {
        record(test, "stopped");
        std::process::exit(status);
    }
}

fn random() -> u64 {
    RandomState::new().build_hasher().finish()
}

pub fn roll(test: &str, percent: i64) -> i64 {
    record(test, &if percent == 0 { "passed".into() } else { format!("flakes {percent}") });
    (random() % 100 < percent as u64).into()
}

fn path(place: &str, key: &str) -> PathBuf {
    let directory = if place == "home" { env::var("HOME").unwrap() } else { ".".into() };
    format!("{directory}/{key}.state").into()
}

pub fn read(place: &str, key: &str) -> i64 {
    if place == "memory" {
        return MEMORY.lock().unwrap().get(key).copied().unwrap_or(0);
    }
    fs::read_to_string(path(place, key)).map_or(0, |text| text.parse().unwrap())
}

pub fn fill(place: &str, key: &'static str, value: i64) {
    if place == "memory" {
        MEMORY.lock().unwrap().entry(key).or_insert(value);
    } else if !path(place, key).exists() {
        fs::write(path(place, key), value.to_string()).unwrap();
    }
}

pub fn noise(kind: &str) -> String {
    match kind {
        "time" => format!("at {}", UNIX_EPOCH.elapsed().unwrap().as_nanos()),
        "random" => format!("order {:x}", random()),
        _ => "wrong total".into(),
    }
}
""".replace("LOG_VARIABLE", LOG_VARIABLE)


class Cargo(Runner):
    name = "cargo"
    command = ("cargo", "test", "--offline", "--no-fail-fast")
    comment = "//"
    application_path = "src/lib.rs"
    test_path = "tests/{}.rs"
    call = "shop::{}()"
    assignment = "let got = {}"
    assertion = 'assert_eq!(got, {wanted}, "{{}}", {noise})'
    statement = "{};"

    def fixed_files(self) -> Files:
        return {
            "Cargo.toml": MANIFEST,
            "Cargo.lock": LOCK,
            ".cargo/config.toml": CONFIG,
            ".gitignore": "target\n",
            "tests/support/mod.rs": SUPPORT,
        }

    def application(self, project: Project) -> str:
        # Rust settles which tests run when it compiles them, so a switch is a macro.
        effects = {it.switch.function: it.switch.effect for it in project.tests() if it.switch}
        items = []
        for name, function in project.functions.items():
            if name in effects:
                switched_off = "#[ignore] $test" if effects[name] == "skip" else ""
                rule = f"    ($test:item) => {{ {switched_off if function.value else '$test'} }};"
                item = ["#[macro_export]", f"macro_rules! {name} {{", rule, "}"]
            else:
                item = [f"pub fn {name}() -> i64 {{", f"    {result_of(function, project)}", "}"]
            items.append(self.comment_on(function) + item)
        definition = f"const {project.constant}: i64 = 0;"
        return paragraphs([definition], *items, [f"pub const FLOOR: i64 = {project.constant};"])

    def test(self, test: Test) -> list[str]:
        attributes = ["#[test]", "#[ignore]"] if test.is_marked_skipped else ["#[test]"]
        lines = [*attributes, f"fn {test.name}() {{", *indented(self.body(test)), "}"]
        if test.switch:
            return [f"shop::{test.switch.function}! {{", *indented(lines), "}"]
        return lines

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(["mod support;", "use support::*;"], *tests)
