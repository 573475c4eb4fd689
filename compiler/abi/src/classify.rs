//! Asks the rules how each value of a signature is passed, and spells the answer in LLVM's terms.

use std::fmt;

use lowerdeck_ir::Ty;

use crate::rules::{Decision, Facts, Role};
use crate::types::{Entry, Kind};
use crate::{Error, Result, Type, Types};

/// A function as the source declares it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The symbol's name.
    pub name: String,
    /// None for `void`.
    pub result: Option<Type>,
    /// The fixed parameters.
    pub parameters: Vec<Parameter>,
    /// Whether `...` follows them.
    pub variadic: bool,
    /// Whether the host launches the function.
    pub kernel: bool,
}

/// A parameter as the source declares it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its type. An array or a function must have decayed to a pointer.
    pub ty: Type,
}

impl Signature {
    /// A device function with a fixed number of unnamed parameters.
    pub fn new(name: &str, result: Option<Type>, parameters: impl IntoIterator<Item = Type>) -> Self {
        let parameters = parameters.into_iter().map(|ty| Parameter { name: None, ty }).collect();
        Self { name: name.to_owned(), result, parameters, variadic: false, kernel: false }
    }

    /// A kernel with unnamed parameters.
    pub fn kernel(name: &str, parameters: impl IntoIterator<Item = Type>) -> Self {
        Self { kernel: true, ..Self::new(name, None, parameters) }
    }
}

/// The way in which a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Not at all.
    Ignore,
    /// As its own LLVM type.
    Direct,
    /// As its own LLVM type, with `signext` or `zeroext`.
    Extend,
    /// As the one scalar inside it.
    Unwrap,
    /// Its bytes, as integers.
    Coerce,
    /// As one parameter for each member of its LLVM struct, padding included.
    Expand,
    /// As a pointer to a copy that the call makes.
    ByVal,
    /// As a pointer to a copy that the caller makes.
    ByRef,
    /// Through a pointer that the caller passes before all arguments.
    Sret,
}

/// In lower case, as in the rules.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The row of a table that made a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The row's name, which gives the reason.
    pub name: &'static str,
    /// The file that holds it.
    pub file: &'static str,
    /// Its line there.
    pub line: u32,
}

/// How one argument or result is passed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Passing {
    /// The value's type in the source.
    pub ty: Type,
    /// The way in which it travels.
    pub class: Class,
    /// Why.
    pub rule: Rule,
    /// The LLVM types that carry it: none if it is ignored, several if it is expanded.
    pub llvm_types: Vec<String>,
    /// The LLVM attributes that go with them, as `signext` or `byval(%struct.s) align 4`; often empty.
    pub llvm_attributes: String,
    /// The registers that are left after it. None where the target counts none, as for any kernel.
    pub registers_left: Option<u64>,
}

/// A classified function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The symbol's name.
    pub name: String,
    /// LLVM's name for the calling convention, unless it is the default.
    pub convention: Option<String>,
    /// None for `void`.
    pub result: Option<Passing>,
    /// One for each parameter of the signature.
    pub arguments: Vec<Passing>,
    /// Whether `...` follows them.
    pub variadic: bool,
}

impl Types {
    /// Decides how the result and each argument of `signature` are passed.
    pub fn classify(&self, signature: &Signature) -> Result<Function> {
        let Signature { name, result, parameters, variadic, kernel } = signature;
        if name.is_empty() || name.contains('\0') || name.starts_with("llvm.") {
            return Err(Error::new(format!("{name:?} can't be the name of a function")));
        }
        if *kernel && (result.is_some() || *variadic) {
            return Err(Error::new("a kernel must return `void` and take a fixed number of arguments"));
        }
        let model = self.rules.model();
        let budget = Some(model.budget).filter(|&budget| budget > 0 && !kernel);
        let role = if *kernel { Role::KernelArgument } else { Role::Argument };
        let mut left = budget;
        Ok(Function {
            name: name.clone(),
            convention: kernel.then_some(model.kernel_convention),
            result: result.map(|ty| self.pass(ty, Role::Result, &mut budget.clone())).transpose()?,
            arguments: parameters.iter().map(|each| self.pass(each.ty, role, &mut left)).collect::<Result<_>>()?,
            variadic: *variadic,
        })
    }

    fn pass(&self, ty: Type, role: Role, left: &mut Option<i64>) -> Result<Passing> {
        let declared = self.canonical(ty)?;
        if let Kind::Array { .. } = declared.kind {
            return Err(Error::new("an array can't be passed or returned; use a pointer, or a struct around it"));
        }
        let member = declared.traits.stands_for.filter(|_| self.rules.sees_through_unions(role));
        let value = member.map_or(Ok(declared), |member| self.entry(member))?;
        let (bits, signed) = match value.kind {
            Kind::Integer { bits, signed } => (bits.into(), signed),
            _ => (value.layout.size as i64 * 8, false),
        };
        let (shape, cost) = (value.traits.shape, value.traits.cost);
        let facts = Facts { role, shape, transparent: member.is_some(), bits, cost, spare: left.unwrap_or(0) - cost };
        let Decision { class, part, parts, space, charge, rule } = self.rules.decide(&facts);
        *left = left.map(|left| left - charge.min(left));

        let llvm_types = match class {
            Class::Ignore => Vec::new(),
            Class::Direct | Class::Extend => vec![in_register(value)],
            Class::Unwrap => vec![in_register(value.traits.element.map_or(Ok(value), |element| self.entry(element))?)],
            Class::Coerce if parts == 1 => vec![part.to_string()],
            Class::Coerce => vec![format!("[{parts} x {part}]")],
            Class::Expand => match &declared.body {
                Some(body) => body.members.iter().map(|member| member.text.to_string()).collect(),
                None => vec![in_register(declared)],
            },
            Class::ByVal | Class::ByRef | Class::Sret => vec![Ty::pointer(space as u32).to_string()],
        };
        let llvm_attributes = match class {
            Class::Extend => if signed { "signext" } else { "zeroext" }.to_owned(),
            Class::ByVal | Class::ByRef | Class::Sret => {
                format!("{class}({}) align {}", declared.memory.text, value.layout.align)
            }
            _ => String::new(),
        };
        Ok(Passing { ty, class, rule, llvm_types, llvm_attributes, registers_left: left.map(|left| left as u64) })
    }
}

fn in_register(entry: &Entry) -> String {
    entry.register.map_or_else(|| entry.memory.text.to_string(), |ty| ty.to_string())
}
