//! GitHub's REST API, through `gh api`, which holds the login.

use super::project::{self, Project};
use super::{WEBHOOK_KEY, failed, hide_credentials};
use crate::change::{LOCAL_VARIABLES, Repo};
use crate::text::{masked, one_line};
use anyhow::Result;
use serde_json::Value;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How gh exits when it has no login at all.
const GH_NEEDS_LOGIN: i32 = 4;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    NotInstalled,
    LoggedOut,
    Http(u16),
    /// No answer, or one that makes no sense.
    Unanswered,
}

#[derive(Debug)]
pub struct ApiError {
    pub fault: Fault,
    pub message: String,
    host: String,
}

impl ApiError {
    /// Whether the request may have taken effect although it failed.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.fault, Fault::Unanswered | Fault::Http(408 | 500..))
    }

    pub fn remedy(&self) -> String {
        let host = &self.host;
        let token = if host == project::PUBLIC_HOST { "GH_TOKEN" } else { "GH_ENTERPRISE_TOKEN" };
        match self.fault {
            Fault::NotInstalled => "install the GitHub CLI, then run `gh auth login`".into(),
            Fault::LoggedOut => format!("run `gh auth login --hostname {host}`, or set {token}"),
            _ if self.message.contains("rate limit") => "wait for the rate limit to pass".into(),
            Fault::Http(403 | 404) => {
                "check that the token may use the repository; posting needs `pull-requests: write`"
                    .into()
            }
            _ => format!("check that {host} is up and can be reached from here"),
        }
    }

    /// `action` completes "cannot …".
    pub fn explain(&self, action: &str) -> anyhow::Error {
        failed(format!("cannot {action}: {}", self.message), self.remedy())
    }
}

impl Project {
    /// `path` continues `repos/OWNER/NAME`.
    pub(super) fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.request(&[&format!("repos/{}{path}", self.slug)], "")
    }

    /// Every page of a list.
    pub(super) fn list(&self, path: &str) -> Result<Vec<Value>, ApiError> {
        let mut items = Vec::new();
        for number in 1..=MAX_PAGES {
            let page = self.get(&format!("{path}?per_page={PAGE_SIZE}&page={number}"))?;
            let Value::Array(page) = page else {
                return Err(self.nonsense("the reply is not a list"));
            };
            let is_last = page.len() < PAGE_SIZE;
            items.extend(page);
            if is_last {
                return Ok(items);
            }
        }
        Err(self.nonsense("the list does not end"))
    }

    /// `body` travels on stdin: it is too long for an argument, and no other process's business.
    pub(super) fn post(
        &self,
        path: &str,
        fields: &[String],
        body: &str,
    ) -> Result<Value, ApiError> {
        let endpoint = format!("repos/{}{path}", self.slug);
        let mut args = vec!["--method", "POST", &endpoint, "--field", "body=@-"];
        args.extend(fields.iter().flat_map(|field| ["--raw-field", field]));
        self.request(&args, body)
    }

    /// Who is logged in. The token of a CI job or an app is nobody.
    pub(super) fn user(&self) -> Option<String> {
        Some(self.request(&["user"], "").ok()?["login"].as_str()?.into())
    }

    pub(super) fn nonsense(&self, message: &str) -> ApiError {
        ApiError { fault: Fault::Unanswered, message: message.into(), host: self.host.clone() }
    }

    fn request(&self, args: &[&str], input: &str) -> Result<Value, ApiError> {
        let reply = gh(&self.host, &[&["api", "--hostname", &self.host], args].concat(), input)?;
        serde_json::from_slice(&reply).map_err(|_| self.nonsense("the reply is not JSON"))
    }
}

/// For `doctor`: where gh is logged in, or an error with the fix.
pub fn login_state(repo: Option<&Repo>) -> Result<String> {
    hide_credentials();
    let first = project::candidates(repo).unwrap_or_default().into_iter().next();
    let host = first.map_or_else(project::default_host, |project| project.host);
    let Err(error) = gh(&host, &["auth", "status", "--hostname", &host], "") else {
        return Ok(format!("logged in to {host}"));
    };
    if error.fault == Fault::NotInstalled {
        return Err(failed(&error.message, error.remedy()));
    }
    let remedy = ApiError { fault: Fault::LoggedOut, ..error }.remedy();
    Err(failed(format!("gh has no working login for {host}"), remedy))
}

fn gh(host: &str, args: &[&str], input: &str) -> Result<Vec<u8>, ApiError> {
    let error = |fault, message: &str| ApiError {
        fault,
        message: one_line(&masked(message), 400),
        host: host.into(),
    };
    let program =
        which::which("gh").map_err(|_| error(Fault::NotInstalled, "gh is not installed"))?;
    // The first four would put colour or traces into what we parse.
    let unwanted = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", WEBHOOK_KEY];
    let command = duct::cmd(program, args).env("GH_NO_UPDATE_NOTIFIER", "1");
    let command =
        unwanted.iter().chain(LOCAL_VARIABLES).fold(command, |c, name| c.env_remove(name));
    let run = || -> std::io::Result<_> {
        let child =
            command.stdin_bytes(input).stdout_capture().stderr_capture().unchecked().start()?;
        let output = child.wait_timeout(TIME_LIMIT)?.cloned();
        child.kill()?;
        output.ok_or_else(|| std::io::Error::other(format!("no answer in {TIME_LIMIT:?}")))
    };
    let output = run().map_err(|why| error(Fault::Unanswered, &format!("gh: {why}")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let status = said.split("HTTP ").skip(1).find_map(|rest| rest.get(..3)?.parse().ok());
    Err(match status {
        _ if output.status.code() == Some(GH_NEEDS_LOGIN) => {
            error(Fault::LoggedOut, &format!("gh is not logged in to {host}"))
        }
        Some(401) => {
            error(Fault::LoggedOut, &format!("{host} does not accept gh's login ({said})"))
        }
        Some(status) => error(Fault::Http(status), &said),
        None => error(Fault::Unanswered, &said),
    })
}
