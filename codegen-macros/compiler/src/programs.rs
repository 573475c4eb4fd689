//! Looking through an expansion without running it.

use lowerdeck_runtime::tables::{ExprId, Step, Tables};

/// The steps of a program, and of the arms and loops inside it.
pub fn all_steps<'t>(tables: &Tables<'t>, program: u32) -> impl Iterator<Item = Step> + use<'t> {
    let (programs, steps) = (tables.programs, tables.steps);
    let of = move |program: u32| steps[programs[program as usize].steps.range()].iter().copied();
    let mut pending: Vec<_> = of(program).collect();
    std::iter::from_fn(move || {
        let step = pending.pop()?;
        match step {
            Step::When { then, otherwise, .. } | Step::If { then, otherwise, .. } => {
                pending.extend(of(then).chain(of(otherwise)));
            }
            Step::Loop { body, .. } => pending.extend(of(body)),
            _ => {}
        }
        Some(step)
    })
}

/// What the step itself evaluates while compiling.
pub fn step_expressions(step: Step) -> impl Iterator<Item = ExprId> {
    let ids = match step {
        Step::Constant { ty, value, .. } => vec![ty, value],
        Step::Float { ty, .. } => vec![ty],
        Step::Emit { types, access, .. } => types.into_iter().chain([access]).collect(),
        Step::When { condition, .. } => vec![condition],
        Step::If { .. } | Step::Loop { .. } => Vec::new(),
    };
    ids.into_iter()
}
