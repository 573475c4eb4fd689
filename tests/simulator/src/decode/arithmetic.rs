//! Integer and float arithmetic, comparisons and conversions.

use rustc_apfloat::Round;

use super::Decoder;
use crate::error::{Result, invalid, unsupported};
use crate::instruction::{Op, Operand};
use crate::math::compare::{Class, Comparison, EQUAL, GREATER, LESS, UNORDERED};
use crate::math::float::{FloatOp, Mode};
use crate::math::integer::{IntegerOp, Permute};
use crate::math::small::{PAIRS, Small};
use crate::types::{Format, Kind, Type};

const ROUNDINGS: [Round; 4] =
    [Round::NearestTiesToEven, Round::TowardZero, Round::TowardNegative, Round::TowardPositive];

impl Decoder<'_, '_> {
    pub fn integer(&mut self, name: &str) -> Result<Op> {
        use IntegerOp::*;
        let (ty, word) = (self.ty, Type::U32);
        let wide = Type::new(ty.kind, 2 * ty.bits);
        let halves = [("lo", MulLow), ("hi", MulHigh), ("wide", MulWide)];
        let carry_out = self.has("cc");
        if carry_out || matches!(name, "addc" | "subc" | "madc") {
            let product = if name.starts_with("mad") { Some(self.require(&halves[..2])?) } else { None };
            self.form(ty, &[ty; 3][..2 + usize::from(product.is_some())])?;
            return Ok(Op::Carry {
                subtract: name.starts_with("sub"),
                product,
                carry_in: name.ends_with('c'),
                carry_out,
            });
        }
        let (op, result, sources): (_, _, &[Type]) = match name {
            "add" => (if self.has("sat") { AddSaturating } else { Add }, ty, &[ty, ty]),
            "sub" => (if self.has("sat") { SubSaturating } else { Sub }, ty, &[ty, ty]),
            "mul" | "mad" => {
                let op = self.require(&halves)?;
                let result = if op == MulWide { wide } else { ty };
                (op, result, &[ty, ty, result][..2 + usize::from(name == "mad")])
            }
            "mul24" | "mad24" => (
                self.require(&[("lo", Mul24(0)), ("hi", Mul24(16))])?,
                ty,
                &[ty; 3][..2 + usize::from(name == "mad24")],
            ),
            "sad" => (AbsoluteDifference, ty, &[ty; 3]),
            "div" => (Div, ty, &[ty, ty]),
            "rem" => (Rem, ty, &[ty, ty]),
            "abs" => (Abs, ty, &[ty]),
            "neg" => (Neg, ty, &[ty]),
            "min" => (Min { relu: self.has("relu") }, ty, &[ty, ty]),
            "max" => (Max { relu: self.has("relu") }, ty, &[ty, ty]),
            "and" => (And, ty, &[ty, ty]),
            "or" => (Or, ty, &[ty, ty]),
            "xor" => (Xor, ty, &[ty, ty]),
            "not" => (Not, ty, &[ty]),
            "cnot" => (IsZero, ty, &[ty]),
            "lop3" => (Lookup, ty, &[ty; 4]),
            "shl" => (ShiftLeft, ty, &[ty, word]),
            "shr" => (ShiftRight, ty, &[ty, word]),
            "shf" => {
                let left = self.require(&[("l", true), ("r", false)])?;
                (Funnel { left, clamp: self.clamp()? }, ty, &[ty, ty, word])
            }
            "popc" => (CountOnes, word, &[ty]),
            "clz" => (LeadingZeros, word, &[ty]),
            "bfind" => (FindTop { as_shift: self.has("shiftamt") }, word, &[ty]),
            "brev" => (Reverse, ty, &[ty]),
            "bfe" => (Extract, ty, &[ty, word, word]),
            "bfi" => (Insert, ty, &[ty, ty, word, word]),
            "szext" => (Extend { clamp: self.clamp()? }, ty, &[ty, word]),
            "bmsk" => (BitMask { clamp: self.clamp()? }, ty, &[word, word]),
            "prmt" => (Bytes(self.pick(Permute::NAMED).unwrap_or(Permute::Selectors)), ty, &[ty; 3]),
            "dp4a" | "dp2a" => {
                let (first, second) = self.two_types()?;
                let from_byte = if name == "dp2a" { Some(self.require(&[("lo", 0), ("hi", 2)])?) } else { None };
                (Dot { signed: [first.is_signed(), second.is_signed()], from_byte }, word, &[word; 3])
            }
            _ => unsupported!("`{}`", self.opcode),
        };
        let fits = match op {
            And | Or | Xor | Not => matches!(ty.kind, Kind::Bits | Kind::Predicate),
            Add | Min { .. } | Max { .. } => matches!(ty.kind, Kind::Signed | Kind::Unsigned),
            _ if ty.packed || ty == Type::PRED => false,
            Lookup | Funnel { .. } | Bytes(_) | BitMask { .. } => ty == Type::B32,
            CountOnes | LeadingZeros | Reverse | Insert => ty.kind == Kind::Bits && ty.bits >= 32,
            ShiftLeft | IsZero => ty.kind == Kind::Bits,
            ShiftRight => true,
            Abs | Neg => ty.is_signed(),
            AddSaturating | SubSaturating => ty == Type::new(Kind::Signed, 32),
            Extract | FindTop { .. } => ty.kind != Kind::Bits && ty.bits >= 32,
            _ => ty.kind != Kind::Bits && result.bits <= 64,
        };
        if !fits || self.types.is_empty() || matches!(ty.bits, 8 | 128) {
            invalid!("`{}` has a type that `{name}` does not take", self.opcode);
        }
        self.form(result, sources)?;
        Ok(Op::Integer(op))
    }

