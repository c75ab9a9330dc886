//! The routing table: in a sandbox, or on this machine?

use super::variables::{is_ci, switch, var};
use crate::exit::usage;
use anyhow::Result;
use std::path::Path;

/// Every guest has this file, on a read-only mount at the root, where no ordinary host has one.
const GUEST_MARKER: &str = "/observe/guest";

const CI_SERVICES: &str = "GITHUB_ACTIONS GITLAB_CI JENKINS_URL BUILDKITE CIRCLECI TRAVIS TF_BUILD \
    TEAMCITY_VERSION BITBUCKET_BUILD_NUMBER CODEBUILD_BUILD_ID DRONE APPVEYOR";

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

impl Route {
    /// The first row that matches wins. `sandboxed` is `--sandbox` or `--no-sandbox`, and `implied`
    /// is `--pr`, `--rev`, `--agent`, `--backend`, or `enabled = true`.
    pub fn choose(sandboxed: Option<bool>, implied: bool) -> Result<Self> {
        if switch("AI_SANDBOX_ACTIVE")? == Some(true) {
            if Path::new(GUEST_MARKER).is_file() {
                return Ok(Route::InPlace);
            }
            return Err(usage(
                "AI_SANDBOX_ACTIVE=1 is set, but this is not one of our sandboxes",
                "unset it; to run on this machine, pass --no-sandbox",
            ));
        }
        Ok(if sandboxed == Some(false) {
            Route::HostByRequest
        } else if sandboxed == Some(true) || switch("AI_SANDBOX")? == Some(true) {
            Route::Sandbox
        } else if is_ci() && CI_SERVICES.split(' ').any(|name| var(name).is_some()) {
            Route::CiRunner
        } else if implied {
            Route::Sandbox
        } else {
            Route::HostByDefault
        })
    }
}
