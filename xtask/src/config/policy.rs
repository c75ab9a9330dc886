//! What a config file lets a guest do: its `[sandbox]` table, its images and `refresh`, term by term.

use super::file::ConfigFile;
use super::hosts::HostRule;
use super::variables::var;
use std::collections::BTreeSet;
use std::fmt;
use toml::Value;

const SUITE_IMAGE: &str = "suite image";
const ARCHIVE_ENDINGS: [&str; 3] = [".tar", ".tar.gz", ".tgz"];

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub terms: Vec<Term>,
    /// All of it, which is what an approval is for.
    pub text: String,
}

/// One setting, or one entry of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    key: String,
    value: Value,
}

/// Something of the user's that a term gives to the change's code.
#[derive(Debug, PartialEq)]
pub enum Handover {
    Variable(String),
    Credentials,
    Address(HostRule),
    Files,
    Machine,
}

impl Policy {
    pub fn of(config: &ConfigFile) -> Self {
        let mut text = toml::to_string(&config.sandbox).unwrap_or_default();
        let mut terms = Vec::new();
        for (key, value) in toml::Table::try_from(&config.sandbox).unwrap_or_default() {
            let values = match value {
                // The order of the backends is part of their meaning.
                Value::Array(all) if key != "backends" => {
                    all.into_iter().map(|entry| Value::Array(vec![entry])).collect()
                }
                single => vec![single],
            };
            terms.extend(values.into_iter().map(|value| Term { key: key.clone(), value }));
        }
        for image in BTreeSet::from_iter(config.suites.iter().flat_map(|suite| &suite.image)) {
            text += &format!("{SUITE_IMAGE} = {image:?}\n");
            terms.push(Term { key: SUITE_IMAGE.into(), value: image.as_str().into() });
        }
        // It lets any base write what later runs start from.
        if config.cache.refresh == Some(true) {
            text += "cache.refresh = true\n";
            terms.push(Term { key: "cache.refresh".into(), value: true.into() });
        }
        Self { terms, text }
    }

    pub fn has(&self, term: &Term) -> bool {
        self.terms.contains(term)
    }
}

impl Term {
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn handover(&self) -> Option<Handover> {
        let text = self.value.get(0).unwrap_or(&self.value).as_str().unwrap_or_default().trim();
        match self.key() {
            "env" => var(text).map(|_| Handover::Variable(text.into())),
            "dispatcher" => Some(Handover::Credentials),
            "allow_hosts" => text.parse().ok().filter(HostRule::is_nearby).map(Handover::Address),
            "image" | SUITE_IMAGE => is_local_image(text).then_some(Handover::Files),
            "enabled" => (self.value.as_bool() == Some(false)).then_some(Handover::Machine),
            _ => None,
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} = {}", self.key, self.value)
    }
}

impl fmt::Display for Handover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Variable(_) => "gives the tests your value of this variable",
            Self::Credentials => "gives this script your logins, beside the tests",
            Self::Address(_) => "lets the tests reach this machine or its network",
            Self::Files => "gives the tests these files of yours",
            Self::Machine => "runs the tests on this machine, with no sandbox",
        })
    }
}

/// Whether an image's name is a path on this machine, and no registry's reference.
pub fn is_local_image(name: &str) -> bool {
    name.starts_with(['/', '.']) || ARCHIVE_ENDINGS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(text: &str) -> Policy {
        Policy::of(&ConfigFile::parse(text).unwrap())
    }

    #[test]
    fn only_what_widens_a_guest_s_reach_is_policy() {
        assert_eq!(policy("[[suite]]\ntest = 'make check'").terms, []);
        let [off, on] = ["false", "true"].map(|it| policy(&format!("cache.refresh = {it}")).terms);
        assert_eq!((off.len(), on.len()), (0, 1));
        let plain = policy("sandbox.backends = ['smolvm']");
        assert_eq!(policy("sandbox.backends = [' SmolVM']").terms, plain.terms);
        let terms = policy("sandbox.packages = ['a', 'b']\n[[suite]]\nimage = 'c'").terms;
        let lines: Vec<String> = terms.iter().map(Term::to_string).collect();
        assert_eq!(lines, [r#"packages = ["a"]"#, r#"packages = ["b"]"#, r#"suite image = "c""#]);
    }

    #[test]
    fn what_is_the_user_s_is_told_from_what_is_public() {
        for (setting, hands_over) in [
            ("env = [' PATH ']", true),
            ("env = ['NOBODY_SETS_THIS']", false),
            ("dispatcher = 'ci/run'", true),
            ("enabled = false", true),
            ("enabled = true", false),
            ("image = ' /'", true),
            ("image = '../..'", true),
            ("image = 'backups/home.tgz'", true),
            ("image = 'rust:1'", false),
            ("allow_hosts = ['127.0.0.1:5432']", true),
            ("allow_hosts = ['assets.example.com']", false),
            ("memory_mib = 1", false),
        ] {
            let term = &policy(&format!("[sandbox]\n{setting}")).terms[0];
            assert_eq!(term.handover().is_some(), hands_over, "{setting}");
        }
    }
}
