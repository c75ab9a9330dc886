//! Sees each attempt to reach another machine. For a listed server it starts to listen at that
//! address and port, and any other attempt it reports and refuses.

use super::names::Names;
use super::packet::Packet;
use super::tunnel::{ask_host, forward};
use crate::config::{Allowlist, HostRule};
use socket2::{Domain, Protocol, SockAddr, SockFilter, Socket, Type};
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;

/// Pairs of host and port. Each takes a descriptor, and 1,024 is a common limit.
const MAX_SERVERS: usize = 256;

/// Filters, so that a suite's own traffic is not copied to init. This drops all for 127.0.0.0/8.
const NOT_TO_LOOPBACK: [SockFilter; 3] = [
    step(libc::BPF_LD | libc::BPF_B | libc::BPF_ABS, 16),
    skip_unless_equal(127),
    step(libc::BPF_RET, 0),
];
/// Drops a segment that has ACK set, as all but a connection's first do.
const ONLY_FIRST_SEGMENTS: [SockFilter; 5] = [
    step(libc::BPF_LDX | libc::BPF_B | libc::BPF_MSH, 0),
    step(libc::BPF_LD | libc::BPF_B | libc::BPF_IND, 13),
    step(libc::BPF_ALU | libc::BPF_AND, 0x10),
    skip_unless_equal(0x10),
    step(libc::BPF_RET, 0),
];
const KEEP: [SockFilter; 1] = [step(libc::BPF_RET, u32::MAX)];

const fn step(code: u32, operand: u32) -> SockFilter {
    SockFilter::new(code as u16, 0, 0, operand)
}

const fn skip_unless_equal(operand: u32) -> SockFilter {
    SockFilter::new((libc::BPF_JMP | libc::BPF_JEQ) as u16, 0, 1, operand)
}

pub struct Gateway {
    /// Raw sockets, which reach no further than the guest's own network.
    tcp: Socket,
    udp: Socket,
    icmp: Socket,
    servers: Servers,
}

struct Servers {
    listed: Allowlist,
    /// Sockets that may listen at any address. Making one takes a capability.
    spare: Vec<Socket>,
    listening: BTreeSet<SocketAddrV4>,
}

impl Gateway {
    pub fn open(listed: Allowlist) -> io::Result<Self> {
        let raw = |protocol, filter: Vec<SockFilter>| {
            let socket = Socket::new(Domain::IPV4, Type::RAW, Some(protocol))?;
            socket.attach_filter(&filter).map(|()| socket)
        };
        let transparent = |_| {
            let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
            socket.set_ip_transparent_v4(true).map(|()| socket)
        };
        let count = if listed.0.is_empty() { 0 } else { MAX_SERVERS };
        let spare = (0..count).map(transparent).collect::<io::Result<_>>()?;
        let first_segments = NOT_TO_LOOPBACK.into_iter().chain(ONLY_FIRST_SEGMENTS);
        Ok(Self {
            tcp: raw(Protocol::TCP, first_segments.chain(KEEP).collect())?,
            udp: raw(Protocol::UDP, NOT_TO_LOOPBACK.into_iter().chain(KEEP).collect())?,
            icmp: raw(Protocol::ICMPV4, vec![step(libc::BPF_RET, 0)])?,
            servers: Servers { listed, spare, listening: BTreeSet::new() },
        })
    }

    pub fn serve(self, names: Arc<Names>) {
        let Self { tcp, udp, icmp, mut servers } = self;
        let icmp = Arc::new(icmp);
        let refuse = move |packet: &Packet| _ = icmp.send_to(&packet.refusal(), &at(packet.source));
        let refuse_datagram = refuse.clone();
        std::thread::spawn(move || watch(&udp, refuse_datagram));
        std::thread::spawn(move || {
            watch(&tcp, |packet| {
                let address = packet.destination;
                if servers.listening.contains(&address) {
                    return;
                }
                if servers.listen(address, names.host_at(*address.ip())).is_err() {
                    refuse(packet);
                } else if let Some(segment) = packet.repetition() {
                    // The client would only repeat itself after a second.
                    let _ = tcp.send_to(&segment, &at(*address.ip()));
                }
            });
        });
    }
}

impl Servers {
    fn listen(&mut self, address: SocketAddrV4, host: String) -> io::Result<()> {
        let server = HostRule { host, port: Some(address.port()) };
        if !self.listed.admits(&server.host, address.port()) {
            // Asked only so that the host records its denial.
            let _ = ask_host("CONNECT", &server.to_string());
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let socket = self.spare.pop().ok_or(io::ErrorKind::QuotaExceeded)?;
        if let Err(error) = socket.bind(&address.into()) {
            self.spare.push(socket);
            return Err(error);
        }
        socket.listen(libc::SOMAXCONN)?;
        forward(socket.into(), &server);
        self.listening.insert(address);
        Ok(())
    }
}

/// Hands `answer` each packet for one other machine.
fn watch(mut socket: &Socket, mut answer: impl FnMut(&Packet)) {
    let is_outbound = |packet: &Packet| {
        let address = *packet.destination.ip();
        !address.is_multicast() && !address.is_broadcast()
    };
    let mut bytes = [0; 2048];
    loop {
        let length = socket.read(&mut bytes).unwrap_or(0);
        Packet::parse(&bytes[..length]).filter(is_outbound).iter().for_each(&mut answer);
    }
}

fn at(address: Ipv4Addr) -> SockAddr {
    SocketAddrV4::new(address, 0).into()
}
