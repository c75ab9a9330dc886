//! The guest's one interface, loopback, which also has the default route.
//!
//! A packet for any other address thus comes back in. The kernel does not count that address as
//! its own, so it refuses nothing, and leaves the answer to the gateway.

use socket2::{Domain, Socket, Type};
use std::io::{self, Read, Write};
use std::net::Ipv4Addr;

/// In every network namespace.
const LOOPBACK_INDEX: u32 = 1;

pub fn raise() -> io::Result<()> {
    let up = libc::IFF_UP as u32;
    // `struct ifinfomsg`: family and type, the index, the flags, and which of them to change.
    ask_kernel(libc::RTM_SETLINK, &[0, LOOPBACK_INDEX, up, up].map(u32::to_ne_bytes).concat())?;

    // `struct rtmsg`, with no prefix and no flags.
    let (table, origin, scope) = (libc::RT_TABLE_MAIN, libc::RTPROT_BOOT, libc::RT_SCOPE_LINK);
    let route = [libc::AF_INET as u8, 0, 0, 0, table, origin, scope, libc::RTN_UNICAST, 0, 0, 0, 0];
    let attribute =
        |kind: u16, value: [u8; 4]| [&8u16.to_ne_bytes()[..], &kind.to_ne_bytes(), &value].concat();
    let device = attribute(libc::RTA_OIF, LOOPBACK_INDEX.to_ne_bytes());
    let source = attribute(libc::RTA_PREFSRC, Ipv4Addr::LOCALHOST.octets());
    ask_kernel(libc::RTM_NEWROUTE, &[&route[..], &device, &source].concat())
}

/// One request, as in rtnetlink(7).
fn ask_kernel(kind: u16, body: &[u8]) -> io::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    let mut socket = Socket::new(Domain::from(libc::AF_NETLINK), Type::RAW, None)?;
    let length = ((HEADER + body.len()) as u32).to_ne_bytes();
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let request = [&length[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body];
    socket.write_all(&request.concat())?;
    let mut answer = [0; HEADER + 4];
    socket.read_exact(&mut answer)?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
