//! A guest looks like an ordinary machine to tests, and shows nothing that tells whose it is.

use crate::support::World;
use crate::support::boundary::Boundary;

fn both_kinds() -> [Boundary; 2] {
    [Boundary::namespace(), Boundary::unprivileged_namespace()]
}

#[test]
fn a_guest_has_what_tests_take_for_granted() {
    let world = World::with_change(&[], &[]);
    let script = r#"set -ex
        cd /var/tmp; git init -q; git commit -q --allow-empty -m one; git log --format=%ae
        test "$USER:$LOGNAME:$LANG" = "$(id -un):$USER:C.UTF-8"; test -x "$SHELL"; id -gn
        test "$(cat /etc/hostname)" = "$(uname -n)"; grep -q ' /proc ' /etc/mtab
        grep -qx '[0-9a-f]\{32\}' /etc/machine-id; test -s /etc/pam.d/other
        grep -q ^0 /sys/devices/system/cpu/online; grep -q 65536 /sys/class/net/lo/mtu
        for name in fd/1 full ptmx pts random shm tty urandom; do test -e /dev/$name; done
        touch /run/made /dev/shm/made"#;
    for boundary in both_kinds() {
        boundary.exec(&world, script).exits(0).says("guest@sandbox.invalid");
    }
}

#[test]
fn sys_and_etc_are_read_only_and_do_not_identify_the_machine() {
    let world = World::with_change(&[], &[]);
    let script = r#"for path in /sys/firmware /sys/class/dmi /sys/devices/virtual/dmi /sys/bus \
            /sys/block/*/* /sys/class/net/* /etc/maven/settings.xml /etc/shadow /etc/gitconfig; do
            [ ! -e "$path" ] || echo "$path"
        done
        grep -E '^[^ ]+ /(sys|etc)[^ ]* [^ ]+ rw' /proc/mounts; cat /etc/machine-id"#;
    for boundary in both_kinds() {
        let shown = boundary.exec(&world, script).exits(0).stdout;
        assert_eq!(shown, "/sys/class/net/lo\n0b5e27e00b5e27e00b5e27e00b5e27e0\n");
    }
}

#[test]
fn tests_get_only_the_user_s_certificate_variables_and_set_up_gets_all() {
    let config = "[[suite]]\nsetup = 'sh setup.sh'\ntest = 'sh test.sh'";
    let test = r#"set -ex
        test "$(env | grep -iE '^[^=]*(proxy|cert|_ca)[^=]*=' | cut -d= -f1)" = PIP_CERT
        grep -q company "$PIP_CERT"; grep -q "$PIP_CERT" ~/.npmrc
        for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
            [ ! -f $bundle ] || grep -q company $bundle
        done"#;
    let setup =
        r#"grep -q company "$NODE_EXTRA_CA_CERTS" && grep -q company "$REQUESTS_CA_BUNDLE""#;
    let files = [(".cargo/observe.toml", config), ("setup.sh", setup), ("test.sh", test)];
    let mut world = World::with_change(&files, &[]);
    let authority = world.dir.join("ca.pem");
    world.write(&authority, "-----BEGIN CERTIFICATE-----\ncompany\n-----END CERTIFICATE-----\n");
    world.env.retain(|name, _| !name.contains("CERT"));
    world.set("PIP_CERT", authority.display().to_string());
    assert_eq!(world.observe(&["--verbose"]).exits(0).json()["tests"]["passed"], 1);
}
