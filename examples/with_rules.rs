//! Compiles with rules that are read when it starts, so that a rule can be tried without building anything.
//!
//! `cargo run --example with_rules -- rules/nvptx.rules sm_80 examples/saxpy.ll`

use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck::{Input, Options};
use lowerdeck_rule_compiler::{LoadedRules, Sources, compile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, rules, gpu, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: with_rules RULES GPU FILE".into());
    };
    let mut sources = Sources::on_disk();
    let rules = compile(rules.as_ref(), &mut sources);
    let rules = rules.and_then(|set| LoadedRules::bind(set, &lowerdeck_rules::INTERFACE)).unwrap_or_else(|problems| {
        problems.iter().for_each(|problem| eprintln!("{}\n", problem.display(&sources)));
        std::process::exit(1)
    });
    let ir = std::fs::read(file)?;
    let compilation = compile_with_rules(
        &rules.rules(),
        &[Input::module(file, &ir)],
        &Options::new(gpu)?,
        &mut Inspection::default(),
    )?;
    print!("{}", compilation.ptx);
    Ok(())
}
