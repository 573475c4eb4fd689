//! C types, built bottom up. Each one's layout, LLVM type and shape are settled when it is made, from those of its
//! parts, so nothing ever walks down a type.

mod record;
mod shape;
mod storage;

use std::sync::Arc;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

pub use record::{Field, FieldLayout, Record};
use shape::Traits;
pub(crate) use storage::{Ir, Struct};

use crate::rules::{Rules, Shape};
use crate::{Error, Result};

const MOST_LANES: u64 = 1 << 13;

const MAX_SIZE: u64 = 1 << 48;
const MAX_ALIGN: u64 = 1 << 28;
const MAX_DIMENSIONS: u32 = 256;
const MAX_INTEGER_BITS: u32 = 128;
/// No `_BitInt` is aligned to more than a `long long`.
const BIT_INT_ALIGN: u64 = 8;

/// A GPU family with one calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `amdgcn-amd-amdhsa`
    Amdgpu,
    /// `nvptx64-nvidia-cuda`
    Nvptx,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Float {
    /// `half`, `_Float16`
    Half,
    /// `__bf16`
    BFloat,
    /// `float`
    Single,
    /// `double`, and C's `long double`
    Double,
    /// OpenCL's `long double`
    Quad,
}

/// The memory that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressSpace {
    /// Any memory, as with a plain C pointer.
    Generic,
    /// Device memory.
    Global,
    /// The memory that a work-group shares.
    Local,
    /// Read-only device memory.
    Constant,
    /// One thread's stack, as with a plain OpenCL C 1.2 pointer.
    Private,
    /// The target's own number, as in `address_space(N)`.
    Numbered(u32),
}

/// A complete type. It has meaning only in the [`Types`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(usize);

/// How a type lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// `sizeof`, in bytes.
    pub size: u64,
    /// `_Alignof`, in bytes.
    pub align: u64,
    /// The fields of a struct or union, in order.
    pub fields: Arc<[FieldLayout]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Bool,
    Integer { bits: u32, signed: bool },
    Float(Ty),
    Pointer,
    Vector,
    Complex { floating: bool },
    Atomic,
    Array { length: Option<u64>, dimensions: u32 },
    Struct,
    Union,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub layout: Layout,
    /// The type that this one only realigns. Passing looks at that one.
    pub realigns: Option<Type>,
    /// The LLVM type in memory.
    pub memory: Ir,
    /// The LLVM type in a register, where that differs.
    pub register: Option<Ty>,
    /// The members of `memory`, if it is an LLVM struct.
    pub body: Option<Arc<Struct>>,
    pub traits: Traits,
}

/// The types of one target.
#[derive(Clone, Debug)]
pub struct Types {
    target: Target,
    pub(crate) rules: Rules,
    entries: Vec<Entry>,
    /// How many LLVM structs have asked for each name.
    names: FxHashMap<String, usize>,
}

impl Types {
    /// An empty set of types.
    pub fn new(target: Target) -> Self {
        Self { target, rules: target.rules(), entries: Vec::new(), names: FxHashMap::default() }
    }

    /// For lowerdeck's own tests of edited rules.
    #[doc(hidden)]
    pub fn with_rules(target: Target, rules: &'static lowerdeck_runtime::Rules<'static>) -> Self {
        let mut types = Self::new(target);
        types.rules.rules = rules;
        types
    }

    /// The target that the types are laid out for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The size, alignment and field offsets of `ty`.
    pub fn layout(&self, ty: Type) -> Result<&Layout> {
        Ok(&self.entry(ty)?.layout)
    }

    /// How LLVM IR spells `ty` in memory, as `%struct.point` or `[4 x i8]`.
    pub fn llvm_type(&self, ty: Type) -> Result<&str> {
        Ok(&self.entry(ty)?.memory.text)
    }

    /// `_Bool`.
    pub fn boolean(&mut self) -> Type {
        self.add_integer(Kind::Bool, 1, 1, 1)
    }

    /// A standard integer of 8, 16, 32, 64 or 128 bits. An enum is passed as the integer under it.
    pub fn integer(&mut self, bits: u32, signed: bool) -> Result<Type> {
        if !bits.is_power_of_two() || !(8..=MAX_INTEGER_BITS).contains(&bits) {
            return Err(Error::new(format!("no standard integer has {bits} bits; use a `_BitInt`")));
        }
        let size = u64::from(bits / 8);
        Ok(self.add_integer(Kind::Integer { bits, signed }, bits, size, size))
    }

