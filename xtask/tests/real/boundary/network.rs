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
        get http://allowed.test/; get -L http://allowed.test/
        get http://unlisted.test/; get http://sub.allowed.test/; get http://198.51.100.2/
        get http://127.0.0.1:8099/; get http://localhost:8099/; true";

    let run = boundary
        .run(&world, &["exec", "--allow-host=allowed.test", "--", "sh", "-c", probes])
        .exits(0);

    assert_eq!([allowed.visits(), unlisted.visits(), loopback.visits()], [2, 0, 0], "{run:?}");
    run.says("denied hosts: 198.51.100.2")
        .says("redirected.test")
        .says("sub.allowed.test")
        .says("unlisted.test");
    Boundary::none().exec(&world, probes).exits(0);
    assert_eq!([unlisted.visits(), loopback.visits()], [4, 2]);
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

pub fn wildcards_ports_and_addresses_are_reached(boundary: &Boundary) {
    start_resolver();
    let servers = ["198.51.100.2:0", "198.51.100.2:0", "198.51.100.3:0", "198.51.100.3:0"]
        .map(|address| Server::start(address, None));
    let [any_port, one_port, listed, unlisted] = servers.each_ref().map(|server| server.address);
    let [any_port, one_port] = [any_port.port(), one_port.port()];
    // A lost first packet would be sent again only after a second.
    let probes = format!(
        "get() {{ curl -s --connect-timeout 0.9 \"$@\"; echo \"status $?\"; }}
        get a.wild.test:{any_port}; get b.wild.test:{any_port}; get one.test:{one_port}
        get {listed}; get one.test:{any_port}; get {unlisted}
        python3 -c 'import socket as s; u = s.socket(type=s.SOCK_DGRAM); u.settimeout(20)
u.connect((\"{}\", {})); u.send(b\"?\"); u.recv(1)'",
        unlisted.ip(),
        unlisted.port()
    );
    let hosts = ["*.wild.test".into(), format!("one.test:{one_port}"), listed.to_string()];
    let [a, b, c] = hosts.map(|host| format!("--allow-host={host}"));

    let world = World::with_change(&[], &[]);
    let run = boundary.run(&world, &["exec", &a, &b, &c, "--", "sh", "-c", &probes]);

    assert_eq!(run.stdout, "status 0\n".repeat(4) + &"status 7\n".repeat(2), "{run:?}");
    assert_eq!(servers.each_ref().map(Server::visits), [2, 1, 1, 0]);
    run.says(&format!("denied hosts: {unlisted}, one.test:{any_port}")).says("is unreachable");
}

pub fn the_user_s_proxy_is_used_and_stays_out_of_sight(boundary: &Boundary) {
    start_resolver();
    let (proxy, server) =
        (Server::start("127.0.0.1:0", None), Server::start("198.51.100.1:0", None));
    let mut world = World::with_change(&[], &[]);
    world.set("HTTPS_PROXY", format!("http://{}", proxy.address));
    let probes = format!("curl -s allowed.test:{}; curl -s other.test; env", server.address.port());
    let exec = |world: &World| {
        boundary.run(world, &["exec", "--allow-host=allowed.test", "--", "sh", "-c", &probes])
    };
    // This proxy turns every tunnel down.
    let run = exec(&world).says("cannot be reached: the proxy in HTTPS_PROXY refused");
    assert!(!run.stdout.to_lowercase().contains("proxy"), "{run:?}");
    assert_eq!([proxy.visits(), server.visits()], [1, 0]);
    exec(world.set("NO_PROXY", "allowed.test"));
    assert_eq!([proxy.visits(), server.visits()], [1, 1]);
}
