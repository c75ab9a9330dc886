//! The default image of a microVM. These official images are Debian with git and a C compiler.

use super::project::lookup;
use camino::Utf8Path;

pub const GENERAL: &str = "buildpack-deps:bookworm";
pub type Version = Vec<u32>;
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Image {
    /// It may hold the start of the tag too.
    pub name: &'static str,
    pub default: &'static [u32],
    /// Each reads a version from one directory's files. The first kind that is found wins.
    pub pins: &'static [fn(Read) -> Option<Version>],
}

impl Image {
    /// With the version that is pinned nearest to `dir`.
    pub fn pinned(&self, read: Read, dir: &str) -> String {
        let pinned = self.pins.iter().find_map(|pin| {
            let mut dirs = Utf8Path::new(dir.trim_start_matches("./")).ancestors();
            dirs.find_map(|dir| pin(&|name| read(dir.join(name).as_str())))
        });
        let numbers = dotted(pinned.as_deref().unwrap_or(self.default));
        let colon = if self.name.contains(':') { "" } else { ":" };
        format!("{}{colon}{}", self.name, numbers)
    }
}

pub fn dotted(version: &[u32]) -> String {
    version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

pub fn toml_string(text: &str, keys: &[&str]) -> Option<String> {
    Some(lookup(&text.parse().ok()?, keys)?.as_str()?.to_owned())
}

pub fn first_word(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.split('#').next()?.split_whitespace().next())
}

/// One to three numbers. Only numbers ever reach an image's name.
pub fn version(text: &str) -> Option<Version> {
    let parts = text.trim().trim_start_matches('v').split('.');
    let parts = parts.take_while(|part| !matches!(*part, "x" | "X" | "*"));
    let numbers: Version = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (1..=3).contains(&numbers.len()).then_some(numbers)
}

/// The first release series whose newest release an npm, Poetry or PEP 440 range admits.
pub fn first_in_range(series: &[&[u32]], range: &str) -> Option<Version> {
    let admits = |series: &[u32], alternative: &str| {
        let alternative = match alternative.split_once(" - ") {
            Some((low, high)) => format!(">={low} <={high}"),
            None => alternative.to_owned(),
        };
        let mut operator = String::new();
        alternative.split([',', ' ']).all(|word| {
            let number = word.trim_start_matches(|c| "<>=!~^".contains(c));
            operator.push_str(&word[..word.len() - number.len()]);
            if number.is_empty() {
                return true;
            }
            let operator = std::mem::take(&mut operator);
            version(number).is_none_or(|bound| satisfies(series, &operator, &bound))
        })
    };
    let found = series.iter().find(|series| range.split("||").any(|part| admits(series, part)));
    found.map(|series| series.to_vec())
}

fn satisfies(series: &[u32], operator: &str, bound: &[u32]) -> bool {
    let shared = series.len().min(bound.len());
    let order = series[..shared].cmp(&bound[..shared]);
    let agrees_on = |count: usize| series.iter().zip(bound).take(count).all(|(a, b)| a == b);
    match operator {
        ">=" => order.is_ge(),
        ">" => order.is_gt() || (order.is_eq() && bound.len() != series.len()),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "!=" => order.is_ne() || bound.len() > series.len(),
        "^" => order.is_ge() && agrees_on(1),
        "~" => order.is_ge() && agrees_on(bound.len().min(2)),
        "~=" => order.is_ge() && agrees_on(bound.len() - 1),
        _ => order.is_eq(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::{go, node, python, rust};
    use proptest::prelude::*;

    const RUST: &Image = &rust::DESCRIPTION.image;
    const PYTHON: &Image = &python::DESCRIPTION.image;
    const NODE: &Image = &node::DESCRIPTION.image;
    const GO: &Image = &go::DESCRIPTION.image;

    fn image(ecosystem: &Image, file: &str, text: &str) -> String {
        ecosystem.pinned(&|path| if path == file { Some(text.to_owned()) } else { None }, "a/b")
    }

    #[test]
    fn the_nearest_pin_chooses_the_version() {
        for (ecosystem, file, text, expected) in [
            (RUST, "rust-toolchain", "1.80.1\n", "rust:1.80.1"),
            (RUST, "a/rust-toolchain.toml", "[toolchain]\nchannel = '1.75'", "rust:1.75"),
            (RUST, "rust-toolchain", "nightly-2024-01-01", "rust:1"),
            (RUST, "c/rust-toolchain", "1.70", "rust:1"),
            (PYTHON, "a/b/.python-version", "# ours\n3.11.7\n3.9", "python:3.11.7"),
            (PYTHON, ".python-version", "my-env", "python:3.13"),
            (NODE, ".nvmrc", "v20.11.0", "node:20.11.0"),
            (NODE, ".nvmrc", "lts/Iron", "node:20"),
            (NODE, ".node-version", "../evil:1", "node:22"),
            (NODE, "package.json", r#"{"engines":{"node":"18.x"}}"#, "node:18"),
            (GO, "go.mod", "module m\ngo 1.22.3 // why\n", "golang:1.22"),
            (GO, "go.mod", "go 1.21\ntoolchain go1.23.4\n", "golang:1.23"),
            (GO, "go.mod", "go 1.13\n", "golang:1"),
        ] {
            assert_eq!(image(ecosystem, file, text), expected, "{file}: {text}");
        }
    }

    #[test]
    fn a_range_gets_the_default_or_the_nearest_that_fits() {
        for (range, expected) in [
            (">=3.8", "3.13"),
            (">= 3.9, < 3.12", "3.11"),
            (">=3.14", "3.14"),
            ("~=3.10.2", "3.10"),
            ("~=3.10", "3.13"),
            ("==3.9.*", "3.9"),
            (">=3.8,!=3.13.*,<4", "3.12"),
        ] {
            let manifest = format!("[project]\nrequires-python = '{range}'");
            assert_eq!(image(PYTHON, "pyproject.toml", &manifest), format!("python:{expected}"));
        }
        for (range, expected) in
            [(">=14", 22), ("^18.17 || ^20.3", 20), (">22", 24), ("14 - 18", 18), ("*", 22)]
        {
            let manifest = format!(r#"{{"engines":{{"node":"{range}"}}}}"#);
            assert_eq!(image(NODE, "package.json", &manifest), format!("node:{expected}"));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn a_pin_only_ever_chooses_a_number(text in "(go )?[0-9v./:@a-c +-]{0,12}") {
            for (ecosystem, name) in [(RUST, "rust"), (PYTHON, "python"), (NODE, "node"), (GO, "golang")] {
                let image = ecosystem.pinned(&|_| Some(text.clone()), "");
                let tag = image.strip_prefix(&format!("{name}:")).unwrap();
                prop_assert!(tag.split('.').all(|part| part.parse::<u32>().is_ok()), "{}", image);
            }
        }
    }
}
