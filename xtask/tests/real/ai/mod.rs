//! The three real CLIs against a mock model. No vendor's service is ever reached.

mod agent;
mod dispatcher;
mod judge;
mod microvm;
mod mock;
mod model;

use crate::support::{Run, World};
use model::Model;
use serde_json::json;
use std::path::PathBuf;
use std::process::Command;

const TOOLS: [&str; 3] = ["claude", "codex", "copilot"];
const KEY: &str = "made-up-model-key-7f3a";
const REFRESH_TOKEN: &str = "made-up-refresh-token-91bc";

/// Runs the calling test again, in a network namespace that has only loopback.
fn offline(test: impl FnOnce()) {
    const INSIDE: &str = "OBSERVE_TEST_OFFLINE";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let as_user = ["--user", "--map-current-user", "--keep-caps"];
    let mut command = Command::new("unshare");
    command.arg("--net").args(as_user.iter().filter(|_| !rustix::process::geteuid().is_root()));
    command.args(["sh", "-ec", "PATH=$PATH:/usr/sbin ip link set lo up; exec \"$@\"", "sh"]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", &name]).env(INSIDE, "1");
    Run::of(&mut command).exits(0).says("1 passed");
}

fn tools_dir() -> PathBuf {
    std::env::var("OBSERVE_TEST_TOOLS").unwrap_or("/tmp/observe-test-tools".into()).into()
}

/// A change that breaks `./check`, which then prints the file `message`.
fn broken_project() -> World {
    let check = "#!/bin/sh\n[ \"$(cat price)\" = 10 ] || { cat message; exit 1; }\n";
    let base = [("check", check), ("price", "10\n"), ("message", "the price is not 10\n")];
    World::with_change(&base, &[("price", "12\n")])
}

/// Points `tool` at the mock, with no credential yet.
fn use_gateway(world: &mut World, tool: &str, model: &Model) {
    world.set("AI_REVIEW_TOOL", tool);
    match tool {
        "claude" => world.set("ANTHROPIC_BASE_URL", model.url()),
        "codex" => world.set("OPENAI_BASE_URL", format!("{}/v1", model.url())),
        _ => world
            .set("COPILOT_API_URL", model.url())
            .set("COPILOT_DEBUG_GITHUB_API_URL", model.url()),
    };
}

fn use_key(world: &mut World, tool: &str, model: &Model) {
    use_gateway(world, tool, model);
    match tool {
        "claude" => world.set("ANTHROPIC_API_KEY", KEY),
        "codex" => world.set("OPENAI_API_KEY", KEY),
        _ => world
            .set("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url()))
            .set("COPILOT_PROVIDER_API_KEY", KEY)
            .set("COPILOT_MODEL", "mock-model"),
    };
}

/// Stores a login that yields `KEY`, in a config directory that is a link, beside a transcript.
fn use_login(world: &mut World, tool: &str, model: &Model) {
    use_gateway(world, tool, model);
    let user = json!({"host": "https://github.com", "login": "me"});
    let (file, content) = match tool {
        "claude" => {
            let oauth = json!({
                "accessToken": KEY, "refreshToken": REFRESH_TOKEN,
                "expiresAt": 9_999_999_999_000_u64, "scopes": ["user:inference"],
            });
            (".credentials.json", json!({ "claudeAiOauth": oauth }))
        }
        "codex" => {
            // Its claims are `{"exp":9999999999}`.
            let id = "e30.eyJleHAiOjk5OTk5OTk5OTl9.c2ln";
            let tokens = json!({
                "id_token": id, "access_token": KEY, "refresh_token": REFRESH_TOKEN,
                "account_id": "a",
            });
            ("auth.json", json!({"tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}))
        }
        _ => {
            let tokens =
                json!({"https://github.com:me": KEY, "https://github.com:other": REFRESH_TOKEN});
            let config =
                json!({"lastLoggedInUser": user, "loggedInUsers": [user], "copilotTokens": tokens});
            ("config.json", config)
        }
    };
    let dir = world.dir.join("dotfiles");
    world.write(dir.join(file), &content.to_string());
    world.write(dir.join("history.jsonl"), "made-up-transcript");
    std::os::unix::fs::symlink(dir, world.home.join(format!(".{tool}"))).unwrap();
}
