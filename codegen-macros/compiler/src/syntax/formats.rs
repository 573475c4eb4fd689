//! The declaration of a small float format.

use std::ops::RangeInclusive;

use super::ast::{Expr, Form, Item, StringPart};
use super::{Children, Rule as Kind, Tree};
use crate::problem::{At, Result};

// Within these bounds `f64` holds every value, and `f32` has more digits.
const EXPONENT_BITS: RangeInclusive<i64> = 1..=8;
const MANTISSA_BITS: RangeInclusive<i64> = 0..=22;
const BIASES: RangeInclusive<i64> = 0..=255;

/// The row has the name, LLVM's name, the bits of sign, exponent and mantissa, the bias, the specials, and whether
/// there is a zero.
pub(super) fn format(at: At, mut parts: Children) -> Result<Item> {
    let (name, spelling) = (parts.one().ident(), parts.one().plain());
    let exponent = bounded(parts.one(), "the bits of an exponent", EXPONENT_BITS)?;
    let mantissa = bounded(parts.one(), "the bits of a mantissa", MANTISSA_BITS)?;
    let bias = bounded(parts.one(), "a bias", BIASES)?;
    let specials = parts.one().ident();
    let is_signed = parts.optional(Kind::unsigned).is_none();
    let has_zero = parts.optional(Kind::no_zero).is_none();
    match &*specials.text {
        "ieee" if mantissa == 0 || exponent == 1 => {
            return Err(specials.at.problem("`ieee` needs two bits of exponent, and one of mantissa for its NaN"));
        }
        "zero_nan" if !is_signed || !has_zero => {
            return Err(specials.at.problem("`zero_nan` stands in for -0, so the format needs a sign and a zero"));
        }
        _ => {}
    }
    let row = [
        Form::Word(name.text.clone()),
        Form::String(vec![StringPart::Text(spelling)]),
        Form::Int(is_signed.into()),
        Form::Int(exponent),
        Form::Int(mantissa),
        Form::Int(bias),
        Form::Word(specials.text),
        Form::Name(has_zero.to_string().into()),
    ];
    Ok(Item::Format(name, row.into_iter().map(|form| Expr { at, form }).collect()))
}

fn bounded(tree: Tree, what: &str, bounds: RangeInclusive<i64>) -> Result<i64> {
    let (at, number) = (tree.at(), tree.number()?);
    if !bounds.contains(&number) {
        return Err(at.problem(format!("{what} may be from {} to {}", bounds.start(), bounds.end())));
    }
    Ok(number)
}
