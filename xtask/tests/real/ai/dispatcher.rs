//! A dispatcher that starts the real CLIs with the command lines that existing ones use.

use super::model::{Model, Reply};
use super::{KEY, TOOLS, broken_project, offline, use_key};

const SCRIPT: &str = r#"#!/usr/bin/env bash
case $AI_REVIEW_TOOL in
  claude) claude -p Classify --permission-mode bypassPermissions \
    --allowedTools Bash,Read --max-turns 9 ;;
  codex) codex exec --sandbox workspace-write \
    -c sandbox_workspace_write.network_access=true --skip-git-repo-check Classify ;;
  copilot) copilot -p Classify --allow-all-tools -s ;;
esac
"#;

#[test]
fn a_dispatcher_finds_its_cli_ready_to_use() {
    offline(|| {
        for tool in TOOLS {
            let replies = [Reply::Run("./check".into()), Reply::Say("All classified.".into())];
            let (mut world, model) = (broken_project(), Model::start(&replies));
            use_key(&mut world, tool, &model);
            world.write("ci/dispatch", SCRIPT);
            let address = model.address.to_string();
            let flags =
                ["--backend", "namespace", "--allow-host", &address, "--dispatcher", "ci/dispatch"];
            world
                .xtask(&[&["observe", "main"], &flags[..]].concat())
                .exits(0)
                .says("All classified.");
            model.assert_authenticated(tool, KEY);
            assert!(model.has_seen("the price is not 10"), "{tool}");
        }
    });
}

#[test]
fn gh_reads_its_copied_login() {
    offline(|| {
        let world = broken_project();
        let hosts = "github.com:\n    user: me\n    oauth_token: made-up-stored-token\n";
        world.write(world.home.join(".config/gh/hosts.yml"), hosts);
        world.write("ci/dispatch", "#!/bin/sh\ngh auth token | tr a-z A-Z\n");
        let flags = ["--backend", "namespace", "--dispatcher", "ci/dispatch", "--", "--pr", "7"];
        world
            .xtask(&[&["observe", "main"], &flags[..]].concat())
            .exits(0)
            .says("MADE-UP-STORED-TOKEN");
    });
}
