//! Where a CLI finds its model: the variables, hosts and kind of credential that this takes.

mod claude;
mod codex;
mod copilot;

use super::vars::{Env, Vars, hide_in};
use super::{Tool, Trouble};
use crate::config::{HostRule, endpoint_of};
use crate::exit::usage;
use anyhow::Result;

#[derive(Default)]
pub struct Provider {
    pub model: Option<String>,
    /// All that the CLI needs in its environment, keys included.
    pub env: Env,
    pub hosts: Vec<HostRule>,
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
    HostOnly(Trouble),
}

/// The values of `AI_REVIEW_PROVIDER`.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Api,
    Bedrock,
    Vertex,
    Azure,
}

impl Provider {
    pub fn resolve(tool: Tool, vars: &Vars) -> Result<Self> {
        let model = vars.get("AI_REVIEW_MODEL").map(str::to_owned);
        let mut provider = Self { model, ..Self::default() };
        let kind = kind(tool, vars)?;
        match tool {
            Tool::Claude => claude::configure(&mut provider, kind, vars)?,
            Tool::Codex => codex::configure(&mut provider, kind, vars)?,
            Tool::Copilot => copilot::configure(&mut provider, vars)?,
        }
        provider.env.iter().for_each(|(name, value)| hide_in(name, value));
        Ok(provider)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.to_owned().into());
    }

    /// Takes those of `names` that are set, and says whether there were any.
    fn take(&mut self, vars: &Vars, names: &[&str]) -> bool {
        let found = vars.pick(names);
        let any = !found.is_empty();
        self.env.extend(found);
        any
    }

    /// Allows the server of `url`, which the setting `source` gave or shaped.
    fn reach(&mut self, url: &str, source: &str) -> Result<()> {
        let invalid = || {
            usage(format!("{source} does not lead to a valid URL"), "a URL starts with https://")
        };
        self.hosts.push(endpoint_of(url).ok_or_else(invalid)?);
        Ok(())
    }

    /// Allows the gateway that the variable `name` holds, or else the vendor's own hosts.
    fn reach_gateway_or(&mut self, vars: &Vars, name: &str, hosts: &[&str]) -> Result<()> {
        self.take(vars, &[name]);
        match vars.get(name) {
            Some(url) => self.reach(url, name),
            None => self.allow(hosts),
        }
    }

    fn allow(&mut self, hosts: &[&str]) -> Result<()> {
        for host in hosts {
            let invalid = |why| usage(why, "check the provider's region, resource or host");
            self.hosts.push(host.parse::<HostRule>().map_err(invalid)?);
        }
        Ok(())
    }

    /// Takes Bedrock's region and credentials, and returns the region.
    fn take_aws<'a>(&mut self, vars: &'a Vars) -> Result<&'a str> {
        let region = required(vars, "Bedrock", &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        self.set("AWS_REGION", region);
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        if !self.take(vars, &["AWS_BEARER_TOKEN_BEDROCK"]) && !self.take(vars, &keys) {
            self.auth = Auth::HostOnly(Trouble::new(
                "Bedrock has no credential that a guest can use",
                "set AWS_BEARER_TOKEN_BEDROCK, or export a profile's keys with \
                 `aws configure export-credentials --format env`",
            ));
        }
        Ok(region)
    }
}

fn kind(tool: Tool, vars: &Vars) -> Result<Kind> {
    let name = vars.get("AI_REVIEW_PROVIDER").unwrap_or("api").to_lowercase();
    let (kind, tools): (Kind, &[Tool]) = match name.as_str() {
        "api" => return Ok(Kind::Api),
        "bedrock" => (Kind::Bedrock, &[Tool::Claude, Tool::Codex]),
        "vertex" => (Kind::Vertex, &[Tool::Claude]),
        "azure" => (Kind::Azure, &[Tool::Codex]),
        _ => {
            let cause = format!("AI_REVIEW_PROVIDER is `{name}`");
            return Err(usage(cause, "set it to api, bedrock, vertex or azure"));
        }
    };
    if !tools.contains(&tool) {
        let names: Vec<&str> = tools.iter().map(|tool| tool.name()).collect();
        return Err(usage(
            format!("AI_REVIEW_PROVIDER={name} does not work with {tool}"),
            format!("set AI_REVIEW_TOOL to {}", names.join(" or ")),
        ));
    }
    Ok(kind)
}

fn required<'a>(vars: &'a Vars, provider: &str, names: &[&str]) -> Result<&'a str> {
    vars.first(names)
        .ok_or_else(|| usage(format!("{provider} needs {}", names.join(" or ")), "set it"))
}

#[cfg(test)]
mod tests;
