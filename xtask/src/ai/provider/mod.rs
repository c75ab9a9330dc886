//! Where a CLI finds its model: the variables, hosts and kind of credential that this takes.

mod access;
mod claude;
mod codex;
mod copilot;

pub use access::{Auth, Provider, public_names};

use super::tool::Tool;
use super::vars::{Vars, hide_in};
use crate::exit::usage;
use access::Kind;
use anyhow::Result;

pub fn resolve(tool: Tool, vars: &Vars) -> Result<Provider> {
    let model = vars.get("AI_REVIEW_MODEL").map(str::to_owned);
    let mut provider = Provider::new(model);
    let kind = kind(tool, vars)?;
    match tool {
        Tool::Claude => claude::configure(&mut provider, kind, vars)?,
        Tool::Codex => codex::configure(&mut provider, kind, vars)?,
        Tool::Copilot => copilot::configure(&mut provider, vars)?,
    }
    for (name, value) in &provider.env {
        hide_in(name, value);
    }
    Ok(provider)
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
        let cause = format!("AI_REVIEW_PROVIDER={name} does not work with {tool}");
        return Err(usage(cause, format!("set AI_REVIEW_TOOL to {}", names.join(" or "))));
    }
    Ok(kind)
}

#[cfg(test)]
mod tests;
