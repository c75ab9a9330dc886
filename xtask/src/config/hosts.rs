//! Which hosts a guest may reach.

use crate::text::parse_url;
use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

/// `NAME`, `*.NAME` or an address, with or without `:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostRule {
    pub host: String,
    pub port: Option<u16>,
}

impl std::str::FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let invalid = || format!("`{text}` is not a host: write NAME, *.NAME or ADDRESS:PORT");
        if let Ok(socket) = text.parse::<SocketAddr>() {
            return Ok(Self { host: socket.ip().to_string(), port: Some(socket.port()) });
        }
        if let Ok(address) = text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
            return Ok(Self { host: address.to_string(), port: None });
        }
        let (host, port) = match text.split_once(':') {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| invalid())?)),
            None => (text.as_str(), None),
        };
        let host = host.strip_suffix('.').unwrap_or(host);
        let is_label = |label: &str| {
            (1..64).contains(&label.len())
                && !label.starts_with('-')
                && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        };
        let name = host.strip_prefix("*.").unwrap_or(host);
        if name.len() > 253 || !name.split('.').all(is_label) {
            return Err(invalid());
        }
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.host.contains(':') => write!(formatter, "[{}]:{port}", self.host),
            Some(port) => write!(formatter, "{}:{port}", self.host),
            None => formatter.write_str(&self.host),
        }
    }
}

impl HostRule {
    /// A name or an address, with any port, but no `*`.
    pub fn of_one_server(text: &str) -> Option<Self> {
        text.parse::<Self>().ok().filter(|rule| !rule.host.starts_with('*'))
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// Whether it names this machine, or one that only its own network can reach.
    pub fn is_nearby(&self) -> bool {
        const LOCAL_DOMAINS: &str =
            "localhost localdomain local internal intranet lan home corp arpa";
        match self.address().map(|address| address.to_canonical()) {
            Some(address) if is_local_address(address) => true,
            Some(IpAddr::V4(v4)) => v4.is_private() || matches!(v4.octets(), [100, 64..128, ..]),
            Some(IpAddr::V6(v6)) => v6.is_unique_local(),
            // A name with no dot is completed by the resolver, and one that ends in a number is an
            // address in another spelling.
            None => self.host.rsplit_once('.').is_none_or(|(_, last)| {
                LOCAL_DOMAINS.split(' ').any(|it| it == last) || last.starts_with(char::is_numeric)
            }),
        }
    }

    /// `host` is in lower case, without a final dot.
    pub fn covers(&self, host: &str) -> bool {
        let Some(suffix) = self.host.strip_prefix('*') else { return self.host == host };
        host.len() > suffix.len() && host.ends_with(suffix) && host.parse::<IpAddr>().is_err()
    }
}

/// The rule that admits a URL's server: its name, or its address and port.
pub fn endpoint_of(url: &str) -> Option<HostRule> {
    let url = parse_url(url)?;
    let mut rule = HostRule::of_one_server(url.authority()?.as_str())?;
    let default_port = if url.scheme_str()?.ends_with("https") { 443 } else { 80 };
    rule.port = rule.address().map(|_| rule.port.unwrap_or(default_port));
    Some(rule)
}

/// Loopback, link-local and the like: this machine itself, or its cloud's metadata service.
pub fn is_local_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.octets()[0] == 0,
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unicast_link_local() || v6.is_unspecified(),
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allowlist(pub BTreeSet<HostRule>);

impl Allowlist {
    #[cfg(any(target_os = "linux", test))]
    pub fn admits(&self, host: &str, port: u16) -> bool {
        self.0.iter().any(|rule| rule.covers(host) && rule.port.is_none_or(|only| only == port))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(HostRule::to_string).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn list(rule: &str) -> Allowlist {
        Allowlist([rule.parse().unwrap()].into())
    }

    #[test]
    fn names_match_exactly_unless_starred() {
        for (rule, host, port, admitted) in [
            (" A.Test. ", "a.test", 443, true),
            ("a.test", "b.a.test", 443, false),
            ("*.a.test", "b.a.test", 443, true),
            ("*.a.test", "a.test", 443, false),
            ("*.a.test", "ba.test", 443, false),
            ("a.test:8080", "a.test", 80, false),
            ("[::1]:80", "::1", 80, true),
            ("*.1", "10.0.0.1", 80, false),
        ] {
            assert_eq!(list(rule).admits(host, port), admitted, "{rule} {host}:{port}");
        }
    }

    #[test]
    fn this_machine_and_its_network_are_nearby() {
        let is_nearby = |rule: &str| rule.parse::<HostRule>().unwrap().is_nearby();
        for rule in "127.0.0.1:80 [::1]:80 169.254.0.1 10.1.2.3 ::ffff:192.168.0.1 100.64.0.1 \
            fd00::1 LocalHost:80 *.localhost nas db.internal 0x0a.1 10.1"
            .split(' ')
        {
            assert!(is_nearby(rule), "{rule}");
        }
        for rule in ["a.test", "*.example.com", "192.0.2.1:80", "2001:db8::1", "local.example.com"]
        {
            assert!(!is_nearby(rule), "{rule}");
        }
    }

    #[test]
    fn urls_yield_their_server_without_their_login() {
        let rule = |url| endpoint_of(url).map(|rule| rule.to_string());
        assert_eq!(rule("sparse+https://u:p@M.test:8443/x").unwrap(), "m.test");
        assert_eq!(rule("http://192.0.2.1/simple").unwrap(), "192.0.2.1:80");
        assert_eq!(rule("https://[2001:db8::1]?a=b").unwrap(), "[2001:db8::1]:443");
        for url in ["file:///wheels", "https://*.a.test", "https://a.test:port", "a.test"] {
            assert_eq!(rule(url), None, "{url}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_longer_name_never_matches_a_plain_rule(name in "[a-z]{1,8}\\.test", extra in "[a-z.-]{1,6}") {
            let (before, after) = (format!("{extra}{name}"), format!("{name}{extra}"));
            prop_assert!(list(&name).admits(&name, 443));
            prop_assert!(!list(&name).admits(&before, 443) && !list(&name).admits(&after, 443));
        }

        #[test]
        fn a_rule_reads_back_as_itself(text in "[a-z0-9*.:\\[\\]-]{0,14}") {
            if let Ok(rule) = text.parse::<HostRule>() {
                prop_assert_eq!(rule.to_string().parse::<HostRule>(), Ok(rule));
            }
        }
    }
}
