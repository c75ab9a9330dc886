//! What the user asked for: flags, then the environment, then the config file.

pub mod cache;
mod file;
mod hosts;
mod policy;
mod programs;
mod route;
mod settings;
mod variables;

pub use file::{BackendName, ConfigFile, PATH as CONFIG_PATH, SuiteConfig};
pub use hosts::{Allowlist, HostRule, endpoint_of, is_local_address};
pub use policy::{Handover, Policy, Term, is_local_image};
pub use programs::answer_of;
pub use route::Route;
pub use settings::{DEFAULT_DISK_MIB, SandboxFlags, Settings};
pub use variables::{
    hide_secrets_of, is_ci, is_ci_runner, is_our_credential, is_variable_name, number,
    secrets_in_environment, secrets_of, switch, var,
};
