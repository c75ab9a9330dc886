//! Our environment variables.

use crate::exit::usage;
use crate::text::{hide, secrets_in};
use anyhow::Result;
use percent_encoding::percent_decode_str;
use std::path::Path;
use zeroize::Zeroizing;

const CI_SERVICES: &str = "GITHUB_ACTIONS GITLAB_CI JENKINS_URL BUILDKITE CIRCLECI TRAVIS TF_BUILD \
    TEAMCITY_VERSION BITBUCKET_BUILD_NUMBER CODEBUILD_BUILD_ID DRONE APPVEYOR";

/// A variable's value without stray spaces. Empty counts as unset.
pub fn var(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn is_ci() -> bool {
    std::env::var("CI").as_deref() == Ok("true")
}

/// People set `CI` on their own machines too, so a service's own variable has to agree.
pub fn is_ci_runner() -> bool {
    is_ci() && CI_SERVICES.split(' ').any(|name| var(name).is_some())
}

/// A variable that turns something on or off.
pub fn switch(name: &str) -> Result<Option<bool>> {
    match var(name).map(|value| value.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("1" | "true" | "yes" | "on") => Ok(Some(true)),
        Some("0" | "false" | "no" | "off") => Ok(Some(false)),
        Some(other) => Err(usage(format!("{name} is `{other}`"), "set it to 1 or 0")),
    }
}

/// A variable that holds a count or a size.
pub fn number(name: &str) -> Result<Option<u32>> {
    let parse = |value: String| match value.parse::<u32>() {
        Ok(number) if number > 0 => Ok(number),
        _ => Err(usage(format!("{name} is `{value}`"), "set it to a whole number above 0")),
    };
    var(name).map(parse).transpose()
}

/// Whether `sh` accepts this as a variable's name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The secret parts of a variable. The place of a key's file, or of an agent's socket, is none.
pub fn secrets_of<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let is_place = value.starts_with('/') && Path::new(value).exists();
    if is_place { Vec::new() } else { secrets_in(name, value) }
}

/// Each of them as it is written, and as a URL's reader would decode it.
fn spellings(name: &str, value: &str) -> Vec<Zeroizing<String>> {
    let decoded = |secret: &str| percent_decode_str(secret).decode_utf8_lossy().into_owned();
    let both = secrets_of(name, value).into_iter().flat_map(|it| [it.to_owned(), decoded(it)]);
    both.map(Zeroizing::new).collect()
}

/// Masks them in all later output.
pub fn hide_secrets_of(name: &str, value: &str) {
    spellings(name, value).iter().for_each(|secret| hide(secret));
}

/// Those of every variable of this process.
pub fn secrets_in_environment() -> Vec<Zeroizing<String>> {
    let of = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        spellings(&name.to_string_lossy(), &Zeroizing::new(value.to_string_lossy().into_owned()))
    };
    std::env::vars_os().flat_map(of).collect()
}

/// Variables that hold, or lead to, a token or key that this tool or its CLIs use.
pub fn is_our_credential(name: &str) -> bool {
    const PREFIXES: &str = "ANTHROPIC_ CLAUDE_ OPENAI_ AZURE_OPENAI_ CODEX_ COPILOT_ METRICSAI_ \
        AWS_BEARER_TOKEN_ ACTIONS_ID_TOKEN_ ACTIONS_RUNTIME_";
    const NAMES: &str = "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN \
        AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN GOOGLE_APPLICATION_CREDENTIALS";
    NAMES.split(' ').any(|known| known == name)
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}
