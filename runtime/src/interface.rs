//! What Rust was built to expect of a rule set, so that rules loaded later can be bound to it by name and type.

use crate::tables::{SettingValues, Text};

/// The macro generates one of these beside the structs and functions that it describes.
pub struct Interface {
    pub settings: &'static [Column],
    pub tables: &'static [TableSignature],
    /// Each address space's name, and its number in the IR.
    pub spaces: &'static [(&'static str, u32)],
}

pub struct TableSignature {
    pub name: &'static str,
    pub inputs: &'static [Column],
    pub outputs: &'static [Column],
}

/// A setting, or an input or an output of a table.
pub struct Column(pub &'static str, pub ColumnType);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Int,
    Bool,
    Type,
    Text,
    /// An address space, by its number in the IR.
    Space,
    /// An enumeration's name and its members.
    Enum(&'static str, &'static [&'static str]),
}

pub trait LoadedTables: Sync {
    /// Asks the table with this number in the [`Interface`], whose order all lists follow. `None` leaves the question
    /// to the generated table.
    fn ask(&self, table: usize, settings: &SettingValues, numbers: &[i64], texts: &[&[u8]]) -> Option<Answer<'_>>;
}

/// A row's outputs, with the texts apart from the others.
pub struct Answer<'r> {
    pub numbers: Vec<i64>,
    pub texts: Vec<Text>,
    pub row: RowName<'r>,
}

/// The row of a table that has answered.
#[derive(Clone, Copy, Debug)]
pub struct RowName<'r> {
    pub label: &'r str,
    pub line: u32,
}
