lowerdeck_macros::rules!("cycle.rules");

fn main() {}
