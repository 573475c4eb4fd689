lowerdeck_macros::rules!("class_too_narrow.rules");

fn main() {}
