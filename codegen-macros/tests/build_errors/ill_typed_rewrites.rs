lowerdeck_macros::rewrites!("ill_typed_rewrites.rules");

fn main() {}
