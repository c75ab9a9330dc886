//! A snapshot of the environment, so that what is made from it can be tested as a function.

use crate::config::is_our_credential;
use crate::text::{hide, url_logins};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;
use zeroize::Zeroizing;

pub type Env = BTreeMap<String, Zeroizing<String>>;

#[derive(Clone, Default)]
pub struct Vars(pub Env);

impl Vars {
    pub fn of_process() -> Self {
        let pairs = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, Zeroizing::new(value.into_string().ok()?)))
        });
        Self(pairs.filter(|(_, value)| !value.trim().is_empty()).collect())
    }

    #[cfg(test)]
    pub fn of(pairs: &[(&str, &str)]) -> Self {
        Self(pairs.iter().map(|&(name, value)| (name.into(), value.to_owned().into())).collect())
    }

    /// A setting, without stray spaces.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        let value = self.get(name).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "1" | "true" | "yes" | "on")
    }

    /// Those of `names` that are set, exactly as they are. A final `*` matches any ending.
    pub fn pick(&self, names: &[&str]) -> Env {
        let matches = |name: &str, wanted: &str| {
            wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start))
        };
        let is_wanted = |name: &str| {
            crate::config::is_variable_name(name) && names.iter().any(|w| matches(name, w))
        };
        let wanted = self.0.iter().filter(|(name, _)| is_wanted(name));
        wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The directory that `name` holds, or else `default` under HOME.
    pub fn dir(&self, name: &str, default: &str) -> Option<Utf8PathBuf> {
        let in_home = || Some(Utf8PathBuf::from(self.get("HOME")?).join(default));
        self.get(name).map(Utf8PathBuf::from).or_else(in_home)
    }

    /// Masks every key of ours, whether or not this run uses it.
    pub fn hide_secrets(&self) {
        for (name, value) in &self.0 {
            if is_our_credential(name)
                || name.starts_with("AI_REVIEW_")
                || name.starts_with("AI_SUITE_")
            {
                hide_in(name, value);
            }
        }
    }
}

/// Whether a variable's value is a credential, as opposed to a setting.
pub fn is_secret(name: &str) -> bool {
    const WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADER", "HEADERS"];
    name == "METRICSAI_WEBHOOK_URL" || name.split('_').any(|word| WORDS.contains(&word))
}

/// Masks the secret parts of a variable: all of it, each header's value, or a URL's password.
pub fn hide_in(name: &str, value: &str) {
    if is_secret(name) {
        hide(value);
    }
    if name.contains("HEADER") {
        header_lines(value)
            .filter_map(|header| header.split([':', ' ']).next_back())
            .for_each(hide);
    }
    url_logins(value).for_each(hide);
}

pub fn header_lines(list: &str) -> impl Iterator<Item = &str> {
    list.lines().flat_map(|line| line.split("\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::masked;

    #[test]
    fn keys_are_masked_and_settings_are_not() {
        Vars::of(&[
            ("ANTHROPIC_API_KEY", "made-up-vars-key"),
            ("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: Bearer made-up-vars-header"),
            ("OPENAI_BASE_URL", "https://me:made-up-vars-password@gateway.test/v1"),
            ("ANTHROPIC_MODEL", "vars-model"),
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "3200017"),
        ])
        .hide_secrets();
        let shown = "made-up-vars-key made-up-vars-header made-up-vars-password vars-model 3200017";
        assert_eq!(masked(shown), "*** *** *** vars-model 3200017");
    }
}
