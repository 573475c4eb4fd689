lowerdeck_macros::rules!("hole_in_expansion.rules");

fn main() {}
