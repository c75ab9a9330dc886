use crate::support::{Run, World};

fn exec(world: &World, script: &str) -> Run {
    world.xtask(&["exec", "--backend", "namespace", "--", "sh", "-ec", script])
}

#[test]
fn path_alone_leads_to_rust() {
    let mut world = World::new();
    world.commit("Start", &[("main.rs", "fn main() { println!(\"sum {}\", 1 + 2) }")]);
    exec(&world, "rustc main.rs; ./main").exits(0).says("sum 3");
    world.env.retain(|name, _| !name.starts_with("RUSTUP"));
    exec(&world, "cargo --version").exits(0).says("cargo 1.");
}

#[test]
fn an_installation_in_the_home_runs_read_only_and_without_its_login() {
    let mut world = World::new();
    world.commit("Start", &[("file", "")]);
    let (home, prefix) = (world.home.clone(), world.home.join(".nvm/v20"));
    world.write(prefix.join("lib/node_modules/tool/cli"), "#!/bin/sh\necho the tool ran");
    world.write(prefix.join("bin/other"), "#!/bin/sh\n");
    std::os::unix::fs::symlink("../lib/node_modules/tool/cli", prefix.join("bin/tool")).unwrap();
    std::os::unix::fs::symlink(&prefix, home.join("current")).unwrap();
    world.write(prefix.join("etc/npmrc"), "_authToken=canary");
    world.write(home.join("bin/deploy"), "#!/bin/sh\necho canary");
    let home = home.display();
    let path = format!("{home}/current/bin:{home}/bin:{home}:{}", world.env["PATH"]);
    world.set("PATH", path);

    let script = format!(
        "tool; touch {home}/current/bin/new || echo refused; grep -r canary {home} || true"
    );
    exec(&world, &script).exits(0).says("the tool ran").says("refused").never_says("canary");
}
