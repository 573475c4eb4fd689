lowerdeck_macros::rules!("i2_and_i4.rules");

fn main() {}
