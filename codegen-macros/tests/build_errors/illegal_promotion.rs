lowerdeck_macros::rules!("illegal_promotion.rules");

fn main() {}
