"""node --test and Mocha."""

from __future__ import annotations

import json
import os
from pathlib import Path

from blueprint import Project, Test

from runners.common import LOG_VARIABLE, Files, Runner, indented, paragraphs, result_of

MOCHA_VERSION = "10.8.2"
IMPORTS = (
    'const assert = require("node:assert");',
    'const shop = require("../shop");',
    'const { fill, noise, note, read, record, roll, stop } = require("../support");',
)
SUPPORT = """\
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");

const memory = {};
const path = (place, key) => `${place === "home" ? process.env.HOME : "."}/${key}.state`;

function record(test, outcome) {
  const log = process.env.LOG_VARIABLE;
  if (log) fs.appendFileSync(log, `${test} ${outcome}\\n`);
}

function note(test, step, got, wanted) {
  if (got !== wanted) record(test, `failed at ${step} with ${got}`);
}

function stop(test, when, status) {
  if (when === 0) return;
  record(test, "stopped");
  process.exit(status);
}

function roll(test, percent) {
  record(test, percent ? `flakes ${percent}` : "passed");
  return Number(Math.random() * 100 < percent);
}

function read(place, key) {
  if (place === "memory") return memory[key] ?? 0;
  return fs.existsSync(path(place, key)) ? Number(fs.readFileSync(path(place, key), "utf8")) : 0;
}

function fill(place, key, value) {
  if (place === "memory") memory[key] ??= value;
  else if (!fs.existsSync(path(place, key))) fs.writeFileSync(path(place, key), String(value));
}

function noise(kind) {
  const time = new Date().toISOString();
  return { none: "wrong total", time: `at ${time}`, random: `order ${randomUUID()}` }[kind];
}

module.exports = { fill, noise, note, read, record, roll, stop };
""".replace("LOG_VARIABLE", LOG_VARIABLE)


class _JavaScript(Runner):
    comment = "//"
    application_path = "shop.js"
    test_path = "test/{}.test.js"
    call = "shop.{}()"
    assignment = "got = {}"
    assertion = "assert.strictEqual(got, {wanted}, `got ${{got}}, wanted {wanted}: ${{{noise}}}`)"
    statement = "{};"

    manifest: dict[str, dict[str, str]]

    def fixed_files(self) -> Files:
        manifest = json.dumps({"name": "shop", "private": True, **self.manifest}, indent=2)
        return {
            "package.json": manifest + "\n",
            "support.js": SUPPORT,
            ".gitignore": "node_modules\n",
        }

    def application(self, project: Project) -> str:
        functions = [
            [
                *self.comment_on(function),
                f"exports.{name} = function () {{",
                f"  return {result_of(function, project)};",
                "};",
            ]
            for name, function in project.functions.items()
        ]
        constant = project.constant
        return paragraphs([f"const {constant} = 0;"], *functions, [f"exports.FLOOR = {constant};"])

    def test(self, test: Test) -> list[str]:
        declare = "it.skip" if test.is_marked_skipped else "it"
        if test.switch and test.switch.effect == "skip":
            declare = f"({self.call.format(test.switch.function)} === 0 ? it : it.skip)"
        body = indented(["let got;", *self.body(test)], "  ")
        lines = [f'{declare}("{test.name}", () => {{', *body, "});"]
        if test.switch and test.switch.effect == "vanish":
            switch = self.call.format(test.switch.function)
            return [f"if ({switch} === 0) {{", *indented(lines, "  "), "}"]
        return lines


class NodeTest(_JavaScript):
    name = "node"
    command = ("node", "--test")
    manifest = {"scripts": {"test": "node --test"}}

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(['const { it } = require("node:test");', *IMPORTS], *tests)


class Mocha(_JavaScript):
    name = "mocha"
    command = ("mocha",)
    install = (("npm", "install", "--prefix", ".", "--no-audit", f"mocha@{MOCHA_VERSION}"),)
    manifest = {"scripts": {"test": "mocha"}, "devDependencies": {"mocha": MOCHA_VERSION}}

    def oracle_environment(self, tools: Path) -> dict[str, str]:
        return {"PATH": f"{tools}/node_modules/.bin{os.pathsep}{os.environ['PATH']}"}

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(IMPORTS, *tests)
