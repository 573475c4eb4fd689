//! The tools, on the rules that ship and on changed copies of them.

mod instructions;
mod layout;
mod mutants;
mod proofs;
mod rewrites;
mod views;

use std::process::Command;
use std::sync::LazyLock;

use lowerdeck_rule_compiler::{RuleSet, Sources, compile_with_meanings};
use lowerdeck_rule_tools::Solver;

struct Rules {
    set: RuleSet,
    sources: Sources,
}

static SHIPPED: LazyLock<Rules> = LazyLock::new(|| {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../rules/nvptx.rules");
    Rules::compile(root, Sources::on_disk()).unwrap_or_else(|faults| panic!("{faults}"))
});

impl Rules {
    fn compile(root: &str, mut sources: Sources) -> Result<Rules, String> {
        match compile_with_meanings(root.as_ref(), &mut sources) {
            Ok(set) => Ok(Rules { set, sources }),
            Err(problems) => Err(problems.iter().map(|problem| problem.render(&sources) + "\n").collect()),
        }
    }

    /// The shipped rules, with one file's text changed.
    fn edited(name: &str, edit: impl Fn(&str) -> String) -> Result<Rules, String> {
        let files = &SHIPPED.sources.files;
        let text = edit(&files.iter().find(|file| file.name == name).unwrap().text);
        let files: Vec<_> =
            files.iter().map(|file| (&*file.name, if file.name == name { &*text } else { &file.text })).collect();
        Rules::compile(files[0].0, Sources::embedded(&files))
    }
}

fn solver() -> Option<Solver> {
    if Command::new("z3").arg("--version").output().is_err() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must have z3");
        eprintln!("skipped: z3 is not on the PATH");
        return None;
    }
    Some(Solver::new("z3".as_ref(), ""))
}
