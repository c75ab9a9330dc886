//! Puts a question to a package manager: the user's own, or else the one in the image.

use super::super::host::{Host, read};
use super::AskImage;
use crate::config::is_our_credential;
use camino::Utf8Path;
use std::time::Duration;

/// The scripts give each request a shorter limit. This one stops a tool that hangs.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Tools<'a> {
    pub host: &'a Host,
    pub scratch: &'a Utf8Path,
    pub image: Option<(&'a str, AskImage<'a>)>,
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
