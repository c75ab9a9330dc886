//! The AI CLIs that we can drive, and where they are installed.

use crate::exit::cannot_observe;
use anyhow::Result;
use camino::Utf8PathBuf;
use std::fmt;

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
