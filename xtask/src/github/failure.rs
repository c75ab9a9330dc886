//! The error for when GitHub cannot be used.

/// The Bash dispatcher's status for it.
const FAILED: u8 = 1;

pub fn failed(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    crate::exit::stop(FAILED, cause, hint)
}
