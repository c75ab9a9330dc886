//! The routing table, row by row. The suite touches a file outside the tree, which only a run
//! on the host can do.

use crate::support::boundary::Boundary;
use crate::support::{World, XTASK};

const CI: &[(&str, &str)] = &[("CI", "true"), ("GITHUB_ACTIONS", "true")];

/// The exit status, the report's isolation, and whether the suite ran on the host.
fn route(flags: &[&str], env: &[(&str, &str)], config: &str) -> (i32, String, bool) {
    let mut world = World::with_change(&[(".cargo/observe.toml", config)], &[]);
    world.program("smolvm", "exit 1");
    env.iter().for_each(|(name, value)| _ = world.set(name, *value));
    let mark = world.dir.join("ran-on-host");
    let suite = format!("touch {} || true", mark.display());
    let run =
        world.xtask(&[&["observe", "--json-only"], flags, &["--", "sh", "-c", &suite]].concat());
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    (run.status, report["isolation"].as_str().unwrap_or_default().into(), mark.exists())
}

#[test]
fn every_row() {
    let (listed, enabled) =
        ("sandbox.backends = ['namespace']", "[sandbox]\nenabled = true\nbackends = ['namespace']");
    let disabled = "[sandbox]\nenabled = false\nbackends = ['namespace']";
    let (sandboxed, host, refused) = ((0, "namespace", false), (0, "none", true), (2, "", false));
    for (flags, env, config, expected) in [
        (&["--no-run-suite", "--sandbox"][..], &[][..], listed, refused),
        (&[], &[("AI_RUN_SUITE", "0")], listed, refused),
        (&["--no-sandbox"], &[("AI_SANDBOX", "1")], enabled, host),
        (&["--no-sandbox", "--sandbox"], &[], listed, refused),
        (&["--sandbox"], CI, listed, sandboxed),
        (&["--backend=namespace"], &[], "", sandboxed),
        (&[], &[("AI_SANDBOX", "1"), CI[0], CI[1]], listed, sandboxed),
        (&["--rev=main"], CI, enabled, host),
        (&[], &[CI[0]], enabled, sandboxed),
        (&["--rev=main"], &[], listed, sandboxed),
        (&[], &[("AI_SANDBOX", "0")], enabled, sandboxed),
        (&["--backend=namespace"], CI, "", sandboxed),
        (&[], CI, "", host),
        (&[], &[("AI_SANDBOX", "0")], listed, host),
        (&[], &[], disabled, refused),
        (&["--trust-config"], &[], disabled, host),
        (&["--rev=main"], &[], disabled, sandboxed),
        (&[], &[], listed, sandboxed),
        (&[], &[], "", sandboxed),
        (&[], &[], "sandbox.backends = ['smolvm']", (125, "microvm", false)),
        (&["--sandbox"], &[], "", (125, "microvm", false)),
        (&["--rev=main"], &[], "", (125, "microvm", false)),
    ] {
        let (status, isolation, on_host) = route(flags, env, config);
        assert_eq!((status, isolation.as_str(), on_host), expected, "{flags:?} {env:?} {config}");
    }
}

#[test]
fn a_plain_run_names_its_sandbox_or_lists_the_ways_on() {
    let world = World::with_change(&[], &[]);
    world.program("smolvm", "exit 1");
    let plain = || world.xtask(&["observe", "--", "true"]);
    plain().exits(0).says("boundary: namespace sandbox (shares this machine's kernel)");
    world.write(".cargo/observe.toml", "sandbox.backends = ['smolvm']");
    plain().exits(125).says("--backend namespace").says("--no-sandbox");
}

#[test]
fn the_guest_s_variable_runs_in_place_there_and_is_an_error_elsewhere() {
    let world = World::new();
    std::fs::copy(XTASK, world.repo.join("xtask")).unwrap();
    world.commit("Start", &[]);
    Boundary::namespace()
        .exec(&world, "./xtask observe --sandbox -- true")
        .exits(0)
        .says("no second one");

    // This suite also runs inside the sandbox, where the variable tells the truth.
    let is_a_guest = std::path::Path::new("/observe/guest").exists();
    let (status, _, ran) = route(&["--sandbox"], &[("AI_SANDBOX_ACTIVE", "1")], "");
    assert_eq!((status, ran), if is_a_guest { (0, true) } else { (2, false) });
}

#[test]
fn a_host_run_says_so_uses_a_copy_and_drops_our_keys() {
    let mut world = World::with_change(&[("a", "")], &[]);
    world
        .set("GH_TOKEN", "made-up-token")
        .set("ANTHROPIC_API_KEY", "made-up-key")
        .set("OTHER", "kept")
        .set("GIT_DIR", "/nowhere");
    let suite = r#"rm a; [ "$GH_TOKEN$ANTHROPIC_API_KEY$GIT_DIR$OTHER" = kept ]"#;
    let args = ["observe", "--no-sandbox", "--gate", "--", "sh", "-c", suite];
    world.xtask(&args).exits(0).says("unsandboxed");
    assert!(world.repo.join("a").exists() && world.leftovers().is_empty());
}
