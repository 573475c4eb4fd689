//! What a module declares: functions, variables and aliases.

use std::borrow::Cow;

use crate::types::is_leaf;
use crate::{Result, Ty, Types, limits};

/// LLVM prefers a variable of more than so many bytes to be aligned to as many.
const LARGE_VARIABLE_BYTES: u64 = 16;

/// An index into [`Module::globals`](crate::Module::globals).
pub type GlobalId = u32;

pub struct Global<'s> {
    /// Without `@`, quotes or escapes. An unnamed global has its number.
    pub name: Cow<'s, [u8]>,
    pub is_unnamed: bool,
    pub linkage: Linkage,
    /// The address space of its address.
    pub space: u32,
    pub source: u32,
    /// Defined by a library input, and so wanted only if something uses it. Its linkage is `Internal`.
    pub from_library: bool,
    /// Its entries in `!nvvm.annotations`, in order. A node of integers gives one entry for each.
    pub annotations: Vec<(Cow<'s, str>, u64)>,
    pub definition: Definition,
}

pub enum Definition {
    Function(FunctionHeader),
    Variable(Variable),
    Alias(Alias),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linkage {
    External,
    ExternWeak,
    /// `internal` and `private`.
    Internal,
    /// `weak` and `linkonce`: another module's definition may differ and win.
    Weak,
    WeakOdr,
    /// As `WeakOdr`, but each module that uses it defines it, so one that no longer does may drop it.
    LinkOnceOdr,
    Common,
    AvailableExternally,
    Appending,
}

pub struct FunctionHeader {
    pub signature: Signature,
    /// Has the `ptx_kernel` convention, or a `kernel` annotation.
    pub is_kernel: bool,
    pub has_body: bool,
    /// Its input says that it is NVVM IR, which has no growing stack.
    pub is_nvvm: bool,
    /// The length of the body's text, or a like measure for bitcode.
    pub body_bytes: u32,
    /// An index into [`Module::attributes`](crate::Module::attributes).
    pub attributes: u32,
    /// The name of its `DISubprogram` is found through this debug handle; 0 if it has none.
    pub debug: u32,
}

/// The function attributes that can affect code.
#[derive(Clone, Default, Debug)]
pub struct Attributes<'s> {
    pub no_return: bool,
    pub no_inline: bool,
    /// `memory(none)` or `readnone`.
    pub no_memory: bool,
    /// It writes no memory: `memory(read)`, `readonly` and the like.
    pub read_only: bool,
    pub is_convergent: bool,
    /// `optnone`.
    pub no_optimize: bool,
    pub is_cold: bool,
    pub always_inline: bool,
    pub inline_hint: bool,
    /// `"key"="value"` pairs. Newer keyword spellings of them (`denormal_fpenv`) are given in this form too.
    pub strings: Vec<(Cow<'s, str>, Cow<'s, str>)>,
}

impl Attributes<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| name == key).map(|(_, value)| &**value)
    }
}

#[derive(Clone, PartialEq, Eq, Default, Debug)]
pub struct Signature {
    /// Its type is `VOID` if there is none.
    pub result: Param,
    pub params: Vec<Param>,
    pub is_variadic: bool,
}

/// A parameter, an argument or a result, with the attributes that can affect code.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Param {
    /// May be an aggregate.
    pub ty: Ty,
    pub extension: Extension,
    pub byval: Option<Ty>,
    /// What an operand of inline assembly points to, by `elementtype` or by its own type.
    pub element_type: Option<Ty>,
    /// `align N`, in bytes.
    pub align: Option<u32>,
    /// `alignstack(N)`, or what `!callalign` or an `align` annotation says.
    pub stack_align: Option<u32>,
    pub no_alias: bool,
    /// `readonly` or `readnone`.
    pub read_only: bool,
    /// `nocapture`, or `captures` with neither `provenance` nor `read_provenance`.
    pub no_capture: bool,
    /// `nonnull` or `dereferenceable`, with `noundef`.
    pub non_null: bool,
    /// By the `"nvvm.grid_constant"` attribute, or the annotation.
    pub grid_constant: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

pub struct Variable {
    pub ty: Ty,
    /// In bytes, if stated.
    pub align: Option<u64>,
    pub is_constant: bool,
    /// The host may set it before a launch, so its initialiser says nothing of its contents.
    pub is_externally_initialized: bool,
    pub is_thread_local: bool,
    pub section: Option<String>,
    /// The handle of its `!dbg` attachment, or 0.
    pub debug: u32,
    /// `None` for a declaration.
    pub initializer: Option<Initializer>,
}

/// A variable's first contents, as they lie in memory.
#[derive(Default, Debug)]
pub struct Initializer {
    /// Zeros at the end are left out. What is undefined is zero.
    pub bytes: Vec<u8>,
    /// By offset. The bytes under them are zero.
    pub relocations: Vec<Relocation>,
    /// The whole is `undef` or `poison`.
    pub is_undefined: bool,
}

#[derive(Debug)]
pub struct Relocation {
    pub offset: u64,
    /// In bytes.
    pub size: u8,
    pub address: Address,
}

/// A constant that is known only when the program is loaded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Address {
    pub global: GlobalId,
    pub addend: i64,
    /// The address space that it was cast to, or the global's own.
    pub space: u32,
}

