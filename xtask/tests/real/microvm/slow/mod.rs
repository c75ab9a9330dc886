//! The third tier, which `scripts/test-slow` runs.

mod languages;
mod speed;
mod workflow;
