//! Values and conditions in words, for messages.

use crate::bytecode::{Binary, Expr, ExprId, Unary};
use lowerdeck_ir::Ty;

use crate::exprs::Inputs;
use crate::inspect::terms;
use crate::{Kind, RuleSet};

impl RuleSet {
    /// A value as the rules would spell it.
    pub fn spell(&self, value: i64, kind: Kind) -> String {
        match kind {
            Kind::Bool => (value != 0).to_string(),
            Kind::Type => format!("{:#}", Ty(value as u32)),
            Kind::Enum(n) => self.enumerations[n].members.get(value as usize).cloned().unwrap_or_default(),
            Kind::Int | Kind::Text => value.to_string(),
        }
    }

    /// The terms of a condition that look at `inputs` alone, with features written out.
    pub(crate) fn spell_demands(&self, condition: ExprId, inputs: Inputs) -> String {
        let demands = self.demands(condition).into_iter().filter(|&id| self.exprs.inputs(id) == inputs);
        demands.map(|id| self.spell_term(id)).collect::<Vec<_>>().join(" and ")
    }

    /// The terms of a conjunction, with only the highest of the lower bounds on each subject.
    fn demands(&self, id: ExprId) -> Vec<ExprId> {
        let lower_bound = |id: ExprId| {
            let Expr::Unary(Unary::Not, below) = self.exprs.get(id) else { return None };
            let Expr::Binary(Binary::Lt, subject, bound) = self.exprs.get(below) else { return None };
            Some((subject, self.exprs.constant(bound)?))
        };
        let implies = |a, b| a == b || lower_bound(a).zip(lower_bound(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1 > b.1);
        let mut all = Vec::new();
        for demand in self.exprs.conjuncts(id) {
            match all.iter_mut().find(|known| implies(demand, **known) || implies(**known, demand)) {
                Some(known) if implies(demand, *known) => *known = demand,
                Some(_) => {}
                None => all.push(demand),
            }
        }
        all
    }

    fn spell_term(&self, id: ExprId) -> String {
        let infix = |a: ExprId, sign: &str, b: ExprId| match (self.exprs.get(a), self.exprs.get(b)) {
            (Expr::Setting(n), Expr::Int(value)) => {
                let setting = &self.settings[n as usize];
                format!("{} {sign} {}", setting.name, self.spell(value, setting.kind))
            }
            _ => format!("{} {sign} {}", self.spell_term(a), self.spell_term(b)),
        };
        let list =
            |ids: Vec<ExprId>, joint: &str| Vec::from_iter(ids.into_iter().map(|id| self.spell_term(id))).join(joint);
        let is_int = |id: ExprId| self.exprs.constant(id).is_some();
        match self.exprs.get(id) {
            Expr::Int(value) => value.to_string(),
            Expr::Setting(n) => self.settings[n as usize].name.clone(),
            Expr::Value(n) => format!("argument {}", n + 1),
            Expr::If(test, demand, _) if matches!(self.exprs.get(test), Expr::IsConstant(_)) => self.spell_term(demand),
            Expr::Binary(Binary::And, ..) => list(self.demands(id), " and "),
            Expr::Binary(Binary::Or, ..) => format!("({})", list(terms(&self.exprs.list, id, Binary::Or), " or ")),
            Expr::Binary(Binary::Eq, a, b) => infix(a, "==", b),
            Expr::Binary(Binary::Lt, a, b) if is_int(a) => infix(b, ">", a),
            Expr::Binary(Binary::Lt, a, b) => infix(a, "<", b),
            Expr::Binary(Binary::Div, a, b) => infix(a, "/", b),
            Expr::Binary(Binary::Rem, a, b) => infix(a, "%", b),
            Expr::Unary(Unary::Not, inner) => match self.exprs.get(inner) {
                Expr::Binary(Binary::Lt, a, b) if is_int(a) => infix(b, "<=", a),
                Expr::Binary(Binary::Lt, a, b) => infix(a, ">=", b),
                Expr::Binary(Binary::Eq, a, b) => infix(a, "!=", b),
                _ => format!("not ({})", self.spell_term(inner)),
            },
            _ => "...".into(),
        }
    }
}
