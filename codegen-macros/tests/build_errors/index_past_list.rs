lowerdeck_macros::rules!("index_past_list.rules");

fn main() {}
