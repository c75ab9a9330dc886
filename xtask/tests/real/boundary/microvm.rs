//! Real smolvm, called by an ordinary user.

use super::network;
use crate::support::boundary::Boundary;

fn microvm(image: &str, memory_mib: u32) -> Boundary {
    let tools = std::env::var("OBSERVE_TEST_TOOLS").expect("run this through scripts/test-real");
    let flags = [
        "--backend=smolvm".into(),
        "--cpus=1".into(),
        format!("--mem={memory_mib}"),
        format!("--image={tools}/{image}"),
    ];
    Boundary { flags: flags.into(), isolation: "microvm", as_ordinary_user: true }
}

crate::behaviour_tests!(microvm("guest", 1024));

mod slow {
    use super::microvm;
    use crate::support::World;

    #[test]
    fn chromium_runs_a_page_s_script() {
        let page = "<p id=a></p><script>a.textContent = 'six times seven is ' + 6 * 7</script>";
        let world = World::with_change(&[("page.html", page)], &[]);
        let browse = "chromium --headless --no-sandbox --disable-gpu --dump-dom file:///workspace/page.html 2>/dev/null";
        microvm("guest-browser", 3072).exec(&world, browse).exits(0).says("six times seven is 42");
    }

    #[test]
    fn a_command_follows_the_test_on_streams_of_its_own() {
        let boundary = microvm("guest", 1024);
        crate::support::debugging::a_command_follows_the_test_on_streams_of_its_own(&boundary);
    }
}

#[test]
fn it_reaches_listed_hosts_and_no_others() {
    if network::is_isolated("boundary::microvm::it_reaches_listed_hosts_and_no_others") {
        network::only_listed_hosts_are_reached(&microvm("guest", 1024));
    }
}
