//! Compiles with rules that are read when it starts, as `lowerdeck --rules` does.
//!
//! `cargo run --example with_rules -- rules nvptx.rules sm_80 examples/saxpy.ll`

use std::fs::File;
use std::path::Path;

use lowerdeck::{Options, Rules};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, first, gpu, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: with_rules FOLDER FIRST_RULES GPU FILE".into());
    };
    let rules = Rules::load(&[first], |name| File::open(Path::new(folder).join(name)))?;
    print!("{}", lowerdeck::compile(std::fs::read(file)?, &Options::with_rules(gpu, &rules)?)?);
    Ok(())
}
