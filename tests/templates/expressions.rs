//! What a rule's expressions look at.

use std::collections::BTreeSet;

use lowerdeck_rule_compiler::bytecode::{Expr, ExprId};
use lowerdeck_rule_compiler::inspect::walk;

use crate::CODE;

pub fn get(id: ExprId) -> Expr {
    CODE.exprs[id.0 as usize]
}

/// The expressions and all within them, once each.
pub fn within(roots: &[ExprId]) -> Vec<Expr> {
    let mut seen = BTreeSet::new();
    roots.iter().for_each(|&root| walk(CODE.exprs, root, &mut |id, _| seen.insert(id)));
    seen.into_iter().map(get).collect()
}
