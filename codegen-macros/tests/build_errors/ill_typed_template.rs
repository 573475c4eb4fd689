lowerdeck_macros::rules!("ill_typed_template.rules");

fn main() {}
