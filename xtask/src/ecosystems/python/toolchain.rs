//! Where Python comes from: an image of the pinned version, or the host's installations.

use crate::ecosystems::image::{
    Image, Read, Version, first_in_range, first_word, toml_string, version,
};
use crate::ecosystems::toolchains::{Finder, Toolchain};

pub const IMAGE: Image =
    Image { name: "python", default: PYTHONS[0], pins: &[python_pin, requires_python] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "python3",
    tools: &["python", "python3", "pip", "pip3", "uv", "poetry", "pytest", "tox"],
    markers: &[("pyvenv.cfg", &[])],
    settings: &["pip.conf", "etc/pip.conf"],
    add_rest: add_uv_pythons,
};

/// In order of preference, for a project that only gives a range.
const PYTHONS: &[&[u32]] =
    &[&[3, 13], &[3, 12], &[3, 14], &[3, 11], &[3, 10], &[3, 9], &[3, 8], &[3, 7], &[3, 15]];

fn python_pin(read: Read) -> Option<Version> {
    let text = read(".python-version")?;
    version(first_word(&text)?.trim_start_matches(|c: char| "cpython-@".contains(c)))
}

fn requires_python(read: Read) -> Option<Version> {
    let text = read("pyproject.toml")?;
    let range = toml_string(&text, &["project", "requires-python"])
        .or_else(|| toml_string(&text, &["tool", "poetry", "dependencies", "python"]))?;
    first_in_range(PYTHONS, &range)
}

fn add_uv_pythons(finder: &mut Finder) {
    let data = finder.host.place("XDG_DATA_HOME", ".local/share");
    finder.add_downloads("UV_PYTHON_INSTALL_DIR", data.map(|dir| dir.join("uv/python")));
    finder.set("UV_PYTHON_DOWNLOADS", "never");
}
