//! Reads one request head from a guest.

use crate::config::HostRule;
use crate::model::Limit;
use std::io::Read;

const MAX_HEAD: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Request {
    Connect { host: String, port: u16 },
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
    let target = request.path?;
    let server = || HostRule::of_one_server(target);
    match request.method? {
        "LIMIT" => serde_json::from_value(target.into()).ok().map(Request::Limit),
        "RESOLVE" => Some(Request::Resolve(server()?.host)),
        "CONNECT" => {
            server().and_then(|it| Some(Request::Connect { port: it.port?, host: it.host }))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn request(text: &str) -> Result<Request, String> {
        read(&mut text.as_bytes()).map(|(request, _)| request)
    }

    #[test]
    fn what_follows_the_head_belongs_to_the_tunnel() {
        let sent = "CONNECT A.test:81 HTTP/1.1\r\nHost: b.test\r\n\r\nhello";
        let request = Request::Connect { host: "a.test".into(), port: 81 };
        assert_eq!(read(&mut sent.as_bytes()), Ok((request, b"hello".into())));
    }

    #[test]
    fn ambiguous_and_oversized_requests_are_refused() {
        for line in [
            "CONNECT a.test@b.test:1 HTTP/1.1",
            "CONNECT a.test HTTP/1.1",
            "CONNECT *.a.test:1 HTTP/1.1",
            "GET http://a.test/ HTTP/1.1",
            "CONNECT a.test\0.b:1 HTTP/1.1",
            "CONNECT a.test:1 HTTP/1.1\n\nCONNECT b.test:1 HTTP/1.1",
        ] {
            assert!(request(&format!("{line}\r\n\r\n")).is_err(), "{line}");
        }
        assert!(read(&mut std::io::repeat(b'a')).unwrap_err().contains("64 KiB"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn whatever_is_accepted_names_one_plain_host(
            text in "(CONNECT |RESOLVE )([a-cA1.:@/*\\[\\]%\\\\ \0é]|::1|\r\n){0,12} HTTP/1.1\r\n(.{0,8}\r\n)?\r\n"
        ) {
            if let Ok(Request::Connect { host, .. } | Request::Resolve(host)) = request(&text) {
                prop_assert!(!host.is_empty() && host.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | ':' | '-' | '_')));
            }
        }
    }
}
