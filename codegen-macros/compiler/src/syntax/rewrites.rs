//! A `rewrite` as written. Its pattern can say more than the head of another rule.

use super::ast::{Expr, Ident, Name, Pattern};
use super::expressions::{expr, name, pattern};
use super::items::all;
use super::{Children, Rule as Kind, Tree};
use crate::problem::{At, Result};

pub struct Rewrite {
    pub pattern: Shape,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct Shape {
    pub at: At,
    pub form: ShapeForm,
    pub ty: Option<Pattern>,
}

pub enum ShapeForm {
    Operation { names: Vec<Name>, demands: Vec<Demand>, operands: Vec<Shape> },
    Int(i64),
    Float(f64),
    Name { name: Ident, is_immediate: bool },
}

/// A flag, or `one_use`. With a name, it is not demanded, and the name says whether it holds.
pub struct Demand {
    pub what: Ident,
    pub name: Option<Ident>,
}

pub(super) fn rewrite(mut parts: Children) -> Result<Rewrite> {
    Ok(Rewrite {
        pattern: shape(parts.one())?,
        guard: parts.optional(Kind::guard).map(|guard| expr(guard.only_child())).transpose()?,
        body: expr(parts.one())?,
    })
}

fn shape(tree: Tree) -> Result<Shape> {
    let at = tree.at();
    let mut parts = tree.children();
    let is_immediate = parts.optional(Kind::imm).is_some();
    let first = parts.one();
    let form = match first.rule() {
        Kind::applied => operation(first.children())?,
        Kind::signed_float => ShapeForm::Float(first.text().parse().expect("the grammar admits only floats")),
        Kind::signed => ShapeForm::Int(first.number()?),
        _ => ShapeForm::Name { name: first.ident(), is_immediate },
    };
    Ok(Shape { at, form, ty: parts.next().map(pattern).transpose()? })
}

fn operation(mut parts: Children) -> Result<ShapeForm> {
    let demand = |tree: Tree| {
        let mut parts = tree.children();
        Ok(Demand { what: parts.one().ident(), name: parts.next().map(Tree::ident) })
    };
    Ok(ShapeForm::Operation {
        names: all(parts.one(), name)?,
        demands: parts.optional(Kind::demands).map_or(Ok(Vec::new()), |list| all(list, demand))?,
        operands: parts.map(shape).collect::<Result<_>>()?,
    })
}
