//! Connects to a host that the allowlist admits.

use crate::config::{Allowlist, HostRule, is_local_address, var};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// `None` if the name leads only to addresses that are refused. The name is looked up for every
/// connection, and the address that was checked is the one that is used.
pub fn connect(host: &str, port: u16, listed: &Allowlist) -> io::Result<Option<TcpStream>> {
    let resolved = (host, port).to_socket_addrs().map(Vec::from_iter);
    let is_local =
        resolved.as_ref().is_ok_and(|all| all.iter().any(|address| is_local_address(address.ip())));
    if let Some(proxy) = users_proxy(host).filter(|_| !is_local) {
        return tunnel(&proxy, host, port).map(Some);
    }
    let mut outcome = Ok(None);
    for address in resolved?.into_iter().filter(|address| is_permitted(*address, listed)) {
        outcome = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).map(Some);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn is_permitted(address: SocketAddr, listed: &Allowlist) -> bool {
    let literal = HostRule { host: address.ip().to_string(), port: Some(address.port()) };
    !is_local_address(address.ip()) || listed.0.contains(&literal)
}

/// The proxy that this machine itself must use, if any.
fn users_proxy(host: &str) -> Option<String> {
    let either = |name: &str| var(name).or_else(|| var(&name.to_uppercase()));
    let is_exempt = |entry: &str| {
        let entry = entry.trim().trim_start_matches(['*', '.']);
        host == entry || host.ends_with(&format!(".{entry}"))
    };
    let exempt = either("no_proxy").unwrap_or_default();
    either("https_proxy").filter(|_| exempt != "*" && !exempt.split(',').any(is_exempt))
}

fn tunnel(proxy: &str, host: &str, port: u16) -> io::Result<TcpStream> {
    let authority = proxy.strip_prefix("http://").unwrap_or(proxy).trim_end_matches('/');
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let mut stream = if address.contains(':') {
        TcpStream::connect(address)
    } else {
        TcpStream::connect((address, 80))
    }?;
    let target = HostRule { host: host.into(), port: Some(port) };
    write!(stream, "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n")?;
    let (mut answer, mut byte) = (Vec::new(), [0]);
    while !answer.ends_with(b"\r\n\r\n") && answer.len() < 16 << 10 {
        stream.read_exact(&mut byte)?;
        answer.extend(byte);
    }
    match answer.get(9..12) {
        Some(b"200") => Ok(stream),
        _ if login.is_empty() => Err(io::Error::other("the proxy in HTTPS_PROXY refused")),
        _ => {
            Err(io::Error::other("the proxy in HTTPS_PROXY needs a login, which is not supported"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_addresses_need_their_literal_address_and_port() {
        let listed = Allowlist(
            ["127.0.0.1:8080", "127.0.0.2", "localhost:9"].map(|rule| rule.parse().unwrap()).into(),
        );
        for (address, permitted) in [
            ("127.0.0.1:8080", true),
            ("127.0.0.1:9", false),
            ("127.0.0.2:80", false),
            ("0.0.0.0:8080", false),
            ("169.254.169.254:80", false),
            ("[::1]:8080", false),
            ("[::ffff:127.0.0.1]:80", false),
            ("[fe80::1]:80", false),
            ("10.1.2.3:443", true),
        ] {
            assert_eq!(is_permitted(address.parse().unwrap(), &listed), permitted, "{address}");
        }
    }
}
