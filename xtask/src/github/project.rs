//! Which repository on which GitHub host a checkout stands for.

use super::failed;
use crate::change::Repo;
use crate::config::var;
use crate::exit::usage;
use crate::text::parse_url;
use anyhow::Result;

pub const PUBLIC_HOST: &str = "github.com";
pub const OVERRIDE: &str = "AI_REVIEW_REPO";

#[derive(Clone, Debug)]
pub struct Project {
    pub host: String,
    /// `OWNER/NAME`.
    pub slug: String,
}

impl Project {
    pub fn is(&self, other: &Self) -> bool {
        self.host == other.host && self.slug.eq_ignore_ascii_case(&other.slug)
    }

    pub fn owner(&self) -> &str {
        self.slug.split('/').next().unwrap_or_default()
    }

    /// Another repository on this host.
    pub fn sibling(&self, slug: &str) -> Option<Self> {
        Some(Self { host: self.host.clone(), slug: slug_of(slug)? })
    }
}

pub struct Remote {
    pub name: String,
    pub url: String,
    /// `None` for a path, or for a mirror with another layout.
    pub project: Option<Project>,
}

pub fn default_host() -> String {
    configured_host().unwrap_or_else(|| PUBLIC_HOST.into())
}

fn configured_host() -> Option<String> {
    let host = var("GH_HOST")?.to_lowercase();
    Some(host.trim_start_matches("https://").trim_end_matches('/').into())
}

/// Where a pull request may be, the likeliest first. Never empty.
pub fn candidates(repo: Option<&Repo>) -> Result<Vec<Project>> {
    let remotes = repo.map(remotes).unwrap_or_default();
    let mut found: Vec<Project> =
        remotes.iter().filter_map(|remote| remote.project.clone()).collect();
    if let Some(text) = var(OVERRIDE) {
        let host = found.first().map_or_else(default_host, |project| project.host.clone());
        let wrong = || usage(format!("{OVERRIDE} names no repository"), "set it to OWNER/NAME");
        return Ok(vec![named(&text, host).ok_or_else(wrong)?]);
    }
    let by_ci = ["GH_REPO", "GITHUB_REPOSITORY"].into_iter().filter_map(var);
    found.extend(by_ci.filter_map(|text| named(&text, default_host())));
    // A remote on another host may not be GitHub at all, and gh would send it an enterprise token.
    let Some(host) = found.first().map(|project| project.host.clone()) else {
        let hint = format!("set {OVERRIDE} to OWNER/NAME, and GH_HOST for an enterprise host");
        return Err(failed("no git remote names a GitHub repository", hint));
    };
    let mut distinct: Vec<Project> = Vec::new();
    for project in found {
        if project.host == host && !distinct.iter().any(|known| known.is(&project)) {
            distinct.push(project);
        }
    }
    Ok(distinct)
}

/// `origin`, then the one that `gh repo set-default` chose, then `upstream`, then the rest.
pub fn remotes(repo: &Repo) -> Vec<Remote> {
    let setting = |name: &str, key| repo.git.optional(&["config", &format!("remote.{name}.{key}")]);
    let describe = |name: &str| {
        let url = setting(name, "url")?;
        // As written, unless that is a shorthand which `insteadOf` expands.
        let expanded = || address(&repo.git.optional(&["remote", "get-url", "--", name])?);
        let written = address(&url);
        let found = written.clone().filter(|found| found.host.contains('.'));
        let project = found.or_else(expanded).or(written).map(|found| Project {
            host: configured_host().unwrap_or_else(|| api_host(&found.host, is_ssh(&url))),
            ..found
        });
        Some(Remote { name: name.into(), url, project })
    };
    let names = repo.git.optional(&["remote"]).unwrap_or_default();
    let mut remotes: Vec<Remote> = names.lines().filter_map(describe).collect();
    remotes.sort_by_cached_key(|Remote { name, .. }| {
        (name != "origin", setting(name, "gh-resolved").is_none(), name != "upstream")
    });
    remotes
}

pub fn is_ssh(url: &str) -> bool {
    url.split_once("://").is_none_or(|(scheme, _)| scheme.contains("ssh"))
}

/// People with two accounts give the host an alias in their SSH config.
fn api_host(host: &str, is_ssh: bool) -> String {
    let ask_ssh = || {
        let config = crate::config::answer_of("ssh", &["-G", "--", host], ".")?;
        config.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
    };
    let real = if is_ssh && host != PUBLIC_HOST { ask_ssh() } else { None };
    let real = real.unwrap_or(host.into());
    match real.as_str() {
        "github.com" | "www.github.com" | "ssh.github.com" => PUBLIC_HOST.into(),
        _ if host.contains('.') => host.into(),
        _ => real,
    }
}

/// `OWNER/NAME`, `HOST/OWNER/NAME` or a clone URL.
fn named(text: &str, host: String) -> Option<Project> {
    match slug_of(text) {
        Some(slug) => Some(Project { host, slug }),
        None => address(text).or_else(|| address(&format!("https://{text}"))),
    }
}

fn address(url: &str) -> Option<Project> {
    let url = if url.contains("://") {
        parse_url(url)?
    } else {
        // Git's short form, `USER@HOST:PATH`.
        let (server, path) = url.split_once(':').filter(|(server, _)| !server.contains('/'))?;
        parse_url(&format!("ssh://{server}/{path}"))?
    };
    let host = url.host()?.to_lowercase();
    if !is_name(&host) || host.starts_with(['-', '.']) {
        return None;
    }
    Some(Project { host, slug: slug_of(url.path())? })
}

fn slug_of(path: &str) -> Option<String> {
    let path = path.trim_matches('/');
    let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
    if is_name(owner) && is_name(name) { Some(format!("{owner}/{name}")) } else { None }
}

fn is_name(text: &str) -> bool {
    !text.trim_matches('.').is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(project: Option<Project>) -> String {
        project.map(|Project { host, slug }| format!("{host} {slug}")).unwrap_or_default()
    }

    #[test]
    fn every_form_of_clone_url_is_read() {
        for (url, expected) in [
            ("https://github.com/acme/shop.git", "github.com acme/shop"),
            ("https://x:made-up@GHE.example.com/acme/shop.js/", "ghe.example.com acme/shop.js"),
            ("git@ghe.example.com:acme/shop.git", "ghe.example.com acme/shop"),
            ("ssh://git@ghe.example.com:2222/acme/shop", "ghe.example.com acme/shop"),
            ("https://mirror.example.com/github/acme/shop", ""),
            ("file:///acme/shop", ""),
            ("/acme/shop.git", ""),
            ("mirrors/acme:shop", ""),
            ("-oProxyCommand:a/b", ""),
        ] {
            assert_eq!(shown(address(url)), expected, "{url}");
        }
    }

    #[test]
    fn the_override_may_name_a_host() {
        for (text, expected) in [
            ("acme/shop", "default.test acme/shop"),
            ("ghe.test/acme/shop", "ghe.test acme/shop"),
            ("https://ghe.test/acme/shop.git", "ghe.test acme/shop"),
            ("shop", ""),
            ("../shop", ""),
            ("acme/shop?x=1", ""),
        ] {
            assert_eq!(shown(named(text, "default.test".into())), expected, "{text}");
        }
    }
}
