//! `lowerdeck rules prove`.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck_rule_compiler::rewrites::Rewrite;
use lowerdeck_rule_compiler::{At, RuleSet, Sources};
use lowerdeck_rule_tools::{Prover, Solver, place};

use super::{Arguments, progress};
use crate::{error, output, print};

/// Proves the set's own rules if it has their `sources`, and any `rewrites`.
pub fn prove(
    set: &RuleSet,
    sources: Option<&Sources>,
    rewrites: Option<&(Vec<Rewrite>, Sources)>,
    arguments: &Arguments,
) -> Result<(), String> {
    let cache = arguments.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("lowerdeck/proofs")));
    let known = cache.as_ref().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let solver = Solver::new(arguments.solver.as_deref().unwrap_or("z3".as_ref()), &known);
    let prover = Prover { set, tables: set.bytecode(), solver: &solver };

    let mut reports = Vec::new();
    if let Some((all, sources)) = rewrites {
        let chosen: Vec<_> = all.iter().filter(|rewrite| arguments.chooses(sources, rewrite.at)).collect();
        if !chosen.is_empty() {
            let progress = counter(sources, chosen.len());
            reports.push((prover.prove_rewrites(&chosen, &|rewrite, _| progress(rewrite.at)), sources));
        }
    }
    if let Some(sources) = sources {
        let mut chosen = prover.rules();
        chosen.retain(|&rule| arguments.chooses(sources, set.infos[rule as usize].at));
        if !chosen.is_empty() || arguments.only.is_empty() {
            let progress = counter(sources, chosen.len());
            reports.push((prover.prove(&chosen, &|rule, _| progress(set.infos[rule as usize].at)), sources));
        }
    }
    if reports.is_empty() {
        return Err(error(format!("no rule stands at `{}`", arguments.only)));
    }
    if let Some(path) = &cache {
        let _ = path.parent().map(std::fs::create_dir_all);
        if let Err(cause) = output::write(path, solver.cache().as_bytes()) {
            let _ = writeln!(std::io::stderr(), "lowerdeck: warning: {cause}");
        }
    }
    let mut text = String::new();
    let mut is_sound = true;
    for (report, sources) in reports {
        let report = report.map_err(error)?;
        text += &report.render(sources, arguments.all);
        is_sound &= report.is_sound();
    }
    if is_sound { print(&text) } else { Err(text.trim_end().to_owned()) }
}

/// What to call as each of `all` rules is done.
fn counter(sources: &Sources, all: usize) -> impl Fn(At) + Sync {
    let done = AtomicUsize::new(0);
    move |at| progress("proving", done.fetch_add(1, Ordering::Relaxed) + 1, all, || Some(place(sources, at)))
}
