//! Makes loaded rules read their settings where the program puts them.

use lowerdeck_runtime::interface::{Column, ColumnType, Interface};

use super::mismatch;
use crate::bytecode::{Binary, Expr, ExprId};
use crate::problem::Result;
use crate::{Kind, Problem, RuleSet};

pub fn renumber(set: &mut RuleSet, interface: &Interface, problems: &mut Vec<Problem>) {
    for id in 0..set.exprs.list.len() {
        if let Expr::Setting(n) = set.exprs.list[id] {
            match reading(set, n.into(), interface) {
                Ok(expr) => set.exprs.list[id] = expr,
                Err(problem) => problems.push(*problem),
            }
        }
    }
}

/// The expression that reads the rules' setting number `n`. One that the program never sets has its lowest value.
fn reading(set: &mut RuleSet, n: usize, interface: &Interface) -> Result<Expr> {
    let setting = &set.settings[n];
    let name = &setting.name;
    let Some(index) = interface.settings.iter().position(|column| column.0 == name) else {
        return Ok(Expr::Int(*setting.range.start()));
    };
    let Column(_, expected) = interface.settings[index];
    if let Some(difference) = mismatch(set, setting.kind, expected) {
        return Err(setting.at.problem(format!("the setting `{name}` {difference}")));
    }
    let given = Expr::Setting(index as u8);
    let (Kind::Enum(enumeration), ColumnType::Enum(_, members)) = (setting.kind, expected) else { return Ok(given) };

    let mut append = |expr: Expr| {
        set.exprs.list.push(expr);
        ExprId(set.exprs.list.len() as u32 - 1)
    };
    let given = append(given);
    let mut choice = Expr::Int(0);
    for (member, number) in members.iter().zip(0..) {
        let own = set.enumerations[enumeration].members.iter().position(|own| own == member);
        let own = own.ok_or_else(|| setting.at.problem(format!("`{name}` must be able to be `{member}`")))?;
        let number = append(Expr::Int(number));
        let is_member = append(Expr::Binary(Binary::Eq, given, number));
        choice = Expr::If(is_member, append(Expr::Int(own as i64)), append(choice));
    }
    Ok(choice)
}
