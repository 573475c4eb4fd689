lowerdeck_macros::rewrites!("endless_rewrites.rules");

fn main() {}
