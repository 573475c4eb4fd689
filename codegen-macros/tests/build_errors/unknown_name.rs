lowerdeck_macros::rules!("unknown_name.rules");

fn main() {}
