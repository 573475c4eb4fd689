//! Asks the tables in `rules/abi/`, which hold every decision that depends on the target.

use lowerdeck_ir::Ty;

use crate::{AddressSpace, Class, Rule, Target};

/// Evaluates `$body` with `$tables` as the target's tables and `$module` as the types that go with them. Each target's
/// rules are generated apart, so the body is compiled against each, and a rule file that disagrees fails the build.
macro_rules! ask {
    ($rules:expr, |$tables:ident, $module:ident| $body:expr) => {
        match $rules.target {
            Target::Amdgpu => ask!(amdgpu, $rules, $tables, $module, $body),
            Target::Nvptx => ask!(nvptx, $rules, $tables, $module, $body),
        }
    };
    ($rules:expr, |$tables:ident| $body:expr) => {
        ask!($rules, |$tables, generated| $body)
    };
    ($name:ident, $rules:expr, $tables:ident, $module:ident, $body:expr) => {{
        use lowerdeck_abi_rules::$name as $module;
        let $tables = $module::Target { rules: $rules.rules, settings: Default::default() };
        $body
    }};
}

/// The member of one enumeration that has the name of a member of another.
macro_rules! same_member {
    ($value:expr, $from:ident, $module:ident::$to:ident: $($member:ident)*) => {
        match $value { $($from::$member => $module::$to::$member),* }
    };
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Role {
    Argument,
    Result,
    KernelArgument,
}

/// A `Single` record is filled by one scalar. A `Flexible` one has a flexible array member, at any depth.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    Integer,
    OtherScalar,
    Empty,
    Single,
    Flexible,
    Aggregate,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    target: Target,
    pub rules: &'static lowerdeck_runtime::Rules<'static>,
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
        let (rules, file) = match self {
            Target::Amdgpu => (&lowerdeck_abi_rules::amdgpu::RULES, "rules/abi/amdgpu.rules"),
            Target::Nvptx => (&lowerdeck_abi_rules::nvptx::RULES, "rules/abi/nvptx.rules"),
        };
        Rules { target: self, rules, file }
    }
}

impl Rules {
    pub fn model(self) -> Model {
        ask!(self, |tables| Model {
            triple: tables.triple().to_string(),
            kernel_convention: tables.kernel_convention().to_string(),
            budget: tables.register_budget(),
        })
    }

    /// The alignment of the widest integers in LLVM's data layout.
    pub fn widest_int_align(self) -> u64 {
        ask!(self, |tables| tables.widest_int_align()) as u64
    }

    /// Atomics up to this size grow to a power of two, and are aligned to it.
    pub fn atomic_bytes(self) -> u64 {
        ask!(self, |tables| tables.atomic_bytes()) as u64
    }

    pub fn image_space(self) -> u32 {
        ask!(self, |tables, generated| tables.space_number(generated::Qualifier::Image)) as u32
    }

    pub fn space(self, space: AddressSpace) -> i64 {
        ask!(self, |tables, generated| tables.space_number(match space {
            AddressSpace::Numbered(number) => return number.into(),
            AddressSpace::Generic => generated::Qualifier::Generic,
            AddressSpace::Global => generated::Qualifier::Global,
            AddressSpace::Local => generated::Qualifier::Local,
            AddressSpace::Constant => generated::Qualifier::Constant,
            AddressSpace::Private => generated::Qualifier::Private,
        }))
    }

    pub fn pointer(self, space: i64) -> Pointer {
        ask!(self, |tables| {
            let row = tables.pointer(space);
            Pointer { c_bytes: row.c_bytes, ir_bytes: row.ir_bytes, null_is_zero: row.null_is_zero }
        })
    }

    /// The registers that `lanes` values of `bits` each take.
    pub fn cost(self, lanes: i64, bits: i64) -> i64 {
        ask!(self, |tables, generated| tables.cost(generated::input::Cost { lanes, bits }))
    }

    /// Whether a transparent union stands for its first member.
    pub fn sees_through_unions(self, role: Role) -> bool {
        ask!(self, |tables, generated| {
            tables.sees_through_unions(same_member!(role, Role, generated::Role: Argument Result KernelArgument))
        })
    }

    pub fn decide(self, facts: &Facts) -> Decision {
        let Facts { role, shape, transparent, bits, cost, spare } = *facts;
        ask!(self, |tables, generated| {
            let role = same_member!(role, Role, generated::Role: Argument Result KernelArgument);
            let shape =
                same_member!(shape, Shape, generated::Shape: Integer OtherScalar Empty Single Flexible Aggregate);
            let answer = tables.class(generated::input::Class { role, shape, transparent, bits, cost, spare });
            let class = match answer.class {
                generated::Class::Ignore => Class::Ignore,
                generated::Class::Direct => Class::Direct,
                generated::Class::Extend => Class::Extend,
                generated::Class::Unwrap => Class::Unwrap,
                generated::Class::Coerce => Class::Coerce,
                generated::Class::Expand => Class::Expand,
                generated::Class::Byval => Class::ByVal,
                generated::Class::Byref => Class::ByRef,
                generated::Class::Sret => Class::Sret,
            };
            let rule = Rule { name: answer.row.label, file: self.file, line: answer.row.line };
            Decision { class, part: answer.part, parts: answer.parts, space: answer.place, charge: answer.charge, rule }
        })
    }
}
