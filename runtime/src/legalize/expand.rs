//! Running an expansion, with the branches and loops that it asks for.

use smallvec::SmallVec;

use super::plans::{Note, NoteId, PlanId};
use super::{Legalizer, Locals, Room, Values};
use crate::ir::{Block, Inst, Op, Span, Ty, Value};
use crate::tables::Step;

/// An expansion that is under way.
struct Frame<'f> {
    plan: PlanId,
    locals: &'f mut [Value],
}

impl Frame<'_> {
    fn set(&mut self, first: u16, values: &[Value]) {
        self.locals[first as usize..][..values.len()].copy_from_slice(values);
    }
}

impl Legalizer<'_> {
    #[inline(never)]
    pub(super) fn expand(&mut self, program: u32, size: u16, plan: PlanId, note: NoteId, args: &[Value]) -> Value {
        let mut room = Room::<24>::new();
        let mut frame = Frame { plan, locals: room.take(size as usize) };
        frame.locals.iter_mut().zip(args).for_each(|(local, &arg)| *local = arg);
        let results = self.run(program, note, false, &mut frame);
        match self.tables.locals[results.range()] {
            [] => Value::NONE,
            [only] => frame.locals[only as usize],
            _ => self.bundle(&self.listed(results, &frame)),
        }
    }

    /// Runs the first or second program of the rule or step whose note is `owner`. Gives the list of its results.
    fn run(&mut self, program: u32, owner: NoteId, is_second: bool, frame: &mut Frame) -> Span {
        let program = self.tables.programs[program as usize];
        if program.steps.len > 0 {
            let notes = self.out.plans.program_notes(owner, is_second, program.steps.len);
            for (n, step) in self.tables.steps[program.steps.range()].iter().enumerate() {
                self.step(step, notes.after(n), frame);
            }
        }
        program.results
    }

    #[inline(never)]
    fn listed(&self, list: Span, frame: &Frame) -> Values {
        self.tables.locals[list.range()].iter().map(|&local| frame.locals[local as usize]).collect()
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, note: NoteId, frame: &mut Frame) {
        let known = match self.out.plans[note] {
            Note::Unknown | Note::Programs(_, None) => self.work_out(step, note, frame),
            known => known,
        };
        match (step, known) {
            (&Step::Constant { to, .. }, Note::Constant(ty, value)) => {
                frame.locals[to as usize] = self.constant(ty, value)
            }
            (&Step::Float { to, bits, .. }, Note::Constant(ty, _)) => frame.locals[to as usize] = self.float(ty, bits),
            (&Step::Emit { to, op, args, .. }, Note::Emit(plan)) => {
                let local = |n: u16| frame.locals[n as usize];
                let bundle = match self.tables.locals[args.range()] {
                    [a] => self.emit_planned(op, plan, &[local(a)]),
                    [a, b] => self.emit_planned(op, plan, &[local(a), local(b)]),
                    [a, b, c] => self.emit_planned(op, plan, &[local(a), local(b), local(c)]),
                    _ => self.emit_planned(op, plan, &self.listed(args, frame)),
                };
                match self.tables.op(op).results.len {
                    0 => {}
                    1 => frame.locals[to as usize] = bundle,
                    _ => frame.set(to, &self.results(bundle)),
                }
            }
            (&Step::When { to, then, otherwise, .. }, Note::Programs(_, Some(holds))) => {
                self.run_into(to, if holds { then } else { otherwise }, note, !holds, frame);
            }
            (&Step::If { to, condition, then, otherwise }, _) => match self.bits(frame.locals[condition as usize]) {
                Some(taken) => self.run_into(to, if taken != 0 { then } else { otherwise }, note, taken == 0, frame),
                None => {
                    let results = self.branch(frame.locals[condition as usize], [then, otherwise], note, frame);
                    frame.set(to, &results);
                }
            },
            (&Step::Loop { to, initial, body }, _) => self.repeat(to as usize, initial, body, note, frame),
            _ => unreachable!("each step gets a note of its own kind"),
        }
    }

    #[inline(always)]
    fn emit_planned(&mut self, op: Op, plan: PlanId, args: &[Value]) -> Value {
        if op.is_built_in() { self.built_in(op, self.out.plans[plan].key.types, args) } else { self.follow(plan, args) }
    }

    fn run_into(&mut self, to: u16, program: u32, owner: NoteId, is_second: bool, frame: &mut Frame) {
        let results = self.run(program, owner, is_second, frame);
        match self.tables.locals[results.range()] {
            [] => {}
            [only] => frame.locals[to as usize] = frame.locals[only as usize],
            _ => frame.set(to, &self.listed(results, frame)),
        }
    }

    /// Evaluates the step's expressions, and keeps the answer if it holds for any operands.
    #[inline(never)]
    fn work_out(&mut self, step: &Step, note: NoteId, frame: &Frame) -> Note {
        let (key, locals) = (self.out.plans[frame.plan].key, Locals::new(self.out, frame.locals));
        let env = self.target.env(&key, &locals);
        let (answer, varies) = match *step {
            Step::Constant { ty, value, .. } => (Note::Constant(env.ty(ty), env.eval(value)), locals.were_read()),
            Step::Float { ty, .. } => (Note::Constant(env.ty(ty), 0), locals.were_read()),
            Step::Emit { op, types, access, keeps_flags, .. } => {
                let inner = env.emitted(op, types, access, keeps_flags);
                let varies = locals.were_read();
                (Note::Emit(self.plan(&inner)), varies)
            }
            Step::When { condition, .. } => (Note::Programs([None; 2], Some(env.holds(condition))), locals.were_read()),
            Step::If { .. } | Step::Loop { .. } => return Note::Unknown,
        };
        if !varies {
            self.out.plans[note] = answer;
        }
        answer
    }

    pub(super) fn terminate(&mut self, inst: Inst, args: &[Value], targets: &[Block]) {
        let mut room = Room::<2>::new();
        let operands = room.take(args.len());
        operands.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = self.as_operand(arg));
        let terminator = self.out.function.push(self.block, inst.from(self.origin), operands);
        self.out.function.set_blocks(terminator, targets);
        self.out.roots.push(terminator);
    }

    #[inline(never)]
    fn branch(&mut self, condition: Value, arms: [u32; 2], note: NoteId, frame: &mut Frame) -> Values {
        let then = self.out.add_block_after(self.block);
        let otherwise = self.out.add_block_after(then);
        let after = self.out.add_block_after(otherwise);
        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[condition], &[then, otherwise]);
        let [(first_end, first), (second_end, second)] = [(then, arms[0]), (otherwise, arms[1])].map(|(block, arm)| {
            self.block = block;
            let results = self.run(arm, note, block == otherwise, frame);
            let results = self.listed(results, frame);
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

    #[inline(never)]
    fn repeat(&mut self, to: usize, initial: Span, body: u32, note: NoteId, frame: &mut Frame) {
        let (initial, before) = (self.listed(initial, frame), self.block);
        let head = self.out.add_block_after(before);
        self.terminate(Inst::new(Op::JUMP, Ty::VOID), &[], &[head]);
        self.block = head;
        let mut phis = SmallVec::<[Span; 4]>::new();
        for (n, &value) in initial.iter().enumerate() {
            let (carried, registers) = self.open_phi(self.ty(value));
            frame.locals[to + n] = carried;
            phis.push(registers);
        }
        let results = self.run(body, note, false, frame);
        let results = self.listed(results, frame);
        let after = self.out.add_block_after(self.block);

        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[results[0]], &[after, head]);
        for (n, registers) in phis.into_iter().enumerate() {
            self.close_phi(registers, &[initial[n], results[n + 1]], &[before, self.block]);
        }
        self.block = after;
    }

    /// Makes a phi for each register of the type. Gives the whole value, and the phis' numbers.
    pub(super) fn open_phi(&mut self, ty: Ty) -> (Value, Span) {
        if self.is_legal(ty) {
            let phi = self.out.function.push(self.block, Inst::new(Op::PHI, ty), &[]);
            return (phi, Span { start: phi.0, len: 1 });
        }
        let types = self.register_types(&[ty]);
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
