//! The third tier, which `scripts/test-slow` runs.

mod languages;
mod workflow;
