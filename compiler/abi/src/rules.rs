//! Asks the tables in `rules/abi/`, which hold every decision that depends on the target.

// Both targets have the same tables and enumerations, so one's names serve for both.
use lowerdeck_abi_rules::amdgpu::{self as names, Qualifier, table};
pub(crate) use lowerdeck_abi_rules::amdgpu::{Role, Shape};
use lowerdeck_ir::{Op, Ty};
use lowerdeck_runtime::tables::{self, Tables};

use crate::{AddressSpace, Class, Rule, Target};

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub tables: &'static Tables<'static>,
    file: &'static str,
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.file)
    }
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
    pub triple: String,
    pub kernel_convention: String,
    /// The registers that the arguments share; 0 where the target counts none.
    pub budget: i64,
}

impl Target {
    pub(crate) fn rules(self) -> Rules {
        match self {
            Target::Amdgpu => Rules { tables: &lowerdeck_abi_rules::amdgpu::TABLES, file: "rules/abi/amdgpu.rules" },
            Target::Nvptx => Rules { tables: &lowerdeck_abi_rules::nvptx::TABLES, file: "rules/abi/nvptx.rules" },
        }
    }
}

impl Rules {
    /// The first `N` outputs of the row that applies, and that row.
    fn ask<const N: usize>(self, table: Op, inputs: &[i64]) -> ([i64; N], u32) {
        let target = tables::Target::new(self.tables);
        let row = target.decide(table, inputs);
        (std::array::from_fn(|n| row.value(n)), row.rule)
    }

    fn number(self, table: Op, inputs: &[i64]) -> i64 {
        self.ask::<1>(table, inputs).0[0]
    }

    fn text(self, table: Op) -> String {
        let mut text = Vec::new();
        tables::Target::new(self.tables).write(&mut text, table, &[], &[]);
        String::from_utf8_lossy(&text).into_owned()
    }

    pub fn model(self) -> Model {
        let budget = self.number(table::REGISTER_BUDGET, &[]);
        Model { triple: self.text(table::TRIPLE), kernel_convention: self.text(table::KERNEL_CONVENTION), budget }
    }

    /// The alignment of the widest integers in LLVM's data layout.
    pub fn widest_int_align(self) -> u64 {
        self.number(table::WIDEST_INT_ALIGN, &[]) as u64
    }

    /// Atomics up to this size grow to a power of two, and are aligned to it.
    pub fn atomic_bytes(self) -> u64 {
        self.number(table::ATOMIC_BYTES, &[]) as u64
    }

    pub fn image_space(self) -> u32 {
        self.number(table::SPACE_NUMBER, &[Qualifier::Image as i64]) as u32
    }

    pub fn space(self, space: AddressSpace) -> i64 {
        let qualifier = match space {
            AddressSpace::Numbered(number) => return number.into(),
            AddressSpace::Generic => Qualifier::Generic,
            AddressSpace::Global => Qualifier::Global,
            AddressSpace::Local => Qualifier::Local,
            AddressSpace::Constant => Qualifier::Constant,
            AddressSpace::Private => Qualifier::Private,
        };
        self.number(table::SPACE_NUMBER, &[qualifier as i64])
    }

    pub fn pointer(self, space: i64) -> Pointer {
        let ([c_bytes, ir_bytes, null_is_zero], _) = self.ask(table::POINTER, &[space]);
        Pointer { c_bytes, ir_bytes, null_is_zero: null_is_zero != 0 }
    }

    /// The registers that `lanes` values of `bits` each take.
    pub fn cost(self, lanes: i64, bits: i64) -> i64 {
        self.number(table::COST, &[lanes, bits])
    }

    /// Whether a transparent union stands for its first member.
    pub fn sees_through_unions(self, role: Role) -> bool {
        self.number(table::SEES_THROUGH_UNIONS, &[role as i64]) != 0
    }

    pub fn decide(self, facts: &Facts) -> Decision {
        let inputs =
            [facts.role as i64, facts.shape as i64, facts.transparent.into(), facts.bits, facts.cost, facts.spare];
        let ([class, part, parts, space, charge], row) = self.ask(table::CLASS, &inputs);
        let class = match names::Class::ALL[class as usize] {
            names::Class::Ignore => Class::Ignore,
            names::Class::Direct => Class::Direct,
            names::Class::Extend => Class::Extend,
            names::Class::Unwrap => Class::Unwrap,
            names::Class::Coerce => Class::Coerce,
            names::Class::Expand => Class::Expand,
            names::Class::Byval => Class::ByVal,
            names::Class::Byref => Class::ByRef,
            names::Class::Sret => Class::Sret,
        };
        let place = self.tables.places[row as usize];
        let rule = Rule { name: self.tables.str(place.label), file: self.file, line: place.line };
        Decision { class, part: Ty(part as u32), parts, space, charge, rule }
    }
}
