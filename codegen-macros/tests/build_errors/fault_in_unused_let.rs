lowerdeck_macros::rules!("fault_in_unused_let.rules");

fn main() {}
