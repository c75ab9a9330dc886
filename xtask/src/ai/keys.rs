//! Which of a provider's keys travel in a header, and in which. A microVM's host can add those
//! itself, so that the guest needs only a stand-in.

use super::provider::Provider;
use super::tool::Tool;
use super::vars::{Env, header_lines};
use toml::Value;
use zeroize::Zeroizing;

const AUTHORIZATION: &str = "authorization";
/// Each is sent as `Authorization: Bearer`.
const BEARERS: &str = "ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK \
    COPILOT_PROVIDER_BEARER_TOKEN COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN";
/// Each holds lines of `Name: value`.
const HEADER_LISTS: [&str; 2] = ["ANTHROPIC_CUSTOM_HEADERS", "COPILOT_PROVIDER_HEADERS"];

/// A secret, and the header that carries it.
#[derive(Clone)]
pub struct Key {
    /// The variable that the CLI reads it from, or would in place of its stored login.
    pub variable: String,
    pub secret: Zeroizing<String>,
    pub header: String,
    pub is_bearer: bool,
    /// Empty if it may travel other than by HTTPS, to a name, on the usual port.
    pub hosts: Vec<String>,
}

impl Key {
    pub fn bearer(variable: &str, secret: &str, hosts: &[String]) -> Self {
        Self { is_bearer: true, ..Self::in_header(AUTHORIZATION, variable, secret, hosts) }
    }

    pub fn in_header(header: &str, variable: &str, secret: &str, hosts: &[String]) -> Self {
        Self {
            variable: variable.into(),
            secret: secret.trim().to_owned().into(),
            header: header.trim().to_lowercase(),
            is_bearer: false,
            hosts: hosts.into(),
        }
    }

    /// smolvm sets no header that routes or frames a request, and no cookie.
    pub fn can_be_held(&self) -> bool {
        const REFUSED: [&str; 5] =
            ["host", "content-length", "transfer-encoding", "connection", "cookie"];
        let is_plain = self.header.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        !self.hosts.is_empty() && is_plain && !REFUSED.contains(&&*self.header)
    }

    /// It is one line of a variable that lists headers.
    pub fn is_listed(&self) -> bool {
        HEADER_LISTS.contains(&&*self.variable)
    }

    pub fn contests(&self, other: &Self) -> bool {
        self.header == other.header && self.hosts.iter().any(|host| other.hosts.contains(host))
    }
}

/// The keys among a provider's variables. Signed requests, as AWS's access keys make, have none.
pub fn of_provider(tool: Tool, provider: &Provider) -> Vec<Key> {
    let (env, hosts) = (&provider.env, &provider.secure_hosts());
    let bearer = |name: &str| Some(Key::bearer(name, env.get(name)?, hosts));
    let in_header =
        |header: &str, name: &str| Some(Key::in_header(header, name, env.get(name)?, hosts));
    let mut keys: Vec<Key> = BEARERS.split(' ').filter_map(bearer).collect();
    match tool {
        Tool::Claude => {
            let names = ["ANTHROPIC_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"];
            keys.extend(names.into_iter().filter_map(|name| in_header("x-api-key", name)));
        }
        Tool::Codex => {
            for entry in provider.codex_config.values().filter_map(Value::as_table) {
                keys.extend(entry.get("env_key").and_then(Value::as_str).and_then(bearer));
                let headers = entry.get("env_http_headers").and_then(Value::as_table);
                let headers = headers.into_iter().flatten();
                keys.extend(headers.filter_map(|(header, name)| in_header(header, name.as_str()?)));
            }
        }
        Tool::Copilot => {
            let name = "COPILOT_PROVIDER_API_KEY";
            let kind = env.get("COPILOT_PROVIDER_TYPE").map(|kind| kind.trim().to_lowercase());
            keys.extend(match kind.as_deref() {
                Some("anthropic") => in_header("x-api-key", name),
                Some("azure") => in_header("api-key", name),
                _ => bearer(name),
            });
        }
    }
    keys.extend(HEADER_LISTS.into_iter().flat_map(|name| listed(name, env, hosts)));
    keys
}

fn listed(name: &str, env: &Env, hosts: &[String]) -> Vec<Key> {
    let lines = env.get(name).into_iter().flat_map(|list| header_lines(list));
    let key = |(header, value)| Key::in_header(header, name, value, hosts);
    // The CLI has its own share in these, and they hold no secret.
    let is_the_protocol_s = |key: &Key| {
        ["anthropic-", "accept", "content-", "user-agent"]
            .iter()
            .any(|it| key.header.starts_with(it))
    };
    let keys = lines.filter_map(|line| line.split_once(':')).map(key);
    keys.filter(|key| !key.secret.is_empty() && !is_the_protocol_s(key)).collect()
}
