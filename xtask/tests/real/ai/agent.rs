//! The CLIs as agents, on the namespace backend.

use super::mock::{Response, serve};
use super::model::{Model, Reply};
use super::{KEY, REFRESH_TOKEN, TOOLS, broken_project, offline, tools_dir, use_key, use_login};
use crate::support::{Run, World};
use serde_json::json;

pub fn account() -> Reply {
    let entry = json!({
        "test": "check", "path": "check", "line": 2, "verdict": "APPLICATION_BUG",
        "rationale": format!("The price changed. {KEY}"),
    });
    let tests = json!({"passed": 0, "failed": 1});
    Reply::Say(json!({"mode": "OBSERVED", "tests": tests, "classifications": [entry]}).to_string())
}

fn run_agent(world: &World, model: &Model) -> Run {
    world.observe(&["main", "--agent", "--allow-host", &model.address.to_string()])
}

#[test]
fn each_agent_runs_the_suite_in_the_guest() {
    offline(|| {
        for tool in TOOLS {
            let step = "./check; echo \"status=$? \
                        sandbox=$AI_SANDBOX_ACTIVE github=${GH_TOKEN-none}.\"; touch made";
            let (mut world, model) =
                (broken_project(), Model::start(&[Reply::Run(step.into()), account()]));
            use_key(&mut world, tool, &model);
            world.set("AI_REVIEW_STREAM", "1").set("GH_TOKEN", "made-up-github-token");
            let run = run_agent(&world, &model)
                .exits(0)
                .says("$ ")
                .says("touch made")
                .says("The price changed. ***")
                .never_says(KEY);
            run.blames("check", "APPLICATION_BUG", true);
            assert_eq!(run.json()["isolation"], "namespace");
            model.assert_authenticated(tool, KEY);
            assert!(model.has_seen("the price is not 10"), "{tool}");
            assert!(model.has_seen("status=1 sandbox=1 github=none."), "{tool}");
            assert!(!world.repo.join("made").exists() && world.leftovers().is_empty());
        }
    });
}

#[test]
fn a_copied_login_authenticates_and_brings_nothing_else() {
    offline(|| {
        for tool in TOOLS {
            let step = format!(
                "echo \"found=$(find ~/.{tool} -maxdepth 1 -name '*.json*' | sort | xargs cat)\""
            );
            let (mut world, model) =
                (broken_project(), Model::start(&[Reply::Run(step), account()]));
            use_login(&mut world, tool, &model);
            world.set("COPILOT_MODEL", "gpt-5.5");
            world.set("AI_SANDBOX_KEEP", "1");
            let run = run_agent(&world, &model).exits(0).never_says(KEY).says("kept");
            // From a file, since the tests beside this one look for the key in every command line.
            world.write("../key", KEY);
            world.sh("grep -rlFf ../key \"$TMPDIR\"").exits(1);
            run.says(&format!("can read a copy of {tool}'s login"));
            model.assert_authenticated(tool, KEY);
            assert!(model.has_seen("found={") || model.has_seen("found=//"), "{tool}");
            assert!(
                !model.has_seen(REFRESH_TOKEN) && !model.has_seen("made-up-transcript"),
                "{tool}"
            );
        }
    });
}

#[test]
fn an_agent_that_cannot_finish_is_inconclusive() {
    offline(|| {
        for tool in TOOLS {
            let (mut world, model) = (broken_project(), Model::start(&[]));
            use_key(&mut world, tool, &model);
            if tool == "claude" {
                let hint = format!("--allow-host {}", model.address);
                world.observe(&["main", "--agent"]).exits(125).says(&hint);
            }
            world.set("AI_SUITE_MAX_TURNS", "2");
            for (reply, patience, expected) in [
                (Reply::Run("true".into()), "170", "ran out of turns (2)"),
                (Reply::Refuse(401), "170", "credential was refused (HTTP 401)"),
                (Reply::Refuse(429), "170", "rate-limited or out of quota (HTTP 429)"),
                (Reply::Say("Bananas.".into()), "170", "answer is unusable"),
                (Reply::Hang, "8", "did not answer within 8 s"),
            ] {
                model.will(&[reply]);
                world.set("AI_REVIEW_TIMEOUT_SECS", patience);
                let run = run_agent(&world, &model).exits(125).says(expected);
                assert_eq!(run.json()["result"], "INCONCLUSIVE");
                assert!(model.requests().len() <= 6, "{tool} went on: {expected}");
            }
        }
    });
}

/// A version manager's shim cannot run in a guest, so the namespace backend fetches the package
/// that a microVM always gets.
#[test]
fn the_pinned_package_is_fetched_checked_and_kept() {
    offline(|| {
        let (mut world, model) = (broken_project(), Model::start(&[]));
        use_key(&mut world, "claude", &model);
        world.write(world.dir.join("shims/claude"), "#!/bin/sh\nexit 9\n");
        let path = format!("{}/shims:{}", world.dir.display(), world.env["PATH"]);
        world.set("PATH", path);

        let real = tools_dir().join("ai/claude");
        let manifest = real.join("package/package.json");
        world
            .sh(&format!("cd ..; tar -czf other.tgz -C {} package/package.json", real.display()))
            .exits(0);
        for (archive, is_pinned) in
            [(world.dir.join("other.tgz"), false), (real.join("package.tgz"), true)]
        {
            let registry = registry(&manifest, archive);
            world.set("npm_config_registry", registry);
            model.will(&[Reply::Run("./check".into()), account()]);
            match is_pinned {
                true => run_agent(&world, &model).exits(0).says("fetching"),
                false => run_agent(&world, &model).exits(125).says("not the pinned one"),
            };
        }
        model.will(&[Reply::Run("./check".into()), account()]);
        run_agent(&world, &model).exits(0).never_says("fetching");
    });
}

/// An npm registry with one package.
fn registry(manifest: &std::path::Path, archive: std::path::PathBuf) -> String {
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(manifest).unwrap()).unwrap();
    let files = serve("127.0.0.1:0", move |_| Response {
        status: 200,
        content_type: "application/octet-stream",
        body: std::fs::read(&archive).unwrap(),
    });
    let (name, version) = (manifest["name"].clone(), manifest["version"].as_str().unwrap());
    let dist = json!({"tarball": format!("http://{files}/p.tgz")});
    let release = json!({"name": name, "version": version, "dist": dist});
    let listing = json!({"name": name, "versions": {version: release}});
    format!("http://{}", serve("127.0.0.1:0", move |_| Response::json(200, listing.clone())))
}
