//! The expressions that rules evaluate while compiling. Types, truth values and enumerations are all integers.

use lowerdeck_ir::{Access, Field, Flags, Op, Span, Ty};

use super::{Bytecode, ExprId, Hole, Key, MAX_TYPES, Operands, Tables, Text, expr};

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
    RegisterBits,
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

#[derive(Clone, Copy)]
pub struct Evaluator<'e> {
    pub tables: &'e Bytecode<'e>,
    pub types: &'e [Ty; MAX_TYPES],
    pub access: Access,
    pub flags: Flags,
    pub settings: &'e [i64],
    pub operands: &'e dyn Operands,
}

impl<'e> Evaluator<'e> {
    /// For expressions that look at types alone.
    #[inline]
    pub fn of_types(tables: &'e Bytecode<'e>, types: &'e [Ty; MAX_TYPES]) -> Self {
        Evaluator { tables, types, access: Access(0), flags: Flags::empty(), settings: &[], operands: &() }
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
                op.apply(a).unwrap_or_else(|| op.ask_type_rules(Ty(a as u32), self.tables))
            }
            Expr::Binary(op, a, b) => op.apply(self.eval(a), self.eval(b)),
            Expr::If(condition, then, otherwise) => self.eval(if self.test(condition) { then } else { otherwise }),
        }
    }

    /// The key of the operation that an `Emit` step with these fields asks for.
    pub fn emitted(&self, op: Op, types: [ExprId; MAX_TYPES], access: ExprId, keeps_flags: bool) -> Key {
        Key {
            op,
            flags: if keeps_flags { self.flags } else { Flags::empty() },
            access: Access(self.eval(access) as u32),
            types: types.map(|ty| self.ty(ty)),
        }
    }

    /// Appends a template to `out`. `fill` spells the holes that name operands and results.
    pub fn render(&self, template: Span, out: &mut Vec<u8>, mut fill: impl FnMut(Hole, &mut Vec<u8>)) {
        let mut text = Text::new();
        text.template(self.tables, template, &|id| self.eval(id));
        let mut copied = 0;
        for &(offset, hole) in &text.holes {
            out.extend_from_slice(&text[copied..offset]);
            fill(hole, out);
            copied = offset;
        }
        out.extend_from_slice(&text[copied..]);
    }

    /// A template with no operands, as a string.
    pub fn message(&self, template: Span) -> String {
        Text::new().template(self.tables, template, &|id| self.eval(id)).to_string()
    }
}

impl Unary {
    pub fn asks_type_rules(self) -> bool {
        self.apply(0).is_none()
    }

    /// Gives `None` for those that ask the `type` rules.
    #[inline]
    pub fn apply(self, a: i64) -> Option<i64> {
        let ty = Ty(a as u32);
        Some(match self {
            Unary::Not => i64::from(a == 0),
            Unary::Mask => expr::mask(a),
            Unary::Log2 => expr::ilog2(a),
            Unary::TrailingZeros => i64::from(a.trailing_zeros()),
            Unary::Ones => i64::from(a.count_ones()),
            Unary::IntType => i64::from(expr::int_type(a).0),
            Unary::Bits => i64::from(ty.bits()),
            Unary::Lanes => i64::from(ty.lanes()),
            Unary::Element => i64::from(ty.element().0),
            Unary::IsInt => i64::from(ty.is_int()),
            Unary::IsFloat => i64::from(ty.is_float()),
            Unary::IsVector => i64::from(ty.is_vector()),
            Unary::IsLegal
            | Unary::IsPromoted
            | Unary::IsHalved
            | Unary::IsSplit
            | Unary::Holder
            | Unary::RegisterBits => return None,
        })
    }

    pub(crate) fn ask_type_rules(self, ty: Ty, tables: &Tables) -> i64 {
        match self {
            Unary::IsLegal => tables.is_legal(ty).into(),
            Unary::IsPromoted => tables.is_promoted(ty).into(),
            Unary::IsHalved => tables.is_halved(ty).into(),
            Unary::IsSplit => tables.is_split(ty).into(),
            Unary::RegisterBits => tables.register_bits(ty).into(),
            _ => tables.holder(ty).0.into(),
        }
    }
}

impl Binary {
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::Div => expr::div(a, b),
            Binary::Rem => expr::rem(a, b),
            Binary::Shl => expr::shl(a, b),
            Binary::Shr => expr::shr(a, b),
            Binary::BitAnd => a & b,
            Binary::BitOr => a | b,
            Binary::BitXor => a ^ b,
            Binary::Eq => i64::from(a == b),
            Binary::Lt => i64::from(a < b),
            Binary::And => i64::from(a != 0 && b != 0),
            Binary::Or => i64::from(a != 0 || b != 0),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::VectorType => expr::vector_type(a, Ty(b as u32)).0.into(),
            Binary::WithElement => expr::with_element(Ty(a as u32), Ty(b as u32)).0.into(),
            Binary::UdivMagic => expr::udiv_magic(a, b),
            Binary::UdivShift => expr::udiv_shift(a, b),
            Binary::UdivOverflows => expr::udiv_overflows(a, b).into(),
            Binary::SdivMagic => expr::sdiv_magic(a, b),
            Binary::SdivShift => expr::sdiv_shift(a, b),
        }
    }
}
