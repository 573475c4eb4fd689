lowerdeck_macros::rules!("never_wins.rules");

fn main() {}
