//! No loader can fill in the address of a variable that each block has for itself. So a function that only reads a
//! constant table of such addresses makes a copy of its own, and the table is then not needed.

use lowerdeck_ir::{
    Access, Block, Definition, Editor, Function, GlobalId, Initializer, Inst, Op, Origin, Result, Ty, Value, Variable,
};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::work::Work;

/// A larger table would crowd the stack.
const MOST_BYTES: u64 = 4096;
const WORD_BYTES: u64 = 8;

impl<'a> Context<'a, '_> {
    /// The variable, if it is such a table.
    pub fn late_table(&self, id: GlobalId) -> Option<(&'a Variable, &'a Initializer)> {
        let global = &self.module.globals[id as usize];
        let Definition::Variable(variable @ Variable { is_constant: true, initializer: Some(image), .. }) =
            &global.definition
        else {
            return None;
        };
        let is_late = |space: u32| space != 0 && space != self.memory.global && !self.memory.read_only.contains(&space);
        let is_late =
            image.relocations.iter().any(|entry| is_late(self.module.globals[entry.address.global as usize].space));
        let is_final = !global.is_interposable() && !variable.is_externally_initialized;
        (is_late && is_final && self.types().size(variable.ty) <= MOST_BYTES).then_some((variable, image))
    }
}

pub fn run(work: &mut Work) -> Result<bool> {
    let context = work.context;
    let all = || (0..context.module.globals.len() as GlobalId).filter(|&id| context.late_table(id).is_some()).collect();
    let tables = work.buffers.late_tables.get_or_insert_with(all);
    if tables.is_empty() {
        return Ok(false);
    }
    let function = &mut work.body.function;
    let is_table = |inst: &Inst| inst.op == Op::GLOBAL && tables.binary_search(&inst.global()).is_ok();
    let named: Vec<_> = function.values().filter(|(_, inst)| is_table(inst)).map(|(value, _)| value).collect();
    let order: Vec<_> = work.analyses.cfg(function).order.iter().flat_map(|&block| function[block].clone()).collect();
    let mut has_copied = false;
    for address in named {
        if !order.iter().any(|&user| function.args(user).contains(&address)) {
            continue;
        }
        let Some(((variable, image), derived)) =
            context.late_table(function[address].global()).zip(only_read(context, function, &order, address))
        else {
            continue;
        };
        let copy = make_copy(context, function, variable, image);
        for &user in &order {
            function.args_mut(user).iter_mut().filter(|arg| **arg == address).for_each(|arg| *arg = copy);
        }
        for value in derived {
            function[value].ty = Ty::PTR;
            if function[value].op == Op::ADDRSPACECAST {
                function.replace(value, function.arg(value, 0));
                function.blocks().for_each(|block| function[block].retain(|&other| other != value));
            }
        }
        has_copied = true;
    }
    function.resolve_aliases();
    Ok(has_copied)
}

/// The pointers that come from `address`, if it is used and they are only read through.
fn only_read(context: &Context, function: &Function, order: &[Value], address: Value) -> Option<Vec<Value>> {
    let is_generic = |value: Value| function[value].ty == Ty::PTR;
    let (mut reached, mut derived, mut is_used) = (FxHashSet::from_iter([address]), Vec::new(), false);
    loop {
        let known = derived.len();
        for &user in order {
            for (n, arg) in function.args(user).iter().enumerate() {
                if !reached.contains(arg) {
                    continue;
                }
                is_used = true;
                let passes_on = match (function[user].op, n) {
                    (Op::LOAD | Op::DEBUG_VALUE, 0) | (Op::MEMCPY | Op::MEMMOVE, 1) => false,
                    (op, _) if op.is_integer_compare() && is_generic(*arg) => false,
                    (Op::PTRADD, 0) if context.offset_type(function[user].ty) == context.offset_type(Ty::PTR) => true,
                    (Op::ADDRSPACECAST | Op::PHI | Op::SELECT, _) if is_generic(user) => true,
                    _ => return None,
                };
                if passes_on && reached.insert(user) {
                    derived.push(user);
                }
            }
        }
        if derived.len() == known {
            return is_used.then_some(derived);
        }
    }
}

/// An alloca at the function's start that holds the table.
fn make_copy(context: &Context, function: &mut Function, variable: &Variable, image: &Initializer) -> Value {
    let types = context.types();
    let access = Access::aligned(variable.alignment(types).max(WORD_BYTES));
    let size = types.size(variable.ty).next_multiple_of(WORD_BYTES);
    let origin = Origin { location: 0, ..function[function.terminator(Block::ENTRY)].origin };
    let mut editor = Editor { function, block: Block::ENTRY, origin, insts: Vec::new() };
    let bytes = editor.function.constant(Ty::I64, size);
    let copy = editor.emit(Inst::new(Op::ALLOCA, Ty::PTR).with_access(access), &[bytes]);
    let store = |editor: &mut Editor, offset: u64, value: Value| {
        let place = editor.offset(copy, types.pointer_bits(0), offset);
        editor.store(place, value, access.at(offset));
    };
    for offset in (0..size).step_by(WORD_BYTES as usize) {
        let word = std::array::from_fn(|n| image.bytes.get(offset as usize + n).copied().unwrap_or(0));
        let word = editor.function.constant(Ty::I64, u64::from_le_bytes(word));
        store(&mut editor, offset, word);
    }
    for entry in &image.relocations {
        let (own, wanted) =
            (context.module.globals[entry.address.global as usize].space, Ty::pointer(entry.address.space));
        let mut address = editor.function.global(Ty::pointer(own), entry.address.global);
        if editor.ty(address) != wanted {
            address = editor.op(Op::ADDRSPACECAST, wanted, &[address]);
        }
        let addend = editor.function.constant(context.offset_type(wanted), entry.address.addend as u64);
        address = editor.op(Op::PTRADD, wanted, &[address, addend]);
        if types.bits(wanted) != 8 * u32::from(entry.size) {
            address = editor.op(Op::PTRTOINT, Ty::int(8 * u32::from(entry.size)), &[address]);
        }
        store(&mut editor, entry.offset, address);
    }
    let start = editor.insts;
    function[Block::ENTRY].splice(0..0, start);
    copy
}
