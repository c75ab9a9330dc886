//! The AI roles, with a stand-in CLI that injects faults. The second tier runs the real ones.

mod agent;
mod credentials;
mod dispatcher;
mod infer;
mod judge;

use crate::support::{Run, World};
use serde_json::{Value, json};

const KEY: &str = "made-up-model-key-52de";

/// A change that breaks `./check`, with `claude` as the tool.
fn broken_project() -> World {
    let check = "#!/bin/sh\n[ \"$(cat price)\" = 10 ] || { echo the price is not 10; exit 1; }\n";
    let mut world =
        World::with_change(&[("check", check), ("price", "10\n")], &[("price", "12\n")]);
    world.set("AI_REVIEW_TOOL", "claude").set("ANTHROPIC_API_KEY", KEY);
    world
}

/// The `sh` line that prints an event.
fn emit(event: Value) -> String {
    format!("printf '%s\\n' {}\n", shlex::try_quote(&event.to_string()).unwrap())
}

fn answers(answer: Value) -> String {
    emit(json!({"type": "result", "result": answer.to_string()}))
}

/// A `claude` for the host, which records its prompt and its surroundings.
fn records_and_answers(world: &World, answer: Value) {
    let dir = world.dir.display();
    let record = format!("cat >{dir}/prompt; ls -A >{dir}/files; env >{dir}/env");
    world.program("claude", &format!("{record}\n{}", answers(answer)));
}

fn recorded(world: &World, name: &str) -> String {
    std::fs::read_to_string(world.dir.join(name)).unwrap()
}

/// Runs `ci/dispatch` against `main`.
fn dispatch(world: &World, flags: &[&str]) -> Run {
    let start = ["observe", "main", "--backend", "namespace", "--dispatcher", "ci/dispatch"];
    world.xtask(&[&start, flags].concat())
}