    /// `_BitInt(bits)`, up to 128 bits.
    pub fn bit_int(&mut self, bits: u32, signed: bool) -> Result<Type> {
        let least = 1 + u32::from(signed);
        if !(least..=MAX_INTEGER_BITS).contains(&bits) {
            return Err(Error::new(format!("this `_BitInt` must have {least} to {MAX_INTEGER_BITS} bits")));
        }
        let size = u64::from(bits.div_ceil(8).next_power_of_two());
        Ok(self.add_integer(Kind::Integer { bits, signed }, bits, size, size.min(BIT_INT_ALIGN)))
    }

    /// A floating-point type.
    pub fn float(&mut self, format: Float) -> Type {
        let ty = match format {
            Float::Half => Ty::F16,
            Float::BFloat => Ty::BF16,
            Float::Single => Ty::F32,
            Float::Double => Ty::F64,
            Float::Quad => Ty::F128,
        };
        let size = u64::from(ty.bits() / 8);
        self.add(self.plain(Kind::Float(ty), size, size, Ir::natural(ty, size), Shape::OtherScalar))
    }

    /// A pointer, to anything in `space`.
    pub fn pointer(&mut self, space: AddressSpace) -> Result<Type> {
        let number = self.rules.space(space);
        let pointer = self.rules.pointer(number);
        if number > Ty::MAX_SPACE.into() {
            return Err(Error::new(format!("address space {number} is past the limit of {}", Ty::MAX_SPACE)));
        }
        if pointer.ir_bytes > pointer.c_bytes {
            return Err(Error::new(format!("pointers into address space {number} are too wide to be C pointers")));
        }
        let (size, memory) = (pointer.c_bytes as u64, Ir::natural(Ty::pointer(number as u32), pointer.ir_bytes as u64));
        let mut entry = self.plain(Kind::Pointer, size, size, memory, Shape::OtherScalar);
        entry.traits.null_is_zero = pointer.null_is_zero;
        Ok(self.add(entry))
    }

    /// A vector of integers, floats or booleans. Its size and alignment round up to a power of two.
    pub fn vector(&mut self, element: Type, lanes: u64) -> Result<Type> {
        let element = self.entry(element)?;
        let lane = match element.kind {
            Kind::Bool => Ty::I1,
            Kind::Integer { bits, .. } if element.register.is_none() => Ty::int(bits),
            Kind::Float(ty) => ty,
            _ => return Err(Error::new("a vector's lanes must be floats, booleans or integers of whole bytes")),
        };
        if !(1..=MOST_LANES).contains(&lanes) {
            return Err(Error::new(format!("a vector must have 1 to {MOST_LANES} lanes")));
        }
        let vector = Ty::vector(lanes as u32, lane);
        let size = u64::from(vector.bits().div_ceil(8).next_power_of_two());
        let mut entry = self.plain(Kind::Vector, size, size, Ir::natural(vector, size), Shape::OtherScalar);
        entry.traits.cost = self.rules.cost(lanes as i64, element.layout.size as i64 * 8);
        if lane == Ty::I1 {
            (entry.memory, entry.register) = (Ir::integer(self.target, lanes.max(8)), Some(vector));
        }
        Ok(self.add(entry))
    }

    /// `_Complex` of a float or an integer.
    pub fn complex(&mut self, part: Type) -> Result<Type> {
        let part = self.entry(part)?;
        if !matches!(part.kind, Kind::Float(_) | Kind::Integer { .. }) || part.register.is_some() {
            return Err(Error::new("a complex number's parts must be floats or standard integers"));
        }
        let kind = Kind::Complex { floating: matches!(part.kind, Kind::Float(_)) };
        let body = Struct { members: vec![part.memory.clone(); 2], packed: false };
        let size = part.layout.size * 2;
        let entry = self.plain(kind, size, part.layout.align, body.literal(size), Shape::Aggregate);
        Ok(self.add(Entry { body: Some(body.into()), ..entry }))
    }

