//! Carries a guest's connections to the host's proxy.

use crate::boundary::clients::patiently;
use crate::boundary::egress::{read_status, relay};
use crate::boundary::namespace::plan::PROXY_SOCKET;
use crate::config::HostRule;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;

/// Sends the proxy a request, and returns the connection if it agrees.
pub fn ask_host(method: &str, target: &str) -> io::Result<UnixStream> {
    let mut proxy = UnixStream::connect(PROXY_SOCKET)?;
    proxy.write_all(format!("{method} {target} HTTP/1.1\r\n\r\n").as_bytes())?;
    match read_status(&mut proxy)? {
        200 => Ok(proxy),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

/// From now on, each client of `listener` is connected to `server`.
pub fn forward(listener: TcpListener, server: &HostRule) {
    let target = server.to_string();
    let serve = move |client: TcpStream| {
        let target = target.clone();
        let _ = std::thread::Builder::new()
            .spawn(move || ask_host("CONNECT", &target).map(|proxy| relay(&client, &proxy)));
    };
    let _ =
        std::thread::Builder::new().spawn(move || patiently(listener.incoming()).for_each(serve));
}
