//! Follows the JSON lines that a CLI prints: its steps, its answer and its failures.

use super::tool::Tool;
use crate::exit::cannot_observe;
use crate::model::Stream;
use crate::text::{Excerpt, Lines, Masker, masked, one_line};
use anyhow::Result;
use serde_json::Value;

const MAX_DIAGNOSTICS: usize = 4096;
const MAX_REFUSALS: u32 = 3;

pub enum Step {
    Said(String),
    Ran(String),
}

pub struct Transcript {
    tool: Tool,
    lines: Lines,
    masker: Masker,
    /// Stderr, and whatever on stdout is no event.
    diagnostics: Excerpt,
    steps: Vec<Step>,
    /// Claude sends one message in several events.
    last_message: String,
    answer: String,
    failure: Option<String>,
    /// The status of the latest request, if the model's service refused it.
    pub refusal: Option<u64>,
    /// Failed requests in a row, where the CLI cannot be told how often to retry.
    refusals: u32,
    pub turns: u32,
    pub commands: u32,
    /// The commands that have started and not ended.
    pub running: u32,
    pub is_out_of_turns: bool,
}

impl Transcript {
    pub fn new(tool: Tool) -> Self {
        Self {
            tool,
            lines: Lines::default(),
            masker: Masker::default(),
            diagnostics: Excerpt::new(MAX_DIAGNOSTICS),
            steps: Vec::new(),
            last_message: String::new(),
            answer: String::new(),
            failure: None,
            refusal: None,
            refusals: 0,
            turns: 0,
            commands: 0,
            running: 0,
            is_out_of_turns: false,
        }
    }

    /// Takes more of the CLI's output, and returns the steps that it completes.
    pub fn push(&mut self, stream: Stream, chunk: &[u8]) -> Vec<Step> {
        if stream == Stream::Out {
            let mut lines = std::mem::take(&mut self.lines);
            lines.push(chunk, |line| self.line(line));
            self.lines = lines;
        } else if chunk != b"\n" {
            self.diagnostics.push(&self.masker.mask(chunk, false));
        }
        std::mem::take(&mut self.steps)
    }

    /// Whether more retries are not worth the wait. Copilot would go on for a minute.
    pub fn is_refused_for_good(&self) -> bool {
        self.refusal.is_some() && self.refusals >= MAX_REFUSALS
    }

    /// The final message, once the CLI has ended.
    pub fn finish(&mut self, succeeded: bool) -> Result<String> {
        self.push(Stream::Out, b"\n");
        if succeeded && self.failure.is_none() && !self.answer.trim().is_empty() {
            return Ok(std::mem::take(&mut self.answer));
        }
        let said = self.failure.clone().unwrap_or_else(|| self.diagnostics.text());
        let (tool, said) = (self.tool, one_line(&masked(&said), 400));
        let status = self.refusal.or_else(|| status_in(&said)).unwrap_or(0);
        let what = match status {
            401 | 403 => format!("{tool}'s credential was refused (HTTP {status})"),
            429 => format!("{tool} is rate-limited or out of quota (HTTP 429)"),
            500.. => format!("{tool}'s model service failed (HTTP {status})"),
            _ if succeeded => format!("{tool} gave no answer"),
            _ => format!("{tool} failed"),
        };
        let hint = match status {
            401 | 403 => "check the key, or log in again",
            429 | 500.. => "try again later",
            _ => &format!("check that `{tool}` works by itself, and that it is up to date"),
        };
        Err(cannot_observe(if said.is_empty() { what } else { format!("{what}: {said}") }, hint))
    }

    fn line(&mut self, line: &str) {
        match (serde_json::from_str::<Value>(line), self.tool) {
            (Ok(event), Tool::Claude) if event["type"].is_string() => self.claude(&event),
            (Ok(event), Tool::Codex) if event["type"].is_string() => self.codex(&event),
            (Ok(event), Tool::Copilot) if event["type"].is_string() => self.copilot(&event),
            // An event that was too long to keep whole.
            (Err(_), _) if line.starts_with("{\"type\"") => self.command_ended(),
            _ => self.diagnostics.push(masked(&format!("{line}\n")).as_bytes()),
        }
    }

    fn claude(&mut self, event: &Value) {
        match event["type"].as_str().unwrap_or_default() {
            "assistant" => {
                let id = text(&event["message"]["id"]);
                if std::mem::replace(&mut self.last_message, id.clone()) != id {
                    self.turns += 1;
                }
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    match block["type"].as_str() {
                        Some("text") => self.say(&block["text"]),
                        Some("tool_use") => self.run(&block["name"], &block["input"]),
                        _ => {}
                    }
                }
            }
            "user" => {
                let results = event["message"]["content"].as_array().map_or(0, Vec::len);
                self.running = self.running.saturating_sub(results as u32);
            }
            "system" if event["subtype"] == "api_retry" => {
                self.refusal = event["error_status"].as_u64()
            }
            "result" => {
                self.is_out_of_turns = event["subtype"] == "error_max_turns";
                self.refusal = event["api_error_status"].as_u64();
                if event["is_error"] == true {
                    self.failure = Some(text(&event["result"]));
                } else {
                    self.answer = text(&event["result"]);
                }
            }
            _ => {}
        }
    }

    fn codex(&mut self, event: &Value) {
        let item = &event["item"];
        let commands = ["command_execution", "mcp_tool_call", "file_change", "web_search"];
        let is_command = commands.iter().any(|kind| item["type"] == *kind);
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if item["type"] == "agent_message" => self.say(&item["text"]),
            "item.started" if is_command => {
                // Codex reports no turns, so each command counts as one.
                self.turns += 1;
                self.run(&item["type"], item);
            }
            "item.completed" if is_command => self.command_ended(),
            "turn.failed" => self.failure = Some(text(&event["error"]["message"])),
            _ => {}
        }
    }

    fn copilot(&mut self, event: &Value) {
        let data = &event["data"];
        match event["type"].as_str().unwrap_or_default() {
            "assistant.turn_start" => self.turns += 1,
            "assistant.message" => self.say(&data["content"]),
            "tool.execution_start" => self.run(&data["toolName"], &data["arguments"]),
            "tool.execution_complete" => self.command_ended(),
            "model.call_failure" => {
                self.refusals = if self.refusal.is_some() { self.refusals + 1 } else { 1 };
                self.refusal = data["statusCode"].as_u64();
            }
            "session.error" => {
                self.refusal = data["statusCode"].as_u64();
                self.failure = Some(text(&data["message"]));
            }
            _ => {}
        }
    }

    fn say(&mut self, message: &Value) {
        self.refusal = None;
        self.answer = text(message);
        self.steps.push(Step::Said(self.answer.clone()));
    }

    fn run(&mut self, tool: &Value, input: &Value) {
        self.refusal = None;
        self.commands += 1;
        self.running += 1;
        let target = input.get("file_path").or(input.get("path")).unwrap_or(&Value::Null);
        self.steps.push(Step::Ran(match input.get("command") {
            Some(command) => text(command),
            None => format!("{} {}", text(tool), text(target)),
        }));
    }

    fn command_ended(&mut self) {
        self.running = self.running.saturating_sub(1);
    }
}

/// Masked here, where JSON's escapes are undone and nothing has been cut yet.
fn text(value: &Value) -> String {
    masked(value.as_str().unwrap_or_default())
}

/// The HTTP status in a message such as "unexpected status 401" or "last status: 429".
fn status_in(message: &str) -> Option<u64> {
    let number = |rest: &str| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok();
    message.split("status").skip(1).find_map(number)
}
