lowerdeck_macros::rules!("too_many_cases.rules");

fn main() {}
