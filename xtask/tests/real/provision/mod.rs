//! Real package managers against a company's mirror, and published crates against their registry.

mod doctor;
mod mirrors;
mod published;
