//! Every decision that depends on the target, as tables over scalar facts.

use std::panic::Location;

use lowerdeck_runtime::ir::Ty;

use crate::{AddressSpace, Class, Rule, Target};

/// Where in a signature a value stands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Argument,
    Result,
    KernelArgument,
}

/// What a type is, as far as passing goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Integer,
    /// A float, a pointer, a vector, or an atomic scalar.
    Scalar,
    /// A record that holds no data.
    Empty,
    /// A record that one scalar fills.
    Single,
    /// A record with a flexible array member.
    Flexible,
    Aggregate,
}

/// What the tables know about one value.
pub(crate) struct Facts {
    pub role: Role,
    pub shape: Shape,
    /// The value is the first member of a transparent union.
    pub transparent: bool,
    pub bits: i64,
    pub cost: i64,
    /// The registers that would be left if this value took `cost` of them.
    pub spare: i64,
}

pub(crate) struct Decision {
    pub class: Class,
    /// What [`Class::Coerce`] packs the value into: `parts` of `part`.
    pub part: Ty,
    pub parts: i64,
    /// Where the copy of an indirect value lives.
    pub space: i64,
    pub charge: i64,
    pub rule: Rule,
}

/// A pointer's size in C and in LLVM's data layout, and whether its null is all zeros.
pub(crate) struct Pointer {
    pub c_bytes: i64,
    pub ir_bytes: i64,
    pub null_is_zero: bool,
}

pub(crate) struct Model {
    pub triple: &'static str,
    pub kernel_convention: &'static str,
    /// The registers that the arguments share; 0 where the target counts none.
    pub budget: i64,
    /// The alignment of the widest integers in LLVM's data layout.
    pub widest_int_align: i64,
    /// Atomics up to this size grow to a power of two, and are aligned to it.
    pub atomic_bytes: i64,
    pub image_space: i64,
}

impl Target {
    pub(crate) fn model(self) -> Model {
        match self {
            Target::Amdgpu => Model {
                triple: "amdgcn-amd-amdhsa",
                kernel_convention: "amdgpu_kernel",
                budget: 16,
                widest_int_align: 8,
                atomic_bytes: 8,
                image_space: 4,
            },
            Target::Nvptx => Model {
                triple: "nvptx64-nvidia-cuda",
                kernel_convention: "ptx_kernel",
                budget: 0,
                widest_int_align: 32,
                atomic_bytes: 0,
                image_space: 1,
            },
        }
    }

    pub(crate) fn space(self, space: AddressSpace) -> i64 {
        match (self, space) {
            (_, AddressSpace::Numbered(number)) => number.into(),
            (_, AddressSpace::Generic) | (Target::Nvptx, AddressSpace::Private) => 0,
            (_, AddressSpace::Global) => 1,
            (_, AddressSpace::Local) => 3,
            (_, AddressSpace::Constant) => 4,
            (Target::Amdgpu, AddressSpace::Private) => 5,
        }
    }

    pub(crate) fn pointer(self, space: i64) -> Pointer {
        let (c_bytes, ir_bytes, null_is_zero) = match (self, space) {
            (Target::Amdgpu, 3 | 5) => (4, 4, false),
            (Target::Amdgpu, 2) | (_, 6) => (8, 4, true),
            (Target::Amdgpu, 7 | 9) => (8, 32, true),
            (Target::Amdgpu, 8) => (8, 16, true),
            _ => (8, 8, true),
        };
        Pointer { c_bytes, ir_bytes, null_is_zero }
    }

    /// The registers that `lanes` values of `bits` each take.
    pub(crate) fn cost(self, lanes: i64, bits: i64) -> i64 {
        match self {
            Target::Amdgpu if bits == 16 => (lanes + 1) / 2,
            Target::Amdgpu => lanes * ((bits + 31) / 32),
            Target::Nvptx => 0,
        }
    }

    /// Whether a transparent union stands for its first member.
    pub(crate) fn sees_through_unions(self, role: Role) -> bool {
        self == Target::Amdgpu && role != Role::Result
    }

    pub(crate) fn decide(self, facts: &Facts) -> Decision {
        match self {
            Target::Amdgpu => amdgpu_class(facts),
            Target::Nvptx => nvptx_class(facts),
        }
    }
}

#[track_caller]
fn row(name: &'static str, class: Class, part: Ty, parts: i64, space: i64, charge: i64) -> Decision {
    let place = Location::caller();
    Decision { class, part, parts, space, charge, rule: Rule { name, file: place.file(), line: place.line() } }
}

fn amdgpu_class(&Facts { role, shape, transparent, bits, cost, spare }: &Facts) -> Decision {
    use {Class::*, Shape::*};
    let none = Ty::VOID;
    match (role, shape) {
        (Role::KernelArgument, Integer | Scalar) => row("kernel scalar", Direct, none, 0, 0, 0),
        (_, Single) => row("single element", Unwrap, none, 0, 0, 0),
        (Role::KernelArgument, _) => row("kernel aggregate", ByRef, none, 0, 4, 0),
        (_, Integer) if bits < 32 => row("small integer", Extend, none, 0, 0, cost),
        (_, Integer | Scalar) if transparent => row("transparent union", Expand, none, 0, 0, cost),
        (_, Integer | Scalar) => row("scalar", Direct, none, 0, 0, cost),
        (_, Empty) => row("empty record", Ignore, none, 0, 0, 0),
        (Role::Argument, Flexible) => row("flexible array", ByVal, none, 0, 5, 0),
        (Role::Result, Flexible) => row("flexible array", Sret, none, 0, 5, 0),
        (_, Aggregate) if bits <= 16 => row("packs into 16 bits", Coerce, Ty::I16, 1, 0, (bits + 31) / 32),
        (_, Aggregate) if bits <= 32 => row("packs into 32 bits", Coerce, Ty::I32, 1, 0, 1),
        (_, Aggregate) if bits <= 64 => row("packs into 64 bits", Coerce, Ty::I32, 2, 0, 2),
        (Role::Argument, Aggregate) if spare >= 0 => row("fits the registers", Expand, none, 0, 0, cost),
        (Role::Result, Aggregate) if spare >= 0 => row("fits the registers", Direct, none, 0, 0, cost),
        (Role::Argument, Aggregate) => row("over the budget", ByRef, none, 0, 5, 0),
        (Role::Result, Aggregate) => row("over the budget", Sret, none, 0, 5, 0),
    }
}

fn nvptx_class(&Facts { role, shape, bits, .. }: &Facts) -> Decision {
    use {Class::*, Shape::*};
    let none = Ty::VOID;
    match (role, shape) {
        (_, Integer) if bits < 32 => row("small integer", Extend, none, 0, 0, 0),
        (_, Integer | Scalar) => row("scalar", Direct, none, 0, 0, 0),
        (Role::Result, _) => row("aggregate result", Direct, none, 0, 0, 0),
        _ => row("aggregate argument", ByVal, none, 0, 0, 0),
    }
}
