lowerdeck_macros::rules!("overlap.rules");

fn main() {}
