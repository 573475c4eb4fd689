//! Finds the conditions that only ask whether a value is one of a few constants, so that they can be one `matches!`.

use lowerdeck_ir::Ty;

use crate::bytecode::{Binary, Expr, ExprId, Unary, expr};
use crate::exprs::Exprs;
use crate::inspect::terms;

/// A term of a disjunction.
pub enum Alternative {
    Among(ExprId, Vec<i64>),
    Other(ExprId),
}

/// The terms of a disjunction, with those joined that compare one subject with constants.
pub fn alternatives(exprs: &Exprs, id: ExprId) -> Vec<Alternative> {
    let mut all = Vec::new();
    for term in terms(&exprs.list, id, Binary::Or) {
        match (membership(exprs, term), all.last_mut()) {
            (Some((subject, more)), Some(Alternative::Among(last, members))) if subject == *last => {
                members.extend(more)
            }
            (Some((subject, members)), _) => all.push(Alternative::Among(subject, members)),
            (None, _) => all.push(Alternative::Other(term)),
        }
    }
    all
}

/// The subject of a test for equality, or of a pattern such as `<2 x f16 | i16>`, and the constants that pass.
fn membership(exprs: &Exprs, id: ExprId) -> Option<(ExprId, Vec<i64>)> {
    let Expr::Binary(op, a, b) = exprs.get(id) else { return None };
    if op == Binary::Eq {
        return Some((a, vec![exprs.constant(b)?]));
    }
    let (Binary::And, Expr::Unary(Unary::IsVector, ty), Expr::Binary(Binary::And, lanes, elements)) =
        (op, exprs.get(a), exprs.get(b))
    else {
        return None;
    };
    let values = |test: ExprId, property: Unary| match &alternatives(exprs, test)[..] {
        [Alternative::Among(subject, values)] if exprs.get(*subject) == Expr::Unary(property, ty) => {
            Some(values.clone())
        }
        _ => None,
    };
    let elements = values(elements, Unary::Element)?;
    let vectors = values(lanes, Unary::Lanes)?
        .into_iter()
        .flat_map(|lanes| elements.iter().map(move |&element| expr::vector_type(lanes, Ty(element as u32))));
    let members = vectors.map(|ty| (ty != Ty::VOID).then_some(ty.0.into())).collect::<Option<_>>()?;
    Some((ty, members))
}

/// Whether the whole condition is one such test.
pub fn is_membership(exprs: &Exprs, id: ExprId) -> bool {
    membership(exprs, id).is_some()
}
