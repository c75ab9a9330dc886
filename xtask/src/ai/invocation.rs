//! Each CLI's command line. The prompt always goes on stdin, and no argument holds a secret.

use super::choice::Cli;
use super::tool::Tool;
use camino::Utf8Path;
use serde_json::{Value, json};

/// Only the user's own settings load, for their gateway or key helper, and none of their hooks.
const CLAUDE: &str = "-p --output-format stream-json --verbose --strict-mcp-config --safe-mode \
                      --disable-slash-commands --no-session-persistence --setting-sources user";
const CODEX: &str =
    "exec --json --ephemeral --skip-git-repo-check --ignore-user-config --ignore-rules";
const COPILOT: &str = "--output-format json --no-ask-user --no-custom-instructions \
                       --disable-builtin-mcps --disable-client-telemetry";

/// Features are set as configuration, because `--disable` fails on a name that a version lacks.
/// A login shell would reset PATH, and lose the guest's toolchains.
const CODEX_QUIET: &str = "features.plugins=false features.apps=false \
    features.unbounded_connection_retries=false analytics.enabled=false \
    check_for_update_on_startup=false allow_login_shell=false";
const CODEX_ALONE: &str = "features.hooks=false features.shell_snapshot=false \
    project_doc_max_bytes=0 project_root_markers=[] skills.include_instructions=false \
    agents.enabled=false web_search=\"disabled\"";
const CODEX_TOOLLESS: &str = "approval_policy=\"never\" features.shell_tool=false \
    features.view_image=false features.goals=false features.image_generation=false \
    features.sleep_tool=false tools.experimental_request_user_input.enabled=false";

/// The arguments of a call that offers the model no tool. Only Codex uses `catalog`.
pub fn toolless(cli: &Cli, catalog: &Utf8Path) -> Vec<String> {
    let mut args = common(cli);
    match cli.tool {
        Tool::Claude => {
            let role = "You triage test failures, and answer in JSON.";
            args.extend(["--tools", "", "--system-prompt", role].map(String::from));
        }
        Tool::Codex => {
            let catalog = format!("model_catalog_json={}", toml::Value::from(catalog.as_str()));
            args.extend(overrides(&[words(CODEX_TOOLLESS), vec![catalog]].concat()));
            args.extend(words("-s read-only -"));
        }
        // An empty list would mean every tool.
        Tool::Copilot => args.push("--available-tools=none".into()),
    }
    args
}

/// The arguments of an agent. The guest is its sandbox, so its own is off.
pub fn agent(cli: &Cli) -> Vec<String> {
    let mut args = common(cli);
    args.extend(match cli.tool {
        Tool::Claude => words(&format!(
            "--tools Bash,Read --dangerously-skip-permissions --max-turns {}",
            cli.max_turns
        )),
        Tool::Codex => words("--dangerously-bypass-approvals-and-sandbox -"),
        Tool::Copilot => words("--allow-all --available-tools=bash,read_bash,stop_bash,view"),
    });
    args
}

/// Settings that every call of ours has.
pub fn env(tool: Tool) -> &'static [(&'static str, &'static str)] {
    match tool {
        Tool::Claude => &[
            ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "3"),
        ],
        Tool::Codex => &[],
        Tool::Copilot => &[("COPILOT_AUTO_UPDATE", "false")],
    }
}

/// The same in a guest, where Claude may be root.
pub fn guest_env(tool: Tool) -> impl Iterator<Item = (&'static str, &'static str)> {
    let as_root: &[_] = if tool == Tool::Claude { &[("IS_SANDBOX", "1")] } else { &[] };
    env(tool).iter().chain(as_root).copied()
}

/// A `config.toml` for a Codex that someone else starts.
pub fn codex_config_file(cli: &Cli) -> String {
    let model =
        cli.provider.model.as_deref().map(|model| format!("model={}", toml::Value::from(model)));
    let is_for_guest = |line: &String| !line.starts_with("cli_auth_credentials_store");
    let lines = codex_settings(cli).into_iter().filter(is_for_guest).chain(model);
    lines.map(|line| line + "\n").collect()
}

/// Codex has no switch for "no tools": they come from its list of models, so we edit that list.
pub fn toolless_catalog(bundled: &str, model: Option<&str>) -> Option<String> {
    let mut models =
        serde_json::from_str::<Value>(bundled).ok()?.get("models")?.as_array()?.clone();
    if let Some(model) = model.filter(|model| !models.iter().any(|known| known["slug"] == *model)) {
        // The oldest listed model asks the least of a gateway.
        let listed = models.iter().filter(|known| known["visibility"] == "list");
        let mut entry = listed.max_by_key(|known| known["priority"].as_i64())?.clone();
        entry["slug"] = model.into();
        models.push(entry);
    }
    for entry in &mut models {
        let entry = entry.as_object_mut()?;
        for key in ["tool_mode", "multi_agent_version", "apply_patch_tool_type"] {
            entry.insert(key.into(), Value::Null);
        }
        entry.insert("experimental_supported_tools".into(), json!([]));
        entry.insert("supports_search_tool".into(), false.into());
    }
    Some(json!({ "models": models }).to_string())
}

fn common(cli: &Cli) -> Vec<String> {
    let mut args = match cli.tool {
        Tool::Claude => words(CLAUDE),
        Tool::Copilot => words(COPILOT),
        Tool::Codex => {
            [words(CODEX), overrides(&codex_settings(cli)), overrides(&words(CODEX_ALONE))].concat()
        }
    };
    args.extend(cli.provider.model.iter().map(|model| format!("--model={model}")));
    args
}

fn codex_settings(cli: &Cli) -> Vec<String> {
    let provider = cli.provider.codex_config.iter().map(|(key, value)| format!("{key}={value}"));
    words(CODEX_QUIET).into_iter().chain(provider).collect()
}

fn overrides(settings: &[String]) -> Vec<String> {
    settings.iter().flat_map(|setting| ["-c".to_owned(), setting.clone()]).collect()
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
