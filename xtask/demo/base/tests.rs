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
fn finds_the_catalogue_cached() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("catalogue");
    let was_cached = cache.exists();
    fs::write(cache, "").unwrap();
    assert!(was_cached, "the cache was cold");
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
