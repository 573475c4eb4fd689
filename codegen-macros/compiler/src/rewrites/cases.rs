//! Lists the types on which a rewrite applies, and checks that its replacement is well typed on each.

use lowerdeck_ir::Ty;

use super::{Form, Number, Replacement, Rewrite, Signature, Type, float_bits};
use crate::problem::Result;

/// A rule with more combinations of types than this would take too long to check.
const MAX_CASES: usize = 1 << 16;

/// A type for each value of the pattern.
pub type Case = Vec<Ty>;

impl Signature {
    fn accepts(&self, operands: &[Ty], result: Ty) -> bool {
        let slots = || self.params.iter().zip(operands).chain([(&self.result, &result)]);
        let mut variables = vec![Ty::VOID; self.variables.len()];
        for (slot, &ty) in slots() {
            if let Type::Of(n) = *slot {
                variables[n] = ty;
            }
        }
        slots().all(|(slot, &ty)| slot.among(&variables) == ty)
            && self.variables.iter().zip(&variables).all(|(set, &ty)| set.contains(ty))
            && self.guard.given(&variables) == Some(1)
    }
}

impl Rewrite {
    fn first_of_each_type(&self) -> impl Iterator<Item = usize> {
        (0..self.pattern.len()).filter(|&value| self.pattern[value].typed_as == value)
    }

    /// Every choice of types that the pattern can match and that the guard may allow.
    pub fn cases(&self) -> Vec<Case> {
        let mut cases = vec![vec![Ty::VOID; self.pattern.len()]];
        for first in self.first_of_each_type() {
            let with = |case: &Case, ty: Ty| -> Case {
                let each = self.pattern.iter().zip(case);
                each.map(|(value, &known)| if value.typed_as == first { ty } else { known }).collect()
            };
            let members: Vec<_> = self.pattern[first].types.members().collect();
            cases = cases.iter().flat_map(|case| members.iter().map(move |&ty| with(case, ty))).collect();
        }
        cases.retain(|case| self.guard.given(case) != Some(0) && self.is_well_typed(case));
        cases
    }

    fn is_well_typed(&self, case: &Case) -> bool {
        self.pattern.iter().zip(case).all(|(value, &ty)| match &value.form {
            Form::Operation { signature, operands, .. } => {
                signature.accepts(&operands.iter().map(|&operand| case[operand]).collect::<Vec<_>>(), ty)
            }
            _ => true,
        })
    }

    /// As in `x: i8, k: i32 -> i32`.
    pub fn spell_case(&self, case: &Case) -> String {
        let operands = self.pattern.iter().zip(case).filter_map(|(value, ty)| match &value.form {
            Form::Operand { name, .. } => Some(format!("{name}: {ty:#}")),
            _ => None,
        });
        format!("{} -> {:#}", operands.collect::<Vec<_>>().join(", "), case[0]).trim_start().into()
    }
}

/// Gives the cases.
pub(super) fn check(rewrite: &Rewrite) -> Result<Vec<Case>> {
    let counts = rewrite.first_of_each_type().map(|first| rewrite.pattern[first].types.members().count());
    if counts.fold(1, usize::saturating_mul) > MAX_CASES {
        return Err(rewrite.at.problem(format!("this rewrite has more than {MAX_CASES} combinations of types")));
    }
    let cases = rewrite.cases();
    if cases.is_empty() {
        return Err(rewrite.at.problem(format!("no types fit `{}`", rewrite.spell(0))));
    }
    for case in &cases {
        for (value, &ty) in rewrite.pattern.iter().zip(case) {
            if let Form::Float(number) = value.form {
                expect_exact(rewrite, number, ty)?;
            }
        }
        expect(rewrite, &rewrite.replacement, case[0], case)?;
    }
    Ok(cases)
}

fn expect_exact(rewrite: &Rewrite, number: f64, ty: Ty) -> Result<()> {
    let problem = || rewrite.at.problem(format!("{number:?} is no exact and normal {ty:#}"));
    float_bits(number, ty).map(drop).ok_or_else(problem)
}

fn expect(rewrite: &Rewrite, replacement: &Replacement, wanted: Ty, case: &Case) -> Result<()> {
    let found = type_of(rewrite, replacement, case)?;
    if found != wanted {
        let message = format!("for {}, this rewrite gives {found:#} in place of {wanted:#}", rewrite.spell_case(case));
        return Err(rewrite.at.problem(message));
    }
    Ok(())
}

fn type_of(rewrite: &Rewrite, replacement: &Replacement, case: &Case) -> Result<Ty> {
    Ok(match replacement {
        Replacement::Operand(value) => case[*value],
        Replacement::Undef(ty) => ty.among(case),
        Replacement::Int(Number::Int(0), ty) if ty.among(case).is_pointer() => ty.among(case),
        Replacement::Int(_, ty) if ty.among(case).word_bits().is_none() => {
            let message =
                format!("for {}, this rewrite gives an integer as {:#}", rewrite.spell_case(case), ty.among(case));
            return Err(rewrite.at.problem(message));
        }
        Replacement::Int(_, ty) => ty.among(case),
        Replacement::Float(number, ty) => {
            expect_exact(rewrite, *number, ty.among(case))?;
            ty.among(case)
        }
        Replacement::If(condition, arms) => match condition.given(case) {
            Some(truth) => type_of(rewrite, &arms[usize::from(truth == 0)], case)?,
            None => {
                let first = type_of(rewrite, &arms[0], case)?;
                expect(rewrite, &arms[1], first, case)?;
                first
            }
        },
        Replacement::Operation(emitted) => {
            let operands = emitted.operands.iter().map(|operand| type_of(rewrite, operand, case));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            let result = emitted.ty.among(case);
            if !emitted.signature.accepts(&operands, result) {
                let operands: Vec<_> = operands.iter().map(|ty| format!("{ty:#}")).collect();
                let call = format!("{}({}) -> {result:#}", emitted.signature.name, operands.join(", "));
                return Err(emitted.at.problem(format!("for {}, {call} is ill typed", rewrite.spell_case(case))));
            }
            result
        }
    })
}
