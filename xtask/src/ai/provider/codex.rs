//! Codex's providers. They are configuration, which reaches it as arguments, so every secret in
//! one is moved to a variable.

use super::access::{Auth, Kind, Provider, required};
use crate::ai::login;
use crate::ai::tool::Tool;
use crate::ai::vars::Vars;
use crate::exit::usage;
use crate::text::{hide, url_login};
use anyhow::Result;
use toml::{Table, Value};

const OUR_PROVIDER: &str = "observe";
const BEDROCK: &str = "amazon-bedrock";
const API_URL: &str = "https://api.openai.com/v1";

pub fn configure(provider: &mut Provider, kind: Kind, vars: &Vars) -> Result<()> {
    let user = user_config(vars);
    let text = |key: &str| user.get(key).and_then(Value::as_str);
    provider.model = provider.model.take().or(text("model").map(str::to_owned));
    if let Some(store) = text("cli_auth_credentials_store") {
        provider.codex_config.insert("cli_auth_credentials_store".into(), store.into());
    }
    let gateway = vars.get("OPENAI_BASE_URL");
    let chosen = if kind == Kind::Api && gateway.is_none() { text("model_provider") } else { None };
    let own = chosen.and_then(|name| user.get("model_providers")?.get(name)?.as_table());
    if kind == Kind::Bedrock || chosen == Some(BEDROCK) {
        let mut vars = vars.clone();
        if let Some(region) = own.and_then(|own| own.get("aws")?.get("region")?.as_str()) {
            vars.0.insert("AWS_REGION".into(), region.to_owned().into());
        }
        bedrock(provider, &vars)
    } else if kind == Kind::Azure {
        azure(provider, vars)
    } else if let Some(own) = own {
        users_own(provider, vars, own)
    } else {
        api(provider, vars, gateway.or(text("openai_base_url")))
    }
}

/// Only the model and provider are used. Trust lists, hooks and MCP servers are not.
fn user_config(vars: &Vars) -> Table {
    let dir = login::config_dir(Tool::Codex, vars);
    let text = dir.and_then(|dir| login::read_private(&dir.join("config.toml")));
    text.unwrap_or_default().parse().unwrap_or_default()
}

fn api(provider: &mut Provider, vars: &Vars, gateway: Option<&str>) -> Result<()> {
    provider.take(vars, &["OPENAI_BASE_URL"]);
    let mut entry = Table::new();
    if let Some(key) = ["CODEX_API_KEY", "OPENAI_API_KEY"].iter().find_map(|name| vars.0.get(*name))
    {
        provider.set("OPENAI_API_KEY", key);
        entry.insert("env_key".into(), "OPENAI_API_KEY".into());
    } else {
        provider.auth = Auth::Login;
        if gateway.is_none() {
            // The built-in provider picks the host that suits the login.
            return Ok(());
        }
        let has_login = !matches!(login::find(Tool::Codex, vars), Err(login::Absence::Missing));
        entry.insert("requires_openai_auth".into(), has_login.into());
    }
    define(provider, gateway.unwrap_or(API_URL), "OPENAI_BASE_URL", entry)
}

fn bedrock(provider: &mut Provider, vars: &Vars) -> Result<()> {
    let region = provider.take_aws(vars)?;
    require_model(provider, "Bedrock")?;
    provider.codex_config.insert("model_provider".into(), BEDROCK.into());
    let region_key = format!("model_providers.{BEDROCK}.aws.region");
    provider.codex_config.insert(region_key, region.into());
    let mantle = format!("bedrock-mantle.{region}.api.aws");
    provider.allow(&[&mantle, &format!("bedrock-runtime.{region}.amazonaws.com")])
}

fn azure(provider: &mut Provider, vars: &Vars) -> Result<()> {
    require_model(provider, "Azure")?;
    let places = ["OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"];
    let place = required(vars, "Azure", &places)?.trim_end_matches('/');
    let url = match (vars.get(places[0]), vars.get("AZURE_OPENAI_API_VERSION")) {
        (Some(_), _) => place.to_owned(),
        (None, Some(version)) => format!("{place}/openai?api-version={version}"),
        (None, None) => format!("{place}/openai/v1"),
    };
    provider.take(vars, &places);
    provider.take(vars, &["AZURE_OPENAI_API_VERSION"]);
    // Azure's own key comes first, so that a key for OpenAI is not sent there beside it.
    let keys = ["AZURE_OPENAI_API_KEY", "OPENAI_API_KEY"];
    let key = keys.into_iter().find(|name| vars.get(name).is_some()).unwrap_or(keys[0]);
    take_key(provider, vars, key);
    let headers = Table::from_iter([("api-key".to_owned(), key.into())]);
    let entry = [("env_key".to_owned(), key.into()), ("env_http_headers".into(), headers.into())];
    define(provider, &url, &places.join(" or "), Table::from_iter(entry))
}

