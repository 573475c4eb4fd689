//! Pulls the constant parts of an address out to its end, where they cost nothing. Addresses that differ only by a
//! constant then share the rest, which common subexpression elimination (CSE) in the same walk merges.
//!
//! At level 1 this is the only pass that merges instructions or drops dead ones. It leaves the blocks as they were.
//!
//! ```text
//! %j = add nsw %i, 1
//! %p = ptradd %a, 4 * sext %j     =>     %p = ptradd (ptradd %a, 4 * sext %i), 4
//! ```

use lowerdeck_ir::{
    Body, CallSite, Dominators, Editor, Field, Function, InlineAsm, Inst, Op, OperandKind, Result, Traits, Ty, Types,
    Value, Values, edit,
};
use smallvec::SmallVec;

use super::simplify::numbering::{Site, ValueTable};
use crate::analysis::effects::{Effects, Oracle};
use crate::analysis::linear::{Shape, Widening, shape};
use crate::work::Work;

const DEPTH: u32 = 8;

/// An address less its constant part, as a program for a stack machine.
///
/// It is read whole before any of it is emitted. Emitting may merge two instructions and so drop a flag, after which a
/// second reading would open other operations than the first.
type Steps = SmallVec<[Step; 8]>;

#[derive(Clone, Copy)]
enum Step {
    Term(Value, Widening),
    Add,
    Subtract,
    Negate,
    Scale(i64),
    Retype(Ty),
}

struct Splitter<'w, 's> {
    oracle: Oracle<'w, 's>,
    types: &'w Types,
    dominators: &'w Dominators,
    calls: &'w [CallSite],
    asms: &'w [InlineAsm],
    table: &'w mut ValueTable,
    /// The values that have been read, and found to have no constant part.
    is_plain: Vec<bool>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let Body { function, calls, asms, .. } = &mut *work.body;
    let (cfg, dominators) = work.analyses.dominators(function);
    let table = &mut work.buffers.simplify.table;
    table.reset(function.value_count());
    let is_plain = vec![false; function.value_count()];
    let mut splitter =
        Splitter { oracle: work.oracle, types: work.context.types(), dominators, calls, asms, table, is_plain };
    let mut preorder = Vec::new();
    dominators.preorder(cfg, &mut preorder);
    edit(function, preorder.into_iter(), |editor, value| {
        editor.function.resolve_args(value);
        splitter.split_addresses(editor, value);
        match splitter.merge(editor, value) {
            same if same == value => editor.keep(value),
            other => editor.function.replace(value, other),
        }
    });
    function.resolve_aliases();
    work.buffers.liveness.sweep(work.oracle, function);
    Ok(true)
}

impl Splitter<'_, '_> {
    /// Gives an earlier value that equals this one, or else this one.
    #[inline]
    fn merge(&mut self, editor: &mut Editor, value: Value) -> Value {
        let function = &mut *editor.function;
        let inst = function[value];
        let is_mergeable = match inst.op {
            Op::PHI => {
                let mut others = function.args(value).iter().filter(|&&arg| arg != value);
                return others.next().filter(|first| others.all(|other| other == *first)).copied().unwrap_or(value);
            }
            Op::LOAD => inst.access().get(Field::INVARIANT) == 1 && inst.access().is_plain(),
            op => op != Op::ALLOCA && (self.oracle.effects(function, value) - Effects::CONVERGENT).is_empty(),
        };
        if !is_mergeable || function.result_count(value) != 1 {
            return value;
        }
        let site = Site { block: editor.block, dominators: self.dominators, calls: self.calls, asms: self.asms };
        let Some(earlier) = self.table.find_or_insert(function, site, value) else { return value };
        function[earlier].flags &= inst.flags;
        earlier
    }

    fn make(&mut self, editor: &mut Editor, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = editor.function.make(Inst::new(op, ty).with_origin(editor.origin), args);
        let same = self.merge(editor, value);
        if same == value {
            editor.keep(value);
        }
        same
    }

    /// Splits each operand of the instruction that is an address, or may be one.
    #[inline]
    fn split_addresses(&mut self, editor: &mut Editor, value: Value) {
        let Inst { op, args, .. } = editor.function[value];
        if !op.is(Traits::ACCESS) && op != Op::ASM {
            return;
        }
        let context = self.oracle.context;
        for n in 0..args.len as usize {
            let operand = editor.function.arg(value, n);
            let Inst { op: source, ty, .. } = editor.function[operand];
            let is_address = match op {
                _ if ty.is_vector() || !matches!(source, Op::PTRADD | Op::INTTOPTR | Op::PTRTOINT) => false,
                Op::ASM => true,
                _ => {
                    op.has_rules()
                        && !matches!(
                            context.operations.operand(op, n),
                            Some(OperandKind::Value | OperandKind::Immediate) | None
                        )
                }
            };
            if is_address {
                // The rules may reach a volatile place through its generic address, all of whose bits count.
                let is_small = op.address_operands().len() == 1
                    && editor.function[value].access().get(Field::VOLATILE) == 0
                    && ty.space().is_some_and(|space| context.memory.small.contains(&space));
                let widening = if is_small { Widening::NoneInSmallSpace } else { Widening::None };
                editor.function.args_mut(value)[n] = self.split_address(editor, operand, widening);
            }
        }
    }