    /// `_Atomic(value)`, which may be larger and more aligned than the value.
    pub fn atomic(&mut self, value: Type) -> Result<Type> {
        let value = self.entry(value)?;
        if matches!(value.kind, Kind::Array { .. } | Kind::Atomic) {
            return Err(Error::new("an array or an atomic can't be `_Atomic`"));
        }
        let (size, align) = match value.layout.size {
            0 => (1, value.layout.align),
            size if size <= self.rules.atomic_bytes() => (size.next_power_of_two(), size.next_power_of_two()),
            size => (size, value.layout.align),
        };
        let shape = if value.traits.is_scalar() { Shape::OtherScalar } else { Shape::Aggregate };
        let mut entry = self.plain(Kind::Atomic, size, align, value.memory.clone(), shape);
        entry.body = value.body.clone();
        if size > value.layout.size {
            let padding = Ir::natural(Ty::I8, 1).array(size - value.layout.size);
            let body = Struct { members: vec![value.memory.clone(), padding], packed: false };
            (entry.memory, entry.body) = (body.literal(size), Some(body.into()));
        }
        Ok(self.add(entry))
    }

    /// `element[length]`.
    pub fn array(&mut self, element: Type, length: u64) -> Result<Type> {
        self.add_array(element, Some(length))
    }

    /// `element[]`, for the last field of a struct.
    pub fn flexible_array(&mut self, element: Type) -> Result<Type> {
        self.add_array(element, None)
    }

    /// `ty` with a higher or lower alignment and the same size, as `aligned` on a typedef gives.
    pub fn aligned(&mut self, ty: Type, align: u64) -> Result<Type> {
        let mut entry = self.entry(ty)?.clone();
        entry.layout.align = checked_align(align)?;
        entry.realigns.get_or_insert(ty);
        Ok(self.add(entry))
    }

    pub(crate) fn entry(&self, ty: Type) -> Result<&Entry> {
        self.entries.get(ty.0).ok_or_else(|| Error::new("this type was made by another `Types`"))
    }

    /// The entry of `ty` without a typedef's alignment.
    pub(crate) fn canonical(&self, ty: Type) -> Result<&Entry> {
        self.entry(self.entry(ty)?.realigns.unwrap_or(ty))
    }

    fn add(&mut self, entry: Entry) -> Type {
        self.entries.push(entry);
        Type(self.entries.len() - 1)
    }

    fn plain(&self, kind: Kind, size: u64, align: u64, memory: Ir, shape: Shape) -> Entry {
        let layout = Layout { size, align, fields: Arc::default() };
        let traits = Traits::new(shape, self.rules.cost(1, size as i64 * 8));
        Entry { kind, layout, realigns: None, memory, register: None, body: None, traits }
    }

    fn add_integer(&mut self, kind: Kind, bits: u32, size: u64, align: u64) -> Type {
        let entry = self.plain(kind, size, align, Ir::integer(self.target, size * 8), Shape::Integer);
        self.add(Entry { register: (u64::from(bits) != size * 8).then_some(Ty::int(bits)), ..entry })
    }

    fn add_array(&mut self, ty: Type, length: Option<u64>) -> Result<Type> {
        let element = self.entry(ty)?;
        let dimensions = match element.kind {
            Kind::Array { length: None, .. } => return Err(Error::new("only an array's first length may be left out")),
            Kind::Array { dimensions: MAX_DIMENSIONS, .. } => {
                return Err(Error::new(format!("this array is past the limit of {MAX_DIMENSIONS} dimensions")));
            }
            Kind::Array { dimensions, .. } => dimensions + 1,
            _ => 1,
        };
        let Layout { size, align, .. } = element.layout;
        if !size.is_multiple_of(align) {
            return Err(Error::new(format!("elements of {size} bytes can't all be aligned to {align}")));
        }
        let count = length.unwrap_or(0);
        let (size, memory) = (checked_size(size.saturating_mul(count))?, element.memory.array(count));
        let mut entry = self.plain(Kind::Array { length, dimensions }, size, align, memory, Shape::Aggregate);
        entry.traits.describe_array(ty, element, length);
        Ok(self.add(entry))
    }
}

fn checked_size(bytes: u64) -> Result<u64> {
    if bytes > MAX_SIZE {
        return Err(Error::new(format!("this type is past the limit of 2^{} bytes", MAX_SIZE.ilog2())));
    }
    Ok(bytes)
}

pub(crate) fn checked_align(bytes: u64) -> Result<u64> {
    if !bytes.is_power_of_two() || bytes > MAX_ALIGN {
        return Err(Error::new(format!("an alignment must be a power of two up to 2^{}", MAX_ALIGN.ilog2())));
    }
    Ok(bytes)
}
