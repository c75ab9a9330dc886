//! The namespace guest's only way out: a proxy on the host that admits listed hosts.
//!
//! Its client is the guest's init. It speaks HTTP's `CONNECT`, plus two methods of our own:
//! `RESOLVE` asks whether a name is listed, and `LIMIT` reports a runaway.

mod request;
mod upstream;

pub use upstream::read_status;

use super::clients::patiently;
use crate::config::{Allowlist, HostRule};
use crate::model::{Incidents, Limit, event};
use request::Request;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// Each takes two descriptors, and 1,024 is a common limit.
const MAX_CONNECTIONS: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Proxy {
    hosts: Allowlist,
    /// The rules that the user wrote. Only these can admit a loopback or link-local address.
    listed: Allowlist,
    incidents: Mutex<Incidents>,
    connections: AtomicUsize,
    first_failure: Once,
}

impl Proxy {
    pub fn serve(listener: UnixListener, hosts: Allowlist, listed: Allowlist) -> Arc<Self> {
        let proxy = Arc::new(Self {
            hosts,
            listed,
            incidents: Mutex::default(),
            connections: AtomicUsize::new(0),
            first_failure: Once::new(),
        });
        let shared = proxy.clone();
        std::thread::spawn(move || {
            for client in patiently(listener.incoming()) {
                while shared.connections.load(Ordering::Relaxed) >= MAX_CONNECTIONS {
                    std::thread::sleep(Duration::from_millis(10));
                }
                shared.connections.fetch_add(1, Ordering::Relaxed);
                let proxy = shared.clone();
                let started = std::thread::Builder::new().spawn(move || {
                    let _ = proxy.answer(&client);
                    proxy.connections.fetch_sub(1, Ordering::Relaxed);
                });
                shared.connections.fetch_sub(usize::from(started.is_err()), Ordering::Relaxed);
            }
        });
        proxy
    }

    pub fn incidents(&self) -> MutexGuard<'_, Incidents> {
        self.incidents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, mut client: &UnixStream) -> io::Result<()> {
        client.set_read_timeout(Some(REQUEST_TIMEOUT))?;
        let (request, early) = match request::read(&mut client) {
            Ok(read) => read,
            Err(why) => return reply(client, "400 Bad Request", &why),
        };
        client.set_read_timeout(None)?;
        let is_listed = |name: &str| self.hosts.0.iter().any(|rule| rule.covers(name));
        let (host, port) = match request {
            Request::Limit(limit) => return self.note(client, limit),
            Request::Resolve(name) if is_listed(&name) => return reply(client, "200 OK", ""),
            Request::Resolve(name) => return self.deny(client, &name),
            Request::Connect { host, port } => (host, port),
        };
        let shown = HostRule { host: host.clone(), port: Some(port) }.to_string();
        if !self.hosts.admits(&host, port) {
            return self.deny(client, &shown);
        }
        self.incidents().admitted += 1;
        let mut server = match upstream::connect(&host, port, &self.listed) {
            Ok(Some(server)) => server,
            Ok(None) => return self.deny(client, &shown),
            Err(error) => {
                // All that the guest's program sees is a connection that closes.
                self.first_failure.call_once(|| {
                    event::warn(&format!("{shown} is allowed, but cannot be reached: {error}"));
                });
                return reply(client, "502 Bad Gateway", "");
            }
        };
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        server.write_all(&early)?;
        relay(client, &server);
        Ok(())
    }

    fn note(&self, client: &UnixStream, limit: Limit) -> io::Result<()> {
        *self.incidents().limits.entry(limit).or_default() += 1;
        reply(client, "200 OK", "")
    }

    fn deny(&self, client: &UnixStream, host: &str) -> io::Result<()> {
        self.incidents().deny(host);
        reply(client, "403 Forbidden", &format!("{host} is not on the sandbox's allowlist"))
    }
}

fn reply(mut client: &UnixStream, status: &str, body: &str) -> io::Result<()> {
    let length = body.len() + 1;
    client.write_all(
        format!(
            "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}\n"
        )
        .as_bytes(),
    )
}

/// Copies between two sockets until both directions have ended.
pub fn relay<A: AsFd + Sync, B: AsFd + Sync>(one: &A, other: &B)
where
    for<'a> &'a A: Read + Write,
    for<'a> &'a B: Read + Write,
{
    fn copy(mut from: impl Read, mut to: impl Write, target: BorrowedFd) {
        let mut buffer = vec![0; 32 << 10];
        let how = loop {
            match from.read(&mut buffer) {
                Ok(0) => break Shutdown::Write,
                Ok(count) if to.write_all(&buffer[..count]).is_ok() => {}
                _ => break Shutdown::Both,
            }
        };
        let _ =
            target.try_clone_to_owned().and_then(|socket| UnixStream::from(socket).shutdown(how));
    }
    std::thread::scope(|scope| {
        if std::thread::Builder::new()
            .spawn_scoped(scope, || copy(one, other, other.as_fd()))
            .is_ok()
        {
            copy(other, one, one.as_fd());
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_outlives_a_failed_accept() {
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("socket");
        let listener = UnixListener::bind(&socket).unwrap();
        // Now `accept` fails whenever no client is waiting, as it does between these.
        listener.set_nonblocking(true).unwrap();
        Proxy::serve(listener, Allowlist::default(), Allowlist::default());
        for _ in 0..3 {
            let mut client = UnixStream::connect(&socket).unwrap();
            client.write_all(b"CONNECT a.test:443 HTTP/1.1\r\n\r\n").unwrap();
            assert_eq!(read_status(&mut client).unwrap(), 403);
        }
    }
}
