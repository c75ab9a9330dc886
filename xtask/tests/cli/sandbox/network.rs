//! The way out, against servers on loopback. Git is the client, so nothing more need be installed.

use crate::support::World;
use crate::support::boundary::Boundary;
use crate::support::server::Server;

#[test]
fn only_a_listed_loopback_port_is_reached() {
    let world = World::with_change(&[], &[]);
    let unlisted = Server::start("127.0.0.1:0", None);
    let redirect =
        Server::start("127.0.0.1:0", Some(format!("http://{}/info/refs", unlisted.address)));
    let listed = Server::start("127.0.0.1:0", None);
    let probes = format!(
        "git ls-remote http://{0}/; git ls-remote http://{1}/; git ls-remote http://localhost:{2}/; git ls-remote http://{3}/",
        listed.address,
        unlisted.address,
        unlisted.address.port(),
        redirect.address
    );
    let allow = [&listed, &redirect].map(|server| format!("--allow-host={}", server.address));

    Boundary::namespace().run(
        &world,
        &["exec", &allow[0], &allow[1], "--allow-host=localhost", "--", "sh", "-c", &probes],
    );

    assert_eq!([listed.visits(), redirect.visits(), unlisted.visits()], [1, 1, 0]);
    Boundary::none().exec(&world, &probes);
    assert_eq!(unlisted.visits(), 3);
}

#[test]
fn a_denied_name_or_port_is_recorded() {
    let world = World::with_change(&[], &[]);
    let script = "git ls-remote https://a.test/; git ls-remote https://b.test:82/";
    for boundary in [Boundary::namespace(), Boundary::unprivileged_namespace()] {
        boundary
            .run(&world, &["exec", "--allow-host=b.test:81", "--", "sh", "-c", script])
            .says("denied hosts: a.test, b.test:82");
    }
}

#[test]
fn the_variable_replaces_the_configured_hosts() {
    let mut world = World::with_change(
        &[(".cargo/observe.toml", "sandbox.allow_hosts = ['config.test']")],
        &[],
    );
    let plan = |world: &World| world.observe(&["--dry-run", "--", "true"]).exits(0);
    plan(&world).says("config.test");
    world.set("AI_SANDBOX_ALLOW_HOSTS", "one.test two.test");
    plan(&world).says("one.test, two.test").never_says("config.test");
}

#[test]
fn the_ssh_agent_is_shared_only_on_request() {
    let mut world = World::with_change(&[], &[]);
    let _agent = std::os::unix::net::UnixListener::bind(world.dir.join("agent")).unwrap();
    world.set("SSH_AUTH_SOCK", world.dir.join("agent").display().to_string());
    let probe = ["--", "sh", "-c", "test -S \"$SSH_AUTH_SOCK\""];
    Boundary::namespace().run(&world, &[&["exec"], &probe[..]].concat()).exits(1);
    Boundary::namespace().run(&world, &[&["exec", "--ssh-agent"], &probe[..]].concat()).exits(0);
}
