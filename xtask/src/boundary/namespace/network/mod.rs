//! The guest's end of the way out. Nothing here is trusted: the host's proxy decides.
//!
//! Programs need no proxy settings, which would change how tests behave. They look a name up and
//! connect, and init answers in the server's place and tunnels the connection to the host.

mod gateway;
mod interface;
mod names;
mod packet;
mod tunnel;

pub use tunnel::ask_host;

use crate::config::{Allowlist, HostRule};
use anyhow::{Context, Result};
use gateway::Gateway;
use names::Names;
use std::net::{IpAddr, Ipv4Addr, TcpListener, UdpSocket};
use std::sync::Arc;

pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);

pub struct Network {
    resolver: UdpSocket,
    gateway: Gateway,
    /// For each loopback address and port of the host that the user listed.
    local: Vec<(TcpListener, HostRule)>,
}

impl Network {
    /// Does all that takes a capability, and starts no thread.
    pub fn open(hosts: &[String]) -> Result<Self> {
        interface::raise().context("cannot set up the loopback interface")?;
        let hosts = Allowlist(hosts.iter().filter_map(|host| host.parse().ok()).collect());
        // This namespace's own setting. Init has no capability left when it binds port 443.
        let lowered = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
        if !hosts.0.is_empty() {
            lowered.context("cannot open the low ports")?;
        }
        let mirror = |rule: &HostRule| {
            let address = rule.address().filter(IpAddr::is_loopback)?;
            Some((TcpListener::bind((address, rule.port?)).ok()?, rule.clone()))
        };
        Ok(Self {
            local: hosts.0.iter().filter_map(mirror).collect(),
            resolver: UdpSocket::bind((RESOLVER, 53)).context("cannot start the resolver")?,
            gateway: Gateway::open(hosts).context("cannot open the gateway's sockets")?,
        })
    }

    pub fn serve(self) {
        for (listener, server) in self.local {
            tunnel::forward(listener, &server);
        }
        let names = Arc::new(Names::default());
        self.gateway.serve(names.clone());
        std::thread::spawn(move || names.serve(&self.resolver));
    }
}
