//! Which CLI the user chose, and its limits.

use super::provider::Provider;
use super::vars::Vars;
use crate::config::number;
use crate::exit::{cannot_observe, usage};
use anyhow::Result;
use camino::Utf8PathBuf;
use std::fmt;
use std::time::Duration;

const DEFAULT_PATIENCE_SECS: u32 = 180;
const DEFAULT_MAX_TURNS: u32 = 80;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Claude,
    Codex,
    Copilot,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Copilot => "copilot",
        }
    }

    pub fn program(self) -> Result<Utf8PathBuf> {
        on_path(self.name()).ok_or_else(|| {
            cannot_observe(format!("{self} is not on PATH"), "install it, or change AI_REVIEW_TOOL")
        })
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Finds a program. A relative entry of PATH would lead into the checkout, so it does not count.
pub fn on_path(name: &str) -> Option<Utf8PathBuf> {
    let path = std::env::var_os("PATH")?;
    let absolute =
        std::env::join_paths(std::env::split_paths(&path).filter(|dir| dir.is_absolute()));
    Utf8PathBuf::try_from(which::which_in(name, absolute.ok(), "/").ok()?).ok()
}

/// A tool, set up as the user's variables and its own settings say.
pub struct Cli {
    pub tool: Tool,
    pub provider: Provider,
    /// How long the model may take over one answer.
    pub patience: Duration,
    pub max_turns: u32,
}

impl Cli {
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
            provider: Provider::resolve(tool, vars)?,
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
