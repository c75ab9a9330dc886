"""Tests that the benchmark adds, whose failure has a known cause."""

from __future__ import annotations

import planted_go
from model import Edit, Project

#: Every planted test has this in its name, which says nothing about why it fails.
NAME = "extra_check"

_FILES = {
    "rust": "#[test]\nfn NAME() {\n    BODY\n}\n",
    "unittest": (
        "import random, socket, subprocess, unittest\n\n\n"
        "class Extra(unittest.TestCase):\n    def test_NAME(self):\n        BODY\n"
    ),
    "mocha": "const assert = require('assert')\n\nit('NAME', async () => {\n  BODY\n})\n",
    "node:test": (
        "const assert = require('assert')\nconst test = require('node:test')\n\n"
        "test('NAME', async () => {\n  BODY\n})\n"
    ),
}

# PORT is a server that the benchmark runs on the host, so `service` and `host` pass outside the
# sandbox. `coin` fails one time in two, and `die` one time in six.
_CURL = '"--fail", "--silent", "--show-error", "http://rates.example.test:PORT/"'
_BODIES = {
    "rust": {
        "wrong": 'assert_eq!("abc".len(), 4);',
        "coin": (
            "use std::hash::{BuildHasher, Hasher};\n    "
            "assert!(std::collections::hash_map::RandomState::new().build_hasher().finish() % 2 == 0);"
        ),
        "die": (
            "use std::hash::{BuildHasher, Hasher};\n    "
            "assert!(std::collections::hash_map::RandomState::new().build_hasher().finish() % 6 != 0);"
        ),
        "program": 'assert!(std::process::Command::new("fixture-maker").status().unwrap().success());',
        "service": 'std::net::TcpStream::connect("127.0.0.1:PORT").unwrap();',
        "host": f'assert!(std::process::Command::new("curl").args(&[{_CURL}]).status().unwrap().success());',
    },
    "python": {
        "wrong": 'self.assertEqual(len("abc"), 4)',
        "coin": "self.assertTrue(random.SystemRandom().random() < 0.5)",
        "die": "self.assertTrue(random.SystemRandom().random() < 5 / 6)",
        "program": 'subprocess.run(["fixture-maker"], check=True)',
        "service": 'socket.create_connection(("127.0.0.1", PORT)).close()',
        "host": f'subprocess.run(["curl", {_CURL}], check=True)',
    },
    "javascript": {
        "wrong": "assert.equal('abc'.length, 4)",
        "coin": "assert.ok(Math.random() < 0.5)",
        "die": "assert.ok(Math.random() < 5 / 6)",
        "program": "require('child_process').execFileSync('fixture-maker')",
        "service": (
            "const socket = require('net').connect(PORT, '127.0.0.1')\n  "
            "await require('events').once(socket, 'connect')\n  socket.destroy()"
        ),
        "host": f"require('child_process').execFileSync('curl', [{_CURL}])",
    },
}


def planted_test(project: Project, cause: str, port: int) -> Edit:
    if project.language == "go":
        text = planted_go.source(project.package, NAME, cause, _CURL).replace("PORT", str(port))
        return Edit(project.new_test.format(NAME), "", text)
    body = _BODIES[project.language][cause].replace("PORT", str(port))
    text = _FILES[project.style].replace("NAME", NAME).replace("BODY", body)
    return Edit(project.new_test.format(NAME), "", text)
