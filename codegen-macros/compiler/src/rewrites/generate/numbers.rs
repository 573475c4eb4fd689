//! Spells the numbers, conditions and types of a matcher.

use lowerdeck_ir::{Flags, Ty};

use super::Variant;
use crate::rewrites::{Binary, Fact, Number, Type, TypeSet, Unary};

pub(super) fn flag_list(flags: Flags) -> String {
    flags.iter_names().map(|(name, _)| format!("Flags::{name}")).collect::<Vec<_>>().join(" | ")
}

fn type_constant(ty: Ty) -> String {
    ty.word_bits()
        .map_or_else(|| format!("Ty::{}", format!("{ty:#}").to_uppercase()), |bits| format!("Ty::int({bits})"))
}

/// The test that a type is in a set.
pub(super) fn is_in(ty: &str, set: TypeSet) -> String {
    let mut tests = Vec::new();
    match set.ints.count_ones() {
        0 => {}
        1 => tests.push(format!("{ty} == Ty::int({})", set.ints.trailing_zeros() + 1)),
        u64::BITS => tests.push(format!("{ty}.word_bits().is_some()")),
        _ => tests.push(format!("has_width({ty}, {:#x})", set.ints)),
    }
    tests.extend((set & TypeSet::FLOAT).members().map(|float| format!("{ty} == {}", type_constant(float))));
    if set.pointers {
        tests.push(format!("{ty}.is_pointer()"));
    }
    if set.others {
        tests.push(format!("{ty}.is_vector() || {ty}.bits() > 64"));
    }
    if tests.is_empty() { "false".into() } else { tests.join(" || ") }
}

impl Variant<'_> {
    pub(super) fn ty(&self, ty: Type) -> String {
        match ty {
            Type::Fixed(ty) => type_constant(ty),
            Type::Of(value) => format!("ty_{}", self.rewrite.pattern[value].typed_as),
        }
    }

    /// An `i128`, or a `bool`.
    pub(super) fn number(&self, number: &Number) -> String {
        match number {
            Number::Int(value) => format!("{value}_i128"),
            Number::Truth(truth) => truth.to_string(),
            Number::Bits(ty) => format!("bits(r, {})", self.ty(*ty)),
            Number::Precision(ty) => format!("precision({})", self.ty(*ty)),
            Number::SameType(a, b) => format!("{} == {}", self.ty(*a), self.ty(*b)),
            Number::IsIn(ty, set) => is_in(&self.ty(*ty), *set),
            Number::Fact(value, fact) => self.fact(*value, *fact),
            Number::HasFlag(value, flag) => format!("flags_{value}.contains({})", flag_list(*flag)),
            Number::HasOneUse(value) => format!("r.has_one_use({})", self.name(*value)),
            Number::Unary(Unary::Not, a) => match &**a {
                Number::Binary(Binary::Equal, operands) => self.infix("!=", operands),
                Number::Binary(Binary::Less, operands) => self.infix(">=", operands),
                _ => format!("!{}", self.operand(a)),
            },
            Number::Unary(Unary::TrailingZeros, a) => format!("i128::from({}.trailing_zeros())", self.operand(a)),
            Number::Binary(function, operands) => match spelling(*function) {
                name if name.starts_with(char::is_alphabetic) => {
                    format!("{name}({}, {})", self.number(&operands[0]), self.number(&operands[1]))
                }
                operator => self.infix(operator, operands),
            },
            Number::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.number(part));
                format!("if {condition} {{ {then} }} else {{ {otherwise} }}")
            }
        }
    }

    fn infix(&self, operator: &str, [a, b]: &[Number; 2]) -> String {
        format!("{} {operator} {}", self.operand(a), self.operand(b))
    }

    fn operand(&self, number: &Number) -> String {
        let is_atom = match number {
            Number::Int(value) => *value >= 0,
            Number::Binary(function, _) => spelling(*function).starts_with(char::is_alphabetic),
            Number::SameType(..) | Number::IsIn(..) | Number::If(_) | Number::Unary(Unary::Not, _) => false,
            _ => true,
        };
        if is_atom { self.number(number) } else { format!("({})", self.number(number)) }
    }

    fn fact(&self, value: usize, fact: Fact) -> String {
        let name = self.name(value);
        match fact {
            Fact::Signed => format!("i128::from({}.signed(bits_{value}))", self.ty(Type::Of(value))),
            Fact::Unsigned => format!("i128::from(bits_{value})"),
            Fact::Zeros => format!("known_zeros(r, {name})"),
            Fact::Ones => format!("i128::from(r.known_bits({name}).ones)"),
            Fact::Umin => format!("i128::from(r.range({name}).umin)"),
            Fact::Umax => format!("i128::from(r.range({name}).umax)"),
            Fact::Smin => format!("i128::from(r.range({name}).smin)"),
            Fact::Smax => format!("i128::from(r.range({name}).smax)"),
            Fact::IsSingleBit => format!("r.is_single_bit({name})"),
            Fact::IsImmediate => format!("r.function().bits({name}).is_some()"),
        }
    }
}

/// An operator, or the name of a function.
fn spelling(function: Binary) -> &'static str {
    match function {
        Binary::Add => "i128::wrapping_add",
        Binary::Sub => "i128::wrapping_sub",
        Binary::Mul => "i128::wrapping_mul",
        Binary::Shl => "shift_left",
        Binary::Shr => "shift_right",
        Binary::Min => "i128::min",
        Binary::Max => "i128::max",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Equal => "==",
        Binary::Less => "<",
        Binary::Both => "&&",
        Binary::Either => "||",
    }
}
