//! A compiler from LLVM IR to a machine of your own, with virtual registers.
//!
//! Write the machine's instructions as rules, and give them to [`rules!`]. Implement [`Target`] for what rules can't
//! say: the calling convention, the stack, and the text around functions and variables. Then [`compile`] reads,
//! optimises, legalizes, selects and prints a whole module, on several threads, with the code that lowerdeck uses for PTX.
//!
//! `docs/new-target.md` in lowerdeck's repository builds such a target. The items of this crate are kept from release
//! to release, apart from `internal`.

#![warn(missing_docs)]

mod builder;
mod function;
mod module;

use std::fmt;
use std::num::NonZeroUsize;

pub use builder::Builder;
/// A type of the IR. It displays as LLVM spells it.
pub use lowerdeck_ir::Ty as Type;
/// A register, a constant or a symbol of the function in hand.
pub use lowerdeck_ir::Value;
/// Checks a `.rules` file, named relative to the calling source file, and generates its legalizer and selector.
///
/// Each fault in the rules is a build error. It defines `RULES`, and `Settings` with a field for each `setting`.
pub use lowerdeck_macros::target_rules as rules;
/// The type of the `RULES` that [`rules!`] defines. It has nothing for a target to call.
pub use lowerdeck_runtime::Rules;
/// What `Settings::values` gives.
pub use lowerdeck_runtime::tables::SettingValues;
pub use module::compile;

/// For the code that [`rules!`] generates.
#[doc(hidden)]
pub mod internal {
    pub use lowerdeck_runtime as runtime;
}

/// What a machine's rules leave open.
///
/// Values cross calls in registers. A value that no one register holds has been taken apart, lowest part first, so each
/// [`Value`] and [`Type`] here is one register's. The bits above a narrow integer are garbage.
pub trait Target: Sync {
    /// The `RULES` that [`rules!`] has defined.
    fn rules(&self) -> &Rules<'_>;

    /// The value of each `setting`, from `Settings::values`. Rules with no settings need not give it.
    fn settings(&self) -> SettingValues {
        SettingValues::default()
    }

    /// As LLVM's `target datalayout`, such as `e-p:32:32`. It must be little-endian.
    fn data_layout(&self) -> &str;

    /// How the assembly names a function or a variable. `name` has only letters, digits, `_` and `.`.
    fn symbol(&self, name: &str) -> String {
        name.to_owned()
    }

    /// What stands before the number of a block, in its label.
    fn label_prefix(&self, function: &str) -> String {
        format!("{function}..")
    }

    /// At the start of a function: gives its parameters, one value for each type.
    fn parameters(&self, code: &mut Builder, types: &[Type]) -> Vec<Value>;

    /// Hands `values` to the caller. The rule for `leave` then prints the return itself.
    fn results(&self, code: &mut Builder, values: &[Value]);

    /// Calls a symbol, or an address in a register. Gives one value for each type in `results`.
    fn call(&self, code: &mut Builder, callee: Value, arguments: &[Value], results: &[Type]) -> Vec<Value>;

    /// Gives the address, of type `ty`, of this byte of the function's frame.
    fn frame_address(&self, code: &mut Builder, offset: u64, ty: Type) -> Value;

    /// Appends a function to the assembly.
    fn write_function(&self, function: &Function, out: &mut String);

    /// Appends a variable to the assembly. The variables come before the functions.
    fn write_variable(&self, variable: &Variable, out: &mut String);
}

/// A function that has been compiled.
#[derive(Debug)]
#[non_exhaustive]
pub struct Function {
    /// As [`Target::symbol`] has spelled it.
    pub symbol: String,
    /// Whether other modules can see it.
    pub is_exported: bool,
    /// The size of its frame, which holds its `alloca`s of a fixed size. It is a multiple of the alignment.
    pub frame_bytes: u64,
    /// The alignment that the frame needs, in bytes.
    pub frame_alignment: u64,
    /// For each register class, in the order of the rules: one more than the highest number that it uses, or 0.
    pub registers: Vec<u32>,
    /// Its labels and instructions, each on a line.
    pub body: String,
}

/// A variable that the module defines.
#[derive(Debug)]
#[non_exhaustive]
pub struct Variable<'v> {
    /// As [`Target::symbol`] has spelled it.
    pub symbol: String,
    /// Whether other modules can see it.
    pub is_exported: bool,
    /// Whether it is never written.
    pub is_constant: bool,
    /// The number of its address space.
    pub space: u32,
    /// In bytes.
    pub size: u64,
    /// In bytes.
    pub alignment: u64,
    /// Its first contents. The rest, up to its size, is zero.
    pub bytes: &'v [u8],
    /// The addresses in its first contents. The bytes under them are zero.
    pub addresses: Vec<Address>,
}

/// An address in a variable's first contents.
#[derive(Debug)]
#[non_exhaustive]
pub struct Address {
    /// Where it lies in the variable, in bytes.
    pub offset: u64,
    /// How many bytes it takes there.
    pub size: u8,
    /// What it points into.
    pub symbol: String,
    /// How many bytes further on it points.
    pub addend: i64,
}

/// How to compile. Start from the default, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// From 0 to 3, as for lowerdeck's `-O`; the default is 2. Level 0 also turns the rules' folds off.
    pub opt_level: u8,
    /// Export only these symbols, and compile only what they need.
    pub exports: Option<Vec<String>>,
    /// The most threads to use; by default, one for each core. Small modules start none.
    pub threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Options { opt_level: 2, exports: None, threads: None }
    }
}

/// What [`compile`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// The text of the variables and the functions.
    pub assembly: String,
    /// The rules that fired, each once: the index of its file in the `SOURCES` that [`rules!`] defines, and its line.
    pub rules_used: Vec<(usize, u32)>,
}

/// Why a module can't be compiled. It displays as `file:line:column: error: cause`, then the line with a mark.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// The cause.
    pub message: String,
    /// From 1; 0 in bitcode, which has no lines.
    pub line: u32,
    /// From 1, in characters; 0 in bitcode.
    pub column: u32,
    shown: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl std::error::Error for Error {}