pub struct Alias {
    /// Never another alias.
    pub target: Address,
}

impl<'s> Attributes<'s> {
    pub fn add_string(&mut self, entry: (Cow<'s, str>, Cow<'s, str>), at: u32) -> Result<()> {
        if self.strings.len() >= limits::STRING_ATTRIBUTES {
            refuse!(at, "a function may have {} string attributes", limits::STRING_ATTRIBUTES);
        }
        self.strings.push(entry);
        Ok(())
    }

    pub fn merge(&mut self, other: &Self, at: u32) -> Result<()> {
        self.no_return |= other.no_return;
        self.no_inline |= other.no_inline;
        self.no_memory |= other.no_memory;
        self.read_only |= other.read_only;
        self.is_convergent |= other.is_convergent;
        self.no_optimize |= other.no_optimize;
        self.is_cold |= other.is_cold;
        self.always_inline |= other.always_inline;
        self.inline_hint |= other.inline_hint;
        other.strings.iter().try_for_each(|entry| self.add_string(entry.clone(), at))
    }
}

impl Variable {
    /// In bytes. Where none is stated, LLVM's optimiser takes a definition to have its preferred alignment, and
    /// widens accesses to it.
    pub fn alignment(&self, types: &Types) -> u64 {
        match self.align {
            Some(stated) => stated,
            None if self.initializer.is_none() => types.align(self.ty),
            None if types.size(self.ty) > LARGE_VARIABLE_BYTES => types.align(self.ty).max(LARGE_VARIABLE_BYTES),
            None => types.preferred_align(self.ty),
        }
    }
}

impl Signature {
    /// `void (...)`, for an intrinsic whose calls alone give its type.
    pub fn unknown() -> Self {
        Signature { is_variadic: true, ..Signature::default() }
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.params.iter().chain([&self.result]).map(|param| param.ty)
    }
}

impl Param {
    /// Applies a number that holds an alignment in its low 16 bits, and above them 0 for the result or a
    /// parameter's place from 1.
    pub fn set_stack_align(result: &mut Param, params: &mut [Param], entry: u64) {
        let align = entry as u16;
        if let Some(param) = [result].into_iter().chain(params).nth(entry as usize >> 16)
            && align.is_power_of_two()
        {
            param.stack_align = Some(align.into());
        }
    }

    /// Refuses a type that can't be passed, and attributes that don't suit the type.
    pub fn check(&self, types: &Types, at: u32) -> Result<()> {
        if !is_leaf(self.ty) && self.ty != Ty::VOID {
            types.require_value(self.ty, at)?;
        }
        if self.extension != Extension::None && !self.ty.element().is_int() {
            refuse!(at, "`zeroext` and `signext` are for integers, not for `{}`", types.display(self.ty));
        }
        if self.byval.is_some() && !self.ty.is_pointer() {
            refuse!(at, "`byval` is for pointers, not for `{}`", types.display(self.ty));
        }
        self.byval.map_or(Ok(()), |ty| types.require_sized(ty, at))
    }
}

impl<'s> Global<'s> {
    pub fn new(name: Cow<'s, [u8]>, source: u32, definition: Definition) -> Self {
        let (linkage, annotations) = (Linkage::External, Vec::new());
        Global { name, is_unnamed: false, linkage, space: 0, source, from_library: false, annotations, definition }
    }

    /// Has a body or an initialiser, or is an alias.
    pub fn is_defined(&self) -> bool {
        match &self.definition {
            Definition::Function(header) => header.has_body,
            Definition::Variable(variable) => variable.initializer.is_some(),
            Definition::Alias(_) => true,
        }
    }

    /// Whether another module may define it otherwise, and win. Nothing may then be deduced from this definition.
    pub fn is_interposable(&self) -> bool {
        self.linkage == Linkage::Weak
    }

    /// Refuses a linkage or a signature that doesn't suit this kind of global.
    pub fn check(&self) -> Result<()> {
        let (name, at) = (self.name.escape_ascii(), self.source);
        let is_allowed = match self.linkage {
            Linkage::External => true,
            Linkage::ExternWeak => !self.is_defined(),
            Linkage::Common | Linkage::Appending => {
                matches!(self.definition, Definition::Variable(_)) && self.is_defined()
            }
            _ => self.is_defined(),
        };
        if !is_allowed {
            let kind = if self.is_defined() { "definition" } else { "declaration" };
            refuse!(at, "this {kind} of `@{name}` can't have this linkage");
        }
        if let Definition::Function(FunctionHeader { signature, has_body, .. }) = &self.definition {
            match self.name.starts_with(b"llvm.") {
                true if *has_body => refuse!(at, "`@{name}` can't have a body: names in `llvm.` are intrinsics"),
                false if signature.types().any(|ty| matches!(ty, Ty::METADATA | Ty::TOKEN)) => {
                    refuse!(at, "only an intrinsic can take or return `metadata` or `token`")
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl FunctionHeader {
    pub fn declaration(signature: Signature) -> Self {
        Self { signature, is_kernel: false, has_body: false, is_nvvm: false, body_bytes: 0, attributes: 0, debug: 0 }
    }
}
