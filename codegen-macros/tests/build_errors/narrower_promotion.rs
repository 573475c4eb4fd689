lowerdeck_macros::rules!("narrower_promotion.rules");

fn main() {}
