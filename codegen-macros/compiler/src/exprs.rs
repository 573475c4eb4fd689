//! The pool of expressions. Equal ones share an id, and what is constant is worked out at once.

use crate::bytecode::{Binary, Expr, ExprId, Ty, Unary};
use rustc_hash::FxHashMap;

use crate::inspect::{self, children};

bitflags::bitflags! {
    /// What an expression looks at.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Inputs: u8 {
        const TYPES = 1;
        const ATTRIBUTES = 2;
        const SETTINGS = 4;
        const VALUES = 8;
        const KNOWN_BITS = 16;
    }
}

#[derive(Clone)]
pub struct Exprs {
    pub list: Vec<Expr>,
    inputs: Vec<Inputs>,
    ids: FxHashMap<Expr, ExprId>,
}

impl Default for Exprs {
    fn default() -> Self {
        let mut exprs = Exprs { list: Vec::new(), inputs: Vec::new(), ids: FxHashMap::default() };
        assert_eq!([exprs.int(0), exprs.int(1)], [ExprId::FALSE, ExprId::TRUE]);
        exprs
    }
}

impl Exprs {
    pub fn get(&self, id: ExprId) -> Expr {
        self.list[id.0 as usize]
    }

    pub fn inputs(&self, id: ExprId) -> Inputs {
        self.inputs[id.0 as usize]
    }

    pub fn constant(&self, id: ExprId) -> Option<i64> {
        if let Expr::Int(value) = self.get(id) { Some(value) } else { None }
    }

    pub fn add(&mut self, expr: Expr) -> ExprId {
        if let Some(simpler) = self.simplify(expr) {
            return simpler;
        }
        if let Some(&id) = self.ids.get(&expr) {
            return id;
        }
        let own = match expr {
            Expr::Type(_) => Inputs::TYPES,
            Expr::Access | Expr::Field(_) | Expr::Flag(_) => Inputs::ATTRIBUTES,
            Expr::Setting(_) => Inputs::SETTINGS,
            Expr::Value(_) | Expr::IsConstant(_) => Inputs::VALUES,
            Expr::Zeros(_) | Expr::SignBits(_) => Inputs::KNOWN_BITS,
            _ => Inputs::empty(),
        };
        self.inputs.push(children(expr).fold(own, |all, child| all | self.inputs(child)));
        self.list.push(expr);
        *self.ids.entry(expr).or_insert(ExprId(self.list.len() as u32 - 1))
    }

    fn simplify(&mut self, expr: Expr) -> Option<ExprId> {
        match expr {
            Expr::Unary(op, a) => match (op, self.get(a)) {
                (_, Expr::Int(a)) => op.apply(a).map(|value| self.int(value)),
                (Unary::Not, Expr::Unary(Unary::Not, inner)) => Some(inner),
                _ => None,
            },
            Expr::Binary(op, a, b) => match (op, self.constant(a), self.constant(b)) {
                (_, Some(a), Some(b)) => Some(self.int(op.apply(a, b))),
                (Binary::Eq, ..) if a == b => Some(ExprId::TRUE),
                (Binary::And, Some(0), _) | (Binary::And, _, Some(0)) => Some(ExprId::FALSE),
                (Binary::Or, Some(1), _) | (Binary::Or, _, Some(1)) => Some(ExprId::TRUE),
                (Binary::And | Binary::Or, Some(_), _) => Some(b),
                (Binary::And | Binary::Or, _, Some(_)) => Some(a),
                _ => None,
            },
            Expr::If(_, then, otherwise) if then == otherwise => Some(then),
            Expr::If(condition, then, otherwise) => {
                self.constant(condition).map(|c| if c != 0 { then } else { otherwise })
            }
            _ => None,
        }
    }

    pub fn int(&mut self, value: i64) -> ExprId {
        self.add(Expr::Int(value))
    }

    pub fn ty(&mut self, ty: Ty) -> ExprId {
        self.int(i64::from(ty.0))
    }

    pub fn variable(&mut self, n: usize) -> ExprId {
        self.add(Expr::Type(n as u8))
    }

    pub fn unary(&mut self, op: Unary, a: ExprId) -> ExprId {
        self.add(Expr::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: ExprId, b: ExprId) -> ExprId {
        self.add(Expr::Binary(op, a, b))
    }

    pub fn with_int(&mut self, op: Binary, a: ExprId, b: i64) -> ExprId {
        let b = self.int(b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: ExprId) -> ExprId {
        self.unary(Unary::Not, a)
    }

    pub fn and(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: ExprId, b: ExprId) -> ExprId {
        self.binary(Binary::Or, a, b)
    }

    /// Whether `a` is from `low` to `high`.
    pub fn within(&mut self, a: ExprId, low: i64, high: i64) -> ExprId {
        let (below, high) = (self.with_int(Binary::Lt, a, low), self.int(high));
        let above = self.binary(Binary::Lt, high, a);
        let [low, high] = [below, above].map(|outside| self.not(outside));
        self.and(low, high)
    }

    /// The largest power of two below `a`.
    pub fn power_below(&mut self, a: ExprId) -> ExprId {
        let less = self.with_int(Binary::Sub, a, 1);
        let exponent = self.unary(Unary::Log2, less);
        self.binary(Binary::Shl, ExprId::TRUE, exponent)
    }

    /// A copy in which `replace` has had its say on each node, after the node's children.
    pub fn rewrite(&mut self, id: ExprId, replace: &mut dyn FnMut(&mut Exprs, Expr) -> Option<ExprId>) -> ExprId {
        let expr = match self.get(id) {
            Expr::Int(_) => return id,
            Expr::Unary(op, a) => Expr::Unary(op, self.rewrite(a, replace)),
            Expr::Binary(op, a, b) => Expr::Binary(op, self.rewrite(a, replace), self.rewrite(b, replace)),
            Expr::If(c, a, b) => Expr::If(self.rewrite(c, replace), self.rewrite(a, replace), self.rewrite(b, replace)),
            leaf => leaf,
        };
        replace(self, expr).unwrap_or_else(|| self.add(expr))
    }

    /// With `types` in place of the type variables.
    pub fn substitute(&mut self, id: ExprId, types: &[ExprId]) -> ExprId {
        self.rewrite(id, &mut |_, expr| if let Expr::Type(n) = expr { types.get(n as usize).copied() } else { None })
    }

    pub fn walk(&self, id: ExprId, visit: &mut dyn FnMut(ExprId, Expr) -> bool) {
        inspect::walk(&self.list, id, visit);
    }

    pub fn leaves(&self, id: ExprId) -> Vec<Expr> {
        inspect::leaves(&self.list, id)
    }

    /// Whether it looks at no type variable from `limit` on.
    pub fn variables_below(&self, id: ExprId, limit: u8) -> bool {
        let expr = self.get(id);
        !matches!(expr, Expr::Type(n) if n >= limit) && children(expr).all(|child| self.variables_below(child, limit))
    }

    /// Whether it turns on how some type is held, and so may differ between layouts.
    pub fn asks_type_rules(&self, id: ExprId) -> bool {
        let expr = self.get(id);
        matches!(expr, Expr::Unary(op, _) if op.asks_type_rules()) || children(expr).any(|it| self.asks_type_rules(it))
    }

    pub fn conjuncts(&self, id: ExprId) -> Vec<ExprId> {
        inspect::conjuncts(&self.list, id)
    }
}
