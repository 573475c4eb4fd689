lowerdeck_macros::rules!("never_fires.rules");

fn main() {}
