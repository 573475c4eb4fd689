lowerdeck_macros::rules!("missing_token.rules");

fn main() {}