/// A provider from the user's `config.toml`.
fn users_own(provider: &mut Provider, vars: &Vars, own: &Table) -> Result<()> {
    let text = |key: &str| own.get(key).and_then(Value::as_str);
    let pairs = |key: &str| {
        let table = own.get(key).and_then(Value::as_table).into_iter().flatten();
        table.filter_map(|(name, value)| Some((name.clone(), value.as_str()?)))
    };
    let kept = ["env_key", "query_params", "requires_openai_auth"];
    let mut entry: Table =
        kept.iter().filter_map(|&key| Some((key.to_owned(), own.get(key)?.clone()))).collect();
    if let Some(token) = text("experimental_bearer_token") {
        provider.set("CODEX_PROVIDER_TOKEN", token);
        entry.insert("env_key".into(), "CODEX_PROVIDER_TOKEN".into());
    } else if let Some(name) = text("env_key") {
        take_key(provider, vars, name);
    } else if own.get("requires_openai_auth") == Some(&true.into()) {
        provider.auth = Auth::Login;
    }
    let from_variables = pairs("env_http_headers")
        .filter_map(|(header, name)| Some((header, name, vars.get(name)?)));
    let mut headers = Table::new();
    for (header, name, value) in from_variables {
        hide(value);
        provider.set(name, value);
        headers.insert(header, name.into());
    }
    for (index, (header, value)) in pairs("http_headers").enumerate() {
        let name = format!("CODEX_PROVIDER_HEADER_{index}");
        provider.set(&name, value);
        headers.insert(header, name.into());
    }
    entry.insert("env_http_headers".into(), headers.into());
    define(provider, text("base_url").unwrap_or(API_URL), "Codex's `base_url`", entry)
}

fn take_key(provider: &mut Provider, vars: &Vars, name: &str) {
    hide(vars.get(name).unwrap_or_default());
    if !provider.take(vars, &[name]) {
        provider.lack(&format!("codex's provider needs {name}, which is not set"), "set it");
    }
}

fn require_model(provider: &Provider, name: &str) -> Result<()> {
    match provider.model {
        Some(_) => Ok(()),
        None => Err(usage(format!("codex on {name} needs a model"), "set AI_REVIEW_MODEL")),
    }
}

/// Makes `entry`, at `url`, the provider in use.
fn define(provider: &mut Provider, url: &str, source: &str, mut entry: Table) -> Result<()> {
    provider.reach(url, source)?;
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut params =
        entry.get("query_params").and_then(Value::as_table).cloned().unwrap_or_default();
    let in_url = query.split('&').filter_map(|pair| pair.split_once('='));
    params.extend(in_url.map(|(name, value)| (name.to_owned(), Value::from(value))));
    let is_key = |name: &String| {
        ["key", "token", "secret", "sig"].iter().any(|word| name.to_lowercase().contains(word))
    };
    if url_login(url).is_some() || params.keys().any(is_key) {
        return Err(usage(
            format!("{source} holds a credential, which would show in codex's command line"),
            "move it to OPENAI_API_KEY, or to a header in Codex's config.toml",
        ));
    }
    let fixed: [(&str, Value); 6] = [
        ("name", OUR_PROVIDER.into()),
        ("base_url", base.into()),
        ("query_params", params.into()),
        ("wire_api", "responses".into()),
        ("request_max_retries", 2.into()),
        ("stream_max_retries", 2.into()),
    ];
    entry.extend(fixed.map(|(key, value)| (key.to_owned(), value)));
    entry.retain(|_, value| value.as_table().is_none_or(|table| !table.is_empty()));
    provider.codex_config.insert("model_provider".into(), OUR_PROVIDER.into());
    provider.codex_config.insert(format!("model_providers.{OUR_PROVIDER}"), entry.into());
    Ok(())
}
