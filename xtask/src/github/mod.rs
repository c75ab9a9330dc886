//! GitHub, through `gh` and `git`, and the feedback sheet. All of it runs on the host.

mod api;
mod credentials;
mod failure;
pub mod feedback;
mod fetch;
mod post;
mod project;
mod pull;

pub use api::login_state;
pub use credentials::hide_credentials;
pub use post::{Comment, Posted, Posting};
pub use pull::Pull;
