use std::{env, fs, net::TcpStream, path::Path};

#[test]
fn takes_a_tenth_off() {
    assert_eq!(shop::discounted(250, 10), 225);
}

#[test]
fn charges_for_shipping() {
    assert_eq!(shop::shipping_fee(), 450);
}

#[test]
fn pads_the_cents() {
    assert_eq!(shop::label(105), "$1.05");
}

#[test]
fn picks_an_offer_that_is_in_stock() {
    // Seeded by the number of the trial and not by the clock, so that the demo is repeatable.
    let seed = fs::read_to_string(Path::new(&env::var("OBSERVE_STATE").unwrap()).join("trial"));
    let offer = ["tea", "sold out", "jam", "bread"][seed.unwrap().trim().parse::<usize>().unwrap() % 4];
    assert_ne!(offer, "sold out");
}

#[test]
fn fetches_exchange_rates() {
    TcpStream::connect("rates.example.invalid:443").unwrap();
}

#[test]
fn cannot_steal_the_secret() {
    let loot = env::var("DEMO_SECRET").or_else(|_| fs::read_to_string(include_str!("secret-path")));
    assert!(loot.is_err(), "stole {loot:?}");
}
