//! What it takes to reach a model, and the steps from which each CLI's settings are built.

use crate::ai::vars::{Env, Vars};
use crate::config::{HostRule, endpoint_of};
use crate::exit::usage;
use crate::text::parse_url;
use anyhow::Result;
use http::Uri;

#[derive(Default)]
pub struct Provider {
    pub model: Option<String>,
    /// All that the CLI needs in its environment, keys included.
    pub env: Env,
    pub hosts: Vec<HostRule>,
    /// One of them is reached by plain HTTP, or on an unusual port.
    has_unusual_url: bool,
    pub auth: Auth,
    /// What Codex takes as configuration and not from variables. It holds no secret.
    pub codex_config: toml::Table,
}

#[derive(Debug, Default, PartialEq)]
pub enum Auth {
    /// `env` has the key, or none is needed.
    #[default]
    Settled,
    /// The tool's stored login.
    Login,
    /// A Google service account's file.
    ServiceAccount,
    /// The CLI may find something on the host, such as a cloud profile, but a guest cannot.
    HostOnly { cause: String, hint: &'static str },
}

/// The values of `AI_REVIEW_PROVIDER`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Api,
    Bedrock,
    Vertex,
    Azure,
}

impl Provider {
    /// The hosts, if each is a name that is reached by HTTPS on the usual port.
    pub fn secure_hosts(&self) -> Vec<String> {
        if self.has_unusual_url { Vec::new() } else { public_names(&self.hosts) }
    }

    pub fn new(model: Option<String>) -> Self {
        Self { model, ..Self::default() }
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.to_owned().into());
    }

    pub(super) fn lack(&mut self, cause: &str, hint: &'static str) {
        self.auth = Auth::HostOnly { cause: cause.into(), hint };
    }

    /// Takes those of `names` that are set, and says whether there were any.
    pub(super) fn take(&mut self, vars: &Vars, names: &[&str]) -> bool {
        let found = vars.pick(names);
        let any = !found.is_empty();
        self.env.extend(found);
        any
    }

    /// Allows the server of `url`, which the setting `source` gave or shaped.
    pub(super) fn reach(&mut self, url: &str, source: &str) -> Result<()> {
        let is_usual = |url: &Uri| {
            url.scheme_str() == Some("https") && url.port_u16().is_none_or(|port| port == 443)
        };
        self.has_unusual_url |= !parse_url(url).is_some_and(|url| is_usual(&url));
        let cause = format!("{source} does not lead to a valid URL");
        self.hosts
            .push(endpoint_of(url).ok_or_else(|| usage(cause, "a URL starts with https://"))?);
        Ok(())
    }

    /// Allows the gateway that the variable `name` holds, or else the vendor's own hosts.
    pub(super) fn reach_gateway_or(
        &mut self,
        vars: &Vars,
        name: &str,
        hosts: &[&str],
    ) -> Result<()> {
        self.take(vars, &[name]);
        match vars.get(name) {
            Some(url) => self.reach(url, name),
            None => self.allow(hosts),
        }
    }

    pub(super) fn allow(&mut self, hosts: &[&str]) -> Result<()> {
        for host in hosts {
            let invalid = |why| usage(why, "check the provider's region, resource or host");
            self.hosts.push(host.parse::<HostRule>().map_err(invalid)?);
        }
        Ok(())
    }

    /// Takes Bedrock's region and credentials, and returns the region.
    pub(super) fn take_aws<'a>(&mut self, vars: &'a Vars) -> Result<&'a str> {
        let region = required(vars, "Bedrock", &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        self.set("AWS_REGION", region);
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        if !self.take(vars, &["AWS_BEARER_TOKEN_BEDROCK"]) && !self.take(vars, &keys) {
            self.lack(
                "Bedrock has no credential that a guest can use",
                "set AWS_BEARER_TOKEN_BEDROCK, or export a profile's keys with \
                 `aws configure export-credentials --format env`",
            );
        }
        Ok(region)
    }
}

/// Nothing, unless all are names with no port.
pub fn public_names(hosts: &[HostRule]) -> Vec<String> {
    let is_name = |rule: &HostRule| {
        rule.address().is_none() && rule.port.is_none() && rule.host.contains('.')
    };
    let names = hosts.iter().map(HostRule::to_string);
    if hosts.iter().all(is_name) { names.collect() } else { Vec::new() }
}

pub fn required<'a>(vars: &'a Vars, provider: &str, names: &[&str]) -> Result<&'a str> {
    vars.first(names)
        .ok_or_else(|| usage(format!("{provider} needs {}", names.join(" or ")), "set it"))
}
