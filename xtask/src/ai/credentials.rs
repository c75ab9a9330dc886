//! What an agent or a dispatcher is trusted with: variables, copied logins and hosts.

use super::choice::Cli;
use super::invocation;
use super::login::{self, Absence};
use super::provider::Auth;
use super::request::Request;
use super::tool::{Tool, on_path};
use super::vars::{Env, Vars, is_secret};
use crate::config::{HostRule, answer_of, endpoint_of};
use crate::exit::{hint_of, usage};
use crate::lab::{GuestSpec, Sandbox};
use crate::model::{Isolation, event};
use crate::text::hide;
use anyhow::{Error, Result};
use yaml_rust2::{Yaml, YamlLoader};
use zeroize::{Zeroize, Zeroizing};

/// Claude refuses to start without a key, even for a gateway that wants none.
pub const NO_KEY: &str = "none";

#[derive(Default)]
pub struct Grant {
    env: Env,
    /// By their path under the guest's HOME.
    files: Vec<(String, Zeroizing<Vec<u8>>)>,
    hosts: Vec<HostRule>,
    /// What is needed and was not found.
    lacks: Vec<Error>,
    /// The logins among `files`, for people.
    logins: Vec<String>,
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
    pub fn plan(&self) -> Vec<(&'static str, String)> {
        let lacks = self.lacks.iter().map(|lack| ("missing", format!("{lack}; {}", hint_of(lack))));
        [("credentials", self.describe())].into_iter().chain(lacks).collect()
    }

    /// Adds the hosts, variables and logins. Downloads nothing.
    pub fn equip(&self, spec: &mut GuestSpec) {
        spec.hosts.0.extend(self.hosts.iter().cloned());
        spec.env.extend(self.env.clone());
        spec.logins.extend(self.files.iter().cloned());
    }

    /// Says what the guest can read. With no sandbox, logins are used where they lie.
    pub fn hand_over(&self, sandbox: &Sandbox, spec: &mut GuestSpec) {
        if sandbox.backend.isolation() == Isolation::None {
            spec.logins.clear();
            spec.env.extend(Vars::of_process().pick(login::LOCATIONS));
        }
        event::status(&self.describe());
    }

    /// One line that names the credentials and reveals none.
    fn describe(&self) -> String {
        format!("the change's code can read {}", self.credentials())
    }

    pub fn credentials(&self) -> String {
        let is_credential = |name: &str, value: &str| {
            value != NO_KEY && (is_secret(name) || crate::text::masked(value) != value)
        };
        let variables = self.env.iter().filter(|(name, value)| is_credential(name, value));
        let names: Vec<&str> =
            variables.map(|(name, _)| name).chain(&self.logins).map(String::as_str).collect();
        if names.is_empty() { "no credential".into() } else { names.join(", ") }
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
                if self.hosts.is_empty() {
                    self.hosts.extend(endpoint_of(login.url));
                }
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
                Some(token) => self.set("COPILOT_GITHUB_TOKEN", &token),
                None => self.lacks.push(absence.explain(cli.tool)),
            },
            tool => self.lacks.push(absence.explain(tool)),
        }
    }

    fn copy(&mut self, login: login::Login, owner: &str) {
        self.files.push((login.path.into(), login.content));
        self.logins.push(format!("a copy of {owner}'s login"));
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
        self.env.extend(vars.pick(&["GH_HOST"]));
        let names = if is_cloud {
            ["GH_TOKEN", "GITHUB_TOKEN"]
        } else {
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        };
        let tokens = vars.pick(&names);
        if !tokens.is_empty() {
            return self.env.extend(tokens);
        }
        let Some(token) = gh_login(vars, Some(host)) else {
            return self.lacks.push(usage(
                format!("the dispatcher's arguments need GitHub, and there is no login for {host}"),
                format!("run `gh auth login`, or set {}", names[0]),
            ));
        };
        let hosts = format!("{host}:\n    oauth_token: {}\n", *token).into_bytes();
        self.files.push((".config/gh/hosts.yml".into(), hosts.into()));
        // Without a version, gh tries to migrate its files first.
        self.files.push((".config/gh/config.yml".into(), b"version: \"1\"\n".to_vec().into()));
        self.logins.push("a copy of gh's login".into());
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
