//! Replaces a load through a choice of addresses by a choice of loads, so that `sroa` can promote the allocas among
//! them. `std::min` returns such an address.
//!
//! Each new load must be safe where it stands: it reads an alloca or a variable, or an address that the block has just
//! read, or it is on the very path that the old load was on.
//!
//! It leaves the blocks as they were.
//!
//! ```text
//! %p = select %c, %a, %b           %x = load %a
//! %v = load %p               =>    %y = load %b
//!                                  %v = select %c, %x, %y
//! ```

use lowerdeck_ir::{
    Access, Block, Editor, Function, FunctionHeader, Inst, Op, Result, Value, Values, blocks_with, edit,
};

use crate::analysis::alias::is_dereferenceable;
use crate::analysis::effects::Oracle;
use crate::analysis::linear::{strip_offsets, strip_offsets_and_cast};
use crate::work::Work;

/// An earlier load of an address is looked for among so many instructions.
const LOOK_BACK: usize = 32;
/// Selects of selects are opened this deep.
const DEPTH: u32 = 3;
const MOST_PREDECESSORS: usize = 8;

pub fn run(work: &mut Work) -> Result<bool> {
    let oracle = work.oracle;
    let function = &mut work.body.function;
    let is_choice = |inst: &Inst| matches!(inst.op, Op::SELECT | Op::PHI) && inst.ty.is_pointer();
    let is_candidate = |value: Value| is_choice(&function[value]) && chooses_alloca(function, value, DEPTH);
    if !function.instructions().any(is_candidate) {
        return Ok(false);
    }
    let mut has_changed = false;
    let mut hoisted = Vec::new();
    let mut phis = Vec::new();
    edit(function, blocks_with(function, |inst| inst.op == Op::LOAD), |editor, value| {
        let load = editor.function[value];
        if load.op != Op::LOAD || !load.access().is_plain() {
            return editor.keep(value);
        }
        let (choice, offset) = strip_offsets(editor.function, editor.function.arg(value, 0));
        let speculation = Speculation { oracle, header: work.header, load, offset };
        let result = match editor.function[choice].op {
            _ if !is_choice(&editor.function[choice]) || !chooses_alloca(editor.function, choice, DEPTH) => None,
            Op::SELECT => {
                speculation.is_safe(editor, choice, DEPTH).then(|| speculation.through_select(editor, choice, DEPTH))
            }
            _ => speculation.through_phi(editor, choice, &mut hoisted).inspect(|&phi| phis.push((editor.block, phi))),
        };
        has_changed |= result.is_some();
        match result {
            Some(result) => editor.function.replace(value, result),
            None => editor.keep(value),
        }
    });
    for (block, value) in hoisted {
        let last = function[block].len() - 1;
        function[block].insert(last, value);
    }
    for (block, phi) in phis {
        function[block].insert(0, phi);
    }
    function.resolve_aliases();
    Ok(has_changed)
}

fn chooses_alloca(function: &Function, pointer: Value, depth: u32) -> bool {
    let (base, _) = strip_offsets_and_cast(function, pointer);
    match function[base].op {
        Op::ALLOCA => true,
        Op::SELECT if depth > 0 => function.args(base)[1..].iter().any(|&arm| chooses_alloca(function, arm, depth - 1)),
        // A pointer that walks an array is no choice among fixed places.
        Op::PHI if depth == DEPTH && function.args(base).len() <= MOST_PREDECESSORS => {
            let arms = function.args(base);
            arms.iter().all(|&arm| strip_offsets(function, arm).0 != base)
                && arms.iter().any(|&arm| chooses_alloca(function, arm, 0))
        }
        _ => false,
    }
}

/// A load, and its offset from the chosen address.
struct Speculation<'o, 's> {
    oracle: Oracle<'o, 's>,
    header: &'o FunctionHeader,
    load: Inst,
    offset: i64,
}

impl Speculation<'_, '_> {
    fn is_safe(&self, editor: &mut Editor, pointer: Value, depth: u32) -> bool {
        if let (Op::SELECT, &[_, a, b], 1..) = (editor.function[pointer].op, editor.function.args(pointer), depth) {
            return self.is_safe(editor, a, depth - 1) && self.is_safe(editor, b, depth - 1);
        }
        let function = &*editor.function;
        let (base, offset) = strip_offsets(function, pointer);
        let is_same_load = |&earlier: &Value| {
            let inst = &function[earlier];
            inst.op == Op::LOAD
                && inst.ty == self.load.ty
                && inst.access().align() >= self.load.access().align()
                && strip_offsets(function, function.arg(earlier, 0)) == (base, offset.wrapping_add(self.offset))
        };
        // A call may free what was read before it.
        let mut recent =
            editor.insts.iter().rev().take(LOOK_BACK).take_while(|&&earlier| function[earlier].op != Op::CALL);
        self.is_dereferenceable(function, pointer) || recent.any(is_same_load)
    }

    fn is_dereferenceable(&self, function: &Function, pointer: Value) -> bool {
        let context = self.oracle.context;
        let align = self.load.access().align();
        let end = u64::try_from(self.offset).ok().map(|offset| offset + context.types().store_size(self.load.ty));
        end.is_some_and(|end| {
            (self.offset as u64).is_multiple_of(align)
                && is_dereferenceable(context, self.header, function, pointer, end, align)
        })
    }

    fn emit_load(&self, editor: &mut Editor, pointer: Value) -> Value {
        let bits = self.oracle.context.types().bits(editor.ty(pointer));
        let address = editor.offset(pointer, bits, self.offset as u64);
        // What the old load promised held only of the address that was chosen.
        editor.load(self.load.ty, address, Access::aligned(self.load.access().align()))
    }

    fn through_select(&self, editor: &mut Editor, pointer: Value, depth: u32) -> Value {
        let (Op::SELECT, &[condition, a, b], 1..) = (editor.function[pointer].op, editor.function.args(pointer), depth)
        else {
            return self.emit_load(editor, pointer);
        };
        let args = [condition, self.through_select(editor, a, depth - 1), self.through_select(editor, b, depth - 1)];
        editor.op(Op::SELECT, self.load.ty, &args)
    }

    /// The new loads belong at the ends of the predecessors, and are added to `hoisted`.
    fn through_phi(&self, editor: &mut Editor, phi: Value, hoisted: &mut Vec<(Block, Value)>) -> Option<Value> {
        let function = &*editor.function;
        let is_quiet = |&earlier: &Value| self.oracle.effects(function, earlier).is_removable();
        if editor.insts.len() > LOOK_BACK || !editor.insts.contains(&phi) || !editor.insts.iter().all(is_quiet) {
            return None;
        }
        let edges: Vec<_> = function.args(phi).iter().copied().zip(function.blocks_of(phi).iter().copied()).collect();
        let is_safe = |&(pointer, from): &(Value, Block)| {
            from != editor.block && (function.successors(from).len() == 1 || self.is_dereferenceable(function, pointer))
        };
        if !edges.iter().all(is_safe) {
            return None;
        }
        let mut loads = Values::new();
        for &(pointer, from) in &edges {
            let first = editor.insts.len();
            loads.push(self.emit_load(editor, pointer));
            hoisted.extend(editor.insts.drain(first..).map(|value| (from, value)));
        }
        let sources: Vec<_> = edges.iter().map(|edge| edge.1).collect();
        Some(editor.function.make_phi(self.load.ty, self.load.origin, &loads, &sources))
    }
}
