//! Looking through expressions and expansions without running them.

use crate::bytecode::{Binary, Bytecode, Expr, ExprId, Step};

pub fn children(expr: Expr) -> impl Iterator<Item = ExprId> {
    match expr {
        Expr::Unary(_, a) => [Some(a), None, None],
        Expr::Binary(_, a, b) => [Some(a), Some(b), None],
        Expr::If(condition, a, b) => [Some(condition), Some(a), Some(b)],
        _ => [None; 3],
    }
    .into_iter()
    .flatten()
}

/// Visits each node, parents first, and goes below those for which `visit` says so.
pub fn walk(exprs: &[Expr], id: ExprId, visit: &mut dyn FnMut(ExprId, Expr) -> bool) {
    let expr = exprs[id.0 as usize];
    if visit(id, expr) {
        children(expr).for_each(|child| walk(exprs, child, visit));
    }
}

/// The terms of a conjunction.
pub fn conjuncts(exprs: &[Expr], id: ExprId) -> Vec<ExprId> {
    terms(exprs, id, Binary::And)
}

/// The operands of a chain of one operator.
pub fn terms(exprs: &[Expr], id: ExprId, operator: Binary) -> Vec<ExprId> {
    let mut terms = Vec::new();
    walk(exprs, id, &mut |id, expr| {
        let is_link = matches!(expr, Expr::Binary(op, ..) if op == operator);
        terms.extend((!is_link).then_some(id));
        is_link
    });
    terms
}

/// What the expression looks at: types, attributes, settings and operands, once each.
pub fn leaves(exprs: &[Expr], id: ExprId) -> Vec<Expr> {
    let mut leaves = Vec::new();
    walk(exprs, id, &mut |_, expr| {
        let is_leaf = !matches!(expr, Expr::Int(_) | Expr::Unary(..) | Expr::Binary(..) | Expr::If(..));
        leaves.extend((is_leaf && !leaves.contains(&expr)).then_some(expr));
        true
    });
    leaves
}

/// The largest parts of the expression that look at the target and at nothing else.
pub fn on_target(exprs: &[Expr], id: ExprId) -> Vec<ExprId> {
    let mut parts = Vec::new();
    walk(exprs, id, &mut |id, _| {
        let leaves = leaves(exprs, id);
        let settings = leaves.iter().filter(|leaf| matches!(leaf, Expr::Setting(_))).count();
        parts.extend((settings > 0 && settings == leaves.len()).then_some(id));
        settings > 0 && settings < leaves.len()
    });
    parts
}

/// The steps of a program, and of the arms and loops inside it.
pub fn all_steps<'t>(tables: &Bytecode<'t>, program: u32) -> impl Iterator<Item = Step> + use<'t> {
    let (programs, steps) = (tables.programs, tables.steps);
    let of = move |program: u32| steps[programs[program as usize].steps.range()].iter().copied();
    let mut pending: Vec<_> = of(program).collect();
    std::iter::from_fn(move || {
        let step = pending.pop()?;
        match step {
            Step::When { then, otherwise, .. } | Step::If { then, otherwise, .. } => {
                pending.extend(of(then).chain(of(otherwise)));
            }
            Step::Loop { body, .. } => pending.extend(of(body)),
            _ => {}
        }
        Some(step)
    })
}

/// What the step itself evaluates while compiling.
pub fn step_expressions(step: Step) -> impl Iterator<Item = ExprId> {
    let ids = match step {
        Step::Constant { ty, value, .. } => vec![ty, value],
        Step::Float { ty, .. } => vec![ty],
        Step::Emit { types, access, .. } => types.into_iter().chain([access]).collect(),
        Step::When { condition, .. } => vec![condition],
        Step::If { .. } | Step::Loop { .. } => Vec::new(),
    };
    ids.into_iter()
}
