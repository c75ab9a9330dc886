//! Stored logins, cut down to what authenticates. A refresh token is never copied: it works once,
//! so a guest that used it would log the user out.

use super::tool::Tool;
use super::vars::Vars;
use crate::exit::usage;
use crate::text::{decode, hide};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use std::time::{SystemTime, UNIX_EPOCH};
use zeroize::{Zeroize, Zeroizing};

/// The variables that move a login away from its place under HOME.
pub const LOCATIONS: &[&str] = &[
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GH_CONFIG_DIR",
    "GOOGLE_APPLICATION_CREDENTIALS",
];
pub const CLAUDE_URL: &str = "https://api.anthropic.com";

const MAX_FILE_BYTES: u64 = 64 << 20;
/// A token this close to its end makes a CLI try to refresh it.
const EXPIRY_MARGIN_SECS: u64 = 300;
const GOOGLE_DEFAULT: &str = ".config/gcloud/application_default_credentials.json";

pub struct Login {
    /// Under the guest's HOME.
    pub path: &'static str,
    pub content: Zeroizing<Vec<u8>>,
    /// The API that takes this kind of login.
    pub url: &'static str,
    /// The secret in it that is sent as a header, and the variable that would hold it otherwise.
    pub key: Option<(&'static str, Zeroizing<String>)>,
}

impl Login {
    fn with_key(self, variable: &'static str, secret: &Value) -> Self {
        Self { key: secret.as_str().map(|secret| (variable, secret.to_owned().into())), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    Missing,
    Expired,
    InKeychain,
}

impl Absence {
    pub fn explain(self, tool: Tool) -> anyhow::Error {
        let (log_in, key) = match tool {
            Tool::Claude => (
                "claude auth login",
                "ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
            ),
            Tool::Codex => ("codex login", "OPENAI_API_KEY"),
            Tool::Copilot => ("copilot login", "COPILOT_GITHUB_TOKEN"),
        };
        match self {
            Self::Missing => usage(
                format!("{tool} has no key or login"),
                format!("run `{log_in}`, or set {key}"),
            ),
            Self::Expired => usage(
                format!("{tool}'s login has expired or is about to, and a guest cannot renew it"),
                format!("run `{tool}` once on this machine to renew it, or set {key}"),
            ),
            Self::InKeychain => usage(
                format!("{tool}'s login is in the Keychain or keyring, which a guest cannot read"),
                format!("set {key}"),
            ),
        }
    }
}

pub fn config_dir(tool: Tool, vars: &Vars) -> Option<Utf8PathBuf> {
    match tool {
        Tool::Claude => vars.dir("CLAUDE_CONFIG_DIR", ".claude"),
        Tool::Codex => vars.dir("CODEX_HOME", ".codex"),
        Tool::Copilot => vars.dir("COPILOT_HOME", ".copilot"),
    }
}

/// The tool's stored login. Its secrets are masked from now on.
pub fn find(tool: Tool, vars: &Vars) -> Result<Login, Absence> {
    let dir = config_dir(tool, vars).ok_or(Absence::Missing)?;
    match tool {
        Tool::Claude => claude(&dir, vars),
        Tool::Codex => codex(&dir),
        Tool::Copilot => copilot(vars),
    }
}

fn claude(dir: &Utf8Path, vars: &Vars) -> Result<Login, Absence> {
    let stored = Document::read(&dir.join(".credentials.json")).unwrap_or_default();
    let oauth = &stored["claudeAiOauth"];
    secret(&oauth["refreshToken"]);
    let has_oauth = secret(&oauth["accessToken"]).is_some();
    if has_oauth && !oauth["expiresAt"].as_u64().is_some_and(|millis| is_past(millis / 1000)) {
        let kept = only(oauth, &["accessToken", "expiresAt", "scopes", "subscriptionType"]);
        let kept = Document(json!({ "claudeAiOauth": kept }));
        let login = kept.at(".claude/.credentials.json", CLAUDE_URL);
        return Ok(login.with_key("CLAUDE_CODE_OAUTH_TOKEN", &oauth["accessToken"]));
    }
    let state =
        vars.dir("CLAUDE_CONFIG_DIR", "").and_then(|dir| Document::read(&dir.join(".claude.json")));
    let state = state.unwrap_or_default();
    match secret(&state["primaryApiKey"]) {
        Some(_) => {
            let login = Document(only(&state, &["primaryApiKey"])).at(".claude.json", CLAUDE_URL);
            Ok(login.with_key("ANTHROPIC_API_KEY", &state["primaryApiKey"]))
        }
        None if has_oauth => Err(Absence::Expired),
        None if state["oauthAccount"].is_object() => Err(Absence::InKeychain),
        None => Err(Absence::Missing),
    }
}

fn codex(dir: &Utf8Path) -> Result<Login, Absence> {
    const PATH: &str = ".codex/auth.json";
    let stored = Document::read(&dir.join("auth.json")).unwrap_or_default();
    let tokens = &stored["tokens"];
    secret(&tokens["refresh_token"]);
    secret(&tokens["id_token"]);
    let key = secret(&stored["OPENAI_API_KEY"]);
    match (key, secret(&tokens["access_token"])) {
        (Some(_), _) if stored["auth_mode"] != "chatgpt" => {
            let kept = Document(only(&stored, &["OPENAI_API_KEY"]));
            let login = kept.at(PATH, "https://api.openai.com/v1");
            Ok(login.with_key("OPENAI_API_KEY", &stored["OPENAI_API_KEY"]))
        }
        (_, Some(token)) if expiry_of(token).is_some_and(is_past) => Err(Absence::Expired),
        (_, Some(_)) => {
            let mut kept = Document(only(&stored, &["auth_mode", "last_refresh"]));
            kept.0["tokens"] = only(tokens, &["id_token", "access_token", "account_id"]);
            kept.0["tokens"]["refresh_token"] = "".into();
            // Codex reads the claims of this token. Without its signature it is no credential.
            if let Some((claims, _)) =
                tokens["id_token"].as_str().and_then(|it| it.rsplit_once('.'))
            {
                kept.0["tokens"]["id_token"] = format!("{claims}.none").into();
            }
            let login = kept.at(PATH, "https://chatgpt.com/backend-api/codex");
            Ok(login.with_key("CODEX_API_KEY", &tokens["access_token"]))
        }
        (_, None) => {
            let config = read_private(&dir.join("config.toml")).unwrap_or_default();
            let uses_keyring = config.lines().any(|line| {
                line.starts_with("cli_auth_credentials_store") && !line.contains("file")
            });
            Err(if uses_keyring { Absence::InKeychain } else { Absence::Missing })
        }
    }
}

fn copilot(vars: &Vars) -> Result<Login, Absence> {
    let account = copilot_account(vars).ok_or(Absence::Missing)?;
    if !account["copilotTokens"].is_object() {
        return Err(Absence::InKeychain);
    }
    let token = account["copilotTokens"].as_object().and_then(|all| all.values().next().cloned());
    let token = Document(token.unwrap_or_default());
    let login = account.at(".copilot/config.json", "https://api.github.com");
    Ok(login.with_key("COPILOT_GITHUB_TOKEN", &token))
}

/// Copilot's `config.json` with only the current account, and its token if that is in the file.
pub fn copilot_account(vars: &Vars) -> Option<Document> {
    let stored = Document::read(&config_dir(Tool::Copilot, vars)?.join("config.json"))?;
    let field =
        |names: [&str; 2]| names.map(|name| &stored[name]).into_iter().find(|v| !v.is_null());
    let user = only(field(["lastLoggedInUser", "last_logged_in_user"])?, &["host", "login"]);
    let name = format!("{}:{}", user["host"].as_str()?, user["login"].as_str()?);
    let mut account = Document(json!({ "lastLoggedInUser": user, "loggedInUsers": [user] }));
    let older = || secret(&field(["copilotTokens", "copilot_tokens"])?[&name]);
    let newer = secret(&stored["authTokens"][format!("{name}:github")]["token"]);
    if let Some(token) = newer.or_else(older) {
        account.0["copilotTokens"] = json!({ name: token });
    }
    Some(account)
}

/// A Google service account. A person's own credentials are a refresh token, so they stay.
pub fn service_account(vars: &Vars) -> Option<Login> {
    let stored = Document::read(&vars.dir("GOOGLE_APPLICATION_CREDENTIALS", GOOGLE_DEFAULT)?)?;
    if secret(&stored["private_key"]).is_none() || stored["type"] != "service_account" {
        return None;
    }
    Some(stored.at(GOOGLE_DEFAULT, "https://oauth2.googleapis.com"))
}

/// The text of a file that may hold secrets.
pub fn read_private(path: &Utf8Path) -> Option<Zeroizing<String>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(decode(&Zeroizing::new(std::fs::read(path).ok()?)).into())
}

/// JSON that may hold secrets, so its strings are wiped when it goes.
#[derive(Default)]
pub struct Document(Value);

impl Document {
    pub fn read(path: &Utf8Path) -> Option<Self> {
        let text = read_private(path)?;
        // Copilot starts its file with comments.
        let is_preamble = |line: &&str| line.trim().is_empty() || line.trim().starts_with("//");
        let start: usize = text.split_inclusive('\n').take_while(is_preamble).map(str::len).sum();
        serde_json::from_str(&text[start..]).ok().map(Self)
    }

