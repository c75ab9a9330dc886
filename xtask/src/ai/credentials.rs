//! What an agent or a dispatcher is trusted with: variables, copied logins and hosts.

use super::choice::Cli;
use super::invocation;
use super::keys::{self, Key};
use super::login::{self, Absence};
use super::provider::{Auth, public_names};
use super::request::Request;
use super::swap::{STAND_IN, Swap};
use super::tool::{Tool, on_path};
use super::vars::{Env, Vars, is_secret};
use crate::config::{HostRule, answer_of, endpoint_of};
use crate::exit::{hint_of, usage};
use crate::lab::{GuestSpec, Sandbox};
use crate::model::{Isolation, event};
use crate::text::{hide, holds_secret};
use anyhow::{Error, Result};
use yaml_rust2::{Yaml, YamlLoader};
use zeroize::{Zeroize, Zeroizing};

/// Claude refuses to start without a key, even for a gateway that wants none.
pub const NO_KEY: &str = "none";

const GH_LOGIN: &str = ".config/gh/hosts.yml";

#[derive(Default)]
pub struct Grant {
    env: Env,
    /// By their path under the guest's HOME.
    files: Vec<(String, Zeroizing<Vec<u8>>)>,
    hosts: Vec<HostRule>,
    /// What is needed and was not found.
    lacks: Vec<Error>,
    /// The logins among `files`: their path, and whose they are.
    logins: Vec<(&'static str, &'static str)>,
    /// The secrets in `env` and `files` that travel in a header.
    keys: Vec<Key>,
    /// The API that the model's login is for.
    login_url: Option<&'static str>,
}

impl Grant {
    pub fn for_agent(cli: &Cli) -> Self {
        let vars = &Vars::of_process();
        let mut grant = Self::with_settings(vars, Some(cli));
        grant.add_model(vars, cli);
        grant
    }

    pub fn for_dispatcher(vars: &Vars, cli: Option<&Cli>, request: &Request) -> Self {
        let mut grant = Self::with_settings(vars, cli);
        grant.set("AI_RUN_SUITE", "1");
        if let Some(cli) = cli
            && request.calls_model
        {
            grant.add_model(vars, cli);
            grant.suit_dispatcher(vars, cli);
        }
        if request.uses_github() {
            grant.add_github(vars);
        }
        if request.posts {
            grant.add_webhook(vars);
        }
        grant
    }

    /// Fails if something is missing. A dry run only lists that.
    pub fn checked(mut self, dry_run: bool) -> Result<Self> {
        if dry_run || self.lacks.is_empty() { Ok(self) } else { Err(self.lacks.remove(0)) }
    }

    /// Lines for `--dry-run`, as label and text.
    pub fn plan(&self, isolation: Isolation) -> Vec<(&'static str, String)> {
        let lacks = self.lacks.iter().map(|lack| ("missing", format!("{lack}; {}", hint_of(lack))));
        let shown = self.describe(&Swap::of(&self.keys, isolation));
        [("credentials", shown)].into_iter().chain(lacks).collect()
    }

    /// Adds the hosts, variables and logins. Downloads nothing.
    pub fn equip(&self, spec: &mut GuestSpec) {
        spec.hosts.0.extend(self.hosts.iter().cloned());
        spec.env.extend(self.env.clone());
        spec.logins.extend(self.files.iter().cloned());
    }

