//! Mocks on addresses of their own, with their own resolver, in a network that has nothing else.

use crate::support::boundary::Boundary;
use crate::support::server::Server;
use crate::support::{Run, World};
use std::net::UdpSocket;
use std::sync::Once;
use std::sync::atomic::{AtomicU8, Ordering};

const ISOLATED: &str = "OBSERVE_TEST_ISOLATED";
/// The last byte of `moving.test`'s address.
static MOVING: AtomicU8 = AtomicU8::new(1);

/// Runs the test named `test` again in new network and mount namespaces, where this is true.
pub fn is_isolated(test: &str) -> bool {
    if std::env::var_os(ISOLATED).is_some() {
        return true;
    }
    let script = r#"busybox ip link set lo up; for n in 1 2 3; do busybox ip addr add 198.51.100.$n/32 dev lo; done
        conf=$(mktemp); echo nameserver 127.0.0.1 >"$conf"; chmod 644 "$conf"; mount --bind "$conf" /etc/resolv.conf; rm "$conf"
        exec "$0" --exact "$1" --nocapture"#;
    let mut command = std::process::Command::new("unshare");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command
        .args(["--net", "--mount", "sh", "-ec", script])
        .arg(std::env::current_exe().unwrap())
        .arg(test);
    Run::of(command.env(ISOLATED, "1")).exits(0).says("1 passed");
    false
}

fn start_resolver() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let socket = UdpSocket::bind("127.0.0.1:53").unwrap();
        std::thread::spawn(move || {
            let mut query = [0; 512];
            while let Ok((_, client)) = socket.recv_from(&mut query) {
                let end = 12 + query[12..].iter().position(|&byte| byte == 0).unwrap() + 5;
                let host = match &query[13..13 + usize::from(query[12])] {
                    b"allowed" => 1,
                    b"moving" => MOVING.load(Ordering::SeqCst),
                    _ => 2,
                };
                let wants_address = query[end - 3] == 1;
                let mut reply = query[..end].to_vec();
                reply[2..12].copy_from_slice(&[
                    0x81,
                    0x80,
                    0,
                    1,
                    0,
                    wants_address.into(),
                    0,
                    0,
                    0,
                    0,
                ]);
                reply.extend(
                    wants_address
                        .then_some([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 198, 51, 100, host])
                        .iter()
                        .flatten(),
                );
                socket.send_to(&reply, client).unwrap();
            }
        });
    });
}

pub fn only_listed_hosts_are_reached(boundary: &Boundary) {
    start_resolver();
    let allowed = Server::start("198.51.100.1:80", Some("http://redirected.test/".into()));
    let unlisted = Server::start("198.51.100.2:80", None);
    let loopback = Server::start("127.0.0.1:8099", None);
    let world = World::with_change(&[], &[]);
    let probes = "get() { curl -s --max-time 20 \"$@\" >/dev/null; }
        get http://allowed.test/; get --noproxy '*' -L http://allowed.test/
        get http://unlisted.test/; get http://sub.allowed.test/; get http://198.51.100.2/; get --noproxy '*' http://198.51.100.2/
        get http://127.0.0.1:8099/; get --noproxy '' http://localhost:8099/; true";

    let run = boundary
        .run(&world, &["exec", "--allow-host=allowed.test", "--", "sh", "-c", probes])
        .exits(0);

    assert_eq!([allowed.visits(), unlisted.visits(), loopback.visits()], [2, 0, 0], "{run:?}");
    run.says("denied hosts: 198.51.100.2")
        .says("redirected.test")
        .says("sub.allowed.test")
        .says("unlisted.test");
    Boundary::none().exec(&world, probes).exits(0);
    assert_eq!([unlisted.visits(), loopback.visits()], [5, 2]);
}

pub fn a_listed_name_may_change_its_address(boundary: &Boundary) {
    let servers =
        ["198.51.100.1:81", "198.51.100.3:81"].map(|address| Server::start(address, None));
    let world = World::with_change(&[], &[]);
    let script = "for n in $(seq 600); do curl -s http://moving.test:81/; sleep 0.1; done";
    let mut guest = boundary
        .command(&world, &["exec", "--allow-host=moving.test", "--", "sh", "-c", script])
        .spawn()
        .unwrap();
    crate::support::eventually("the first address is reached", || servers[0].visits() > 0);
    MOVING.store(3, Ordering::SeqCst);
    crate::support::eventually("the second address is reached", || servers[1].visits() > 0);
    crate::support::boundary::signal(&guest, libc::SIGTERM);
    guest.wait().unwrap();
}
