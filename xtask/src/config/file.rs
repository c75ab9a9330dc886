//! `.cargo/observe.toml`.

use super::hosts::HostRule;
use super::variables::is_variable_name;
use crate::exit::usage;
use crate::text::{decode, one_line};
use anyhow::Result;
use camino::{Utf8Component, Utf8Path};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::num::NonZeroU32;

pub const PATH: &str = ".cargo/observe.toml";
const MAX_BYTES: u64 = 1 << 20;
const HINT: &str = "correct the file; docs/configuration.md lists every key";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub sandbox: SandboxConfig,
    pub evidence: EvidenceConfig,
    pub cache: CacheConfig,
    #[serde(rename = "suite")]
    pub suites: Vec<SuiteConfig>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub enabled: Option<bool>,
    pub backends: Option<Vec<BackendName>>,
    pub allow_hosts: Option<Vec<String>>,
    pub env: Option<Vec<String>>,
    pub image: Option<String>,
    pub packages: Option<Vec<String>>,
    pub cpus: Option<NonZeroU32>,
    pub memory_mib: Option<NonZeroU32>,
    pub disk_mib: Option<NonZeroU32>,
    pub timeout_secs: Option<NonZeroU32>,
    pub dispatcher: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvidenceConfig {
    pub reruns: Option<u32>,
    pub budget_secs: Option<NonZeroU32>,
    pub hang_secs: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CacheConfig {
    pub refresh: Option<bool>,
    pub max_mib: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SuiteConfig {
    pub name: Option<String>,
    pub dir: Option<String>,
    pub runner: Option<String>,
    pub image: Option<String>,
    pub setup: Option<String>,
    pub test: Option<String>,
    pub junit: Option<String>,
    pub paths: Vec<String>,
    pub services: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum BackendName {
    /// A microVM with its own kernel
    Smolvm,
    /// Linux namespaces: nothing to install, but the kernel is shared
    Namespace,
}

impl TryFrom<String> for BackendName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        clap::ValueEnum::from_str(name.trim(), true)
            .map_err(|_| format!("unknown backend `{name}`, expected `smolvm` or `namespace`"))
    }
}

impl ConfigFile {
    /// Only the default file may be absent.
    pub fn load(path: &Utf8Path, required: bool) -> Result<Self> {
        let unreadable =
            |why: String| usage(format!("cannot read {path}: {why}"), "check the path");
        match std::fs::metadata(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !required => {
                return Ok(Self::default());
            }
            Ok(found) if found.len() > MAX_BYTES => return Err(unreadable("over 1 MiB".into())),
            _ => {}
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
            .map_err(|error| unreadable(error.to_string()))?;
        Self::read(&decode(&bytes), path.as_str())
    }

    /// `name` is what an error calls the file.
    pub fn read(text: &str, name: &str) -> Result<Self> {
        Self::parse(text).map_err(|why| usage(format!("{name}: {why}"), HINT))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        // The parser's own message quotes the line, and this path may be a link to a secret.
        let config: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!("line {line}: {}", one_line(error.message(), 400))
        })?;
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<(), String> {
        if self.sandbox.backends.as_ref().is_some_and(Vec::is_empty) {
            return Err("`backends` is empty".into());
        }
        for host in self.sandbox.allow_hosts.iter().flatten() {
            host.parse::<HostRule>()?;
        }
        let suite_names = self.suites.iter().flat_map(|suite| suite.env.keys().map(String::as_str));
        let mut names =
            self.sandbox.env.iter().flatten().map(|name| name.trim()).chain(suite_names);
        if let Some(name) = names.find(|name| !is_variable_name(name)) {
            return Err(format!("`{name}` in `env` is not a variable name"));
        }
        let mut seen = BTreeSet::new();
        for suite in &self.suites {
            suite.validate()?;
            if let Some(name) = suite.name.as_ref().filter(|name| !seen.insert(*name)) {
                return Err(format!("two suites are named `{name}`"));
            }
        }
        Ok(())
    }
}

impl SuiteConfig {
    fn validate(&self) -> Result<(), String> {
        let stays_inside = |part| matches!(part, Utf8Component::Normal(_) | Utf8Component::CurDir);
        if let Some(dir) = &self.dir
            && !Utf8Path::new(dir.trim()).components().all(stays_inside)
        {
            return Err(format!("`dir = {dir:?}` leaves the repository"));
        }
        if self.name.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err("a suite's `name` is empty".into());
        }
        for pattern in &self.paths {
            glob::Pattern::new(pattern)
                .map_err(|error| format!("`{pattern}` in `paths`: {error}"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            ("[sandbox]\nenable = true", "line 2: unknown field `enable`"),
            ("[sandbox]\nbackends = ['docker']", "unknown backend `docker`"),
            ("[sandbox]\nbackends = []", "`backends` is empty"),
            ("[sandbox]\ncpus = 0", "line 2"),
            ("[sandbox]\nallow_hosts = ['*']", "`*` is not a host"),
            ("[sandbox]\nenv = ['A=b']", "not a variable name"),
            ("[[suite]]\ndir = '../x'", "leaves the repository"),
            ("[[suite]]\nname = 'a'\n[[suite]]\nname = 'a'", "two suites"),
        ] {
            let error = ConfigFile::parse(text).unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }

    #[test]
    fn a_syntax_error_does_not_quote_the_file() {
        assert!(!ConfigFile::parse("token made-up-value").unwrap_err().contains("made-up-value"));
    }
}
