lowerdeck_macros::rules!("bad_syntax.rules");

fn main() {}
