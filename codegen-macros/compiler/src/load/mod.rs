//! Rules that run with no Rust build, in place of those that a program was built with.
//!
//! Their settings, tables, columns and members are bound to the program's [`Interface`] by name and type, so their
//! order means nothing. What they lack comes from the built-in rules, and what the program doesn't read is ignored.

mod interpret;
mod settings;
mod tables;

use lowerdeck_runtime::Rules;
use lowerdeck_runtime::interface::{ColumnType, Interface};

use crate::build::SPACE;
use crate::{Kind, Problem, RuleSet};
use tables::BoundTable;

pub struct LoadedRules {
    set: RuleSet,
    /// One for each table of the interface, if these rules have it.
    tables: Vec<Option<BoundTable>>,
}

impl LoadedRules {
    pub fn bind(mut set: RuleSet, interface: &Interface) -> Result<Self, Vec<Problem>> {
        let mut problems = Vec::new();
        for (n, name) in set.enumerations[SPACE].members.iter().enumerate() {
            let expected = interface.spaces.iter().find(|space| space.0 == name && space.1 != set.spaces[n]);
            if let Some((_, number)) = expected {
                let message = format!("the program was built with `space {name} = {number}`");
                problems.push(*set.space_places[n].problem(message));
            }
        }
        let mut tables = Vec::new();
        for signature in interface.tables {
            match BoundTable::new(&set, signature) {
                Ok(table) => tables.push(table),
                Err(problem) => problems.push(*problem),
            }
        }
        settings::renumber(&mut set, interface, &mut problems);
        if problems.is_empty() { Ok(LoadedRules { set, tables }) } else { Err(problems) }
    }

    pub fn set(&self) -> &RuleSet {
        &self.set
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules { tables: self.set.bytecode().tables, code: self, loaded: Some(self) }
    }
}

/// Says how the rules' kind differs from the program's type, if it does.
fn mismatch(set: &RuleSet, kind: Kind, expected: ColumnType) -> Option<String> {
    let expected = match expected {
        ColumnType::Int => "int",
        ColumnType::Bool => "bool",
        ColumnType::Type => "type",
        ColumnType::Text => "text",
        ColumnType::Space => "Space",
        ColumnType::Enum(name, _) => name,
    };
    let found = match kind {
        Kind::Int => "int",
        Kind::Bool => "bool",
        Kind::Type => "type",
        Kind::Text => "text",
        Kind::Enum(n) => &set.enumerations[n].name,
    };
    (found != expected).then(|| format!("is `{found}` here, but the program was built for `{expected}`"))
}
