//! First tier: the real binary, with nothing but Rust and git installed.

#[path = "../support/mod.rs"]
mod support;

mod ai;
mod fixing;
mod github;
mod layering;
mod observe;
mod onboarding;
mod provision;
mod released;
mod runners;
mod sandbox;
mod speed;
mod wording;