    fn clamp(&mut self) -> Result<bool> {
        self.require(&[("clamp", true), ("wrap", false)])
    }

    fn rounding(&mut self, names: [&str; 4]) -> Option<Round> {
        names.into_iter().position(|name| self.has(name)).map(|index| ROUNDINGS[index])
    }

    fn mode(&mut self) -> Mode {
        let to_integer = self.rounding(["rni", "rzi", "rmi", "rpi"]);
        Mode {
            round: to_integer.or_else(|| self.rounding(["rn", "rz", "rm", "rp"])),
            integral: to_integer.is_some(),
            flush: self.has("ftz"),
            saturate: self.has("sat"),
            relu: self.has("relu"),
            finite: self.has("satfinite"),
        }
    }

    pub fn float(&mut self, name: &str) -> Result<Op> {
        use FloatOp::*;
        if self.types.len() != 1 {
            unsupported!("`{}`", self.opcode);
        }
        let (ty, mode) = (self.ty, self.mode());
        let (op, count) = match name {
            "add" => (Add, 2),
            "sub" => (Sub, 2),
            "mul" => (Mul, 2),
            "fma" | "mad" => (Fma, 3),
            "div" if self.has("approx") => (FastDiv, 2),
            "div" if self.has("full") => (Approximate(|a, b| a / b), 2),
            "div" => (Div, 2),
            "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" if self.has("approx") => {
                let function: fn(f64, f64) -> f64 = match name {
                    "rcp" => |a, _| a.recip(),
                    "sqrt" => |a, _| a.sqrt(),
                    "rsqrt" => |a, _| a.sqrt().recip(),
                    "sin" => |a, _| a.sin(),
                    "cos" => |a, _| a.cos(),
                    "lg2" => |a, _| a.log2(),
                    "ex2" => |a, _| a.exp2(),
                    _ => |a, _| a.tanh(),
                };
                (Approximate(function), 1)
            }
            "rcp" => (Reciprocal, 1),
            "sqrt" => (Sqrt, 1),
            "abs" => (Abs, 1),
            "neg" => (Neg, 1),
            "copysign" => (CopySign, 2),
            "min" | "max" => {
                let (keeps_nan, xor_sign) = (self.has("NaN"), self.has("xorsign") && self.has("abs"));
                let three = self.arguments.len() == 4;
                (Extremum { greatest: name == "max", keeps_nan, xor_sign, three }, 2 + usize::from(three))
            }
            "testp" => (Test(self.require(Class::NAMED)?), 1),
            _ => unsupported!("`{}`", self.opcode),
        };
        if matches!(op, Fma | Div | Reciprocal | Sqrt) && mode.round.is_none() {
            invalid!("`{}` needs a rounding modifier", self.opcode);
        }
        if matches!(op, Div | Reciprocal | Sqrt | CopySign | Test(_)) && ty.lane().bits == 16 {
            invalid!("`{name}` does not take 16-bit floats");
        }
        self.form(if matches!(op, Test(_)) { Type::PRED } else { ty }, &[ty; 3][..count])?;
        Ok(Op::Float(op, mode))
    }

