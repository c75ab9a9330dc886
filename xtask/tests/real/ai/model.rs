//! A scripted model that speaks each CLI's protocol.

use super::mock::{Request, Response, serve};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub enum Reply {
    Say(String),
    Run(String),
    Refuse(u16),
    Hang,
}

#[derive(Default)]
struct State {
    /// The last one repeats.
    replies: Vec<Reply>,
    requests: Vec<Request>,
    /// The command lines of all processes, at the time of each request.
    command_lines: Vec<String>,
}

pub struct Model {
    pub address: SocketAddr,
    url: Option<&'static str>,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start(replies: &[Reply]) -> Self {
        Self::start_at("127.0.0.1:0", replies)
    }

    pub fn start_at(address: &str, replies: &[Reply]) -> Self {
        let state = Arc::new(Mutex::new(State { replies: replies.into(), ..State::default() }));
        let shared = state.clone();
        Self { address: serve(address, move |request| answer(&shared, request)), url: None, state }
    }

    /// Under `scripts/with-registry`, where it is served by name and over TLS.
    pub fn behind_the_front(replies: &[Reply]) -> Self {
        Self { url: Some("https://front.test"), ..Self::start_at("127.0.0.1:8080", replies) }
    }

    pub fn url(&self) -> String {
        self.url.map_or(format!("http://{}", self.address), str::to_owned)
    }

    /// Starts again with another script.
    pub fn will(&self, replies: &[Reply]) {
        *self.state.lock().unwrap() = State { replies: replies.into(), ..State::default() };
    }

    /// The requests for a completion.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn has_seen(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.body.contains(text))
    }

    /// Asserts that `key` reached the model as a credential, and was in nobody's arguments.
    #[track_caller]
    pub fn assert_authenticated(&self, tool: &str, key: &str) {
        let state = self.state.lock().unwrap();
        assert!(
            !state.requests.is_empty()
                && state.requests.iter().all(|request| request.head.contains(key))
        );
        let line_with = |text: &str| state.command_lines.iter().find(|line| line.contains(text));
        assert!(line_with(&format!("{tool}\0")).is_some(), "{tool} was not seen running");
        assert_eq!(line_with(key), None, "the key is in a command line");
    }
}

fn answer(state: &Mutex<State>, request: Request) -> Response {
    let events: fn(&Reply, usize) -> Vec<Value> = match request.path.trim_start_matches("/v1") {
        "/messages" => messages,
        "/responses" => responses,
        "/chat/completions" => completions,
        "/copilot_internal/user" => {
            return Response::json(200, json!({"login": "me", "chat_enabled": true}));
        }
        "/models" if request.path == "/models" => return Response::json(200, copilot_models()),
        _ => return Response::json(404, json!({})),
    };
    let mut state = state.lock().unwrap();
    let turn = state.requests.len();
    let reply = state.replies[turn.min(state.replies.len() - 1)].clone();
    let is_chat = request.path.ends_with("/completions");
    state.requests.push(request);
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let line = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
        state.command_lines.push(String::from_utf8_lossy(&line).into_owned());
    }
    drop(state);
    match reply {
        Reply::Refuse(status) => {
            Response::json(status, json!({"error": {"type": "mock", "message": "refused"}}))
        }
        Reply::Hang => loop {
            std::thread::park();
        },
        reply => {
            let frame = |event: &Value| match event["type"].as_str() {
                Some(name) => format!("event: {name}\ndata: {event}\n\n"),
                None => format!("data: {event}\n\n"),
            };
            let body = events(&reply, turn).iter().map(frame).collect::<String>()
                + if is_chat { "data: [DONE]\n\n" } else { "" };
            Response { status: 200, content_type: "text/event-stream", body: body.into() }
        }
    }
}

fn messages(reply: &Reply, turn: usize) -> Vec<Value> {
    let (block, delta, stop) = match reply {
        Reply::Run(command) => (
            json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": "Bash", "input": {}}),
            json!({
                "type": "input_json_delta", "partial_json": json!({"command": command}).to_string(),
            }),
            "tool_use",
        ),
        _ => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": said(reply)}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant",
        "model": "mock", "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(reply: &Reply, turn: usize) -> Vec<Value> {
    let item = match reply {
        Reply::Run(command) => json!({
            "type": "custom_tool_call", "call_id": format!("call_{turn}"), "name": "exec",
            "input": format!("text(await tools.exec_command({}))", json!({"cmd": command})),
        }),
        _ => {
            json!({
                "type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": said(reply)}],
            })
        }
    };
    let response = json!({"id": format!("resp_{turn}")});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}

fn completions(reply: &Reply, turn: usize) -> Vec<Value> {
    let (delta, reason) = match reply {
        Reply::Run(command) => {
            let arguments = json!({"command": command, "description": "step"}).to_string();
            let call = json!({
                "index": 0, "id": format!("call_{turn}"), "type": "function",
                "function": {"name": "bash", "arguments": arguments},
            });
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        _ => (json!({"role": "assistant", "content": said(reply)}), "stop"),
    };
    let chunk = |choice: Value| {
        json!({
            "id": format!("chat_{turn}"), "object": "chat.completion.chunk", "created": 1,
            "model": "mock-model", "choices": [choice],
        })
    };
    vec![
        chunk(json!({"index": 0, "delta": delta})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": reason})),
    ]
}

fn copilot_models() -> Value {
    let limits = json!({"max_prompt_tokens": 100_000, "max_context_window_tokens": 128_000});
    let supports = json!({"tool_calls": true, "streaming": true});
    json!({"data": [{
        "id": "gpt-5.5", "name": "Mock", "model_picker_enabled": true, "is_chat_default": true,
        "policy": {"state": "enabled"}, "supported_endpoints": ["/chat/completions"],
        "capabilities": {"type": "chat", "limits": limits, "supports": supports},
    }]})
}

fn said(reply: &Reply) -> &str {
    match reply {
        Reply::Say(text) => text,
        _ => "",
    }
}
