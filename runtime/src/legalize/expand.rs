//! Running an expansion, with the branches and loops that it asks for.

use smallvec::SmallVec;

use super::{Legalizer, Locals, Values};
use crate::ir::{Access, Block, Flags, Inst, Op, Span, Ty, Value};
use crate::tables::{ExprId, Key, Step};

type Frame = SmallVec<[Value; 24]>;

impl Legalizer<'_> {
    pub(super) fn expand(&mut self, program: u32, size: u16, key: &Key, args: &[Value]) -> Value {
        let mut frame = Frame::from_elem(Value::NONE, size as usize);
        frame[..args.len()].copy_from_slice(args);
        let results = self.run(program, key, &mut frame);
        self.bundle(&results)
    }

    fn run(&mut self, program: u32, key: &Key, frame: &mut Frame) -> Values {
        let program = self.tables.programs[program as usize];
        for step in &self.tables.steps[program.steps.range()] {
            self.step(step, key, frame);
        }
        self.listed(program.results, frame)
    }

    #[inline]
    fn listed(&self, list: Span, frame: &Frame) -> Values {
        let mut values = Values::new();
        self.tables.locals[list.range()].iter().for_each(|&local| values.push(frame[local as usize]));
        values
    }

    fn step(&mut self, step: &Step, key: &Key, frame: &mut Frame) {
        let locals = Locals(self.out, frame);
        let env = self.target.env(key, &locals);
        let (to, results) = match *step {
            Step::Constant { to, ty, value } => return frame[to as usize] = self.constant(env.ty(ty), env.eval(value)),
            Step::Float { to, ty, bits } => return frame[to as usize] = self.float(env.ty(ty), bits),
            Step::Emit { to, op, types, access, keeps_flags, args } => {
                let inner = Key {
                    op,
                    flags: if keeps_flags { key.flags } else { Flags::empty() },
                    access: Access(env.eval(access) as u32),
                    types: types.map(|ty| if ty == ExprId::FALSE { Ty::VOID } else { env.ty(ty) }),
                };
                let bundle = self.emit(&inner, &self.listed(args, frame));
                if self.tables.op(op).results.len == 1 {
                    return frame[to as usize] = bundle;
                }
                (to, self.results(bundle))
            }
            Step::When { to, condition, then, otherwise } => {
                (to, self.run(if env.holds(condition) { then } else { otherwise }, key, frame))
            }
            Step::If { to, condition, then, otherwise } => match self.bits(frame[condition as usize]) {
                Some(taken) => (to, self.run(if taken != 0 { then } else { otherwise }, key, frame)),
                None => (to, self.branch(frame[condition as usize], [then, otherwise], key, frame)),
            },
            Step::Loop { to, initial, body } => return self.repeat(to as usize, initial, body, key, frame),
        };
        frame[to as usize..][..results.len()].copy_from_slice(&results);
    }

    pub(super) fn terminate(&mut self, inst: Inst, args: &[Value], targets: &[Block]) {
        let args: Values = args.iter().map(|&arg| self.as_operand(arg)).collect();
        let terminator = self.out.function.push(self.block, inst.from(self.origin), &args);
        self.out.function.set_blocks(terminator, targets);
    }

    fn branch(&mut self, condition: Value, arms: [u32; 2], key: &Key, frame: &mut Frame) -> Values {
        let then = self.out.add_block_after(self.block);
        let otherwise = self.out.add_block_after(then);
        let after = self.out.add_block_after(otherwise);
        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[condition], &[then, otherwise]);
        let [(first_end, first), (second_end, second)] = [(then, arms[0]), (otherwise, arms[1])].map(|(block, arm)| {
            self.block = block;
            let results = self.run(arm, key, frame);
            self.terminate(Inst::new(Op::JUMP, Ty::VOID), &[], &[after]);
            (self.block, results)
        });
        self.block = after;
        let mut merge = |(a, b): (Value, Value)| {
            let (merged, phis) = self.open_phi(self.ty(a));
            self.close_phi(phis, &[a, b], &[first_end, second_end]);
            merged
        };
        first.into_iter().zip(second).map(&mut merge).collect()
    }

    fn repeat(&mut self, to: usize, initial: Span, body: u32, key: &Key, frame: &mut Frame) {
        let (initial, before) = (self.listed(initial, frame), self.block);
        let head = self.out.add_block_after(before);
        self.terminate(Inst::new(Op::JUMP, Ty::VOID), &[], &[head]);
        self.block = head;
        let mut phis = SmallVec::<[Span; 4]>::new();
        for (n, &value) in initial.iter().enumerate() {
            let (carried, registers) = self.open_phi(self.ty(value));
            frame[to + n] = carried;
            phis.push(registers);
        }
        let results = self.run(body, key, frame);
        let after = self.out.add_block_after(self.block);

        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[results[0]], &[after, head]);
        for (n, registers) in phis.into_iter().enumerate() {
            self.close_phi(registers, &[initial[n], results[n + 1]], &[before, self.block]);
        }
        self.block = after;
    }

    /// Makes a phi for each register of the type. Gives the whole value, and the phis' numbers.
    pub(super) fn open_phi(&mut self, ty: Ty) -> (Value, Span) {
        let mut types = SmallVec::new();
        self.register_types(ty, &mut types);
        let phis = Span { start: self.out.function.value_count() as u32, len: types.len() as u32 };
        for ty in types {
            self.out.function.push(self.block, Inst::new(Op::PHI, ty), &[]);
        }
        (self.assemble(ty, &mut (phis.start..).map(Value)), phis)
    }

    pub(super) fn close_phi(&mut self, phis: Span, incoming: &[Value], from: &[Block]) {
        let mut registers = Values::new();
        incoming.iter().for_each(|&value| self.flatten(value, &mut registers));
        for n in 0..phis.len as usize {
            let phi = Value(phis.start).result(n);
            let args: Values = registers[n..].iter().step_by(phis.len as usize).copied().collect();
            self.out.function.set_args(phi, &args);
            self.out.function.set_blocks(phi, from);
        }
    }
}
