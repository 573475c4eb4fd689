lowerdeck_macros::rules!("no_such_lane.rules");

fn main() {}
