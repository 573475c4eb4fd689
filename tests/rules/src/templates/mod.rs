//! Has ptxas check every instruction template, in every spelling that the rules can give it, on every GPU for which
//! they claim it.

mod ptxas;
mod spelling;

use std::collections::{BTreeMap, BTreeSet};

use lowerdeck_rule_compiler::bytecode::Body;

use crate::targets::{self, Targets, Versions};
use crate::{Progress, cases};
pub use ptxas::{Depth, Module, Modules, Ptxas, Refusal};

/// For each instruction and the rule that gives it, the first and the last PTX version claimed on each GPU.
pub type Claims = BTreeMap<(u32, String), Versions>;

/// Those of the `rules` that are templates.
pub fn claims(targets: &mut Targets, rules: &[u32]) -> Claims {
    let (mut claims, subject) = (Claims::new(), targets.subject);
    for &rule in rules {
        let Body::Select(template) = subject.code().rules[rule as usize].body else { continue };
        let classes = targets.classes(&cases::conditions(subject, rule));
        let mut by_layout = BTreeMap::new();
        for class in classes.iter().filter(|class| class.target.allows(rule)) {
            let code = class.target.tables;
            let cases = by_layout.entry(code.layout).or_insert_with(|| cases::of_rule(subject, code, rule, &[]));
            let taken = cases.iter().filter(|case| case.is_taken_by(rule, &class.target));
            let texts: BTreeSet<_> = taken.flat_map(|case| spelling::all(&template, case, &class.target)).collect();
            for text in texts {
                targets::widen(claims.entry((rule, text)).or_default(), &class.versions);
            }
        }
    }
    claims
}

pub fn has_samplers(text: &str) -> bool {
    (text.starts_with("{ tex") || text.starts_with("{ tld4")) && text.contains("[%rd1, %rd2,")
}

/// Machine code is made for each claim's lowest target. On the others it is only checked, which is far quicker.
pub fn assemble(ptxas: &Ptxas, claims: &Claims, progress: Progress) -> std::io::Result<Vec<Refusal>> {
    let mut modules = Modules::new();
    for ((rule, text), versions) in claims {
        let has_samplers = has_samplers(text);
        for (n, (&gpu, &[first, last])) in versions.iter().enumerate() {
            for version in BTreeSet::from([first, last]) {
                let depth = if n == 0 && version == first { Depth::Assemble } else { Depth::Check };
                modules.entry(Module { gpu, version, depth, has_samplers }).or_default().push((*rule, text));
            }
        }
    }
    ptxas.run(&modules, progress)
}
