//! Where Python comes from: an image of the pinned version, or the host's installations.

use crate::ecosystems::Project;
use crate::ecosystems::host::{Host, children, read};
use crate::ecosystems::image::{
    Image, Read, Version, first_in_range, first_word, toml_string, version,
};
use crate::ecosystems::toolchains::{Finder, Toolchain, Versions, Want, first_on_path, managed};
use crate::text::pattern;
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;
use std::sync::LazyLock;

pub const IMAGE: Image =
    Image { name: "python", default: PYTHONS[0], pins: &[python_pin, requires_python] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "python3",
    tools: &["python", "python3", "pip", "pip3", "uv", "poetry", "pytest", "tox"],
    markers: &[("pyvenv.cfg", &[])],
    settings: &["pip.conf", "etc/pip.conf"],
    add_rest: add_uv_pythons,
};

pub const VERSIONS: Versions = Versions {
    name: "Python",
    wants: &[pinned, required, |it| Want::as_in_ci(it, "python-version", 2)],
    programs,
    version_of,
    select: first_on_path,
    fetches_itself: false,
};

/// In order of preference, for a project that only gives a range.
const PYTHONS: &[&[u32]] =
    &[&[3, 13], &[3, 12], &[3, 14], &[3, 11], &[3, 10], &[3, 9], &[3, 8], &[3, 7], &[3, 15]];

fn python_pin(read: Read) -> Option<Version> {
    let text = read(".python-version")?;
    version(first_word(&text)?.trim_start_matches(|c: char| "cpython-@".contains(c)))
}

fn requires_python(read: Read) -> Option<Version> {
    first_in_range(PYTHONS, &range(read)?.1)
}

/// The file that says which versions the project runs on, and what it says.
fn range(read: Read) -> Option<(&'static str, String)> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r#"python_requires *= *["']?([<>=!~][^"'\r\n]*)"#]));
    let in_manifest = read("pyproject.toml").and_then(|text| {
        toml_string(&text, &["project", "requires-python"])
            .or_else(|| toml_string(&text, &["tool", "poetry", "dependencies", "python"]))
    });
    let in_file = |file| Some((file, SETTING.captures(&read(file)?)?[1].to_owned()));
    let in_setup = || ["setup.cfg", "setup.py"].into_iter().find_map(in_file);
    in_manifest.map(|range| ("pyproject.toml", range)).or_else(in_setup)
}

fn pinned(project: &Project) -> Option<Want> {
    Some(Want::pinned(".python-version", python_pin(&|it| project.read(it))?, 2))
}

fn required(project: &Project) -> Option<Want> {
    let (file, range) = range(&|it| project.read(it))?;
    Some(Want { file, range, pin: None, is_required: true })
}

fn programs(host: &Host) -> Vec<Utf8PathBuf> {
    let data = host.place("XDG_DATA_HOME", ".local/share");
    let homes = [
        host.place("PYENV_ROOT", ".pyenv").map(|root| root.join("versions")),
        host.path_in("UV_PYTHON_INSTALL_DIR").or(data.map(|dir| dir.join("uv/python"))),
    ];
    let mut found = managed(host, &["python"], homes, &["bin/python3"]);
    for dir in host.search_path().filter(|dir| !dir.ends_with("shims")) {
        found.extend(PYTHONS.iter().map(|it| dir.join(format!("python3.{}", it[1]))));
    }
    found
}

/// A real program is named after its series, and the headers beside it have the whole version.
fn version_of(program: &Utf8Path) -> Option<Version> {
    let series =
        version(program.file_name()?.strip_prefix("python")?).filter(|it| it.len() == 2)?;
    let name = program.file_name()?;
    let headers = children(&program.parent()?.with_file_name("include")).into_iter();
    let mut headers = headers.filter(|dir| dir.as_str().trim_end_matches('m').ends_with(name));
    let whole = headers.find_map(|dir| {
        let text = read(&dir.join("patchlevel.h"))?;
        version(text.split_once("#define PY_VERSION ")?.1.split('"').nth(1)?)
    });
    whole.or(Some(series))
}

fn add_uv_pythons(finder: &mut Finder) {
    let data = finder.host.place("XDG_DATA_HOME", ".local/share");
    finder.add_downloads("UV_PYTHON_INSTALL_DIR", data.map(|dir| dir.join("uv/python")));
    finder.set("UV_PYTHON_DOWNLOADS", "never");
}
