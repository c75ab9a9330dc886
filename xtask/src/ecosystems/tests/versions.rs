//! The installed toolchain that a suite gets.

use super::{CARGO, Files, PACKAGE, TEST_PY, tree_of};
use crate::ecosystems::{Fixture, Suite, detect, use_installed_toolchains};
use crate::model::Isolation;

const ELF: &str = "\x7fELF";
const NODE_20: &str =
    "#define NODE_MAJOR_VERSION 20\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0";

const MACHINE: Files = &[
    ("pyenv/shims/python3", "#!/bin/sh"),
    ("pyenv/version", "3.11\n"),
    ("pyenv/versions/3.11.7/bin/python3", "-> python3.11"),
    ("pyenv/versions/3.11.7/bin/python3.11", ELF),
    ("pyenv/versions/3.12.1/bin/python3", "-> python3.12"),
    ("pyenv/versions/3.12.1/bin/python3.12", ELF),
    ("bin/python3.9", ELF),
    ("bin/node", ELF),
    ("include/node/node_version.h", NODE_20),
    ("home/.nvm/versions/node/v22/bin/node", ELF),
    ("bin/cargo", ELF),
    ("home/.rustup/toolchains/stable/bin/cargo", ELF),
    (
        "home/.rustup/toolchains/stable/lib/rustlib/multirust-channel-manifest.toml",
        "[pkg.cargo]\nversion = \"0.91.0\"\n[pkg.rustc]\nversion = \"1.90.0 (a 2025)\"",
    ),
    ("bin/go", ELF),
    ("VERSION", "go1.21.0\ntime x"),
    ("home/sdk/go1.24.2/bin/go", ELF),
    ("home/sdk/go1.24.2/VERSION", "go1.24.2"),
];

/// The suite, and its program from the machine's root.
fn on_the_machine(files: Files) -> (Suite, String) {
    let machine = Fixture::new(MACHINE);
    let header = "home/.nvm/versions/node/v22/include/node/node_version.h";
    machine.write(header, &NODE_20.replace("20", "22"));
    let (_scratch, tree) = tree_of(files);
    let mut suite = detect(&tree, &[], &[], "").unwrap().remove(0);
    let host = machine.host(&[("PATH", "@/pyenv/shims:@/bin")]);
    use_installed_toolchains(&mut suite, &host, Isolation::Namespace, &tree, None);
    let program =
        suite.toolchain.programs.first().map(|it| it.strip_prefix(&machine.root).unwrap());
    let program = program.map(ToString::to_string).unwrap_or_default();
    (suite, program)
}

#[test]
fn the_one_that_the_project_asks_for_is_chosen() {
    let requires = |range| format!("[project]\nrequires-python = '{range}'");
    let ci = |versions: &str| {
        let step = "steps: [{ with: { python-version: '${{ matrix.py }}' } }]";
        format!(
            "on: push\njobs: {{ a: {{ strategy: {{ matrix: {{ py: {versions} }} }}, {step} }} }}"
        )
    };
    let engines = r#"{"engines": {"node": "^22.0"}, "scripts": {"test": "jest"}}"#;
    let cases: &[(Files, &str)] = &[
        (&[TEST_PY, ("pyproject.toml", &requires(">=3.9"))], ""),
        (&[TEST_PY, ("pyproject.toml", &requires(">=3.12"))], "pyenv/versions/3.12.1/bin/python3"),
        (&[TEST_PY, ("setup.cfg", "python_requires = <3.10")], "bin/python3.9"),
        (
            &[TEST_PY, (".python-version", "\u{feff}3.12.9\r\n")],
            "pyenv/versions/3.12.1/bin/python3",
        ),
        (
            &[TEST_PY, (".github/workflows/a.yml", &ci("[3.13, 3.12]"))],
            "pyenv/versions/3.12.1/bin/python3",
        ),
        (&[TEST_PY, (".github/workflows/a.yml", &ci("[3.10, 3.12]"))], ""),
        (&[PACKAGE, (".nvmrc", "v20")], ""),
        (&[PACKAGE, (".nvmrc", "lts/jod")], "home/.nvm/versions/node/v22/bin/node"),
        (&[("package.json", engines)], "home/.nvm/versions/node/v22/bin/node"),
        (&[CARGO, ("rust-toolchain", "1.90")], "home/.rustup/toolchains/stable/bin/cargo"),
        (&[("go.mod", "go 1.20"), ("a_test.go", "")], ""),
        (&[("go.mod", "go 1.23.1"), ("a_test.go", "")], "home/sdk/go1.24.2/bin/go"),
    ];
    for (files, expected) in cases {
        let (suite, program) = on_the_machine(files);
        assert_eq!(program, *expected, "{files:?}");
        assert!(suite.toolchain.notes.is_empty() && suite.toolchain.lack.is_none(), "{files:?}");
        let selects =
            ["/tmp/.", "RUSTUP_TOOLCHAIN=stable"].iter().any(|it| suite.prelude.contains(it));
        assert_eq!(selects, !expected.is_empty(), "{}", suite.prelude);
    }
}

#[test]
fn a_missing_pin_is_told_and_a_missing_requirement_stops_the_suite() {
    let (pinned, program) = on_the_machine(&[TEST_PY, (".python-version", "3.99")]);
    assert_eq!(program, "pyenv/versions/3.11.7/bin/python3", "the shim would refuse to run");
    assert!(pinned.toolchain.notes[0].starts_with(".python-version asks for Python 3.99, which"));
    assert!(pinned.toolchain.lack.is_none());

    let (required, _) = on_the_machine(&[TEST_PY, ("setup.py", "python_requires='>=3.99',")]);
    assert!(required.toolchain.lack.unwrap().cause.contains("setup.py asks for Python >=3.99"));
}
