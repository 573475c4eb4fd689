//! What the code that lowerdeck's macro generates calls, and the loop that drives it. It knows no target.
//!
//! A [`Legalizer`] walks a function and hands each operation to the [`Code`] of some [`Rules`].
//! That code calls back to emit simpler operations and to select instructions, which fill a
//! [`Machine`](ir::machine::Machine).

pub mod interface;
mod job;
pub mod legalize;
pub mod tables;

use interface::LoadedTables;
pub use job::{Job, build_routine};
use legalize::Legalizer;
/// Generated code reaches the IR through this name, so that its crate needs one dependency.
pub use lowerdeck_ir as ir;
use lowerdeck_ir::Value;
use tables::{Key, SettingValues, Tables};

/// A rule set that can lower functions. The macro generates one, and the rule compiler can load one.
#[derive(Clone, Copy)]
pub struct Rules<'r> {
    pub tables: Tables<'r>,
    pub code: &'r dyn Code,
    /// The decision tables of loaded rules, which take the place of the generated ones.
    pub loaded: Option<&'r dyn LoadedTables>,
}

impl Rules<'_> {
    /// The same rules, with types held as on this target. A function is legalized and written with these.
    #[must_use]
    pub fn for_target(&self, settings: &SettingValues) -> Self {
        Rules { tables: self.tables.for_target(settings), ..*self }
    }
}

/// The functions of a rule set, by the numbers that its [`Tables`] give them. Each gives the operation's result, or
/// `None` if no rule of its own applies.
pub trait Code: Sync {
    fn fold(&self, function: u32, legalizer: &mut Legalizer, key: &Key, args: &[Value]) -> Option<Value>;

    fn lower(&self, function: u32, legalizer: &mut Legalizer, key: &Key, args: &[Value]) -> Option<Value>;
}
