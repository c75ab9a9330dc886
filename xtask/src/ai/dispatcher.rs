//! Runs an existing dispatcher script, unmodified, in the guest.

use super::bundle::Bundle;
use super::choice::Cli;
use super::credentials::Grant;
use super::install;
use super::request::Request;
use super::vars::Vars;
use crate::boundary::Ended;
use crate::change::Change;
use crate::exit::{TIMED_OUT, stop, usage};
use crate::lab::{GuestSpec, Sandbox};
use crate::model::event::{self, Event, warn};
use crate::model::{Isolation, Stream};
use crate::text::{Lines, Masker, one_line, quote, quote_all, url_login, without_login};
use anyhow::Result;
use camino::Utf8Path;
use std::ops::ControlFlow;

const FUNCTIONS: &str = include_str!("guest/dispatcher.sh");

pub struct Dispatcher {
    bundle: Bundle,
    pub request: Request,
    pub cli: Option<Cli>,
    pub grant: Grant,
}

impl Dispatcher {
    pub fn prepare(
        root: &Utf8Path,
        script: &Utf8Path,
        args: &[String],
        dry_run: bool,
    ) -> Result<Self> {
        let cli = Cli::of_process()?;
        let (bundle, request) = (Bundle::gather(root, script)?, Request::parse(args.to_vec()));
        let grant = Grant::for_dispatcher(&Vars::of_process(), cli.as_ref(), &request);
        Ok(Self { bundle, request, cli, grant: grant.checked(dry_run)? })
    }

    pub fn describe(&self) -> String {
        let words = self.request.args.iter().map(String::as_str);
        quote_all([self.bundle.script.as_str()].into_iter().chain(words))
    }

    /// Returns the script's exit status.
    pub fn run(&self, sandbox: &Sandbox, mut spec: GuestSpec, pr: Option<u64>) -> Result<u8> {
        let mut args = self.request.args.clone();
        let mut script = FUNCTIONS.to_owned();
        script += &self.git_state(sandbox.change, &mut spec, &mut args)?;
        if let Some(number) = pr
            && self.request.posts
            && self.request.pr.is_none()
        {
            args.extend(["--pr".into(), number.to_string()]);
        }
        if let Some(cli) = &self.cli
            && self.request.calls_model
        {
            match install::provide(cli.tool, sandbox, &mut spec) {
                Ok(path) => script += &path,
                Err(error) => warn(&format!("the guest gets no {} from here: {error:#}", cli.tool)),
            }
        }
        if self.request.uses_github() {
            script += &install::provide_gh(sandbox, &mut spec)?;
            script += "expect gh python3\n";
        }
        script += &self.launch(sandbox, &mut spec, &args)?;

        let mut relays = [Stream::Out, Stream::Err].map(Relay::to);
        let mut pass = |stream, chunk: &[u8]| {
            relays[usize::from(stream == Stream::Err)].pass(chunk, false);
            ControlFlow::Continue(())
        };
        let finished = sandbox.run_script(&spec, &script, Box::new(std::io::empty()), &mut pass);
        for relay in &mut relays {
            relay.pass(b"", true);
        }
        let finished = finished?;
        if !finished.denied_hosts.is_empty() {
            let hosts = one_line(&finished.denied_hosts.join(", "), 600);
            warn(&format!("denied hosts: {hosts}; --allow-host admits one"));
        }
        let Ended::Exited(status) = finished.ended else {
            let seconds = sandbox.settings.timeout.as_secs();
            let cause = format!("the dispatcher ran out of time ({seconds} s)");
            return Err(stop(TIMED_OUT, cause, "raise --timeout or AI_SUITE_TIMEOUT_SECS"));
        };
        Ok(status)
    }

