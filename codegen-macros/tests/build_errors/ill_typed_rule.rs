lowerdeck_macros::rules!("ill_typed_rule.rules");

fn main() {}
