//! Puts a CLI into the guest: the host's own program, or a pinned Linux package.
//!
//! Either way the guest sees a directory in our cache that holds nothing else.

use super::tool::{Tool, on_path};
use crate::boundary::RunDir;
use crate::config::cache;
use crate::exit::cannot_observe;
use crate::lab::{GuestSpec, Sandbox};
use crate::model::Isolation;
use crate::model::event::status;
use crate::text::{digest, one_line, quote};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

const CACHE: &str = "clis-v1";
const PINS: &str = include_str!("pins.txt");
/// What Codex looks for, from the directory of its program. Without the first, no command runs.
const CODEX_COMPANIONS: &[&str] = &[
    "codex-code-mode-host",
    "../codex-package.json",
    "../codex-path/rg",
    "../codex-resources/bwrap",
];

/// Mounts the tool, and returns the `sh` line that puts it on the guest's PATH.
pub fn provide(tool: Tool, sandbox: &Sandbox, spec: &mut GuestSpec) -> Result<String> {
    let (dir, bin) = match sandbox.backend.isolation() {
        Isolation::None => return tool.program().map(|_| String::new()),
        Isolation::Namespace => match native(tool, &tool.program()?) {
            Some(program) => linked(tool.name(), &program)?,
            None => pinned(tool, "", sandbox.run_dir)?,
        },
        Isolation::Microvm => pinned(tool, &spec.image, sandbox.run_dir)?,
    };
    Ok(mount(spec, tool.name(), dir, &bin))
}

/// The same for the host's gh, which only the namespace backend can use.
pub fn provide_gh(sandbox: &Sandbox, spec: &mut GuestSpec) -> Result<String> {
    let program = on_path("gh").and_then(|program| program.canonicalize_utf8().ok());
    match program.filter(|program| !program.starts_with("/usr")) {
        Some(program) if sandbox.backend.isolation() == Isolation::Namespace => {
            let (dir, bin) = linked("gh", &program)?;
            Ok(mount(spec, "gh", dir, &bin))
        }
        _ => Ok(String::new()),
    }
}

fn mount(spec: &mut GuestSpec, name: &str, dir: Utf8PathBuf, bin: &str) -> String {
    spec.tools.push((name.into(), dir));
    format!("export PATH=\"$OBSERVE_TOOLS\"/{name}/{}:\"$PATH\"\n", quote(bin))
}

/// The program that does the work. npm installs a launcher in front of it, and a version
/// manager a shim; `None` if it cannot be found behind those.
fn native(tool: Tool, on_path: &Utf8Path) -> Option<Utf8PathBuf> {
    let program = on_path.canonicalize_utf8().ok()?;
    let is_shim = on_path.parent()?.ends_with("shims") || program.as_str().ends_with("-shim");
    let modules = program.ancestors().find(|dir| dir.ends_with("node_modules"));
    let modules = match modules {
        Some(modules) if !is_elf(&program) => modules,
        _ if is_shim => return None,
        _ => return Some(program),
    };
    let (modules, arch) = (glob::Pattern::escape(modules.as_str()), arch());
    let packages = [format!("{modules}/@*/{tool}*/node_modules"), modules];
    let patterns = packages.iter().flat_map(|parent| {
        let package = format!("{parent}/@*/{tool}*-linux-{arch}");
        [format!("{package}/{tool}"), format!("{package}/vendor/*/*/{tool}")]
    });
    let found = patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten();
    found.filter_map(|path| Utf8PathBuf::try_from(path).ok()).find(|path| is_elf(path))
}

