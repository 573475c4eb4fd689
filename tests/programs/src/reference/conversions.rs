//! The conversions between two scalar types.

use super::float::{Direction, Magnitude, Number};
use super::integer_operations::Range;
use crate::case::Leeway;
use crate::operation::{Operation, Syntax};
use crate::types::{Bits, Type, wrap};

type Conversion = Box<dyn Fn(&Bits) -> Option<Bits>>;

pub fn between(from: &Type, to: &Type) -> Vec<Operation> {
    let mut operations = Vec::new();
    let mut add = |name: &str, meaning: Conversion| {
        let syntax = if name.ends_with(".sat") { Syntax::Intrinsic(&[1, 0]) } else { Syntax::Cast };
        let leeway = if name == "bitcast" { Leeway::Exact } else { Leeway::Ulps(0) };
        operations
            .push(Operation::new(name, syntax, (&[from], &[to]), move |x| Some(vec![meaning(&x[0])?])).within(leeway));
    };
    if from != to && from.bits() == to.bits() {
        add("bitcast", Box::new(|bits| Some(bits.clone())));
    }
    for (is_signed, sign) in [(false, "u"), (true, "s")] {
        let [source, target] = [from, to].map(|ty| Range::new(ty.bits(), is_signed));
        match (from, to) {
            (&Type::Int(narrow), &Type::Int(wide)) if narrow < wide => {
                add(
                    if is_signed { "sext" } else { "zext" },
                    Box::new(move |bits| Some(wrap(source.number(bits), wide))),
                );
            }
            (&Type::Int(wide), &Type::Int(narrow)) if narrow < wide && is_signed => {
                add("trunc", Box::new(move |bits| Some(wrap(source.number(bits), narrow))));
            }
            (Type::Int(_), &Type::Float(format)) => {
                add(
                    &format!("{sign}itofp"),
                    Box::new(move |bits| Some(format.round(&Number::of_integer(source.number(bits))))),
                );
            }
            (&Type::Float(format), Type::Int(_)) => {
                let range = target.clone();
                add(
                    &format!("fpto{sign}i"),
                    Box::new(move |bits| range.exactly(format.decode(bits).to_integer(Direction::Zero)?)),
                );
                let saturating = move |bits: &Bits| {
                    let number = format.decode(bits);
                    Some(target.saturate(match number.magnitude {
                        Magnitude::Nan => 0.into(),
                        Magnitude::Infinite => if number.negative { &target.least } else { &target.most }.clone(),
                        Magnitude::Finite(..) => number.to_integer(Direction::Zero)?,
                    }))
                };
                add(&format!("fpto{sign}i.sat"), Box::new(saturating));
            }
            (&Type::Float(source), &Type::Float(target)) if source.bits() != target.bits() && is_signed => {
                let name = if source.bits() < target.bits() { "fpext" } else { "fptrunc" };
                add(name, Box::new(move |bits| Some(target.round(&source.decode(bits)))));
            }
            _ => {}
        }
    }
    operations
}
