//! Which CLI the user chose, and its limits.

use super::provider::{self, Provider};
use super::tool::Tool;
use super::vars::Vars;
use crate::config::number;
use crate::exit::usage;
use anyhow::Result;
use std::fmt;
use std::time::Duration;

const DEFAULT_PATIENCE_SECS: u32 = 180;
const DEFAULT_MAX_TURNS: u32 = 80;

/// A tool, set up as the user's variables and its own settings say.
pub struct Cli {
    pub tool: Tool,
    pub provider: Provider,
    /// How long the model may take over one answer.
    pub patience: Duration,
    pub max_turns: u32,
}

impl Cli {
    /// From now on every key of ours is masked.
    pub fn of_process() -> Result<Option<Self>> {
        let vars = Vars::of_process();
        vars.hide_secrets();
        Self::chosen(&vars)
    }

    pub fn required(purpose: &str) -> Result<Self> {
        let cause = format!("{purpose} needs a model, and AI_REVIEW_TOOL is not set");
        Self::of_process()?.ok_or_else(|| usage(cause, "set it to claude, codex or copilot"))
    }

    pub fn chosen(vars: &Vars) -> Result<Option<Self>> {
        let Some(name) = vars.get("AI_REVIEW_TOOL") else { return Ok(None) };
        let tools = [Tool::Claude, Tool::Codex, Tool::Copilot];
        let Some(tool) = tools.into_iter().find(|tool| name.eq_ignore_ascii_case(tool.name()))
        else {
            let cause = format!("AI_REVIEW_TOOL is `{name}`");
            return Err(usage(cause, "set it to claude, codex or copilot, or unset it"));
        };
        let whole_run = number("AI_SUITE_TIMEOUT_SECS")?.unwrap_or(u32::MAX);
        let patience =
            number("AI_REVIEW_TIMEOUT_SECS")?.unwrap_or(DEFAULT_PATIENCE_SECS.min(whole_run));
        Ok(Some(Self {
            tool,
            provider: provider::resolve(tool, vars)?,
            patience: Duration::from_secs(patience.into()),
            max_turns: number("AI_SUITE_MAX_TURNS")?.unwrap_or(DEFAULT_MAX_TURNS),
        }))
    }
}

impl fmt::Display for Cli {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.provider.model {
            Some(model) => write!(formatter, "{} ({model})", self.tool),
            None => self.tool.fmt(formatter),
        }
    }
}
