//! What a rule's expressions look at.

use lowerdeck_rules::TABLES;
use lowerdeck_runtime::tables::{Binary, Expr, ExprId};

pub fn get(id: ExprId) -> Expr {
    TABLES.exprs[id.0 as usize]
}

fn children(id: ExprId) -> Vec<ExprId> {
    match get(id) {
        Expr::Unary(_, a) => vec![a],
        Expr::Binary(_, a, b) => vec![a, b],
        Expr::If(a, b, c) => vec![a, b, c],
        _ => Vec::new(),
    }
}

pub fn conjuncts(id: ExprId) -> Vec<ExprId> {
    match get(id) {
        Expr::Binary(Binary::And, a, b) => [conjuncts(a), conjuncts(b)].concat(),
        _ => vec![id],
    }
}

/// The expressions and all within them, once each.
pub fn within(roots: &[ExprId]) -> Vec<Expr> {
    let (mut seen, mut pending) = (std::collections::BTreeSet::new(), roots.to_vec());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(children(id));
        }
    }
    seen.into_iter().map(get).collect()
}

/// The largest parts of the expression that look at the target and at nothing else.
pub fn on_target(id: ExprId) -> Vec<ExprId> {
    let is_input = |expr: &Expr| !matches!(expr, Expr::Int(_) | Expr::Unary(..) | Expr::Binary(..) | Expr::If(..));
    let inputs: Vec<_> = within(&[id]).into_iter().filter(is_input).collect();
    match inputs.iter().filter(|input| matches!(input, Expr::Setting(_))).count() {
        0 => Vec::new(),
        settings if settings == inputs.len() => vec![id],
        _ => children(id).into_iter().flat_map(on_target).collect(),
    }
}
