#![deny(deprecated)]

lowerdeck_macros::rules!("unused_let.rules");

fn main() {}
