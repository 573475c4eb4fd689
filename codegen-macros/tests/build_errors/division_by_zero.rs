lowerdeck_macros::rules!("division_by_zero.rules");

fn main() {}
