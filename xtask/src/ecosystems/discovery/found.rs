//! One ecosystem's answer. Every URL passes through here and loses its login and its tokens.

use crate::config::{HostRule, endpoint_of, is_local_address, secrets_in_environment};
use crate::text::{hide, path_tokens};
use camino::Utf8PathBuf;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Takes the place of a token in a path. With no URL at all, a tool would turn to its public
/// registry, and ask that for private names.
const WITHHELD: &str = "token-withheld";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Found {
    pub hosts: BTreeSet<String>,
    pub env: BTreeMap<String, String>,
    pub home_files: BTreeMap<String, String>,
    /// Files of certificates that the tools are told to trust.
    pub authorities: Vec<Utf8PathBuf>,
    pub directories: Vec<Utf8PathBuf>,
    /// The URLs that have lost a token from their path.
    pub withheld: BTreeSet<String>,
    /// Why the answer is incomplete. Such an answer is not remembered.
    pub problem: Option<String>,
}

impl Found {
    /// Lets the guest reach a URL or local directory, and returns it as the guest may see it.
    pub fn admit(&mut self, location: &str) -> String {
        let location = without_login(location);
        let path = location.split_once("file://").map_or(location.as_str(), |(_, path)| path);
        if path.starts_with('/') {
            self.directories.push(percent_decode_str(path).decode_utf8_lossy().into_owned().into());
        }
        self.admit_server(&location);
        if location.contains(WITHHELD) {
            self.withheld.insert(location.trim_end_matches('/').into());
        }
        location
    }

    /// For a URL that a registry names: unlike the user's settings, it never opens a directory.
    pub fn admit_server(&mut self, url: &str) {
        let rule = endpoint_of(&without_login(url)).filter(|rule| !needs_listing(rule));
        self.hosts.extend(rule.map(|rule| rule.to_string()));
    }

    pub fn admit_servers(&mut self, urls: &[impl AsRef<str>]) {
        for url in urls {
            self.admit_server(url.as_ref());
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.into(), value.into());
    }

    pub fn write(&mut self, path: &str, content: String) {
        if !content.is_empty() {
            self.home_files.insert(path.into(), content);
        }
    }
}

/// Drops the user, the password, the query and any token in the path.
pub fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.trim().split_once("://") else { return url.trim().to_owned() };
    // People leave `/` unescaped in passwords, and a parser would take those for a path. So the
    // login ends at the last `@` that does not start a path segment, as an npm scope does.
    let ends_login = |&(at, _): &(usize, &str)| !rest[..at].ends_with('/');
    let before_query = |&(at, _): &(usize, &str)| {
        !rest[..at].split_once('/').is_some_and(|(_, path)| path.contains('?'))
    };
    let login = rest.rmatch_indices('@').filter(ends_login).find(before_query);
    let keeps_user =
        |at: usize| scheme == "file" || (scheme.ends_with("ssh") && &rest[..at] == "git");
    let rest = login.filter(|&(at, _)| !keeps_user(at)).map_or(rest, |(at, _)| &rest[at + 1..]);
    let url = format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default());
    // A tool's settings may take the token from a variable, whose name then gives it away.
    let known = secrets_in_environment();
    let is_known = |part: &&str| part.len() >= 6 && known.iter().any(|it| it.as_str() == *part);
    let named = url.split('/').skip(3).filter(|part| scheme != "file" && is_known(part));
    let tokens = path_tokens(&url).into_iter().chain(named).filter(|token| *token != WITHHELD);
    tokens.inspect(|token| hide(token)).fold(url.clone(), |url, token| url.replace(token, WITHHELD))
}

/// The host's own services are reachable only when the user lists them.
fn needs_listing(rule: &HostRule) -> bool {
    rule.address().is_some_and(is_local_address) || rule.host == "localhost"
}