    /// Makes each way of naming the range lead to our base. Returns the guest's share of that.
    fn git_state(
        &self,
        change: &Change,
        spec: &mut GuestSpec,
        args: &mut [String],
    ) -> Result<String> {
        let repo = &change.repo;
        let mut script = "git config core.warnAmbiguousRefs false\n".to_owned();
        if let Some(url) =
            repo.git.optional(&["remote", "get-url", "origin"]).and_then(|url| public_url(&url))
        {
            script += &format!("git config remote.origin.url {}\n", quote(&url));
        }
        let is_ref_name = |name: &str| {
            repo.git.text(&["check-ref-format", &format!("refs/heads/{name}")]).is_ok()
                && name != "HEAD"
                && !name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let base = change.base.as_ref();
        if let Some((name, index)) = self.request.reference(repo) {
            let fork = repo.commit(name).map(|tip| {
                change.store.git.optional(&["merge-base", &tip, &change.head.commit]).unwrap_or(tip)
            });
            let Some(base) = base.filter(|base| Some(&base.commit) == fork.as_ref()) else {
                return Err(usage(
                    format!("the dispatcher's base `{name}` is not the base of this run"),
                    "name the base once, with --against REF before the `--`",
                ));
            };
            if is_ref_name(name) {
                let full = format!("refs/{}", name.trim_start_matches("refs/"));
                spec.refs.push((full, base.commit.clone()));
            } else {
                // The guest lacks the history that an id or `HEAD~3` may need.
                let flag = args[*index].strip_suffix(name.as_str()).unwrap_or_default();
                args[*index] = format!("{flag}{}", base.commit);
            }
        }
        if let Some(base) = base {
            let upstream =
                base.name.trim_start_matches("refs/remotes/").trim_start_matches("origin/");
            let upstream = if is_ref_name(upstream) { upstream } else { "HEAD" };
            let remotes = ["HEAD", upstream].map(|name| format!("refs/remotes/origin/{name}"));
            spec.refs.extend(remotes.map(|name| (name, base.commit.clone())));
            let branch = match repo.branch() {
                Some(branch) if change.is_checked_out => branch,
                _ => "under-test".into(),
            };
            script += &format!("track {}\n", quote_all([branch.as_str(), upstream]));
        }
        Ok(script)
    }

    /// The lines that put the checkout's files where the script expects them, and start it.
    fn launch(&self, sandbox: &Sandbox, spec: &mut GuestSpec, args: &[String]) -> Result<String> {
        let copy = sandbox.run_dir.subdir("dispatcher")?;
        self.bundle.copy_to(&copy)?;
        let mut dir = quote(copy.as_str());
        if sandbox.backend.isolation() != Isolation::None {
            spec.tools.push(("dispatcher".into(), copy));
            dir = "\"$OBSERVE_TOOLS\"/dispatcher".into();
        }
        let mut script = String::new();
        if self.bundle.is_in_checkout {
            self.warn_of_replaced_files(sandbox.change);
            for entry in self.bundle.entries() {
                let placed = format!("place {dir} {}", quote(entry.as_str()));
                script += &format!("{placed} || exit {}\n", crate::exit::NOT_OBSERVED);
            }
            script += &format!("overlook {}\n", quote_all(self.bundle.entries()));
            dir = ".".into();
        }
        let program = quote(self.bundle.script.as_str());
        Ok(format!("{script}exec {dir}/{program} {}\n", quote_all(args)))
    }

    fn warn_of_replaced_files(&self, change: &Change) {
        let is_replaced =
            |file: &&str| self.bundle.entries().any(|entry| Utf8Path::new(file).starts_with(entry));
        let replaced: Vec<&str> =
            change.files.iter().map(String::as_str).filter(is_replaced).collect();
        if !change.is_checked_out && !replaced.is_empty() {
            let files = one_line(&replaced.join(", "), 400);
            warn(&format!(
                "the dispatcher's files come from your checkout, \
                 so the change's edits to these are not tested: {files}"
            ));
        }
    }
}

/// A remote's URL without its login. A local path means nothing to a guest.
fn public_url(url: &str) -> Option<String> {
    let is_local = !url.contains(':') || url.starts_with(['/', '.']) || url.starts_with("file:");
    match url_login(url) {
        _ if is_local => None,
        Some("git") => Some(url.into()),
        _ => Some(without_login(url)),
    }
}

/// Passes one of the guest's streams to the same one of ours: masked, and inert for a terminal.
struct Relay {
    stream: Stream,
    masker: Masker,
    /// Set where a terminal or a CI runner would obey what it reads.
    lines: Option<Lines>,
}

impl Relay {
    fn to(stream: Stream) -> Self {
        let lines = if event::is_obeyed(stream) { Some(Lines::default()) } else { None };
        Self { stream, masker: Masker::default(), lines }
    }

    fn pass(&mut self, chunk: &[u8], last: bool) {
        let (stream, shown) = (self.stream, self.masker.mask(chunk, last));
        let Some(lines) = &mut self.lines else {
            return event::emit(Event::Verbatim(stream, &shown));
        };
        let relay = |line: &str| event::emit(Event::Relay(stream, line));
        lines.push(&shown, relay);
        if last {
            lines.finish(relay);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_loses_its_login() {
        for (url, public) in [
            ("https://me:p@ss@hub.test/o/r.git", Some("https://hub.test/o/r.git")),
            ("https://token@hub.test/o/r", Some("https://hub.test/o/r")),
            ("git@hub.test:o/r.git", Some("git@hub.test:o/r.git")),
            ("ssh://git@hub.test/o/r", Some("ssh://git@hub.test/o/r")),
            ("/srv/r.git", None),
        ] {
            assert_eq!(public_url(url).as_deref(), public);
        }
    }
}
