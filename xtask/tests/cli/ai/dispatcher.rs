use super::dispatch;
use crate::support::World;

fn project() -> World {
    World::with_change(&[("price", "10\n")], &[("price", "12\n")])
}

#[test]
fn output_arguments_and_status_pass_through() {
    let world = project();
    world.write("ci/dispatch", "#!/bin/sh\nprintf '<%s>' \"$@\"; echo aside >&2; exit 7\n");
    let run = dispatch(&world, &["--", "--flag", "it's two", ""]).exits(7);
    assert_eq!(run.stdout, "<--flag><it's two><>");
    assert!(run.stderr.contains("aside") && run.stderr.contains("can read no credential"));
}

#[test]
fn a_script_saved_on_windows_runs() {
    let world = project();
    world.write("ci/dispatch", "\u{feff}#!/bin/sh\r\n. ci/lib.sh\r\necho $word\r\n");
    world.write("ci/lib.sh", "word=ran\r\n");
    assert_eq!(dispatch(&world, &[]).exits(0).stdout, "ran\n");
}

#[test]
fn both_layouts_come_from_the_checkout_and_never_from_the_tree() {
    for (script, library) in [
        ("t/.skills/test-classifier/scripts/run.sh", "t/.skills/_lib/lib.sh"),
        ("engines/test-classifier/harness/run", "engines/_common/harness/lib.sh"),
    ] {
        let up = library.split_once("/_").unwrap().1;
        let text = format!(
            "#!/bin/sh\nlib=$(dirname \"$0\")/../../_{up}\nls \"${{lib%/*}}\"; \
             cat \"$lib\" price; git status --short\n"
        );
        let config = format!("[sandbox]\ndispatcher = '{script}'\n");
        let base =
            [(script, text.as_str()), (library, "trusted\n"), (".cargo/observe.toml", &config)];
        let planted = library.replace("lib.sh", "planted.sh");
        let change = [
            (script, "#!/bin/sh\necho hostile\n"),
            (library, "hostile\n"),
            (&planted, ""),
            ("price", "12\n"),
        ];
        let world = World::with_change(&base, &change);
        world.git(&["checkout", "--quiet", "main"]);
        world.approve();
        let run = world.xtask(&["observe", "main", "--rev", "topic", "--backend", "namespace"]);
        assert_eq!(run.exits(0).says("are not tested").stdout, "lib.sh\ntrusted\n12\n");
    }
}

#[test]
fn the_hook_runs_the_configured_dispatcher_on_what_is_pushed() {
    let script = "#!/bin/sh\necho \"$* on $(git diff --cached --name-only @{upstream})\"; \
                  grep -q 10 price\n";
    let config = "[sandbox]\nbackends = ['namespace']\ndispatcher = 'ci/dispatch'\n";
    let base = [("price", "10\n"), ("ci/dispatch", script), (".cargo/observe.toml", config)];
    let world = World::with_change(&base, &[("price", "12\n")]);
    let setup = "git init -q --bare ../remote; git remote add origin ../remote; \
                 git push -q origin main; git checkout -q main";
    world.sh(setup).exits(0);
    world.xtask(&["hook", "install", "--trust-config"]).exits(0);
    world.sh("git push origin topic").exits(1).says("--gate on price");
}

#[test]
fn a_link_in_the_tree_cannot_redirect_the_copy() {
    let world = project();
    world.write(world.dir.join("elsewhere/dispatch"), "precious");
    world.sh("ln -s \"$HOME/../elsewhere\" ci; git add ci; git commit -qm Link; git checkout -q main").exits(0);
    world.write("ci/dispatch", "#!/bin/sh\necho ran\n");
    let flags =
        ["observe", "main", "--rev", "topic", "--no-sandbox", "--dispatcher", "ci/dispatch"];
    world.xtask(&flags).exits(0).says("ran");
    assert_eq!(std::fs::read_to_string(world.dir.join("elsewhere/dispatch")).unwrap(), "precious");
}

#[test]
fn private_files_beside_the_script_stay_behind() {
    let world = project();
    world.write(world.home.join("private"), "private");
    world.write("lib/shared.sh", "echo shared\n");
    world.write("ci/dispatch", "#!/bin/sh\n. \"$(dirname \"$0\")/../lib/shared.sh\"\nls -A ci\n");
    let setup =
        "cd ci; touch .env token helper; ln -s ~/private link; echo token >../.git/info/exclude";
    world.sh(setup).exits(0);
    assert_eq!(dispatch(&world, &[]).exits(0).stdout, "shared\ndispatch\nhelper\n");

    world.git(&["config", "made.up", "private"]);
    world.write("ci/dispatch", "#!/bin/sh\ngit config made.up\nexit\n. .git/config\n");
    dispatch(&world, &[]).exits(1).never_says("private");

    for target in ["~/private", "token", "../.git/config"] {
        world.sh(&format!("ln -sf {target} ci/dispatch")).exits(0);
        dispatch(&world, &[]).exits(2).says("leads out of the checkout");
    }
    world.sh("rm ci/dispatch").exits(0);
    dispatch(&world, &[]).exits(2).says("there is no dispatcher at");
}

#[test]
fn every_way_of_naming_the_range_resolves_in_the_guest() {
    let world = project();
    world.git(&["remote", "add", "origin", "https://me:made-up-password@hub.test/o/r.git"]);
    world.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    world
        .sh("git checkout -q main; git commit -qm Later --allow-empty; git checkout -q topic")
        .exits(0);
    world.sh("echo new >staged; git add staged").exits(0);
    let script = "#!/bin/sh\ngit remote get-url origin\n\
                  [ $# = 0 ] && set -- @{upstream} origin/HEAD origin/main || shift\n\
                  for base; do git diff --cached --name-only $base | xargs; done\n";
    world.write("ci/dispatch", script);
    let run = |args: &[&str]| {
        world.xtask(
            &[&["observe", "--backend", "namespace", "--dispatcher", "ci/dispatch"], args].concat(),
        )
    };
    let url = "https://hub.test/o/r.git\n";
    assert_eq!(run(&[]).exits(0).stdout, format!("{url}{}", "price staged\n".repeat(3)));
    for name in ["main", "origin/main", "HEAD~1", &world.git(&["rev-parse", "main"])] {
        assert_eq!(
            run(&["--", "--against", name]).exits(0).stdout,
            format!("{url}price\n"),
            "{name}"
        );
    }
    run(&["main", "--", "--against", "topic"]).exits(2).says("is not the base of this run");
}
