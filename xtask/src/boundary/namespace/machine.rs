//! What the guest has in `/etc`, `/sys` and `/var`, so that tests find an ordinary machine.
//!
//! Each of these holds secrets or identifies the user. So a part is either named here and shared
//! read-only, or made up.

use super::network::RESOLVER;
use camino::Utf8PathBuf;
use hakoniwa::Container;

/// Patterns, by the directory that they are in. Nothing that may hold a login belongs here, such
/// as Maven's `settings.xml`, `gemrc`, `gitconfig` or a shell's profile.
const SHARED: &[(&str, &str)] = &[
    ("/etc", "*-release debian_version issue localtime timezone locale.alias shells inputrc"),
    ("/etc", "alternatives ld.so.cache ld.so.conf* ld-musl-*.path terminfo"),
    ("/etc", "ethertypes gai.conf netconfig protocols rpc services"),
    ("/etc", "magic magic.mime mime.types papersize sgml xml groff manpath.config X11/rgb.txt"),
    ("/etc", "ca-certificates crypto-policies gnutls/config ssh/ssh_known_hosts"),
    ("/etc/pki", "ca-trust java/cacerts tls/cert.pem tls/certs tls/openssl.cnf"),
    ("/etc/ssl", "ca-bundle.pem cert.pem certs openssl.cnf"),
    ("/etc", "chromium* fonts ImageMagick-* java* python3*"),
    ("/etc", "maven/logging maven/m2.conf maven/toolchains.xml perl/XML"),
    ("/var", "cache/fontconfig lib/gems lib/sgml-base lib/xml-core"),
    // A whole sysfs, even a fresh one, has serial numbers, firmware tables and the names of disks.
    ("/sys", "devices/system/clocksource devices/system/cpu devices/system/node"),
    ("/sys", "kernel/mm/hugepages kernel/mm/transparent_hugepage"),
];

/// Patterns for the files that may hold a login in what is shared.
const WITHHELD: &[(&str, &str)] = &[("/etc", "java*/management/jmxremote.password")];

const EMPTY_DIRECTORIES: &str = "/home /mnt /opt /srv /var/cache /var/lib /var/log /sys/fs/cgroup \
    /sys/class/hwmon /sys/class/power_supply /sys/class/thermal /sys/block";

const LOOPBACK: &str = "/sys/devices/virtual/net/lo";
const LOOPBACK_FACTS: &[(&str, &str)] = &[
    ("address", "00:00:00:00:00:00"),
    ("carrier", "1"),
    ("flags", "0x9"),
    ("ifindex", "1"),
    ("mtu", "65536"),
    ("operstate", "unknown"),
    ("type", "772"),
];

pub const HOST_NAME: &str = "sandbox";

/// The host's paths that the guest reads.
pub fn shared() -> impl Iterator<Item = Utf8PathBuf> {
    matching(SHARED)
}

pub fn withheld() -> impl Iterator<Item = Utf8PathBuf> {
    matching(WITHHELD)
}

pub fn empty_directories() -> impl Iterator<Item = Utf8PathBuf> {
    // Programs tell a disk from a partition in /proc/diskstats by its being listed here.
    let disks = matching(&[("/sys/block", "*")]);
    EMPTY_DIRECTORIES.split(' ').map(Into::into).chain(disks)
}

fn matching(table: &'static [(&str, &str)]) -> impl Iterator<Item = Utf8PathBuf> {
    let patterns =
        table.iter().flat_map(|(dir, names)| names.split(' ').map(move |it| format!("{dir}/{it}")));
    patterns.flat_map(|pattern| -> Vec<Utf8PathBuf> {
        // Most are plain paths, which `glob` would look up one part at a time.
        if !pattern.contains('*') {
            return Vec::from_iter(Some(pattern.into()).filter(|it: &Utf8PathBuf| it.exists()));
        }
        glob::glob(&pattern).into_iter().flatten().flatten().flat_map(TryInto::try_into).collect()
    })
}

/// Writes the rest. `id` is the guest's uid and gid.
pub fn make_up(container: &mut Container, id: u32) {
    let accounts = format!(
        "root:x:0:0:root:/root:/bin/sh\ndaemon:x:1:1:daemon:/usr/sbin:/bin/false\n\
         bin:x:2:2:bin:/bin:/bin/false\nguest:x:{id}:{id}:Guest:/state/home:/bin/sh\n\
         nobody:x:65534:65534:nobody:/:/bin/false"
    );
    let groups = format!(
        "root:x:0:\ndaemon:x:1:\nbin:x:2:\ntty:x:5:\nusers:x:100:\nguest:x:{id}:\nnogroup:x:65534:"
    );
    let settings = [
        ("passwd", &*accounts),
        ("group", &groups),
        ("hostname", HOST_NAME),
        ("hosts", &hosts(&std::fs::read_to_string("/etc/hosts").unwrap_or_default())),
        ("host.conf", "multi on"),
        ("resolv.conf", &format!("nameserver {RESOLVER}")),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns"),
        ("machine-id", "0b5e27e00b5e27e00b5e27e00b5e27e0"),
        ("fstab", ""),
        ("profile", ""),
    ];
    write_lines(container, "/etc", &settings);
    // PAM cannot even start with no policy. This one lets nobody in.
    let policy =
        ["auth", "account", "password", "session"].map(|it| format!("{it} required pam_deny.so"));
    write_lines(container, "/etc/pam.d", &[("other", &policy.join("\n"))]);
    write_lines(container, LOOPBACK, LOOPBACK_FACTS);
    container.dir("/sys/class/net", 0o755).symlink(LOOPBACK, "/sys/class/net/lo");
    container.symlink("/proc/self/mounts", "/etc/mtab").symlink("/run", "/var/run");
}

/// Distributions differ on whether `localhost` is `::1` too, and a client that tries that first
/// misses a server on 127.0.0.1. So the guest follows the user's table.
fn hosts(users: &str) -> String {
    let has_both = users.lines().any(|line| {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        words.next() == Some("::1") && words.any(|name| name == "localhost")
    });
    let names = if has_both { "localhost ip6-localhost" } else { "ip6-localhost" };
    format!("127.0.0.1 localhost\n127.0.0.1 {HOST_NAME}\n::1 {names}")
}

fn write_lines(container: &mut Container, dir: &str, files: &[(&str, &str)]) {
    container.dir(dir, 0o755);
    for (name, text) in files {
        container.file(&format!("{dir}/{name}"), &format!("{text}\n"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn localhost_has_an_ipv6_address_only_where_the_user_s_has() {
        assert!(
            hosts("192.0.2.1 canary\n::1\tcanary localhost")
                .ends_with("::1 localhost ip6-localhost")
        );
        assert!(hosts("::1 ip6-localhost # localhost").ends_with("::1 ip6-localhost"));
        assert!(!hosts("192.0.2.1 canary\n::1 canary localhost").contains("canary"));
    }
}
