//! The one path from a request to a report, for every command that runs tests.

pub mod boots;
pub mod trials;
pub mod warm;
