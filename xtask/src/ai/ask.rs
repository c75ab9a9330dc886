//! One question to the model: on the host, in an empty directory, with no tools.

use super::choice::Cli;
use super::credentials::NO_KEY;
use super::invocation;
use super::login::{self, Absence};
use super::provider::Auth;
use super::tool::Tool;
use super::transcript::Transcript;
use super::vars::{Vars, is_secret};
use crate::boundary::{RunDir, forward};
use crate::change::LOCAL_VARIABLES;
use crate::config::is_our_credential;
use crate::exit::cannot_observe;
use crate::model::Stream;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Each would widen what a CLI loads or may do, or make it think that it is nested.
const UNWANTED: &[&str] = &["COPILOT_ALLOW_ALL", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "CLAUDECODE"];
const MAX_CATALOG_BYTES: usize = 16 << 20;

/// The model's answer, masked.
pub fn ask(cli: &Cli, run_dir: &RunDir, prompt: &str) -> Result<String> {
    let call = Call::prepare(cli, run_dir)?;
    let catalog = call.dir.join("models.json");
    if cli.tool == Tool::Codex {
        call.write_catalog(&catalog)?;
    }
    let mut transcript = Transcript::new(cli.tool);
    let mut watch = |stream, chunk: &[u8]| {
        transcript.push(stream, chunk);
        transcript.is_refused_for_good()
    };
    let args = invocation::toolless(cli, &catalog);
    match call.run(&args, prompt, &mut watch)? {
        Some(succeeded) => transcript.finish(succeeded),
        None if transcript.refusal.is_some() => transcript.finish(false),
        None => Err(silence(cli)),
    }
}

pub fn silence(cli: &Cli) -> anyhow::Error {
    cannot_observe(
        format!("{} did not answer within {} s", cli.tool, cli.patience.as_secs()),
        "check the connection to the model, or raise AI_REVIEW_TIMEOUT_SECS",
    )
}

struct Call<'a> {
    cli: &'a Cli,
    run_dir: &'a RunDir,
    program: Utf8PathBuf,
    /// Holds our files for the CLI, and the empty directory that it runs in.
    dir: Utf8PathBuf,
    env: Vars,
    deadline: Instant,
}

impl<'a> Call<'a> {
    fn prepare(cli: &'a Cli, run_dir: &'a RunDir) -> Result<Self> {
        let (program, dir) = (cli.tool.program()?, run_dir.subdir("model")?);
        std::fs::create_dir_all(dir.join("empty"))
            .with_context(|| format!("cannot create {dir}"))?;
        // The CLI may leave its own copy of a login here.
        run_dir.remove_at_end(&dir)?;
        let vars = Vars::of_process();
        let mut env = vars.clone();
        // Looking for the login also masks it.
        let is_logged_out = matches!(login::find(cli.tool, &vars), Err(Absence::Missing));
        env.0.retain(|name, _| is_passed_on(cli.tool, name));
        let mut set = |name: &str, value: &str| env.0.insert(name.into(), value.to_owned().into());
        for (name, value) in invocation::env(cli.tool) {
            set(name, value);
        }
        set("GIT_CEILING_DIRECTORIES", dir.as_str());
        set("TMPDIR", dir.as_str());
        set("PWD", dir.join("empty").as_str());
        let has_gateway = cli.provider.env.contains_key("ANTHROPIC_BASE_URL");
        if cli.provider.auth == Auth::Login && has_gateway && is_logged_out {
            set("ANTHROPIC_API_KEY", NO_KEY);
        }
        if cli.tool == Tool::Copilot {
            // No flag turns off the hooks, MCP servers and trusted folders of its own directory.
            let home = dir.join("copilot");
            std::fs::create_dir_all(&home)?;
            if let Some(account) = login::copilot_account(&vars) {
                run_dir.write_secret(&home.join("config.json"), &account.bytes())?;
            }
            set("COPILOT_HOME", home.as_str());
        }
        env.0.extend(cli.provider.env.clone());
        Ok(Self { cli, run_dir, program, dir, env, deadline: Instant::now() + cli.patience })
    }

    fn write_catalog(&self, path: &Utf8Path) -> Result<()> {
        let mut listing = Vec::new();
        let mut collect = |stream, chunk: &[u8]| {
            listing.extend(if stream == Stream::Out { chunk } else { &[] });
            listing.len() > MAX_CATALOG_BYTES
        };
        let args = ["debug", "models", "--bundled"].map(String::from);
        self.run(&args, "", &mut collect)?.ok_or_else(|| silence(self.cli))?;
        let model = self.cli.provider.model.as_deref();
        let Some(catalog) = invocation::toolless_catalog(&String::from_utf8_lossy(&listing), model)
        else {
            let cause = "codex did not list its models, so its tools cannot be turned off";
            return Err(cannot_observe(cause, "update codex"));
        };
        std::fs::write(path, catalog).with_context(|| format!("cannot write {path}"))
    }

    /// Whether the CLI succeeded, or `None` if time ran out. `watch` returns true to give up.
    fn run(
        &self,
        args: &[String],
        input: &str,
        watch: &mut dyn FnMut(Stream, &[u8]) -> bool,
    ) -> Result<Option<bool>> {
        let (sender, chunks) = mpsc::sync_channel(16);
        let command = duct::cmd(self.program.as_std_path(), args)
            .dir(self.dir.join("empty"))
            .full_env(self.env.0.iter().map(|(name, value)| (name, value.as_str())))
            .stdin_bytes(input)
            .stdout_file(forward(Stream::Out, sender.clone())?)
            .stderr_file(forward(Stream::Err, sender)?)
            .unchecked();
        let child = self.run_dir.start(&command);
        drop(command);
        let child = child.with_context(|| format!("cannot start {}", self.program))?;
        let pause = Duration::from_millis(100);
        let ended = loop {
            match chunks.recv_timeout(pause) {
                Ok((stream, chunk)) if watch(stream, &chunk) => break Some(false),
                Ok(_) => {}
                // A helper that outlives the CLI may hold the pipes open.
                Err(quiet) => match child.try_wait()? {
                    Some(output) => {
                        let rest = std::iter::from_fn(|| chunks.recv_timeout(10 * pause).ok());
                        rest.take(1024).any(|(stream, chunk)| watch(stream, &chunk));
                        break Some(output.status.success());
                    }
                    None if quiet == RecvTimeoutError::Disconnected => {
                        std::thread::sleep(pause / 10)
                    }
                    None => {}
                },
            }
            if Instant::now() > self.deadline {
                break None;
            }
        };
        self.run_dir.end(&child, Duration::ZERO);
        Ok(ended)
    }
}

/// The CLI keeps the user's environment, less the keys that are not its own.
fn is_passed_on(tool: Tool, name: &str) -> bool {
    let own: &[&str] = match tool {
        Tool::Claude => &["ANTHROPIC_", "CLAUDE_", "AWS_"],
        Tool::Codex => &["CODEX_", "AWS_"],
        Tool::Copilot => &["COPILOT_"],
    };
    let is_others_key =
        is_our_credential(name) && is_secret(name) && !own.iter().any(|p| name.starts_with(p));
    !is_others_key && !UNWANTED.contains(&name) && !LOCAL_VARIABLES.contains(&name)
}
