//! Puts a question to a package manager, the user's own or else the image's, or to its registry.

use super::found::Found;
use super::web;
use crate::config::is_our_credential;
use crate::ecosystems::host::{Host, read};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::io::Read;
use std::time::Duration;
use ureq::ResponseExt;

/// The scripts give each request a shorter limit. This one stops a tool that hangs.
const PATIENCE: Duration = Duration::from_secs(90);
const VISIT_PATIENCE: Duration = Duration::from_secs(15);
const MAX_PAGE: u64 = 64 << 10;

/// How one ecosystem's registries are found, and everything that can change the answer.
pub struct Source {
    pub discover: fn(&Tools) -> Found,
    pub programs: &'static [&'static str],
    /// Prefixes of variable names, in upper case.
    pub variables: &'static [&'static str],
    pub files: fn(&Host) -> Vec<Utf8PathBuf>,
}

/// Runs a script in a short boot of the image, with none of the change in it, and returns its output.
pub type AskImage<'a> = &'a dyn Fn(&str) -> Result<String>;

pub struct Tools<'a> {
    pub host: &'a Host,
    pub scratch: &'a Utf8Path,
    pub image: Option<(&'a str, AskImage<'a>)>,
    /// [`visit`], which tests replace. An image that is asked has no network, so the host looks.
    pub visit: &'a dyn Fn(&str) -> Option<Page>,
}

#[derive(Default)]
pub struct Page {
    /// The URL that was asked for, and each that it redirected to.
    pub trail: Vec<String>,
    /// The start of it, or nothing if the answer was a refusal.
    pub text: String,
}

/// `None` if no server answers.
pub fn visit(url: &str) -> Option<Page> {
    let agent = web::client(VISIT_PATIENCE).save_redirect_history(true).build().new_agent();
    let response = agent.get(url).call().ok()?;
    let trail = response.get_redirect_history()?.iter().map(ToString::to_string).collect();
    let mut bytes = Vec::new();
    if response.status().is_success() {
        let _ = response.into_body().into_reader().take(MAX_PAGE).read_to_end(&mut bytes);
    }
    Some(Page { trail, text: String::from_utf8_lossy(&bytes).into() })
}

impl Tools<'_> {
    pub fn host_has(&self, programs: &[&str]) -> bool {
        programs.iter().any(|name| self.host.program(name).is_some())
    }

    /// What `script` prints: on the host if it has one of `programs`, and otherwise in the image.
    pub fn ask(&self, programs: &[&str], script: &str) -> String {
        let answer = if self.host_has(programs) { self.ask_host(script, &[]) } else { "".into() };
        if answer.trim().is_empty() { self.ask_image(script) } else { answer }
    }

    /// `env` may hold a login, which so stays out of every argument list.
    pub fn ask_host(&self, script: &str, env: &[(&str, &str)]) -> String {
        let run = || -> Option<String> {
            let dir = tempfile::tempdir_in(self.scratch).ok()?;
            let answer = Utf8Path::from_path(dir.path())?.join("answer");
            let inherited = self.host.env.iter().filter(|(name, _)| !is_our_credential(name));
            let inherited = inherited.map(|(name, value)| (name.as_str(), value.as_str()));
            let scratch = [("TMPDIR", answer.parent()?.as_str())];
            let child = duct::cmd!("/bin/sh", "-c", script)
                .full_env(inherited.chain(env.iter().copied()).chain(scratch))
                .dir(dir.path())
                .stdin_null()
                .stdout_path(&answer)
                .stderr_null()
                .unchecked()
                .start()
                .ok()?;
            if !matches!(child.wait_timeout(PATIENCE), Ok(Some(_))) {
                let _ = child.kill();
            }
            read(&answer)
        };
        run().unwrap_or_default()
    }

    /// Empty where there is no image, or it cannot answer.
    pub fn ask_image(&self, script: &str) -> String {
        let script =
            format!("cd \"$(mktemp -d)\" || exit\n(\n{script}\n) </dev/null 2>/dev/null\ntrue");
        self.image.and_then(|(_, ask)| ask(&script).ok()).unwrap_or_default()
    }
}

/// The first JSON value in a tool's output, whatever surrounds it.
pub fn json_in(output: &str) -> serde_json::Value {
    let start = output.find('{').unwrap_or(0);
    let mut values = serde_json::Deserializer::from_str(&output[start..]).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}
