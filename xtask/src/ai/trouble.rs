//! Why a CLI cannot do its job, and what to do about it.

use crate::exit::{Stop, usage};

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
        let hint = error.downcast_ref::<Stop>().map(|stop| stop.hint.clone());
        Self::new(format!("{error:#}"), hint.unwrap_or_else(|| "try again".into()))
    }
}
