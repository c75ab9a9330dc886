//! Adoption with real builds of the crate, real hook managers and real shells.

mod adoption;
#[path = "../../cli/onboarding/clone.rs"]
mod clone;
mod managers;
mod shells;
