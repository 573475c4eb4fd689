lowerdeck_macros::rules!("hole_on_some_targets.rules");

fn main() {}
