//! The variables that hold GitHub's tokens and the webhook's key.

use crate::config::var;
use crate::text::hide;
use zeroize::Zeroizing;

pub const WEBHOOK_KEY: &str = "METRICSAI_WEBHOOK_KEY";
const TOKENS: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Masks them in all later output.
pub fn hide_credentials() {
    for value in TOKENS.into_iter().chain([WEBHOOK_KEY]).filter_map(var) {
        hide(&Zeroizing::new(value));
    }
}
