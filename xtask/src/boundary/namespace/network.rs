//! The guest's end of the way out. Nothing here is trusted: the host's proxy decides.
//!
//! A client that honours `HTTPS_PROXY` reaches the host's proxy through a forwarder. For any
//! other, a small resolver gives each listed name a loopback address that tunnels to it.

use super::plan::PROXY_SOCKET;
use crate::boundary::clients::patiently;
use crate::boundary::egress::{read_status, relay};
use crate::config::HostRule;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
const MAX_NAMES: usize = 200;

pub fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: all zeroes is a valid `ifreq`, and the ioctl only reads it.
    let outcome = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if outcome != 0 {
        return Err(io::Error::last_os_error());
    }
    // This namespace's own setting. Without it, only clients that use the proxy reach port 443.
    let _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    Ok(())
}

pub struct Listeners {
    forwarder: TcpListener,
    resolver: UdpSocket,
    rules: Vec<HostRule>,
    /// For each loopback address and port of the host that the user listed.
    local: Vec<(TcpListener, String)>,
}

impl Listeners {
    pub fn open(hosts: &[String]) -> io::Result<Self> {
        let rules: Vec<HostRule> = hosts.iter().filter_map(|host| host.parse().ok()).collect();
        let mirror = |rule: &HostRule| {
            let address = rule.address().filter(std::net::IpAddr::is_loopback)?;
            Some((TcpListener::bind((address, rule.port?)).ok()?, rule.to_string()))
        };
        let local = rules.iter().filter_map(mirror).collect();
        Ok(Self {
            forwarder: TcpListener::bind((RESOLVER, 3128))?,
            resolver: UdpSocket::bind((RESOLVER, 53))?,
            rules,
            local,
        })
    }

    pub fn environment(&self) -> Vec<(String, String)> {
        let proxy = format!("http://{RESOLVER}:3128");
        let direct = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";
        let proxied = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
            .map(|name| (name.into(), proxy.clone()));
        proxied
            .into_iter()
            .chain(["no_proxy", "NO_PROXY"].map(|name| (name.into(), direct.into())))
            .collect()
    }

    pub fn serve(self) {
        accept(self.forwarder, || UnixStream::connect(PROXY_SOCKET));
        for (listener, target) in self.local {
            accept(listener, move || ask_host("CONNECT", &target));
        }
        let mut resolver = Resolver {
            ports: self.rules.iter().filter_map(|rule| rule.port).chain([22, 80, 443]).collect(),
            names: Vec::new(),
        };
        std::thread::spawn(move || {
            let mut query = [0; 512];
            while let Ok((length, client)) = self.resolver.recv_from(&mut query) {
                if let Some(reply) = answer(&query[..length], |name| resolver.address_of(name)) {
                    let _ = self.resolver.send_to(&reply, client);
                }
            }
        });
    }
}

/// Sends the proxy a request, and returns the connection if it agrees.
pub fn ask_host(method: &str, target: &str) -> io::Result<UnixStream> {
    let mut proxy = UnixStream::connect(PROXY_SOCKET)?;
    proxy.write_all(format!("{method} {target} HTTP/1.1\r\n\r\n").as_bytes())?;
    match read_status(&mut proxy)? {
        200 => Ok(proxy),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

fn accept(
    listener: TcpListener,
    connect: impl Fn() -> io::Result<UnixStream> + Clone + Send + 'static,
) {
    let serve = move |client: TcpStream| {
        let connect = connect.clone();
        let _ = std::thread::Builder::new()
            .spawn(move || connect().map(|proxy| relay(&client, &proxy)));
    };
    let _ =
        std::thread::Builder::new().spawn(move || patiently(listener.incoming()).for_each(serve));
}

struct Resolver {
    ports: std::collections::BTreeSet<u16>,
    names: Vec<String>,
}

impl Resolver {
    fn address_of(&mut self, name: &str) -> Option<Ipv4Addr> {
        let known = self.names.iter().position(|known| known == name);
        let address = Ipv4Addr::new(127, 77, 1, known.unwrap_or(self.names.len()) as u8 + 1);
        if known.is_none() {
            if ask_host("RESOLVE", name).is_err() || self.names.len() >= MAX_NAMES {
                return None;
            }
            self.names.push(name.into());
            for &port in &self.ports {
                let target = format!("{name}:{port}");
                if let Ok(listener) = TcpListener::bind((address, port)) {
                    accept(listener, move || ask_host("CONNECT", &target));
                }
            }
        }
        Some(address)
    }
}

/// The reply to a DNS query: an A record, no record of any other type, or "no such name".
fn answer(query: &[u8], address_of: impl FnOnce(&str) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let (mut labels, mut at) = (Vec::new(), 12);
    while let length @ 1.. = usize::from(*query.get(at)?) {
        labels.push(String::from_utf8_lossy(query.get(at + 1..at + 1 + length)?).to_lowercase());
        at += 1 + length;
    }
    let mut reply = query.get(..at + 5)?.to_vec();
    let name = labels.join(".");
    // Reverse lookups and names under `localhost` are no attempt to get out.
    let address = match labels.last().map(String::as_str) {
        Some("arpa") | None => None,
        Some("localhost") => Some(Ipv4Addr::LOCALHOST),
        _ => address_of(&name),
    };
    let asks_for_ipv4 = query[at + 1..at + 3] == [0, 1];
    let record = if asks_for_ipv4 { address } else { None };
    let status = if address.is_some() { 0x80 } else { 0x83 };
    reply[2..12].copy_from_slice(&[0x81, status, 0, 1, 0, record.is_some().into(), 0, 0, 0, 0]);
    if let Some(address) = record {
        reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
        reply.extend(address.octets());
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_query_is_ignored_or_answered_under_its_own_id(query in prop::collection::vec(0u8..6, 0..40)) {
            if let Some(reply) = answer(&query, |_| Some(Ipv4Addr::LOCALHOST)) {
                prop_assert_eq!(&reply[..2], &query[..2]);
            }
        }
    }
}
