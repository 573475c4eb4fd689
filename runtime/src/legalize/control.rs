//! The branches and loops that expansions ask for.

use lowerdeck_ir::{Block, Inst, Op, Span, Ty, Value};
use smallvec::SmallVec;

use super::{Legalizer, Values};
use crate::tables::Key;

/// Emits one arm of a branch, and gives its results.
type Arm<'f> = &'f dyn Fn(&mut Legalizer) -> Values;

/// A loop whose body is being emitted.
pub struct Loop {
    /// The values that it carries, as the body sees them.
    pub carried: Values,
    initial: Values,
    phis: SmallVec<[Span; 4]>,
    preheader: Block,
    header: Block,
}

impl Legalizer<'_> {
    pub(super) fn terminate(&mut self, inst: Inst, args: &[Value], targets: &[Block]) {
        let mut changed = Values::new();
        let operands = match inst.op {
            Op::BRANCH if let Some(branch) = self.fold_branch(args[0], targets[0]) => {
                changed.extend_from_slice(self.out.function.args(branch));
                &changed[..]
            }
            _ => self.as_operands(args, &mut changed),
        };
        let terminator = self.out.function.push(self.block, inst.with_origin(self.origin), operands);
        self.out.function.set_blocks(terminator, targets);
        self.out.roots.push(terminator);
    }

    /// Gives the instruction that a fold of `goto_if` or `goto_unless` selects. It stands in no block, and the block's
    /// terminator takes over its operands.
    fn fold_branch(&mut self, condition: Value, taken: Block) -> Option<Value> {
        let falls_through = self.out.next_block[self.block.index()] == taken;
        let choices = if falls_through { [Op::GOTO_UNLESS, Op::GOTO_IF] } else { [Op::GOTO_IF, Op::GOTO_UNLESS] };
        let tables = self.tables;
        let op = choices.into_iter().filter(|&op| tables.op(op).folds.is_some()).find(|&op| {
            let (label, outer_rules) = (self.undef(Ty::VOID), self.trail.len());
            let folded = self.fold(tables.op(op), &Key::new(op, &[]), &[condition, label]);
            self.trail.truncate(outer_rules);
            folded.is_some()
        })?;
        let branch = self.out.function[self.block].pop().expect("the rule compiler demands that such a fold selects");
        self.out.folded_branches.insert(self.block, (op, branch));
        Some(branch)
    }

    /// Branches on an `i1`, and merges the arms' results. A constant condition emits only its own arm.
    pub fn if_else(&mut self, condition: Value, then: Arm, otherwise: Arm) -> Values {
        if let Some(taken) = self.bits(condition) {
            return if taken != 0 { then(self) } else { otherwise(self) };
        }
        let then_block = self.out.add_block_after(self.block);
        let else_block = self.out.add_block_after(then_block);
        let after = self.out.add_block_after(else_block);
        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[condition], &[then_block, else_block]);
        let [(then_end, first), (else_end, second)] =
            [(then_block, then), (else_block, otherwise)].map(|(block, arm)| {
                self.block = block;
                let results = arm(self);
                self.terminate(Inst::new(Op::JUMP, Ty::VOID), &[], &[after]);
                (self.block, results)
            });
        self.block = after;
        let merge = |(a, b): (Value, Value)| {
            let (merged, phis) = self.open_phi(self.ty(a));
            self.close_phi(phis, &[a, b], &[then_end, else_end]);
            merged
        };
        first.into_iter().zip(second).map(merge).collect()
    }

    /// Starts a loop whose body runs at least once.
    pub fn begin_loop(&mut self, initial: &[Value]) -> Loop {
        let preheader = self.block;
        let header = self.out.add_block_after(preheader);
        self.terminate(Inst::new(Op::JUMP, Ty::VOID), &[], &[header]);
        self.block = header;
        let (carried, phis) = initial.iter().map(|&value| self.open_phi(self.ty(value))).unzip();
        Loop { carried, initial: initial.into(), phis, preheader, header }
    }

    pub fn end_loop(&mut self, open: Loop, is_done: Value, next: &[Value]) {
        let after = self.out.add_block_after(self.block);
        self.terminate(Inst::new(Op::BRANCH, Ty::VOID), &[is_done], &[after, open.header]);
        for (n, phis) in open.phis.into_iter().enumerate() {
            self.close_phi(phis, &[open.initial[n], next[n]], &[open.preheader, self.block]);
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
