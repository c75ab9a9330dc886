//! The default image of a microVM. These official images are Debian with git and a C compiler.

use super::Ecosystem;
use crate::change::Tree;

const GENERAL: &str = "buildpack-deps:bookworm";
/// In order of preference, for a project that only gives a range.
const PYTHONS: &[&[u32]] =
    &[&[3, 13], &[3, 12], &[3, 14], &[3, 11], &[3, 10], &[3, 9], &[3, 8], &[3, 7], &[3, 15]];
const NODES: &[&[u32]] = &[&[22], &[24], &[20], &[26], &[18], &[16], &[14], &[25], &[23], &[21]];
/// Before this release, the `go` line of go.mod names a language level and no toolchain.
const FIRST_PINNING_GO: &[u32] = &[1, 21];

type Version = Vec<u32>;
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The image for a project in `dir`. A toolchain pin in the tree chooses only its version.
pub fn default_image(ecosystem: Option<Ecosystem>, tree: &Tree, dir: &str) -> String {
    image_for(ecosystem, &|path| tree.read(path), dir)
}

fn image_for(ecosystem: Option<Ecosystem>, read: Read, dir: &str) -> String {
    let nearest = |pin: fn(Read) -> Option<Version>| {
        let dirs = camino::Utf8Path::new(dir.trim_start_matches("./")).ancestors();
        dirs.into_iter().find_map(|dir| pin(&|name| read(dir.join(name).as_str())))
    };
    let (name, pinned, default): (_, _, &[u32]) = match ecosystem {
        None => return GENERAL.into(),
        Some(Ecosystem::Rust) => ("rust", nearest(rust_pin), &[1]),
        Some(Ecosystem::Go) => ("golang", nearest(go_pin), &[1]),
        Some(Ecosystem::Node) => ("node", nearest(node_pin).or_else(|| nearest(engines)), NODES[0]),
        Some(Ecosystem::Python) => {
            ("python", nearest(python_pin).or_else(|| nearest(requires_python)), PYTHONS[0])
        }
    };
    let numbers = pinned.as_deref().unwrap_or(default).iter().map(u32::to_string);
    format!("{name}:{}", numbers.collect::<Vec<_>>().join("."))
}

fn rust_pin(read: Read) -> Option<Version> {
    let text = read("rust-toolchain").or_else(|| read("rust-toolchain.toml"))?;
    let channel = toml_string(&text, &["toolchain", "channel"]).unwrap_or(text);
    version(channel.trim().split('-').next()?).filter(|version| version[0] == 1)
}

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

fn node_pin(read: Read) -> Option<Version> {
    let text = read(".nvmrc").or_else(|| read(".node-version"))?;
    let word = first_word(&text)?.to_lowercase();
    let releases = [("gallium", 16), ("hydrogen", 18), ("iron", 20), ("jod", 22), ("krypton", 24)];
    let named = releases.iter().find(|(name, _)| word.strip_prefix("lts/") == Some(name));
    named.map(|&(_, major)| vec![major]).or_else(|| version(&word))
}

fn engines(read: Read) -> Option<Version> {
    let manifest: serde_json::Value = serde_json::from_str(&read("package.json")?).ok()?;
    let range = manifest["engines"]["node"].as_str()?;
    version(range).or_else(|| first_in_range(NODES, range))
}

fn go_pin(read: Read) -> Option<Version> {
    let text = read("go.work").or_else(|| read("go.mod"))?;
    let directive = |name: &str| {
        let rest = text.lines().find_map(|line| line.trim().strip_prefix(name))?;
        version(first_word(rest)?)
    };
    let mut pinned = directive("toolchain go").or_else(|| directive("go "))?;
    // Both lines give a minimum, and the short tag is the newest patch release.
    pinned.truncate(2);
    (pinned.as_slice() >= FIRST_PINNING_GO).then_some(pinned)
}

fn toml_string(text: &str, keys: &[&str]) -> Option<String> {
    let table = toml::Value::Table(text.parse().ok()?);
    Some(keys.iter().try_fold(&table, |value, key| value.get(key))?.as_str()?.to_owned())
}

fn first_word(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.split('#').next()?.split_whitespace().next())
}

/// One to three numbers. Only numbers ever reach an image's name.
fn version(text: &str) -> Option<Version> {
    let parts = text.trim().trim_start_matches('v').split('.');
    let parts = parts.take_while(|part| !matches!(*part, "x" | "X" | "*"));
    let numbers: Version = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (1..=3).contains(&numbers.len()).then_some(numbers)
}

/// The first release series whose newest release an npm, Poetry or PEP 440 range admits.
fn first_in_range(series: &[&[u32]], range: &str) -> Option<Version> {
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
        "~=" => order.is_ge() && agrees_on(bound.len() - 1),
        _ => order.is_eq(),
    }
}

#[cfg(test)]
mod tests {
    use super::Ecosystem::*;
    use super::*;
    use proptest::prelude::*;

    fn image(ecosystem: Ecosystem, file: &str, text: &str) -> String {
        image_for(Some(ecosystem), &|path| (path == file).then(|| text.to_owned()), "a/b")
    }

    #[test]
    fn the_nearest_pin_chooses_the_version() {
        for (ecosystem, file, text, expected) in [
            (Rust, "rust-toolchain", "1.80.1\n", "rust:1.80.1"),
            (Rust, "a/rust-toolchain.toml", "[toolchain]\nchannel = '1.75'", "rust:1.75"),
            (Rust, "rust-toolchain", "nightly-2024-01-01", "rust:1"),
            (Rust, "c/rust-toolchain", "1.70", "rust:1"),
            (Python, "a/b/.python-version", "# ours\n3.11.7\n3.9", "python:3.11.7"),
            (Python, ".python-version", "my-env", "python:3.13"),
            (Node, ".nvmrc", "v20.11.0", "node:20.11.0"),
            (Node, ".nvmrc", "lts/Iron", "node:20"),
            (Node, ".node-version", "../evil:1", "node:22"),
            (Node, "package.json", r#"{"engines":{"node":"18.x"}}"#, "node:18"),
            (Go, "go.mod", "module m\ngo 1.22.3 // why\n", "golang:1.22"),
            (Go, "go.mod", "go 1.21\ntoolchain go1.23.4\n", "golang:1.23"),
            (Go, "go.mod", "go 1.13\n", "golang:1"),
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
            assert_eq!(image(Python, "pyproject.toml", &manifest), format!("python:{expected}"));
        }
        for (range, expected) in
            [(">=14", 22), ("^18.17 || ^20.3", 20), (">22", 24), ("14 - 18", 18), ("*", 22)]
        {
            let manifest = format!(r#"{{"engines":{{"node":"{range}"}}}}"#);
            assert_eq!(image(Node, "package.json", &manifest), format!("node:{expected}"));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn a_pin_only_ever_chooses_a_number(text in "(go )?[0-9v./:@a-c +-]{0,12}") {
            for (ecosystem, name) in [(Rust, "rust"), (Python, "python"), (Node, "node"), (Go, "golang")] {
                let image = image_for(Some(ecosystem), &|_| Some(text.clone()), "");
                let tag = image.strip_prefix(&format!("{name}:")).unwrap();
                prop_assert!(tag.split('.').all(|part| part.parse::<u32>().is_ok()), "{}", image);
            }
        }
    }
}
