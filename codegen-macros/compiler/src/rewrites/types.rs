//! The types that a rewrite speaks of.

use std::ops::{BitAnd, BitOr};

use lowerdeck_ir::Ty;

/// The floats that rewrites apply to, each with its bits of precision.
pub const FLOATS: [(Ty, u32); 4] = [(Ty::F16, 11), (Ty::BF16, 8), (Ty::F32, 24), (Ty::F64, 53)];
/// While rules are checked, these stand for all pointers: one of 64 bits, and one of 32.
const POINTERS: [Ty; 2] = [Ty::pointer(0), Ty::pointer(1)];
/// These stand for vectors and wide scalars, which only `select` and `bitcast` take.
const OTHERS: [Ty; 2] = [Ty::vector(2, Ty::I32), Ty::I128];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Type {
    Fixed(Ty),
    /// That of a value of the pattern.
    Of(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TypeSet {
    /// Bit `n - 1` stands for `i{n}`.
    pub ints: u64,
    /// One bit for each of [`FLOATS`].
    pub floats: u8,
    pub pointers: bool,
    pub others: bool,
}

impl TypeSet {
    pub const EMPTY: TypeSet = TypeSet { ints: 0, floats: 0, pointers: false, others: false };
    pub const INT: TypeSet = TypeSet { ints: u64::MAX, ..TypeSet::EMPTY };
    pub const FLOAT: TypeSet = TypeSet { floats: (1 << FLOATS.len()) - 1, ..TypeSet::EMPTY };
    pub const POINTER: TypeSet = TypeSet { pointers: true, ..TypeSet::EMPTY };
    pub const ANY: TypeSet = TypeSet { ints: u64::MAX, pointers: true, others: true, ..TypeSet::FLOAT };
    /// Of the integers, only `i1` and whole bytes.
    pub const WHOLE_BYTES: TypeSet = TypeSet { ints: 0x8080_8080_8080_8081, ..TypeSet::ANY };

    /// The smallest set that has the type.
    pub fn of(ty: Ty) -> TypeSet {
        if let Some(bits) = ty.word_bits() {
            return TypeSet { ints: 1 << (bits - 1), ..TypeSet::EMPTY };
        }
        match FLOATS.iter().position(|float| float.0 == ty) {
            Some(n) => TypeSet { floats: 1 << n, ..TypeSet::EMPTY },
            None => TypeSet { pointers: ty.is_pointer(), others: !ty.is_pointer(), ..TypeSet::EMPTY },
        }
    }

    pub fn contains(self, ty: Ty) -> bool {
        self & TypeSet::of(ty) != TypeSet::EMPTY
    }

    /// Its types, or those that stand for them.
    pub fn members(self) -> impl Iterator<Item = Ty> {
        let all = (1..=u64::BITS).map(Ty::int).chain(FLOATS.map(|float| float.0)).chain(POINTERS).chain(OTHERS);
        all.filter(move |&ty| self.contains(ty))
    }

    /// Its type, if it has just one.
    pub fn only(self) -> Option<Ty> {
        self.members().next().filter(|_| self.members().nth(1).is_none())
    }
}

impl BitAnd for TypeSet {
    type Output = TypeSet;

    fn bitand(self, other: TypeSet) -> TypeSet {
        TypeSet {
            ints: self.ints & other.ints,
            floats: self.floats & other.floats,
            pointers: self.pointers && other.pointers,
            others: self.others && other.others,
        }
    }
}

impl BitOr for TypeSet {
    type Output = TypeSet;

    fn bitor(self, other: TypeSet) -> TypeSet {
        TypeSet {
            ints: self.ints | other.ints,
            floats: self.floats | other.floats,
            pointers: self.pointers || other.pointers,
            others: self.others || other.others,
        }
    }
}

impl Type {
    /// `types` has one for each value of the pattern.
    pub fn among(self, types: &[Ty]) -> Ty {
        match self {
            Type::Fixed(ty) => ty,
            Type::Of(value) => types[value],
        }
    }
}

/// The size of one of a set's [members](TypeSet::members).
pub fn bits_of(ty: Ty) -> u32 {
    match POINTERS.iter().position(|&pointer| pointer == ty) {
        Some(n) => u64::BITS >> n,
        None => ty.bits(),
    }
}

pub(super) fn precision(ty: Ty) -> Option<u32> {
    FLOATS.iter().find(|float| float.0 == ty).map(|float| float.1)
}

/// A literal in a float type, if it is exact there and no denormal.
pub fn float_bits(number: f64, ty: Ty) -> Option<u64> {
    const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;
    let fraction_bits = precision(ty)? - 1;
    let most_exponent = (1_i64 << (ty.bits() - fraction_bits - 1)) - 1;
    let fraction = number.to_bits() & ((1 << FRACTION) - 1);
    let exponent = if number == 0.0 {
        0
    } else if number.is_finite() {
        let unbiased = (number.abs().to_bits() >> FRACTION) as i64 - i64::from(f64::MAX_EXP - 1);
        Some(unbiased + most_exponent / 2).filter(|exponent| (1..most_exponent).contains(exponent))?
    } else {
        most_exponent
    };
    let dropped = FRACTION - fraction_bits;
    let sign = u64::from(number.is_sign_negative()) << (ty.bits() - 1);
    (fraction.trailing_zeros() >= dropped).then_some(sign | (exponent as u64) << fraction_bits | fraction >> dropped)
}
