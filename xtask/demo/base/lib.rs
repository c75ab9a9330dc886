/// The price in cents after a discount.
pub fn discounted(cents: u32, percent: u32) -> u32 {
    cents - cents * percent / 100
}

/// What shipping costs, in cents.
pub fn shipping_fee() -> u32 {
    450
}

/// A price as people read it.
pub fn label(cents: u32) -> String {
    format!("${}.{}", cents / 100, cents % 100)
}
