lowerdeck_macros::rules!("hole.rules");

fn main() {}
