//! Connects to a host that the allowlist admits.

use crate::config::{Allowlist, HostRule, is_local_address, var};
use crate::text::{parse_url, url_login};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER: usize = 16 << 10;

/// `None` if the name leads only to addresses that are refused. The name is looked up for every
/// connection, and the address that was checked is the one that is used.
pub fn connect(host: &str, port: u16, listed: &Allowlist) -> io::Result<Option<TcpStream>> {
    let resolved = (host, port).to_socket_addrs().map(Vec::from_iter);
    let is_local =
        resolved.as_ref().is_ok_and(|all| all.iter().any(|address| is_local_address(address.ip())));
    if !is_local && let Some(proxy) = users_proxy(host) {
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
    if exempt == "*" || exempt.split(',').any(is_exempt) { None } else { either("https_proxy") }
}

fn tunnel(proxy: &str, host: &str, port: u16) -> io::Result<TcpStream> {
    let fault = |why| io::Error::other(format!("the proxy in HTTPS_PROXY {why}"));
    let proxy = if proxy.contains("://") { proxy.into() } else { format!("http://{proxy}") };
    let url = parse_url(&proxy).filter(|url| url.scheme_str() == Some("http"));
    let server = url.and_then(|url| HostRule::of_one_server(url.authority()?.as_str()));
    let server = server.ok_or_else(|| fault("is not an http:// address"))?;
    let mut stream = TcpStream::connect((server.host, server.port.unwrap_or(80)))?;
    let target = HostRule { host: host.into(), port: Some(port) };
    write!(stream, "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n")?;
    match read_status(&mut stream)? {
        200 => Ok(stream),
        _ if url_login(&proxy).is_some() => Err(fault("needs a login, which is not supported")),
        _ => Err(fault("refused")),
    }
}

/// Reads a proxy's answer a byte at a time, since what follows its head belongs to the tunnel.
pub fn read_status(proxy: &mut impl Read) -> io::Result<u16> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_ANSWER {
        proxy.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut answer = httparse::Response::new(&mut headers);
    match (answer.parse(&head), answer.code) {
        (Ok(httparse::Status::Complete(_)), Some(status)) => Ok(status),
        _ => Err(io::Error::other("the proxy's answer is not HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_bounded_and_leaves_the_tunnel_s_bytes_unread() {
        let mut answer = &b"HTTP/1.0 200\r\nVia: a\r\n\r\nSSH-2.0"[..];
        assert_eq!((read_status(&mut answer).unwrap(), answer), (200, &b"SSH-2.0"[..]));
        assert!(read_status(&mut &b"SSH-2.0- 200\r\n\r\n"[..]).is_err());
        assert!(read_status(&mut b"HTTP/1.1 200 ".chain(io::repeat(b'a'))).is_err());
    }

    #[test]
    fn the_user_s_proxy_is_asked_for_a_tunnel_and_is_sent_no_login() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let proxy = std::thread::spawn(move || {
            for status in [200, 407] {
                let expected = b"CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n\r\n";
                let (mut client, mut asked) = (listener.accept().unwrap().0, expected.map(|_| 0));
                client.read_exact(&mut asked).unwrap();
                assert_eq!(&asked, expected);
                write!(client, "HTTP/1.1 {status} So\r\n\r\n").unwrap();
            }
        });
        let refusal = |url: String| tunnel(&url, "a.test", 443).unwrap_err().to_string();
        tunnel(&address.to_string(), "a.test", 443).unwrap();
        assert!(refusal(format!("https://{address}")).contains("not an http://"));
        assert!(refusal(format!("http://me:p@ss@{address}/")).contains("needs a login"));
        proxy.join().unwrap();
    }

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
