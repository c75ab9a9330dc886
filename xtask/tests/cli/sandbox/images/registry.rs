//! An image registry on loopback, with faults. It wants a token, and sends downloads on to another
//! port.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

/// me:made-up-password
pub const LOGIN: &str = "bWU6bWFkZS11cC1wYXNzd29yZA==";

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Status(u16),
    Corrupt,
    CutShort,
    /// Sends half, and then nothing.
    Stall,
    /// Sends the download on to a server that asks for a login of its own.
    ForeignChallenge,
}

#[derive(Default)]
pub struct State {
    pub is_private: bool,
    pub is_for_another_processor: bool,
    /// For the next downloads of the layer.
    pub faults: VecDeque<Fault>,
    /// The head of each request.
    pub requests: Vec<String>,
    storage: String,
}

pub struct Registry {
    pub host: String,
    state: Arc<Mutex<State>>,
}

pub fn layer() -> Vec<u8> {
    (0..300_001u32).map(|at| (at % 251) as u8).collect()
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

/// The index, the manifest, the config and the layer, which the manifest lists twice.
fn documents(is_for_another_processor: bool) -> [Vec<u8>; 4] {
    let ours = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let architecture = if is_for_another_processor { "s390x" } else { ours };
    let platform = json!({ "os": "linux", "architecture": architecture });
    let part = |bytes: &[u8]| json!({ "digest": digest(bytes), "size": bytes.len() });
    let bytes = |value: Value| value.to_string().into_bytes();
    let mut config = platform.clone();
    config["config"] = json!({ "Env": ["PATH=/opt/bin"] });
    let (config, layer) = (bytes(config), layer());
    let manifest =
        bytes(json!({ "config": part(&config), "layers": [part(&layer), part(&layer)] }));
    let mut listed = part(&manifest);
    listed["platform"] = platform;
    [bytes(json!({ "manifests": [listed] })), manifest, config, layer]
}

pub fn index_digest() -> String {
    digest(&documents(false)[0])
}

impl Registry {
    pub fn start() -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [host, storage] = listeners.each_ref().map(|it| it.local_addr().unwrap().to_string());
        let state = Arc::new(Mutex::new(State { storage, ..State::default() }));
        for listener in listeners {
            let shared = state.clone();
            std::thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let state = shared.clone();
                    std::thread::spawn(move || serve(client, &state));
                }
            });
        }
        Self { host, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Of the layer.
    pub fn downloads(&self) -> usize {
        let start = format!("GET /stored/{}", digest(&layer()));
        self.state().requests.iter().filter(|head| head.starts_with(&start)).count()
    }
}

fn serve(mut client: TcpStream, state: &Mutex<State>) {
    let mut first = [0];
    if client.peek(&mut first).is_err() || first != *b"G" {
        return;
    }
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let port = client.local_addr().unwrap().port();
    let mut state = state.lock().unwrap();
    state.requests.push(head.clone());
    let (mut status, mut header, mut body) = answer(&head, port, &state);
    let fault = if body == layer() { state.faults.pop_front() } else { None };
    drop(state);

    let mut sent = body.len();
    match fault {
        Some(Fault::Status(code)) => status = code,
        Some(Fault::Corrupt) => body[1000] ^= 1,
        Some(Fault::CutShort | Fault::Stall) => sent /= 2,
        Some(Fault::ForeignChallenge) => (status, header) = (401, challenge(port)),
        None => {}
    }
    let size = body.len();
    let _ = write!(
        client,
        "HTTP/1.1 {status} -\r\n{header}Content-Length: {size}\r\nConnection: close\r\n\r\n"
    );
    let _ = client.write_all(&body[..sent]);
    if fault == Some(Fault::Stall) {
        let _ = client.read(&mut first);
    }
}

fn challenge(port: u16) -> String {
    format!("WWW-Authenticate: Bearer realm=\"http://127.0.0.1:{port}/token\",service=\"a, b\"\r\n")
}

fn answer(head: &str, port: u16, state: &State) -> (u16, String, Vec<u8>) {
    let target = head.split(' ').nth(1).unwrap();
    let (kind, version) = target.rsplit_once('/').unwrap();
    let documents = documents(state.is_for_another_processor);
    let stored = documents.iter().find(|bytes| digest(bytes) == version);
    let plain = |status, body: &[u8]| (status, String::new(), body.to_vec());
    let token = if state.is_private { "private-token" } else { "-token" };
    if version.starts_with("token?") {
        return match (head.contains(LOGIN), head.contains("Basic ")) {
            (true, _) => plain(200, br#"{"token": "private-token"}"#),
            (false, true) => plain(401, b""),
            (false, false) => plain(200, br#"{"access_token": "public-token"}"#),
        };
    }
    match (kind, stored) {
        ("/stored", Some(bytes)) => plain(200, bytes),
        _ if !head.contains(token) => (401, challenge(port), Vec::new()),
        (_, Some(_)) if kind.ends_with("/blobs") => {
            (307, format!("Location: http://{}/stored/{version}\r\n", state.storage), Vec::new())
        }
        (_, Some(bytes)) => plain(200, bytes),
        _ if version == "absent" => plain(404, br#"{"errors": [{"message": "manifest unknown"}]}"#),
        _ if version == "limited" => plain(429, b""),
        _ if version == "page" => plain(200, b"<html>Sign in</html>"),
        _ => plain(200, &documents[0]),
    }
}
