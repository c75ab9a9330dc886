//! The real gh, git and curl against mocks, each test in a network namespace with only loopback.

mod ci;
mod comments;
mod feedback;
mod http;
mod hub;
mod pulls;
mod slow;

use crate::support::{Run, World};
use hub::Hub;
use serde_json::json;
use std::process::Command;

const INSIDE: &str = "OBSERVE_TEST_HAS_NO_NETWORK";
const PASSING: &str = "#!/bin/sh\nexit 0\n";
const FAILING: &str = "#!/bin/sh\necho 'expected 3, got 4'\nexit 1\n";

/// Starts the calling test again in a new network namespace, and runs `test` there.
fn isolated(test: impl FnOnce(Scene)) {
    if std::env::var_os(INSIDE).is_some() {
        raise_loopback();
        return test(Scene::new());
    }
    let mut again = Command::new("unshare");
    again.arg(if rustix::process::geteuid().is_root() { "-n" } else { "-rn" });
    again.arg(std::env::current_exe().unwrap()).arg("--exact");
    again.arg(std::thread::current().name().unwrap()).env(INSIDE, "1");
    Run::of(&mut again).exits(0).says("1 passed");
}

#[cfg(target_os = "linux")]
fn raise_loopback() {
    use std::os::fd::AsRawFd;

    let socket = std::os::unix::net::UnixDatagram::unbound().unwrap();
    // SAFETY: all zeroes is a valid `ifreq`, and the call reads only that and an open descriptor.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
}

#[cfg(not(target_os = "linux"))]
fn raise_loopback() {
    panic!("these tests need Linux's network namespaces");
}

/// A clone of `acme/shop` on `main`. Pull request 7, from a fork, breaks `test.sh`, and `main`
/// has moved on since. The clone has none of that pull request's objects.
struct Scene {
    world: World,
    hub: Hub,
    head: String,
    fork_point: String,
}

impl Scene {
    fn new() -> Self {
        let mut world = World::new();
        let (author, remote) = (World::new(), world.dir.join("hub/acme/shop.git"));
        let remote = remote.to_str().unwrap();
        let config = (".cargo/observe.toml", "[[suite]]\ntest = './test.sh'\n");
        let fork_point =
            author.commit("Start", &[config, ("test.sh", PASSING), ("old.txt", "old")]);
        author.git(&["rm", "--quiet", "old.txt"]);
        author.commit("Move on", &[("later.txt", "later")]);
        author.git(&["checkout", "--quiet", "-b", "topic", &fork_point]);
        let head = author.commit("Break", &[("a.txt", "a"), ("test.sh", FAILING)]);
        author.git(&["tag", "--annotate", "--message", "v1", "v1", "main"]);
        author.git(&["init", "--quiet", "--bare", remote]);
        author.git(&["push", "--quiet", remote, "main", "topic:refs/pull/7/head"]);

        let mirror = format!("url.file://{}/hub/.insteadOf", world.dir.display());
        for start in ["https://github.com/", "git@github.com:", "https://ghe.test/"] {
            world.git(&["config", "--global", "--add", &mirror, start]);
        }
        world.git(&["remote", "add", "origin", "https://github.com/acme/shop.git"]);
        world.git(&["pull", "--quiet", "origin", "main"]);
        author.git(&["push", "--quiet", remote, "v1"]);

        let socket = world.dir.join("hub.sock");
        let hub = Hub::listen(&socket);
        let settings = format!("http_unix_socket: {}\n", socket.display());
        world.write(world.home.join(".config/gh/config.yml"), &settings);
        world.set("GH_TOKEN", hub::TOKEN);
        hub.state().files = vec!["a.txt", "test.sh"];
        hub.state().merge_base = fork_point.clone();
        hub.state().pulls.push(json!({
            "number": 7, "state": "open",
            "head": {
                "sha": head, "ref": "fix/topic", "label": "fork:fix/topic",
                "repo": { "full_name": "fork/shop", "clone_url": "https://unreachable.test/x.git" },
            },
            "base": { "sha": fork_point, "ref": "main", "repo": { "full_name": "acme/shop" } },
        }));
        Self { world, hub, head, fork_point }
    }

    /// `args` are split at spaces.
    fn observe(&self, args: &str) -> Run {
        let args: Vec<&str> = ["observe"].into_iter().chain(args.split(' ')).collect();
        self.world.xtask(&args).never_says(hub::TOKEN)
    }

    fn comment_body(&self) -> String {
        self.hub.only_comment()["body"].as_str().unwrap().to_owned()
    }
}
