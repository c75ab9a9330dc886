//! Second tier: real smolvm, runners, AI CLIs, gh and a browser. A missing program fails its tests.

#[path = "../support/mod.rs"]
mod support;

mod ai;
mod boundary;
mod github;
mod microvm;
mod onboarding;
mod provision;
mod runners;
