//! The step from the [resolved form](crate::Form::Resolved) to the [lowered one](crate::Form::Lowered).

mod pointers;
mod switches;

use crate::{Analyses, Function, Operations, Result, Types};

/// A dense `switch` with `least_table_cases` cases becomes a jump table; with 0, none does.
pub fn lower(
    function: &mut Function,
    analyses: &mut Analyses,
    types: &Types,
    operations: &dyn Operations,
    least_table_cases: usize,
) -> Result<()> {
    pointers::erase_pointers(function, types, operations)?;
    switches::lower_switches(function, analyses, least_table_cases);
    Ok(())
}
