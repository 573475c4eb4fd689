//! Runs folds and expansions from their bytecode. It makes the calls that generated code makes, in the same order.

use lowerdeck_ir::{Access, Flags, Span, Ty, Value};
use lowerdeck_runtime::Code;
use lowerdeck_runtime::legalize::{Legalizer, Values};

use super::LoadedRules;
use crate::bytecode::{Body, ExprId, Key, Match, Step};

impl Code for LoadedRules {
    fn fold(&self, op: u32, legalizer: &mut Legalizer, key: &Key, args: &[Value]) -> Option<Value> {
        self.set.operations[op as usize].folds.iter().find_map(|&fold| {
            let rule = &self.set.rules[fold as usize];
            let (key, locals) = self.match_pattern(rule.pattern, legalizer, key, args)?;
            let applies = [rule.guard, rule.when].iter().all(|&id| legalizer.evaluate(id, &key, &locals) != 0);
            applies.then(|| self.apply(fold, legalizer, &key, args, &locals))
        })
    }

    fn lower(&self, rule: u32, legalizer: &mut Legalizer, key: &Key, args: &[Value]) -> Option<Value> {
        Some(self.apply(rule, legalizer, key, args, args))
    }
}

impl LoadedRules {
    /// Gives the key with the types of the inner operations, and all values that the pattern names.
    fn match_pattern(&self, pattern: Span, legalizer: &Legalizer, key: &Key, args: &[Value]) -> Option<(Key, Values)> {
        let mut key = *key;
        let mut locals = Values::from_slice(args);
        for &test in &self.set.matches.items[pattern.range()] {
            match test {
                Match::Op { local, op } => locals.extend_from_slice(legalizer.operands_of(locals[local as usize], op)?),
                Match::Constant { local } if !legalizer.is_immediate(locals[local as usize]) => return None,
                Match::Same { local, other } if locals[local as usize] != locals[other as usize] => return None,
                Match::Constant { .. } | Match::Same { .. } => {}
                Match::Bind { local, variable } => key.types[variable as usize] = legalizer.ty(locals[local as usize]),
                Match::Swap { local } => locals.swap(local as usize, local as usize + 1),
            }
        }
        Some((key, locals))
    }

    fn apply(&self, rule: u32, legalizer: &mut Legalizer, key: &Key, args: &[Value], locals: &[Value]) -> Value {
        let body = self.set.rules[rule as usize].body;
        if let Body::Select(template) = body {
            return legalizer.select_template(rule, key, args, locals, &template);
        }
        legalizer.fire(rule);
        match body {
            Body::Expand { program, frame: size } => {
                let mut frame = locals.to_vec();
                frame.resize(size.into(), Value::NONE);
                let results = self.run(program, legalizer, key, &mut frame);
                legalizer.bundle(&results)
            }
            Body::Split => legalizer.split(key, args),
            Body::Defer(op) => legalizer.emit(&Key { op, ..*key }, args),
            Body::Call(routine) => legalizer.call_routine(routine, args),
            _ => unreachable!("operations have no other bodies"),
        }
    }

    fn listed(&self, list: Span, frame: &[Value]) -> Values {
        self.set.locals.items[list.range()].iter().map(|&local| frame[local as usize]).collect()
    }

    fn run(&self, program: u32, legalizer: &mut Legalizer, key: &Key, frame: &mut [Value]) -> Values {
        let program = self.set.programs[program as usize];
        for step in &self.set.steps[program.steps.range()] {
            let (to, results) = self.step(step, legalizer, key, frame);
            frame[to as usize..][..results.len()].copy_from_slice(&results);
        }
        self.listed(program.results, frame)
    }

    /// Gives the step's results, and the first local that they go to.
    fn step(&self, step: &Step, legalizer: &mut Legalizer, key: &Key, frame: &mut [Value]) -> (u16, Values) {
        let number = |id: ExprId| legalizer.evaluate(id, key, frame);
        let type_of = |id: ExprId| Ty(number(id) as u32);
        match *step {
            Step::Constant { to, ty, value } => {
                (to, Values::from_elem(legalizer.constant(type_of(ty), number(value)), 1))
            }
            Step::Float { to, ty, bits } => {
                (to, Values::from_elem(legalizer.float(type_of(ty), f64::from_bits(bits)), 1))
            }
            Step::Emit { to, op, types, access, keeps_flags, args } => {
                let flags = if keeps_flags { key.flags } else { Flags::empty() };
                let inner = Key { op, flags, access: Access(number(access) as u32), types: types.map(type_of) };
                let bundle = legalizer.emit(&inner, &self.listed(args, frame));
                let has_one_result = self.set.ops[op.index()].results.len == 1;
                (to, if has_one_result { Values::from_elem(bundle, 1) } else { legalizer.results(bundle) })
            }
            Step::When { to, condition, then, otherwise } => {
                let taken = if number(condition) != 0 { then } else { otherwise };
                (to, self.run(taken, legalizer, key, frame))
            }
            Step::If { to, condition, then, otherwise } => {
                let arm = |program, legalizer: &mut Legalizer| self.run(program, legalizer, key, &mut frame.to_vec());
                (to, legalizer.if_else(frame[condition as usize], &|l| arm(then, l), &|l| arm(otherwise, l)))
            }
            Step::Loop { to, initial, body } => {
                let open = legalizer.begin_loop(&self.listed(initial, frame));
                frame[to as usize..][..open.carried.len()].copy_from_slice(&open.carried);
                let results = self.run(body, legalizer, key, frame);
                legalizer.end_loop(open, results[0], &results[1..]);
                (to, Values::new())
            }
        }
    }
}
