//! Finding the rule for an operation, or the row of a decision table.

use super::{Body, Bytecode, Evaluator, Key, MAX_SETTINGS, Op, Operands, Output, SettingValues};

/// A rule set with a value for each of its settings.
#[derive(Clone, Copy)]
pub struct Target<'t> {
    pub tables: &'t Bytecode<'t>,
    pub settings: SettingValues,
}

/// The row of a decision table that applies.
pub struct Decision<'d> {
    target: &'d Target<'d>,
    inputs: &'d [i64],
    pub rule: u32,
}

impl<'t> Target<'t> {
    pub fn new(tables: &'t Bytecode<'t>) -> Self {
        Target { tables, settings: [0; MAX_SETTINGS] }
    }

    #[inline]
    pub fn env<'e>(&'e self, key: &'e Key, operands: &'e dyn Operands) -> Evaluator<'e> {
        let Key { flags, access, ref types, .. } = *key;
        Evaluator { tables: self.tables, types, access, flags, settings: &self.settings, operands }
    }

    /// The total rule that wins.
    pub fn rule_for(&self, key: &Key, operands: &dyn Operands) -> Option<u32> {
        let env = self.env(key, operands);
        let applies = |&rule: &u32| {
            let rule = &self.tables.rules[rule as usize];
            env.holds(rule.guard) && env.holds(rule.when)
        };
        self.tables.operations[key.op.index()].rules.iter().copied().find(applies)
    }

    /// Whether the rule's condition on the target holds.
    pub fn allows(&self, rule: u32) -> bool {
        self.env(&Key::new(Op::UNDEF, &[]), &()).holds(self.tables.rules[rule as usize].when)
    }

    /// Looks `inputs` up in a decision table. Text inputs are not among them.
    pub fn decide<'d>(&'d self, table: Op, inputs: &'d [i64]) -> Decision<'d> {
        let rule = self.rule_for(&Key::new(table, &[]), &inputs).expect("the checker has found the table total");
        Decision { target: self, inputs, rule }
    }
}

impl Decision<'_> {
    /// Gives output number `n`, or 0 if that is text.
    pub fn value(&self, n: usize) -> i64 {
        let tables = self.target.tables;
        let Body::Row(outputs) = tables.rules[self.rule as usize].body else { unreachable!("tables have only rows") };
        match tables.outputs[outputs.range()][n] {
            Output::Value(id) => self.target.env(&Key::new(Op::UNDEF, &[]), &self.inputs).eval(id),
            Output::Text(_) => 0,
        }
    }
}
