//! What an editor wants of `.rules` text: its layout, and what its names stand for.

mod format;
mod names;
mod vocabulary;

pub use format::format;
pub use names::{Declaration, Meant, Names, Sort};
pub use vocabulary::{BUILT_IN_NAMES, KEYWORDS, PROPERTIES};

use lowerdeck_rule_compiler::Syntax;

type Pair<'t> = pest::iterators::Pair<'t, Syntax>;
