//! The routing table: in a sandbox, or on this machine?

use super::variables::{is_ci_runner, switch};
use crate::exit::usage;
use anyhow::Result;
use std::path::Path;

/// Every guest has this file, on a read-only mount at the root, where no ordinary host has one.
const GUEST_MARKER: &str = "/observe/guest";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// One was asked for, so it is a microVM unless other backends are configured.
    Sandbox,
    /// Nothing was asked for. With no backend configured, the strongest that works will do.
    SandboxByDefault,
    /// Inside one of our guests already.
    InPlace,
    CiRunner,
    /// `--no-sandbox`.
    HostByFlag,
    /// `AI_SANDBOX=0`.
    HostByVariable,
    /// `enabled = false`.
    HostByConfig,
}

impl Route {
    /// The first row that matches wins. `sandboxed` is `--no-sandbox`, or else `--sandbox` or
    /// `--backend`; `implied` is `--pr`, `--rev` or `--agent`; and `enabled` is the config's.
    pub fn choose(sandboxed: Option<bool>, implied: bool, enabled: Option<bool>) -> Result<Self> {
        if switch("AI_SANDBOX_ACTIVE")? == Some(true) {
            if Path::new(GUEST_MARKER).is_file() {
                return Ok(Self::InPlace);
            }
            return Err(usage(
                "AI_SANDBOX_ACTIVE=1 is set, but this is not one of our sandboxes",
                "unset it; to run on this machine, pass --no-sandbox",
            ));
        }
        Ok(match (sandboxed, switch("AI_SANDBOX")?, enabled) {
            (Some(false), ..) => Self::HostByFlag,
            (Some(true), ..) | (_, Some(true), _) => Self::Sandbox,
            _ if is_ci_runner() => Self::CiRunner,
            _ if implied || enabled == Some(true) => Self::Sandbox,
            (_, Some(false), _) => Self::HostByVariable,
            (.., Some(false)) => Self::HostByConfig,
            _ => Self::SandboxByDefault,
        })
    }

    pub fn is_sandboxed(self) -> bool {
        matches!(self, Self::Sandbox | Self::SandboxByDefault)
    }
}
