//! The input's debug metadata, as the later stages see it. Its nodes are named by handles, of which 0 is no node, and
//! are decoded only when asked for.

use crate::Result;

/// A place in the program's own source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    /// A handle for [`DebugInfo::file`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// A handle for [`DebugInfo::subprogram_name`].
    pub subprogram: u32,
    /// The node of the call that the input had inlined this into, or 0.
    pub inlined_at: u32,
}

/// What a `DEBUG_VALUE` marker says of its operands.
#[derive(Clone, Copy, Debug)]
pub struct DebugValue {
    /// A handle for [`DebugInfo::entry`].
    pub variable: u32,
    /// A handle for [`DebugInfo::expression`].
    pub expression: u32,
    /// The operand is the variable's address, as in `#dbg_declare`.
    pub is_address: bool,
    /// The address space of the first operand, if that is a pointer.
    pub space: Option<u32>,
    /// Where the operand lies in an aggregate, of which each leaf has a marker.
    pub leaf_offset: Option<u64>,
}

/// A node that describes a type, a scope or a variable. What it doesn't say is zero or empty.
#[derive(Clone, Default, Debug)]
pub struct DebugEntry {
    /// DWARF's. It is 0 for a node that has no entry of its own there.
    pub tag: u16,
    pub name: Vec<u8>,
    pub linkage_name: Vec<u8>,
    pub line: u64,
    /// In bits.
    pub size: u64,
    /// In bits.
    pub offset: u64,
    pub flags: DebugFlags,
    /// DWARF's, for a base type.
    pub encoding: u64,
    /// A parameter's place, from 1.
    pub argument: u64,
    /// A constant's value, a variant's discriminant, or an array's length.
    pub value: Option<i128>,
    pub lower_bound: Option<i128>,
    /// What a pointer points into, in the target's numbers for DWARF.
    pub address_class: Option<u64>,
    pub is_local: bool,
    pub is_definition: bool,

    pub scope: u32,
    pub file: u32,
    /// Its type, or the type that it is made from.
    pub ty: u32,
    /// A list: the members of a type, a function type's result and parameters, or a subprogram's variables.
    pub elements: u32,
    /// A list.
    pub template_parameters: u32,
    /// What a definition defines, what an import imports, the class of a pointer to a member, or the variable of a global's attachment.
    pub subject: u32,
    /// That of a global's attachment.
    pub expression: u32,
    /// The member that tells variants apart.
    pub discriminator: u32,

    /// The rest is a compile unit's.
    pub producer: Vec<u8>,
    pub language: u64,
    /// It asks for more than lines.
    pub is_full: bool,
    /// A list of attachments.
    pub globals: u32,
    /// The lists of what is described even if nothing uses it.
    pub retained: Vec<u32>,
}

bitflags::bitflags! {
    /// With LLVM's numbers.
    #[derive(Clone, Copy, Default, Debug)]
    pub struct DebugFlags: u64 {
        const PRIVATE = 1;
        const PROTECTED = 2;
        const PUBLIC = 3;
        const DECLARATION = 1 << 2;
        const VIRTUAL = 1 << 5;
        const ARTIFICIAL = 1 << 6;
        const STATIC_MEMBER = 1 << 12;
        const BIT_FIELD = 1 << 19;
        const ENUM_CLASS = 1 << 24;
    }
}

/// The operations that LLVM adds to those of DWARF's expressions.
pub mod operation {
    /// The offset and the size, in bits, of the part of the variable that is described.
    pub const FRAGMENT: u64 = 0x1000;
    /// To an integer of a width and an encoding.
    pub const CONVERT: u64 = 0x1001;
    /// Pushes the marker's operand of a number.
    pub const ARGUMENT: u64 = 0x1005;
    pub const UNKNOWN: u64 = u64::MAX;
}

pub trait DebugInfo: Sync {
    /// Resolves a [`Location::node`](crate::Location::node), or a function's own handle. Gives `None` if the compile
    /// unit asks for no line information.
    ///
    /// Invalid input can make a cycle of `inlined_at`, so a walk along it needs a bound. So does one along entries.
    fn location(&self, node: u32) -> Result<Option<SourceLocation>>;

    /// The file's path, joined to its directory.
    fn file(&self, file: u32) -> Result<Vec<u8>>;

    /// The linkage name, or else the name.
    fn subprogram_name(&self, subprogram: u32) -> Result<Vec<u8>>;

    /// The block or the subprogram that a location lies in.
    fn scope(&self, node: u32) -> Result<u32>;

    /// The compile units that ask for more than lines.
    fn full_units(&self) -> Result<Vec<DebugEntry>>;

    fn entry(&self, node: u32) -> Result<DebugEntry>;

    /// The nodes of a list, with 0 for each `null`.
    fn list(&self, node: u32) -> Result<Vec<u32>>;

    /// The operations of an expression, each followed by its operands.
    fn expression(&self, node: u32) -> Result<Vec<u64>>;
}