    /// Takes back what a microVM's host can hold for it, and says what the guest can read. With no
    /// sandbox, logins are used where they lie.
    pub fn hand_over(&self, sandbox: &Sandbox, spec: &mut GuestSpec) {
        let (isolation, settings) = (sandbox.backend.isolation(), sandbox.settings);
        let is_reachable = |host: &String| {
            !settings.only_listed_hosts || settings.allow_hosts.0.iter().any(|it| it.covers(host))
        };
        let swap = Swap::of(&self.keys, isolation);
        spec.held_keys = swap.held();
        spec.held_keys.iter_mut().for_each(|key| key.hosts.retain(is_reachable));
        spec.held_keys.retain(|key| !key.hosts.is_empty());
        let mut env = swap.env(&self.env);
        env.retain(|name, _| spec.held_keys.iter().all(|key| key.variable.as_ref() != Some(name)));
        spec.env = env.into_iter().collect();
        for (path, content) in &mut spec.logins {
            if self.logins.iter().any(|(login, _)| login == path) {
                *content = swap.login(content);
            }
        }
        if isolation == Isolation::None {
            spec.logins.clear();
            spec.env.extend(Vars::of_process().pick(login::LOCATIONS));
        }
        event::status(&self.describe(&swap));
    }

    /// One line that names the credentials and reveals none.
    fn describe(&self, swap: &Swap) -> String {
        let (mut held, readable) = (self.names(&Swap::default()), self.names(swap));
        held.retain(|name| !readable.contains(name));
        let line = format!("the change's code can read {}", list(&readable));
        match held.is_empty() {
            true => line,
            false => format!("{line}. It can use, but not read, {}", list(&held)),
        }
    }

    pub fn credentials(&self) -> String {
        list(&self.names(&Swap::default()))
    }

    /// Of the credentials that `swap` leaves in the guest.
    fn names(&self, swap: &Swap) -> Vec<String> {
        let is_credential = |name: &str, value: &str| {
            let is_named_so = is_secret(name) && !value.contains(STAND_IN);
            value != NO_KEY && (is_named_so || holds_secret(value))
        };
        let env = swap.env(&self.env);
        let variables = env.iter().filter(|(name, value)| is_credential(name, value));
        let is_intact = |login: &str| {
            self.files
                .iter()
                .any(|(path, content)| path == login && swap.login(content) == *content)
        };
        let logins = self.logins.iter().filter(|(path, _)| is_intact(path));
        let logins = logins.map(|(_, owner)| format!("a copy of {owner}'s login"));
        variables.map(|(name, _)| name.clone()).chain(logins).collect()
    }

    fn with_settings(vars: &Vars, cli: Option<&Cli>) -> Self {
        let mut grant = Self { env: vars.pick(&["AI_REVIEW_*", "AI_SUITE_*"]), ..Self::default() };
        if let Some(cli) = cli {
            grant.set("AI_REVIEW_TOOL", cli.tool.name());
        }
        grant
    }

    fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.to_owned().into());
    }

    fn add_model(&mut self, vars: &Vars, cli: &Cli) {
        for (name, value) in invocation::guest_env(cli.tool) {
            self.set(name, value);
        }
        self.env.extend(cli.provider.env.clone());
        self.hosts.extend(cli.provider.hosts.iter().cloned());
        self.keys.extend(keys::of_provider(cli.tool, &cli.provider));
        match &cli.provider.auth {
            Auth::Settled => {}
            Auth::HostOnly { cause, hint } => self.lacks.push(usage(cause, *hint)),
            Auth::Login => self.add_login(vars, cli),
            Auth::ServiceAccount => match login::service_account(vars) {
                Some(login) => self.copy(login, "a Google service account"),
                None => self.lacks.push(usage(
                    "Vertex has no credential that a guest can use",
                    "point GOOGLE_APPLICATION_CREDENTIALS at a service account's key file",
                )),
            },
        }
    }

    fn add_login(&mut self, vars: &Vars, cli: &Cli) {
        let absence = match login::find(cli.tool, vars) {
            Ok(login) => {
                let mut hosts = cli.provider.secure_hosts();
                if self.hosts.is_empty() {
                    self.hosts.extend(endpoint_of(login.url));
                    hosts = public_names(&self.hosts);
                }
                let key = |(variable, secret): &(&str, Zeroizing<String>)| match *variable {
                    "ANTHROPIC_API_KEY" => Key::in_header("x-api-key", variable, secret, &hosts),
                    _ => Key::bearer(variable, secret, &hosts),
                };
                self.keys.extend(login.key.as_ref().map(key));
                self.login_url = Some(login.url);
                return self.copy(login, cli.tool.name());
            }
            Err(absence) => absence,
        };
        match cli.tool {
            Tool::Claude
                if absence == Absence::Missing && self.env.contains_key("ANTHROPIC_BASE_URL") =>
            {
                self.set("ANTHROPIC_API_KEY", NO_KEY);
            }
            Tool::Codex if absence == Absence::Missing && !self.hosts.is_empty() => {}
            Tool::Copilot => match gh_login(vars, vars.first(&["COPILOT_GH_HOST", "GH_HOST"])) {
                Some(token) => {
                    let name = "COPILOT_GITHUB_TOKEN";
                    self.keys.push(Key::bearer(name, &token, &cli.provider.secure_hosts()));
                    self.set(name, &token)
                }
                None => self.lacks.push(absence.explain(cli.tool)),
            },
            tool => self.lacks.push(absence.explain(tool)),
        }
    }

    fn copy(&mut self, login: login::Login, owner: &'static str) {
        self.files.push((login.path.into(), login.content));
        self.logins.push((login.path, owner));
    }

    /// A dispatcher starts the CLI with arguments of its own, so ours go into a file.
    fn suit_dispatcher(&mut self, vars: &Vars, cli: &Cli) {
        if cli.tool == Tool::Codex {
            let config = invocation::codex_config_file(cli).into_bytes();
            self.files.push((".codex/config.toml".into(), config.into()));
        }
        // A dispatcher ignores this waiver in CI, which it takes every guest for. So where the
        // waiver holds on the host, the guest gets what it accepts instead: a base URL.
        let is_waived = vars.is_on("AI_REVIEW_CLI_NATIVE_AUTH")
            && vars.first(&["CI", "GITHUB_ACTIONS", "JENKINS_URL", "BUILD_ID"]).is_none();
        let (name, url) = match (cli.tool, self.login_url) {
            (Tool::Claude, _) => ("ANTHROPIC_BASE_URL", login::CLAUDE_URL),
            (Tool::Codex, Some(url)) => ("OPENAI_BASE_URL", url),
            _ => return,
        };
        if is_waived {
            self.env.entry(name.into()).or_insert(url.to_owned().into());
        }
    }

    fn add_github(&mut self, vars: &Vars) {
        let host = vars.get("GH_HOST").unwrap_or("github.com");
        let is_cloud = host == "github.com" || host.ends_with(".ghe.com");
        let api = if is_cloud { format!("api.{host}") } else { host.to_owned() };
        self.hosts.extend(api.parse());
        let api = public_names(&Vec::from_iter(api.parse()));
        self.env.extend(vars.pick(&["GH_HOST"]));
        let names = if is_cloud {
            ["GH_TOKEN", "GITHUB_TOKEN"]
        } else {
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        };
        let tokens = vars.pick(&names);
        if !tokens.is_empty() {
            self.keys.extend(tokens.iter().map(|(name, token)| Key::bearer(name, token, &api)));
            return self.env.extend(tokens);
        }
        let Some(token) = gh_login(vars, Some(host)) else {
            return self.lacks.push(usage(
                format!("the dispatcher's arguments need GitHub, and there is no login for {host}"),
                format!("run `gh auth login`, or set {}", names[0]),
            ));
        };
        self.keys.push(Key::bearer(names[0], &token, &api));
        let hosts = format!("{host}:\n    oauth_token: \"{}\"\n", *token).into_bytes();
        self.files.push((GH_LOGIN.into(), hosts.into()));
        // Without a version, gh tries to migrate its files first.
        self.files.push((".config/gh/config.yml".into(), b"version: \"1\"\n".to_vec().into()));
        self.logins.push((GH_LOGIN, "gh"));
    }

    fn add_webhook(&mut self, vars: &Vars) {
        self.env.extend(vars.pick(&["METRICSAI_*"]));
        let Some(webhook) = vars.get("METRICSAI_WEBHOOK_URL").and_then(endpoint_of) else { return };
        if webhook.host == "script.google.com" {
            self.hosts.extend("script.googleusercontent.com".parse());
        }
        self.hosts.push(webhook);
    }
}

