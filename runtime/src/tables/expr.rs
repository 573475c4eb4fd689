//! The rules' expressions, as data refers to them, and the functions that they call.
//!
//! Every function here is total, so an expression can be computed whether or not its value is used.

pub use lowerdeck_ir::magic::{sdiv_magic, sdiv_shift, udiv_magic, udiv_overflows, udiv_shift};
use lowerdeck_ir::{Access, Flags, Ty};

use super::{MAX_TYPES, Repr, Tables};

pub const MAX_SETTINGS: usize = 16;

/// The value of each setting, in the order of their declarations.
pub type SettingValues = [i64; MAX_SETTINGS];

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct ExprId(pub u32);

impl ExprId {
    pub const FALSE: ExprId = ExprId(0);
    pub const TRUE: ExprId = ExprId(1);
}

/// Computes what [`Tables`] leave open: by generated functions, or by the rule compiler's evaluator.
pub trait Expressions: Sync {
    /// Types, truth values and members of enumerations all come as integers.
    fn evaluate(&self, id: ExprId, env: &Env) -> i64;

    /// Applies the `type` rules that hold in this layout.
    fn repr(&self, ty: Ty, layout: usize) -> Repr;
}

/// What an expression may ask of a rule's operands.
pub trait Operands {
    /// A constant, read as signed.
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

impl Operands for () {
    fn value(&self, _n: u16) -> i64 {
        0
    }
}

impl Operands for &[i64] {
    fn value(&self, n: u16) -> i64 {
        self.get(n as usize).copied().unwrap_or(0)
    }
}

/// All that an expression may look at.
#[derive(Clone, Copy)]
pub struct Env<'e> {
    pub tables: &'e Tables<'e>,
    pub types: &'e [Ty; MAX_TYPES],
    pub access: Access,
    pub flags: Flags,
    pub settings: &'e SettingValues,
    pub operands: &'e dyn Operands,
}

impl<'e> Env<'e> {
    /// For expressions that look at types alone.
    #[inline]
    pub fn of_types(tables: &'e Tables<'e>, types: &'e [Ty; MAX_TYPES]) -> Self {
        Env { tables, types, access: Access(0), flags: Flags::empty(), settings: &[0; MAX_SETTINGS], operands: &() }
    }

    #[inline]
    pub fn eval(&self, id: ExprId) -> i64 {
        self.tables.expressions.evaluate(id, self)
    }

    #[inline]
    pub fn holds(&self, id: ExprId) -> bool {
        id == ExprId::TRUE || self.eval(id) != 0
    }

    #[inline]
    pub fn ty(&self, id: ExprId) -> Ty {
        Ty(self.eval(id) as u32)
    }
}

#[inline]
pub fn div(a: i64, b: i64) -> i64 {
    a.checked_div(b).unwrap_or(0)
}

#[inline]
pub fn rem(a: i64, b: i64) -> i64 {
    a.checked_rem(b).unwrap_or(0)
}

#[inline]
pub fn shl(a: i64, amount: i64) -> i64 {
    if (0..64).contains(&amount) { a << amount } else { 0 }
}

/// Fills with zeros.
#[inline]
pub fn shr(a: i64, amount: i64) -> i64 {
    if (0..64).contains(&amount) { (a as u64 >> amount) as i64 } else { 0 }
}

#[inline]
pub fn mask(bits: i64) -> i64 {
    shl(1, bits).wrapping_sub(1)
}

#[inline]
pub fn ilog2(a: i64) -> i64 {
    (a as u64).checked_ilog2().map_or(-1, i64::from)
}

/// Gives `void` if there is no such integer.
#[inline]
pub fn int_type(bits: i64) -> Ty {
    if (1..1 << 24).contains(&bits) { Ty::int(bits as u32) } else { Ty::VOID }
}

/// Gives `void` if there is no such vector.
pub fn vector_type(lanes: i64, element: Ty) -> Ty {
    let fits = (1..=i64::from(Ty::MAX_LANES)).contains(&lanes) && (1..=Ty::MAX_BITS).contains(&element.bits());
    let fits = fits && Ty::vector(lanes as u32, element).element() == element;
    if fits && !element.is_vector() { Ty::vector(lanes as u32, element) } else { Ty::VOID }
}

/// The shape of the first type, with the second as its element.
#[inline]
pub fn with_element(shape: Ty, element: Ty) -> Ty {
    if shape.is_vector() { vector_type(shape.lanes().into(), element) } else { element }
}
