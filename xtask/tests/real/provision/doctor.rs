use crate::support::World;

#[test]
fn boots_a_microvm_and_its_image() {
    let tools = std::env::var("OBSERVE_TEST_TOOLS").expect("run this through scripts/test-real");
    let world = World::new();
    let config = format!("[sandbox]\nimage = '{tools}/guest'\ncpus = 1\nmemory_mib = 1024\n");
    world.commit("Start", &[(".cargo/observe.toml", &config)]);
    let run = world.xtask(&["doctor", "--trust-config", "--backend", "smolvm"]).exits(0);
    run.says("/dev/kvm opens")
        .says("started a guest")
        .says("guest boots, with git version")
        .never_says("FAIL");
}
