lowerdeck_macros::rules!("hole_behind_arithmetic.rules");

fn main() {}
