//! The expressions that rules evaluate while compiling. Types, truth values and enumerations are all integers.

use super::{MAX_TYPES, Repr, Tables, magic};
use crate::ir::{Access, Field, Flags, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct ExprId(pub u32);

impl ExprId {
    pub const FALSE: ExprId = ExprId(0);
    pub const TRUE: ExprId = ExprId(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Expr {
    Int(i64),
    /// A type variable.
    Type(u8),
    /// All of the instruction's [`Access`].
    Access,
    Field(Field),
    /// Whether the instruction has any of these [`Flags`].
    Flag(u16),
    Setting(u8),
    /// A constant operand read as signed, or a table's input.
    Value(u16),
    /// Whether an operand is a constant.
    IsConstant(u16),
    /// The bits of an operand that are known to be zero.
    Zeros(u16),
    /// How many of an operand's top bits are known to be equal.
    SignBits(u16),
    Unary(Unary, ExprId),
    Binary(Binary, ExprId, ExprId),
    If(ExprId, ExprId, ExprId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    Not,
    Mask,
    Log2,
    TrailingZeros,
    Ones,
    IntType,
    Bits,
    Lanes,
    Element,
    IsInt,
    IsFloat,
    IsVector,
    // These ask the `type` rules.
    IsLegal,
    IsPromoted,
    IsHalved,
    IsSplit,
    /// What a promoted type is held in, or each part of a split one.
    Holder,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    /// Fills with zeros.
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Lt,
    And,
    Or,
    Min,
    Max,
    /// From a lane count and an element.
    VectorType,
    /// The shape of the first type, with the second as its element.
    WithElement,
    // Division by the constant on the left, at the width on the right.
    UdivMagic,
    UdivShift,
    UdivOverflows,
    SdivMagic,
    SdivShift,
}

/// What a rule may ask of its operands.
pub trait Operands {
    fn value(&self, n: u16) -> i64;

    fn is_constant(&self, _n: u16) -> bool {
        true
    }

    fn zeros(&self, _n: u16) -> u64 {
        0
    }

    fn sign_bits(&self, _n: u16) -> u32 {
        1
    }
}

impl Operands for &[i64] {
    fn value(&self, n: u16) -> i64 {
        self.get(n as usize).copied().unwrap_or(0)
    }
}

impl Operands for () {
    fn value(&self, _n: u16) -> i64 {
        0
    }
}

#[derive(Clone, Copy)]
pub struct Env<'e> {
    pub tables: &'e Tables<'e>,
    pub types: &'e [Ty; MAX_TYPES],
    pub access: Access,
    pub flags: Flags,
    pub settings: &'e [i64],
    pub operands: &'e dyn Operands,
}

impl<'e> Env<'e> {
    /// For expressions that look at types alone.
    #[inline]
    pub fn of_types(tables: &'e Tables<'e>, types: &'e [Ty; MAX_TYPES]) -> Self {
        Env { tables, types, access: Access(0), flags: Flags::empty(), settings: &[], operands: &() }
    }

    #[inline]
    pub fn holds(&self, id: ExprId) -> bool {
        id == ExprId::TRUE || self.eval(id) != 0
    }

    #[inline]
    pub fn ty(&self, id: ExprId) -> Ty {
        Ty(self.eval(id) as u32)
    }

    #[inline(always)]
    pub fn eval(&self, id: ExprId) -> i64 {
        match &self.tables.exprs[id.0 as usize] {
            Expr::Int(value) => *value,
            Expr::Type(n) => i64::from(self.types[*n as usize].0),
            Expr::Value(n) => self.operands.value(*n),
            Expr::Field(field) => i64::from(self.access.get(*field)),
            compound => self.eval_compound(compound),
        }
    }

    /// Most terms of a condition compare with a constant, and need no call of their own.
    #[inline(always)]
    fn test(&self, id: ExprId) -> bool {
        match &self.tables.exprs[id.0 as usize] {
            Expr::Binary(Binary::Eq, a, b) if let Expr::Int(b) = self.tables.exprs[b.0 as usize] => self.eval(*a) == b,
            other => self.eval_compound(other) != 0,
        }
    }

    /// The operators of conditions, which most expressions consist of, have this small function to themselves.
    fn eval_compound(&self, expr: &Expr) -> i64 {
        i64::from(match *expr {
            Expr::Unary(Unary::Not, a) => !self.test(a),
            Expr::Binary(Binary::And, a, b) => self.test(a) && self.test(b),
            Expr::Binary(Binary::Or, a, b) => self.test(a) || self.test(b),
            Expr::Binary(Binary::Eq, a, b) => self.eval(a) == self.eval(b),
            Expr::Binary(Binary::Lt, a, b) => self.eval(a) < self.eval(b),
            _ => return self.eval_other(expr),
        })
    }

    #[inline(never)]
    fn eval_other(&self, expr: &Expr) -> i64 {
        match *expr {
            Expr::Int(value) => value,
            Expr::Type(n) => i64::from(self.types[n as usize].0),
            Expr::Access => i64::from(self.access.0),
            Expr::Field(field) => i64::from(self.access.get(field)),
            Expr::Flag(flags) => i64::from(self.flags.bits() & flags != 0),
            Expr::Setting(n) => self.settings[n as usize],
            Expr::Value(n) => self.operands.value(n),
            Expr::IsConstant(n) => i64::from(self.operands.is_constant(n)),
            Expr::Zeros(n) => self.operands.zeros(n) as i64,
            Expr::SignBits(n) => i64::from(self.operands.sign_bits(n)),
            Expr::Unary(op, a) => {
                let a = self.eval(a);
                op.apply(a).unwrap_or_else(|| op.of_repr(Ty(a as u32), self.tables))
            }
            Expr::Binary(op, a, b) => op.apply(self.eval(a), self.eval(b)),
            Expr::If(condition, then, otherwise) => self.eval(if self.test(condition) { then } else { otherwise }),
        }
    }
}

impl Unary {
    /// `None` for those that ask the `type` rules.
    #[inline]
    pub fn apply(self, a: i64) -> Option<i64> {
        let ty = Ty(a as u32);
        Some(match self {
            Unary::Not => i64::from(a == 0),
            Unary::Mask => Binary::Shl.apply(1, a).wrapping_sub(1),
            Unary::Log2 => (a as u64).checked_ilog2().map_or(-1, i64::from),
            Unary::TrailingZeros => i64::from(a.trailing_zeros()),
            Unary::Ones => i64::from(a.count_ones()),
            Unary::IntType if (1..1 << 24).contains(&a) => i64::from(Ty::int(a as u32).0),
            Unary::IntType => i64::from(Ty::VOID.0),
            Unary::Bits => i64::from(ty.bits()),
            Unary::Lanes => i64::from(ty.lanes()),
            Unary::Element => i64::from(ty.element().0),
            Unary::IsInt => i64::from(ty.is_int()),
            Unary::IsFloat => i64::from(ty.is_float()),
            Unary::IsVector => i64::from(ty.is_vector()),
            Unary::IsLegal | Unary::IsPromoted | Unary::IsHalved | Unary::IsSplit | Unary::Holder => return None,
        })
    }

    fn of_repr(self, ty: Ty, tables: &Tables) -> i64 {
        match (self, tables.repr(ty)) {
            (Unary::Holder, Repr::Promoted(holder) | Repr::Parts(holder)) => i64::from(holder.0),
            (Unary::Holder, _) => i64::from(ty.0),
            (Unary::IsLegal, Repr::Register { .. })
            | (Unary::IsPromoted, Repr::Promoted(_))
            | (Unary::IsHalved, Repr::Halved)
            | (Unary::IsSplit, Repr::Parts(_)) => 1,
            _ => 0,
        }
    }
}

impl Binary {
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> i64 {
        let amount = u32::try_from(b).unwrap_or(u32::MAX);
        match self {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::Div => a.checked_div(b).unwrap_or(0),
            Binary::Rem => a.checked_rem(b).unwrap_or(0),
            Binary::Shl => a.checked_shl(amount).unwrap_or(0),
            Binary::Shr => (a as u64).checked_shr(amount).unwrap_or(0) as i64,
            Binary::BitAnd => a & b,
            Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            Binary::Eq => i64::from(a == b),
            Binary::Lt => i64::from(a < b),
            Binary::And => i64::from(a != 0 && b != 0),
            Binary::Or => i64::from(a != 0 || b != 0),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::VectorType => i64::from(vector(a, Ty(b as u32)).0),
            Binary::WithElement if Ty(a as u32).is_vector() => Binary::VectorType.apply(Ty(a as u32).lanes().into(), b),
            Binary::WithElement => b,
            Binary::UdivMagic => magic::unsigned(a as u64, amount).multiplier as i64,
            Binary::UdivShift => i64::from(magic::unsigned(a as u64, amount).shift),
            Binary::UdivOverflows => i64::from(magic::unsigned(a as u64, amount).multiplier >> amount.min(64) != 0),
            Binary::SdivMagic => magic::signed(a.unsigned_abs(), amount).multiplier as i64,
            Binary::SdivShift => i64::from(magic::signed(a.unsigned_abs(), amount).shift),
        }
    }
}

/// `void` if there is no such vector.
fn vector(lanes: i64, element: Ty) -> Ty {
    let fits = (1..=i64::from(Ty::MAX_LANES)).contains(&lanes) && (1..=Ty::MAX_BITS).contains(&element.bits());
    if fits && !element.is_vector() { Ty::vector(lanes as u32, element) } else { Ty::VOID }
}