    fn convert_pair(&mut self, small: Small) -> Result<Op> {
        let (pair, other) = (Type::new(Kind::Bits, 2 * small.stride()), self.ty);
        self.require(&[("rn", ())])?;
        if !self.has("satfinite") {
            return self.form(other, &[pair]).map(|()| Op::WidenPair(small));
        }
        self.form(pair, &[other; 2][..if other.packed { 1 } else { 2 }])?;
        Ok(Op::NarrowPair(small))
    }

    pub fn convert(&mut self) -> Result<Op> {
        if let Some(small) = self.pick(&PAIRS) {
            return self.convert_pair(small);
        }
        let ((to, from), mode) = (self.two_types()?, self.mode());
        if !self.modifiers.is_empty() {
            unsupported!("`{}`", self.opcode);
        }
        let well_rounded = match (from.format(), to.format()) {
            (None, None) => mode.round.is_none(),
            (None, Some(_)) => mode.round.is_some() && !mode.integral,
            (Some(_), None) => mode.integral,
            _ => to.lane().bits >= from.bits || mode.round.is_some(),
        };
        if !well_rounded || [from.kind, to.kind].iter().any(|kind| matches!(kind, Kind::Bits | Kind::Predicate)) {
            invalid!("`{}` has the wrong types or rounding modifier", self.opcode);
        }
        let result = self.next()?;
        self.relaxed(result, to, true)?;
        for _ in 0..=u32::from(to.packed) {
            let source = self.next()?;
            self.relaxed(source, from, false)?;
        }
        self.ty = to;
        Ok(Op::Convert { from, mode })
    }

    pub fn compare(&mut self, to_predicates: bool) -> Result<Op> {
        let mut ty = self.ty;
        let (at_most, at_least, differs) = (LESS | EQUAL, GREATER | EQUAL, LESS | GREATER);
        let common = [("eq", EQUAL), ("ne", differs), ("lt", LESS), ("le", at_most), ("gt", GREATER), ("ge", at_least)];
        let outcomes = if let Some(outcomes) = self.pick(&common[..if ty.kind == Kind::Bits { 2 } else { 6 }]) {
            outcomes
        } else if ty.format().is_none() {
            ty.kind = Kind::Unsigned;
            self.require(&[("lo", LESS), ("ls", at_most), ("hi", GREATER), ("hs", at_least)])?
        } else if self.has("num") {
            differs | EQUAL
        } else {
            let or_unordered = [("nan", 0), ("equ", EQUAL), ("neu", differs), ("ltu", LESS), ("leu", at_most)];
            UNORDERED | self.require(&[&or_unordered[..], &[("gtu", GREATER), ("geu", at_least)]].concat())?
        };
        if !(16..=64).contains(&ty.bits) {
            invalid!("`{}` has a type that can't be compared", self.opcode);
        }
        let combine = self.pick(&[("and", IntegerOp::And), ("or", IntegerOp::Or), ("xor", IntegerOp::Xor)]);
        let comparison = Comparison { outcomes, flush: self.has("ftz"), combine: combine.unwrap_or(IntegerOp::Or) };
        let op = if to_predicates {
            self.result_pair(Type::PRED)?;
            Op::SetPredicates(comparison)
        } else {
            let result = self.two_types()?.0;
            self.result(result)?;
            Op::Set(comparison, result)
        };
        self.sources(&[ty, ty])?;
        match combine {
            Some(_) => self.sources(&[Type::PRED])?,
            None => self.operands.push(Operand::Constant(0)),
        }
        self.ty = ty;
        Ok(op)
    }

    pub fn select(&mut self, by_predicate: bool) -> Result<Op> {
        let (ty, condition) = if by_predicate { (self.ty, Type::PRED) } else { self.two_types()? };
        if !(16..=64).contains(&ty.bits) || matches!(ty.format(), Some(Format::Half | Format::BFloat)) {
            invalid!("`{}` has a type that can't be selected", self.opcode);
        }
        self.form(ty, &[ty, ty, condition])?;
        let comparison = Comparison { outcomes: GREATER | EQUAL, flush: self.has("ftz"), combine: IntegerOp::Or };
        Ok(if by_predicate { Op::Select } else { Op::SelectBySign(comparison, condition) })
    }
}
