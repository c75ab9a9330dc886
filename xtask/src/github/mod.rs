//! GitHub, through `gh` and `git`, and the feedback sheet. All of it runs on the host.

mod api;
pub mod feedback;
mod fetch;
mod post;
mod project;
mod pull;

pub use api::login_state;
pub use post::{Posted, Posting};
pub use pull::Pull;

use crate::config::var;

/// The Bash dispatcher's status when GitHub cannot be used.
const FAILED: u8 = 1;

fn failed(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    crate::exit::stop(FAILED, cause, hint)
}

/// Masks the tokens and the webhook's key in all later output.
pub fn hide_credentials() {
    let names = [
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "GH_ENTERPRISE_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        feedback::KEY,
    ];
    let values = names.into_iter().filter_map(var).map(zeroize::Zeroizing::new);
    values.for_each(|value| crate::text::hide(&value));
}
