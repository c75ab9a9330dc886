//! `observe` from its flags to its exit status.

mod evidence;
mod gate;
mod isolation;
mod routing;
mod settings;
mod suites;

use crate::support::World;

#[test]
fn the_demo_shows_each_verdict_and_keeps_its_secret() {
    let world =
        World::with_change(&[(".cargo/observe.toml", "sandbox.backends = ['namespace']")], &[]);
    let run = world.xtask(&["demo", "--json-only"]).exits(0).says("The secret is safe");
    assert_eq!(run.blames("takes_a_tenth_off", "APPLICATION_BUG", true)["culprit"]["line"], 5);
    run.blames("charges_for_shipping", "TEST_BUG", true);
    run.blames("pads_the_cents", "APPLICATION_BUG", false);
    run.blames("picks_an_offer", "FLAKY_FAILURE", false);
    run.blames("fetches_exchange_rates", "ENVIRONMENT_ISSUE", false);
    assert_eq!(run.json()["denied_hosts"], serde_json::json!(["rates.example.invalid"]));
    world.assert_no_leftovers();
}