fn list(names: &[String]) -> String {
    if names.is_empty() { "no credential".into() } else { names.join(", ") }
}

/// The token that gh has stored for `host`, in its file or else in the system's keyring.
fn gh_login(vars: &Vars, host: Option<&str>) -> Option<Zeroizing<String>> {
    let host = host.unwrap_or("github.com");
    let from_file = || {
        let default = || Some(vars.dir("XDG_CONFIG_HOME", ".config")?.join("gh"));
        let dir = vars.get("GH_CONFIG_DIR").map(Into::into).or_else(default)?;
        active_token(&login::read_private(&dir.join("hosts.yml"))?, host)
    };
    let from_gh =
        || answer_of(on_path("gh")?.as_str(), &["auth", "token", "--hostname", host], ".");
    let token = Zeroizing::new(from_file().or_else(from_gh)?);
    hide(&token);
    Some(token).filter(|token| !token.is_empty())
}

/// The `oauth_token` directly under `host` in gh's `hosts.yml`. Deeper ones are other accounts'.
fn active_token(yaml: &str, host: &str) -> Option<String> {
    let hosts = YamlLoader::load_from_str(yaml).ok()?.pop()?;
    let token = hosts[host]["oauth_token"].as_str().map(str::to_owned);
    wipe(hosts);
    token
}

fn wipe(yaml: Yaml) {
    match yaml {
        Yaml::String(mut text) => text.zeroize(),
        Yaml::Hash(fields) => fields.into_iter().for_each(|(_, value)| wipe(value)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_active_account_of_the_right_host_is_read() {
        let yaml = "other.test:\n    oauth_token: one\n\
                    hub.test:\n    users:\n        old:\n            \
                    oauth_token: two\n    oauth_token: three\nkeyring.test:\n    user: me\n";
        assert_eq!(active_token(yaml, "hub.test").as_deref(), Some("three"));
        assert_eq!(active_token("'a.test': {oauth_token: four} # me", "a.test").unwrap(), "four");
        assert_eq!(active_token(yaml, "keyring.test"), None);
    }

    #[test]
    fn the_waiver_for_a_login_holds_only_outside_ci() {
        for (ci, is_waived) in [("TERM", true), ("JENKINS_URL", false)] {
            let vars = Vars::of(&[
                ("AI_REVIEW_TOOL", "claude"),
                ("AI_REVIEW_CLI_NATIVE_AUTH", "1"),
                ("CLAUDE_CODE_OAUTH_TOKEN", "t"),
                (ci, "set"),
            ]);
            let cli = Cli::chosen(&vars).unwrap();
            let grant = Grant::for_dispatcher(&vars, cli.as_ref(), &Request::parse(Vec::new()));
            assert_eq!(grant.env.contains_key("ANTHROPIC_BASE_URL"), is_waived);
        }
    }

    #[test]
    fn github_and_the_webhook_cross_only_when_the_arguments_ask() {
        let vars = Vars::of(&[
            ("GH_TOKEN", "t"),
            ("METRICSAI_WEBHOOK_URL", "https://script.google.com/macros/s/made-up/exec"),
        ]);
        for (args, credentials, hosts) in [
            ("--against main --gate", "no credential", ""),
            ("--pr=7", "GH_TOKEN", "api.github.com"),
            (
                "--pr 7 --submit",
                "GH_TOKEN, METRICSAI_WEBHOOK_URL",
                "api.github.com script.googleusercontent.com script.google.com",
            ),
        ] {
            let request = Request::parse(args.split(' ').map(str::to_owned).collect());
            let grant = Grant::for_dispatcher(&vars, None, &request);
            assert_eq!(grant.credentials(), credentials);
            let found: Vec<String> = grant.hosts.iter().map(HostRule::to_string).collect();
            assert_eq!(found.join(" "), hosts);
        }
    }
}
