//! The routing table: in a sandbox, or on this machine?

use super::variables::{is_ci, switch, var};
use crate::exit::usage;
use anyhow::Result;
use std::path::Path;

/// Every guest has this file, on a read-only mount at the root, where no ordinary host has one.
const GUEST_MARKER: &str = "/observe/guest";

const CI_SERVICES: &[&str] = &[
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "JENKINS_URL",
    "BUILDKITE",
    "CIRCLECI",
    "TRAVIS",
    "TF_BUILD",
    "TEAMCITY_VERSION",
    "BITBUCKET_BUILD_NUMBER",
    "CODEBUILD_BUILD_ID",
    "DRONE",
    "APPVEYOR",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Sandbox,
    /// Inside one of our guests already.
    InPlace,
    /// `--no-sandbox`.
    HostByRequest,
    CiRunner,
    /// Nothing asked for a sandbox.
    HostByDefault,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RouteRequest {
    /// `--sandbox`, or a command that is always sandboxed.
    pub sandbox: bool,
    pub no_sandbox: bool,
    /// `--pr`, `--rev`, `--agent`, `--backend`, or `enabled = true`.
    pub implied: bool,
}

impl RouteRequest {
    /// The first row that matches wins.
    pub fn route(self) -> Result<Route> {
        if switch("AI_SANDBOX_ACTIVE")? == Some(true) {
            if Path::new(GUEST_MARKER).is_file() {
                return Ok(Route::InPlace);
            }
            return Err(usage(
                "AI_SANDBOX_ACTIVE=1 is set, but this is not one of our sandboxes",
                "unset it; to run on this machine, pass --no-sandbox",
            ));
        }
        if self.no_sandbox && self.sandbox {
            return Err(usage("--no-sandbox contradicts --sandbox", "pass one of them"));
        }
        Ok(if self.no_sandbox {
            Route::HostByRequest
        } else if self.sandbox || switch("AI_SANDBOX")? == Some(true) {
            Route::Sandbox
        } else if is_ci() && CI_SERVICES.iter().any(|name| var(name).is_some()) {
            Route::CiRunner
        } else if self.implied {
            Route::Sandbox
        } else {
            Route::HostByDefault
        })
    }
}
