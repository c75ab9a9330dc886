//! Reads one request head from a guest.

use crate::config::HostRule;
use crate::model::Limit;
use std::io::Read;

const MAX_HEAD: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Request {
    Connect {
        host: String,
        port: u16,
    },
    /// Plain HTTP, with the head as the server should see it.
    Forward {
        host: String,
        port: u16,
        head: Vec<u8>,
    },
    Resolve(String),
    Limit(Limit),
}

/// Returns the request and the bytes that came after its head.
pub fn read(client: &mut impl Read) -> Result<(Request, Vec<u8>), String> {
    let (mut bytes, mut buffer) = (Vec::new(), [0; 4096]);
    loop {
        let searched = bytes.len().saturating_sub(3);
        match client.read(&mut buffer) {
            Ok(count @ 1..) => bytes.extend_from_slice(&buffer[..count]),
            _ => return Err("the request is incomplete".into()),
        }
        if let Some(at) = bytes[searched..].windows(4).position(|window| window == b"\r\n\r\n") {
            let early = bytes.split_off(searched + at + 4);
            let request = parse(&bytes).ok_or("this is not a proxy request")?;
            return Ok((request, early));
        }
        if bytes.len() > MAX_HEAD {
            return Err("the request's head is over 64 KiB".into());
        }
    }
}

fn parse(head: &[u8]) -> Option<Request> {
    let mut headers = vec![httparse::EMPTY_HEADER; head.split(|&byte| byte == b'\n').count()];
    let mut request = httparse::Request::new(&mut headers);
    // A head that the parser ends elsewhere than we did could be read in two ways.
    if request.parse(head) != Ok(httparse::Status::Complete(head.len())) {
        return None;
    }
    let (method, target, version) = (request.method?, request.path?, request.version?);
    let server = HostRule::of_one_server;
    match method {
        "LIMIT" => return serde_json::from_value(target.into()).ok().map(Request::Limit),
        "RESOLVE" => return Some(Request::Resolve(server(target)?.host)),
        "CONNECT" => {
            let rule = server(target)?;
            return Some(Request::Connect { port: rule.port?, host: rule.host });
        }
        _ => {}
    }
    let rest = target.strip_prefix("http://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let rule = server(authority)?;
    // The URL alone picks the site, and the connection serves one request, so that a later
    // one for another host cannot ride on it.
    let slash = if path.starts_with('/') { "" } else { "/" };
    let start = format!("{method} {slash}{path} HTTP/1.{version}");
    let mut head = format!("{start}\r\nHost: {authority}\r\nConnection: close\r\n").into_bytes();
    for header in request.headers {
        let name = header.name.to_ascii_lowercase();
        if name != "host" && name != "connection" && !name.starts_with("proxy-") {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    Some(Request::Forward { host: rule.host, port: rule.port.unwrap_or(80), head })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn request(text: &str) -> Result<Request, String> {
        read(&mut text.as_bytes()).map(|(request, _)| request)
    }

    #[test]
    fn the_url_picks_the_site_whatever_the_host_header_says() {
        let head = b"GET /x HTTP/1.1\r\nHost: a.test:81\r\nConnection: close\r\nAccept: b\r\n\r\n"
            .to_vec();
        assert_eq!(
            request("GET http://a.test:81/x HTTP/1.1\r\nHOST: b.test\r\nAccept: b\r\n\r\n"),
            Ok(Request::Forward { host: "a.test".into(), port: 81, head })
        );
    }

    #[test]
    fn every_header_but_the_proxy_s_own_is_passed_on_and_so_is_the_body() {
        let many = "A: é\r\n".repeat(500);
        let sent = format!("PUT http://a.test?b HTTP/1.0\r\nProxy-Key: c\r\n{many}\r\nbody");
        let head = format!("PUT /?b HTTP/1.0\r\nHost: a.test\r\nConnection: close\r\n{many}\r\n");
        let request = Request::Forward { host: "a.test".into(), port: 80, head: head.into() };
        assert_eq!(read(&mut sent.as_bytes()), Ok((request, b"body".into())));
    }

    #[test]
    fn ambiguous_and_oversized_requests_are_refused() {
        for line in [
            "GET http://a.test@b.test/ HTTP/1.1",
            "CONNECT a.test HTTP/1.1",
            "CONNECT *.a.test:1 HTTP/1.1",
            "GET /x HTTP/1.1",
            "CONNECT a.test\0.b:1 HTTP/1.1",
            "GET http://a.test/ HTTP/1.1\r\nHost : b.test",
            "GET http://a.test/ HTTP/1.1\r\nA: b\rHost: b.test",
            "GET http://a.test/ HTTP/1.1\r\nA: b\r\n Host: b.test",
            "GET http://a.test/ HTTP/1.1\n\nGET / HTTP/1.1",
        ] {
            assert!(request(&format!("{line}\r\n\r\n")).is_err(), "{line}");
        }
        assert!(read(&mut std::io::repeat(b'a')).unwrap_err().contains("64 KiB"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn whatever_is_accepted_names_one_plain_host(
            text in "(CONNECT |GET http://|RESOLVE )([a-cA1.:@/*\\[\\]%\\\\ \0é]|::1|\r\n){0,12} HTTP/1.1\r\n(.{0,8}\r\n)?\r\n"
        ) {
            if let Ok(Request::Connect { host, .. } | Request::Forward { host, .. } | Request::Resolve(host)) = request(&text) {
                prop_assert!(!host.is_empty() && host.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | ':' | '-' | '_')));
            }
        }
    }
}