fn is_elf(path: &Utf8Path) -> bool {
    let mut magic = [0; 4];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

/// A directory with the program as `bin/NAME`, hard-linked where that is possible.
fn linked(name: &str, program: &Utf8Path) -> Result<(Utf8PathBuf, String)> {
    let found = program.metadata().with_context(|| format!("cannot read {program}"))?;
    let version =
        digest(format!("{program} {} {} {}", found.len(), found.mtime(), found.mtime_nsec()));
    let dir = cached(&format!("{name}-{}", &version[..16]), |dir| {
        let bin = dir.join("bin");
        link_or_copy(program, &bin.join(name))?;
        for companion in CODEX_COMPANIONS {
            let from = program.with_file_name(companion);
            if name == Tool::Codex.name() && from.is_file() {
                link_or_copy(&from.canonicalize_utf8()?, &bin.join(companion))?;
            }
        }
        Ok(())
    })?;
    Ok((dir, "bin".into()))
}

fn link_or_copy(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    // A link shares its mode with the user's file, so one that others cannot run is copied.
    let mode = from.metadata()?.mode();
    if mode & 0o7 != mode >> 6 & 0o5 || fs::hard_link(from, to).is_err() {
        fs::copy(from, to).with_context(|| format!("cannot copy {from}"))?;
        fs::set_permissions(to, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// The pinned package for `image`, fetched by the user's npm from the registry that it knows.
fn pinned(tool: Tool, image: &str, run_dir: &RunDir) -> Result<(Utf8PathBuf, String)> {
    let Some((package, integrity)) = pin(tool, arch(), uses_musl(image)) else {
        let cause = format!("there is no Linux package of {tool} for {}", arch());
        return Err(cannot_observe(cause, "use --backend namespace"));
    };
    let name = package.trim_start_matches('@').replace(['/', '@'], "-");
    let dir = cached(&name, |dir| download(package, integrity, dir, run_dir))?;
    let bin = match tool {
        Tool::Codex => format!("package/vendor/{}-unknown-linux-musl/bin", std::env::consts::ARCH),
        Tool::Claude | Tool::Copilot => "package".into(),
    };
    Ok((dir, bin))
}

fn download(package: &str, integrity: &str, dir: &Utf8Path, run_dir: &RunDir) -> Result<()> {
    let failed = |why: &str| {
        let cause = format!("cannot fetch {package} for the guest: {}", one_line(why, 400));
        cannot_observe(cause, "check that `npm view` finds that package from this machine")
    };
    let npm = on_path("npm").ok_or_else(|| {
        cannot_observe(format!("npm is needed to fetch {package} for the guest"), "install npm")
    })?;
    status(&format!("fetching {package}, once"));
    // A manifest of its own keeps npm from looking for a project, and its settings, further up.
    let scratch = run_dir.subdir("npm")?;
    fs::write(scratch.join("package.json"), "{}")?;
    let run = |command: duct::Expression| -> Result<Vec<u8>> {
        let command =
            command.dir(&scratch).stdin_null().stdout_capture().stderr_capture().unchecked();
        let child = run_dir.start(&command)?;
        let output = child.wait()?.clone();
        run_dir.end(&child, std::time::Duration::ZERO);
        if !output.status.success() {
            return Err(failed(&String::from_utf8_lossy(&output.stderr)));
        }
        Ok(output.stdout)
    };
    let listing =
        run(duct::cmd!(npm.as_std_path(), "pack", "--json", "--ignore-scripts", package))?;
    let listing: serde_json::Value = serde_json::from_slice(&listing).unwrap_or_default();
    // npm computes this from the bytes that it saved.
    if listing[0]["integrity"] != integrity {
        return Err(failed("its checksum is not the pinned one"));
    }
    let archive =
        scratch.read_dir_utf8()?.flatten().find(|file| file.file_name().ends_with(".tgz"));
    let archive = archive.ok_or_else(|| failed("npm saved no archive"))?.into_path();
    run(duct::cmd!("tar", "-xzf", &archive, "--no-same-owner", "-C", dir))?;
    run(duct::cmd!("chmod", "-R", "a+rX", dir))?;
    Ok(fs::remove_file(archive)?)
}

/// The cache's directory `name`. `fill` makes it if need be, and it appears whole or not at all.
fn cached(name: &str, fill: impl FnOnce(&Utf8Path) -> Result<()>) -> Result<Utf8PathBuf> {
    let parent = cache::dir(CACHE)?;
    let dir = parent.join(name);
    if !dir.is_dir() {
        let draft = tempfile::tempdir_in(&parent)?;
        let path = Utf8Path::from_path(draft.path()).context("the cache's path is not UTF-8")?;
        fill(path)?;
        open_directories(path)?;
        // Another run may have got there first.
        if let Err(error) = fs::rename(path, &dir) {
            anyhow::ensure!(dir.is_dir(), "cannot create {dir}: {error}");
        }
    }
    Ok(dir.canonicalize_utf8()?)
}

/// Lets a guest with another uid into `dir` and below, whatever the umask is.
pub fn open_directories(dir: &Utf8Path) -> Result<()> {
    fs::set_permissions(dir, fs::Permissions::from_mode(0o755))?;
    for entry in dir.read_dir_utf8()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            open_directories(entry.path())?;
        }
    }
    Ok(())
}

/// A package and its integrity. A tool with no build for musl is linked statically.
fn pin(tool: Tool, arch: &str, musl: bool) -> Option<(&'static str, &'static str)> {
    let find = |platform: &str| {
        PINS.lines()
            .find_map(|line| line.strip_prefix(&format!("{tool} {platform} "))?.split_once(' '))
    };
    match find(&format!("{arch}-musl")) {
        Some(pin) if musl => Some(pin),
        _ => find(arch),
    }
}

fn uses_musl(image: &str) -> bool {
    let dir = Utf8Path::new(image);
    if dir.is_dir() { dir.join("etc/alpine-release").exists() } else { image.contains("alpine") }
}

/// As npm names it. A guest has the host's architecture.
fn arch() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_has_a_package_for_every_guest() {
        for tool in [Tool::Claude, Tool::Codex, Tool::Copilot] {
            for (arch, musl) in [("x64", false), ("x64", true), ("arm64", false), ("arm64", true)] {
                let (package, integrity) = pin(tool, arch, musl).unwrap();
                assert!(package.contains(arch) && integrity.starts_with("sha512-"));
                assert_eq!(package.contains("musl"), musl && tool != Tool::Codex);
            }
        }
    }

    #[test]
    fn the_program_behind_an_npm_launcher_is_found() {
        let temp = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(temp.path()).unwrap().canonicalize_utf8().unwrap();
        let package = root.join("node_modules/@openai/codex");
        let launcher = package.join("bin/codex.js");
        let program =
            package.join(format!("node_modules/@openai/codex-linux-{}/vendor/t/bin/codex", arch()));
        let write = |path: &Utf8Path, content: &str| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        };
        write(&launcher, "#!/usr/bin/env node");
        assert_eq!(native(Tool::Codex, &launcher), None);
        write(&program, "\x7fELF");
        assert_eq!(native(Tool::Codex, &launcher), Some(program));
    }
}
