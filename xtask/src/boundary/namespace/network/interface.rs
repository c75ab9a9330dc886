//! The guest's one interface. It is loopback, yet has an ordinary address and the default route.
//!
//! A packet for any other address thus comes back in. The kernel does not count that address as
//! its own, so it refuses nothing, and leaves the answer to the gateway.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;

/// In the range that is set aside for benchmarks, where no real server is.
pub const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

pub fn raise() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let check = |outcome| if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    let set = |name: &str, setting, value| {
        let mut request = libc::ifreq { ifr_name: [0; libc::IFNAMSIZ], ifr_ifru: value };
        request.ifr_name.iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte as _);
        // SAFETY: each of these ioctls reads one `ifreq`, and of its union the member that is set.
        check(unsafe { libc::ioctl(socket.as_raw_fd(), setting as _, &request) })
    };
    type Value = libc::__c_anonymous_ifr_ifru;
    set("lo", libc::SIOCSIFFLAGS, Value { ifru_flags: (libc::IFF_UP | libc::IFF_RUNNING) as _ })?;
    set("lo:0", libc::SIOCSIFADDR, Value { ifru_addr: c_address(OWN_ADDRESS) })?;
    set("lo:0", libc::SIOCSIFNETMASK, Value { ifru_netmask: c_address(Ipv4Addr::BROADCAST) })?;

    // SAFETY: all zeroes is a valid `rtentry`.
    let mut route: libc::rtentry = unsafe { std::mem::zeroed() };
    route.rt_dst = c_address(Ipv4Addr::UNSPECIFIED);
    route.rt_genmask = c_address(Ipv4Addr::UNSPECIFIED);
    route.rt_flags = libc::RTF_UP;
    route.rt_dev = c"lo".as_ptr().cast_mut();
    // SAFETY: the ioctl only reads the `rtentry`, and the static name that it points to.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCADDRT as _, &route) })
}

/// A `sockaddr_in`, whose address follows two bytes of port.
fn c_address(address: Ipv4Addr) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as _));
    libc::sockaddr { sa_family: libc::AF_INET as _, sa_data }
}