    fn split_address(&mut self, editor: &mut Editor, address: Value, widening: Widening) -> Value {
        let ty = editor.ty(address);
        let integer = self.types.erase_pointers(ty);
        let mut steps = Steps::new();
        let offset = integer.signed(self.read(editor.function, address, widening, DEPTH, &mut steps) as u64);
        if offset == 0 || i32::try_from(offset).is_err() {
            return address;
        }
        let Some(base) = self.emit_steps(editor, &steps, integer) else { return address };
        let offset = editor.function.constant(integer, offset as u64);
        // Most addresses have this form already, and `make` would leave a dead twin of each.
        if editor.function[address].op == Op::PTRADD && editor.function.args(address) == [base, offset] {
            return address;
        }
        self.make(editor, if ty.is_pointer() { Op::PTRADD } else { Op::ADD }, ty, &[base, offset])
    }

    /// Gives the value's constant part, and appends the steps that make the rest, if there is any.
    fn read(&mut self, function: &Function, value: Value, widening: Widening, depth: u32, steps: &mut Steps) -> i64 {
        let start = steps.len();
        let shape = match shape(function, self.types, value, widening) {
            Shape::Constant(constant) => return constant,
            _ if depth == 0 || self.is_plain.get(value.index()) == Some(&true) => Shape::Opaque,
            shape => shape,
        };
        let constant = match shape {
            Shape::Sum(a, b) | Shape::Difference(a, b) => {
                let is_sum = matches!(shape, Shape::Sum(..));
                let first = self.read(function, a, widening, depth - 1, steps);
                let middle = steps.len();
                let second = self.read(function, b, widening, depth - 1, steps);
                match (middle > start, steps.len() > middle) {
                    (true, true) => steps.push(if is_sum { Step::Add } else { Step::Subtract }),
                    (false, true) if !is_sum => steps.push(Step::Negate),
                    _ => {}
                }
                if is_sum { first.wrapping_add(second) } else { first.wrapping_sub(second) }
            }
            Shape::Scaled(a, by) => {
                let constant = self.read(function, a, widening, depth - 1, steps);
                if steps.len() > start {
                    steps.push(Step::Scale(by));
                }
                constant.wrapping_mul(by)
            }
            Shape::Widened(a, inner) => self.read(function, a, inner, depth - 1, steps),
            Shape::Retyped(a) => {
                let constant = self.read(function, a, widening, depth - 1, steps);
                steps.push(Step::Retype(function[value].ty));
                // An address that is all constant has no base to keep.
                if steps.len() > start + 1 { constant } else { 0 }
            }
            Shape::Constant(_) | Shape::Opaque => 0,
        };
        if constant == 0 {
            steps.truncate(start);
            steps.push(Step::Term(value, widening));
            // Reading a pointer again would find the same, and addresses share their bases.
            if depth + 2 >= DEPTH
                && function[value].ty.is_pointer()
                && let Some(known) = self.is_plain.get_mut(value.index())
            {
                *known = true;
            }
        }
        constant
    }

    fn emit_steps(&mut self, editor: &mut Editor, steps: &[Step], integer: Ty) -> Option<Value> {
        let mut stack = Values::new();
        for &step in steps {
            let result = match step {
                Step::Term(value, Widening::None | Widening::NoneInSmallSpace) => value,
                Step::Term(value, Widening::Unsigned) => self.make(editor, Op::ZEXT, integer, &[value]),
                Step::Term(value, _) => self.make(editor, Op::SEXT, integer, &[value]),
                Step::Add | Step::Subtract => {
                    let second = stack.pop()?;
                    let first = stack.pop()?;
                    let ty = editor.ty(first);
                    let sum = if ty.is_pointer() { Op::PTRADD } else { Op::ADD };
                    self.make(editor, if let Step::Add = step { sum } else { Op::SUB }, ty, &[first, second])
                }
                Step::Negate => {
                    let zero = editor.function.constant(integer, 0);
                    self.make(editor, Op::SUB, integer, &[zero, stack.pop()?])
                }
                // The sum must be spelled as an address with no constant part is, and the rewrites prefer shifts.
                Step::Scale(by) if self.oracle.context.level >= 2 && by > 1 && by.count_ones() == 1 => {
                    let amount = editor.function.constant(integer, by.trailing_zeros().into());
                    self.make(editor, Op::SHL, integer, &[stack.pop()?, amount])
                }
                Step::Scale(by) => {
                    let factor = editor.function.constant(integer, by as u64);
                    self.make(editor, Op::MUL, integer, &[stack.pop()?, factor])
                }
                Step::Retype(ty) => {
                    self.make(editor, if ty.is_pointer() { Op::INTTOPTR } else { Op::PTRTOINT }, ty, &[stack.pop()?])
                }
            };
            stack.push(result);
        }
        stack.pop()
    }
}