    pub fn bytes(&self) -> Zeroizing<Vec<u8>> {
        self.0.to_string().into_bytes().into()
    }

    fn at(self, path: &'static str, url: &'static str) -> Login {
        Login { path, content: self.bytes(), url, key: None }
    }
}

impl std::ops::Deref for Document {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        fn wipe(value: &mut Value) {
            match value {
                Value::String(text) => text.zeroize(),
                Value::Array(items) => items.iter_mut().for_each(wipe),
                Value::Object(fields) => fields.values_mut().for_each(wipe),
                _ => {}
            }
        }
        wipe(&mut self.0);
    }
}

/// The string in `value`, if any, masked from now on.
fn secret(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty()).inspect(|text| hide(text))
}

fn only(object: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|&key| Some((key, object.get(key)?.clone()))).collect()
}

fn is_past(unix_secs: u64) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    unix_secs < now + EXPIRY_MARGIN_SECS
}

/// The `exp` claim of a JSON Web Token.
fn expiry_of(token: &str) -> Option<u64> {
    let claims = token.split('.').nth(1)?.trim_end_matches('=');
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tokens whose claims are `{"exp":1}` and `{"exp":9999999999}`.
    const STALE: &str = "e30.eyJleHAiOjF9.x";
    const FRESH: &str = "e30.eyJleHAiOjk5OTk5OTk5OTl9.x";

    fn copy_of(tool: Tool, path: &str, content: &str) -> Result<Value, Absence> {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
        let login = find(tool, &Vars::of(&[("HOME", home.path().to_str().unwrap())]))?;
        assert_eq!(login.path, path);
        Ok(serde_json::from_slice(&login.content).unwrap())
    }

    #[test]
    fn a_copy_holds_only_what_authenticates() {
        let claude =
            r#"{"mcpOAuth": {}, "claudeAiOauth": {"accessToken": "a", "refreshToken": "r"}}"#;
        assert_eq!(
            copy_of(Tool::Claude, ".claude/.credentials.json", &format!("\u{feff}{claude}\r\n")),
            Ok(json!({"claudeAiOauth": {"accessToken": "a"}}))
        );
        assert_eq!(
            copy_of(Tool::Claude, ".claude.json", r#"{"primaryApiKey": "k", "projects": {}}"#),
            Ok(json!({"primaryApiKey": "k"}))
        );
        let codex = json!({"tokens": {"access_token": FRESH, "refresh_token": "r"}});
        assert_eq!(
            copy_of(Tool::Codex, ".codex/auth.json", &codex.to_string()),
            Ok(json!({"tokens": {"access_token": FRESH, "refresh_token": ""}}))
        );
        let user = json!({"host": "h", "login": "me"});
        let copilot = json!({
            "lastLoggedInUser": user, "trustedFolders": ["/"],
            "copilotTokens": {"h:me": "t", "h:other": "u"},
        });
        assert_eq!(
            copy_of(Tool::Copilot, ".copilot/config.json", &format!("// managed\n{copilot}")),
            Ok(json!({
                "lastLoggedInUser": user, "loggedInUsers": [user], "copilotTokens": {"h:me": "t"},
            }))
        );
    }

    #[test]
    fn copilots_newer_token_store_wins() {
        let stored = json!({
            "lastLoggedInUser": {"host": "h", "login": "me"},
            "copilotTokens": {"h:me": "old"}, "authTokens": {"h:me:github": {"token": "new"}},
        });
        let copy = copy_of(Tool::Copilot, ".copilot/config.json", &stored.to_string()).unwrap();
        assert_eq!(copy["copilotTokens"], json!({"h:me": "new"}));
    }

    #[test]
    fn an_unusable_login_says_why() {
        use {Absence::*, Tool::*};
        let stale_codex = json!({"tokens": {"access_token": STALE}}).to_string();
        let stale_claude = r#"{"claudeAiOauth": {"accessToken": "a", "expiresAt": 1000}}"#;
        let tokenless = r#"{"lastLoggedInUser": {"host": "h", "login": "me"}}"#;
        for (tool, path, content, why) in [
            (Claude, ".claude/.credentials.json", stale_claude, Expired),
            (Claude, ".claude/.credentials.json", "[not json", Missing),
            (Claude, ".claude.json", r#"{"oauthAccount": {}}"#, InKeychain),
            (Codex, ".codex/auth.json", &stale_codex, Expired),
            (Codex, ".codex/auth.json", "[1]", Missing),
            (Codex, ".codex/config.toml", "cli_auth_credentials_store = 'keyring'", InKeychain),
            (Copilot, ".copilot/config.json", tokenless, InKeychain),
        ] {
            assert_eq!(copy_of(tool, path, content), Err(why), "{content}");
        }
    }
}
