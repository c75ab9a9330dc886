//! Why a CLI cannot do its job, and what to do about it.

use crate::exit::{hint_of, usage};

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub cause: String,
    pub hint: String,
}

impl Trouble {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }

    pub fn as_usage_error(&self) -> anyhow::Error {
        usage(&self.cause, &self.hint)
    }
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        let hint = hint_of(&error);
        Self::new(format!("{error:#}"), if hint.is_empty() { "try again" } else { hint })
    }
}
