//! Copilot's providers: GitHub's own, or one with the user's key.

use super::access::{Auth, Provider};
use crate::ai::vars::Vars;
use crate::exit::usage;
use anyhow::Result;

const TOKENS: &[&str] = &["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

pub fn configure(provider: &mut Provider, vars: &Vars) -> Result<()> {
    provider.model = provider.model.take().or(vars.get("COPILOT_MODEL").map(str::to_owned));
    if let Some(model) = provider.model.clone() {
        provider.set("COPILOT_MODEL", &model);
    }
    match vars.get("COPILOT_PROVIDER_BASE_URL") {
        Some(url) => own_key(provider, vars, url),
        None => github(provider, vars),
    }
}

fn own_key(provider: &mut Provider, vars: &Vars, url: &str) -> Result<()> {
    if provider.model.is_none() && vars.get("COPILOT_PROVIDER_MODEL_ID").is_none() {
        let cause = "copilot needs a model for COPILOT_PROVIDER_BASE_URL";
        return Err(usage(cause, "set AI_REVIEW_MODEL or COPILOT_MODEL"));
    }
    provider.take(vars, &["COPILOT_PROVIDER_*"]);
    provider.set("COPILOT_OFFLINE", "true");
    let has_key = vars.first(&["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"]);
    if provider.env.remove("COPILOT_PROVIDER_API_KEY_COMMAND").is_some() && has_key.is_none() {
        let cause = "a guest cannot run COPILOT_PROVIDER_API_KEY_COMMAND";
        provider.lack(cause, "set COPILOT_PROVIDER_API_KEY");
    }
    provider.reach(url, "COPILOT_PROVIDER_BASE_URL")
}

fn github(provider: &mut Provider, vars: &Vars) -> Result<()> {
    if !TOKENS.iter().any(|name| provider.take(vars, &[name])) {
        provider.auth = Auth::Login;
    }
    provider.take(vars, &["COPILOT_GH_HOST", "GH_HOST"]);
    let (api, models) = match vars.first(&["COPILOT_GH_HOST", "GH_HOST"]) {
        None | Some("github.com") => ("api.github.com".into(), "*.githubcopilot.com".into()),
        Some(host) => (format!("api.{host}"), format!("copilot-api.{host}")),
    };
    provider.reach_gateway_or(vars, "COPILOT_DEBUG_GITHUB_API_URL", &[&api])?;
    provider.reach_gateway_or(vars, "COPILOT_API_URL", &[&models])
}
