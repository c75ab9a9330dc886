//! Claude Code's providers.

use super::access::{Auth, Kind, Provider, required};
use crate::ai::login;
use crate::ai::tool::Tool;
use crate::ai::vars::Vars;
use anyhow::Result;

const SETTINGS: &str = "ANTHROPIC_MODEL ANTHROPIC_SMALL_FAST_MODEL ANTHROPIC_DEFAULT_* \
    ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BETAS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS \
    CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_MAX_RETRIES";

pub fn configure(provider: &mut Provider, kind: Kind, vars: &Vars) -> Result<()> {
    let vars = &with_user_settings(vars);
    provider.take(vars, &Vec::from_iter(SETTINGS.split(' ')));
    if kind == Kind::Bedrock || (kind == Kind::Api && vars.is_on("CLAUDE_CODE_USE_BEDROCK")) {
        bedrock(provider, vars)
    } else if kind == Kind::Vertex || vars.is_on("CLAUDE_CODE_USE_VERTEX") {
        vertex(provider, vars)
    } else if vars.is_on("CLAUDE_CODE_USE_FOUNDRY") {
        foundry(provider, vars)
    } else {
        api(provider, vars)
    }
}

/// As in the CLI itself, the `env` of the user's own settings file wins over the environment.
fn with_user_settings(vars: &Vars) -> Vars {
    let mut merged = vars.clone();
    let settings = login::config_dir(Tool::Claude, vars)
        .and_then(|dir| login::Document::read(&dir.join("settings.json")));
    for (name, value) in settings.iter().filter_map(|file| file["env"].as_object()).flatten() {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if !value.trim().is_empty() {
            merged.0.insert(name.clone(), value.into());
        }
    }
    merged.hide_secrets();
    merged
}

fn api(provider: &mut Provider, vars: &Vars) -> Result<()> {
    // The CLI uses a subscription's token only where it has neither of the others.
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
    if !provider.take(vars, &keys) && !provider.take(vars, &["CLAUDE_CODE_OAUTH_TOKEN"]) {
        provider.auth = Auth::Login;
    }
    provider.reach_gateway_or(vars, "ANTHROPIC_BASE_URL", &["api.anthropic.com"])
}

fn bedrock(provider: &mut Provider, vars: &Vars) -> Result<()> {
    provider.set("CLAUDE_CODE_USE_BEDROCK", "1");
    let region = provider.take_aws(vars)?;
    leave_auth_to_gateway(provider, vars, "CLAUDE_CODE_SKIP_BEDROCK_AUTH");
    let [runtime, control] =
        ["bedrock-runtime", "bedrock"].map(|service| format!("{service}.{region}.amazonaws.com"));
    provider.reach_gateway_or(vars, "ANTHROPIC_BEDROCK_BASE_URL", &[&runtime, &control])
}

fn vertex(provider: &mut Provider, vars: &Vars) -> Result<()> {
    required(vars, "Vertex", &["ANTHROPIC_VERTEX_PROJECT_ID"])?;
    let host = match required(vars, "Vertex", &["CLOUD_ML_REGION"])? {
        "global" => "aiplatform.googleapis.com".to_owned(),
        region => format!("{region}-aiplatform.googleapis.com"),
    };
    provider.set("CLAUDE_CODE_USE_VERTEX", "1");
    provider.take(vars, &["ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION", "VERTEX_REGION_*"]);
    if !leave_auth_to_gateway(provider, vars, "CLAUDE_CODE_SKIP_VERTEX_AUTH") {
        provider.auth = Auth::ServiceAccount;
        provider.allow(&["oauth2.googleapis.com", "www.googleapis.com"])?;
    }
    provider.reach_gateway_or(vars, "ANTHROPIC_VERTEX_BASE_URL", &[&host])
}

fn foundry(provider: &mut Provider, vars: &Vars) -> Result<()> {
    let places = ["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"];
    let host = format!("{}.services.ai.azure.com", required(vars, "Foundry", &places)?);
    provider.set("CLAUDE_CODE_USE_FOUNDRY", "1");
    provider.take(vars, &places);
    if !provider.take(vars, &["ANTHROPIC_FOUNDRY_API_KEY"]) {
        provider.lack(
            "Foundry has no credential that a guest can use",
            "set ANTHROPIC_FOUNDRY_API_KEY",
        );
    }
    leave_auth_to_gateway(provider, vars, "CLAUDE_CODE_SKIP_FOUNDRY_AUTH");
    provider.reach_gateway_or(vars, "ANTHROPIC_FOUNDRY_BASE_URL", &[&host])
}

/// Whether `switch` says that a gateway logs in to the cloud for us.
fn leave_auth_to_gateway(provider: &mut Provider, vars: &Vars, switch: &str) -> bool {
    if vars.is_on(switch) {
        provider.take(vars, &[switch, "ANTHROPIC_AUTH_TOKEN"]);
        provider.auth = Auth::Settled;
    }
    vars.is_on(switch)
}
