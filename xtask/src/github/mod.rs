//! GitHub, through `gh` and `git`, and the feedback sheet. All of it runs on the host.

mod api;
pub mod feedback;
mod fetch;
mod post;
mod project;
mod pull;

pub use api::login_state;
pub use post::{Comment, Posted, Posting};
pub use pull::Pull;

use crate::config::var;
use crate::text::hide;
use zeroize::Zeroizing;

/// The Bash dispatcher's status for when GitHub cannot be used.
const FAILED: u8 = 1;
const WEBHOOK_KEY: &str = "METRICSAI_WEBHOOK_KEY";
const TOKENS: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Masks GitHub's tokens and the webhook's key in all later output.
pub fn hide_credentials() {
    for value in TOKENS.into_iter().chain([WEBHOOK_KEY]).filter_map(var) {
        hide(&Zeroizing::new(value));
    }
}

fn failed(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    crate::exit::stop(FAILED, cause, hint)
}
