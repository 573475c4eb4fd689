//! A function's values and blocks, in flat arrays.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::{Block, GlobalId, Inst, Op, Span, Ty, Value};

/// A cleared function keeps room for so many constants. Clearing costs as much as the table is large, so one huge
/// function must not tax all that follow.
const KEPT_CONSTANTS: usize = 256;
/// About one value in so many is a constant.
const VALUES_PER_CONSTANT: usize = 4;

/// An operation and a type, as one word, and a payload.
type ConstantKey = (u64, u64);

/// A function's body. [`clear`](Function::clear) keeps its buffers for the next one.
#[derive(Default, Debug)]
pub struct Function {
    insts: Vec<Inst>,
    operands: Vec<Value>,
    block_lists: Vec<Block>,
    words: Vec<u64>,
    constants: FxHashMap<ConstantKey, Value>,
    /// Each block's instructions: phis first, a terminator last. Blocks are in the order of their layout.
    blocks: Vec<Vec<Value>>,
    spare_blocks: Vec<Vec<Value>>,
    has_aliases: bool,
    /// The leaves of the parameters, in order.
    pub params: Vec<Value>,
}

/// A copy has none of the original's spare room, and `clone_from` uses the buffers that it finds.
impl Clone for Function {
    fn clone(&self) -> Self {
        let mut copy = Function::default();
        copy.blocks.reserve_exact(self.blocks.len());
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.clear();
        self.insts.extend_from_slice(&source.insts);
        self.operands.extend_from_slice(&source.operands);
        self.block_lists.extend_from_slice(&source.block_lists);
        self.words.extend_from_slice(&source.words);
        self.params.extend_from_slice(&source.params);
        self.constants.extend(&source.constants);
        self.has_aliases = source.has_aliases;
        for insts in &source.blocks {
            let block = self.add_block();
            self[block].extend_from_slice(insts);
        }
    }
}

impl Function {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.block_lists.clear();
        self.words.clear();
        self.params.clear();
        self.has_aliases = false;
        self.constants.clear();
        self.constants.shrink_to(KEPT_CONSTANTS);
        self.spare_blocks.extend(self.blocks.drain(..).rev());
    }

    /// Makes room for about so many more values at once. Growing in steps would touch twice the memory.
    pub fn reserve(&mut self, values: usize) {
        self.insts.reserve(values);
        self.operands.reserve(2 * values);
        self.constants.reserve(KEPT_CONSTANTS.min(values / VALUES_PER_CONSTANT));
    }

    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// How many values it has room for.
    pub(crate) fn capacity(&self) -> usize {
        self.insts.capacity()
    }

    /// How many values stand in blocks.
    pub fn instruction_count(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// A measure of the memory in use: the values, and one more for each eight operands.
    #[inline]
    pub fn size(&self) -> usize {
        self.insts.len() + self.operands.len() / 8
    }

    /// Every value with its instruction, whether or not it is still in use. This is much faster than a walk of the blocks.
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.insts.iter().enumerate().map(|(n, inst)| (Value(n as u32), inst))
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    pub fn add_block(&mut self) -> Block {
        let mut insts = self.spare_blocks.pop().unwrap_or_default();
        insts.clear();
        self.blocks.push(insts);
        Block(self.blocks.len() as u32 - 1)
    }

    /// Makes an instruction that is in no block yet.
    #[inline(always)]
    pub fn make(&mut self, mut inst: Inst, args: &[Value]) -> Value {
        inst.args = Span::append(&mut self.operands, args);
        self.insts.push(inst);
        Value(self.insts.len() as u32 - 1)
    }

    /// Makes an instruction at the end of `block`.
    #[inline(always)]
    pub fn push(&mut self, block: Block, inst: Inst, args: &[Value]) -> Value {
        let value = self.make(inst, args);
        self.blocks[block.index()].push(value);
        value
    }

    /// Gives `inst`, which with its results must be the newest value, one more result.
    #[inline]
    pub fn add_result(&mut self, inst: Value, ty: Ty) -> Value {
        let number = self.insts.len() - inst.index();
        self.make(Inst::new(Op::RESULT, ty).with_imm(number as u64), &[])
    }

    #[inline]
    pub fn result_count(&self, inst: Value) -> usize {
        if self.insts.get(inst.index() + 1).is_none_or(|next| next.op != Op::RESULT) {
            return usize::from(self[inst].ty != Ty::VOID);
        }
        let others = self.insts[inst.index() + 1..].iter().take_while(|next| next.op == Op::RESULT);
        usize::from(self[inst].ty != Ty::VOID) + others.count()
    }

    /// The instruction that has `value` as a result.
    #[inline]
    pub fn producer(&self, value: Value) -> Value {
        let inst = &self[value];
        if inst.op == Op::RESULT { Value(value.0 - inst.imm as u32) } else { value }
    }

    /// The one value with this operation, type and payload: for `CONSTANT`, `UNDEF` and `GLOBAL`.
    #[inline]
    pub(crate) fn intern(&mut self, op: Op, ty: Ty, imm: u64) -> Value {
        let key = (u64::from(ty.0) << u16::BITS | u64::from(op.0), imm);
        self.constants.get(&key).copied().unwrap_or_else(|| self.add_constant(key, Inst::new(op, ty).with_imm(imm)))
    }

    #[inline(never)]
    fn add_constant(&mut self, key: ConstantKey, inst: Inst) -> Value {
        let value = self.make(inst, &[]);
        self.constants.insert(key, value);
        value
    }

    /// A scalar of at most 64 bits.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.intern(Op::CONSTANT, ty, bits & ty.mask())
    }

    #[inline]
    pub fn undef(&mut self, ty: Ty) -> Value {
        self.intern(Op::UNDEF, ty, 0)
    }

    #[inline]
    pub fn global(&mut self, ty: Ty, global: GlobalId) -> Value {
        self.intern(Op::GLOBAL, ty, global.into())
    }

    /// A scalar of any width whose value fits a word.
    pub fn small_constant(&mut self, ty: Ty, value: u64) -> Value {
        if ty.bits() > u64::BITS { self.wide_constant(ty, &[value]) } else { self.constant(ty, value) }
    }

    /// A scalar of more than 64 bits, from its words, lowest first. Missing words are zero.
    pub fn wide_constant(&mut self, ty: Ty, words: &[u64]) -> Value {
        let span = Span::append(&mut self.words, words);
        self.make(Inst::new(Op::WIDE_CONSTANT, ty).with_imm(span.pack()), &[])
    }

    /// The words of a `WIDE_CONSTANT`, or the one of a `CONSTANT`.
    pub fn wide(&self, value: Value) -> &[u64] {
        if self[value].op == Op::CONSTANT {
            return std::slice::from_ref(&self[value].imm);
        }
        &self.words[Span::unpack(self[value].imm).range()]
    }

    /// The bits of a `CONSTANT`.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::CONSTANT).then_some(inst.imm)
    }

    /// The bits of a `CONSTANT`, read as signed.
    #[inline]
    pub fn signed(&self, value: Value) -> Option<i64> {
        let inst = &self[value];
        (inst.op == Op::CONSTANT).then(|| inst.signed())
    }

    /// Every instruction, in the order of the layout.
    #[inline]
    pub fn instructions(&self) -> impl Iterator<Item = Value> + '_ {
        // `flatten` can also go backwards, which makes each step of this hot loop dearer.
        let mut blocks = self.blocks.iter();
        let mut insts = [].iter();
        std::iter::from_fn(move || {
            loop {
                match insts.next() {
                    Some(&value) => return Some(value),
                    None => insts = blocks.next()?.iter(),
                }
            }
        })
    }

    /// The global that a `CALL` names, if it names one.
    #[inline]
    pub fn callee(&self, call: Value) -> Option<GlobalId> {
        let target = (self[call].op == Op::CALL).then(|| &self[self.resolve(self.arg(call, 0))])?;
        (target.op == Op::GLOBAL).then(|| target.global())
    }

    /// The size of an `ALLOCA`, if it is a constant.
    #[inline]
    pub fn fixed_size(&self, alloca: Value) -> Option<u64> {
        if self[alloca].op == Op::ALLOCA { self.bits(self.arg(alloca, 0)) } else { None }
    }

    /// The type that a `LOAD` reads or a `STORE` writes.
    #[inline]
    pub fn accessed_type(&self, access: Value) -> Ty {
        self[if self[access].op == Op::STORE { self.arg(access, 1) } else { access }].ty
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self[value].args.range()]
    }

    #[inline]
    pub fn arg(&self, value: Value, n: usize) -> Value {
        self.operands[self[value].args.start as usize + n]
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value.index()].args.range()]
    }

    #[inline]
    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        self[value].args = Span::append(&mut self.operands, args);
    }

    /// A terminator's successors, or a phi's predecessors.
    #[inline]
    pub fn blocks_of(&self, value: Value) -> &[Block] {
        &self.block_lists[Span::unpack(self[value].imm).range()]
    }

    #[inline]
    pub fn blocks_of_mut(&mut self, value: Value) -> &mut [Block] {
        &mut self.block_lists[Span::unpack(self.insts[value.index()].imm).range()]
    }

    #[inline]
    pub fn set_blocks(&mut self, value: Value, blocks: &[Block]) {
        self[value].imm = Span::append(&mut self.block_lists, blocks).pack();
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self[block].last().expect("every block ends in a terminator")
    }

    /// A block appears once for each edge to it.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self[block].last().map_or(&[], |&last| self.blocks_of(last))
    }

    /// The phis that open `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self[block];
        &insts[..insts.iter().take_while(|&&value| self[value].op == Op::PHI).count()]
    }

    /// Makes every use of `old` mean `new`. Uses see it through [`resolve`](Self::resolve), or after
    /// [`resolve_aliases`](Self::resolve_aliases). Replace all results of an instruction, or none.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        self[old].op = Op::ALIAS;
        self[old].imm = u64::from(new.0);
        self.has_aliases = true;
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::ALIAS {
            value = Value(self[value].imm as u32);
        }
        value
    }

    /// As [`resolve`](Self::resolve). It also shortens the chain, which keeps many such walks linear.
    #[inline]
    pub fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let end = self.resolve(value);
        while value != end {
            value = Value(std::mem::replace(&mut self[value].imm, end.0.into()) as u32);
        }
        end
    }

    /// Makes one instruction's operands see what has been replaced so far.
    #[inline]
    pub fn resolve_args(&mut self, value: Value) {
        for arg in &mut self.operands[self.insts[value.index()].args.range()] {
            while let Inst { op: Op::ALIAS, imm, .. } = self.insts[arg.index()] {
                *arg = Value(imm as u32);
            }
        }
    }

    /// Rewrites every use of a replaced value, and takes those values out of their blocks.
    pub fn resolve_aliases(&mut self) {
        if !std::mem::take(&mut self.has_aliases) {
            return;
        }
        for index in 0..self.operands.len() {
            let value = self.operands[index];
            if self.insts.get(value.index()).is_some_and(|inst| inst.op == Op::ALIAS) {
                self.operands[index] = self.resolve_and_shorten(value);
            }
        }
        for block in &mut self.blocks {
            block.retain(|value| self.insts[value.index()].op != Op::ALIAS);
        }
    }

    /// Keeps only the blocks in `order`, numbered and laid out so. Phis forget the blocks that go.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        let mut renamed = vec![Block::NONE; self.blocks.len()];
        for (new, old) in order.iter().enumerate() {
            renamed[old.index()] = Block(new as u32);
        }
        let kept = order.iter().map(|old| std::mem::take(&mut self.blocks[old.index()])).collect();
        let dropped = std::mem::replace(&mut self.blocks, kept);
        self.spare_blocks.extend(dropped.into_iter().filter(|insts| insts.capacity() > 0));
        for block in self.blocks() {
            for index in 0..self.phis(block).len() {
                self.retain_incoming(self[block][index], |from| {
                    Some(renamed[from.index()]).filter(|&b| b != Block::NONE)
                });
            }
            for target in self.blocks_of_mut(self.terminator(block)) {
                *target = renamed[target.index()];
            }
        }
    }

    /// Renames each predecessor of a phi, and drops those for which `rename` has no name.
    pub fn retain_incoming(&mut self, phi: Value, mut rename: impl FnMut(Block) -> Option<Block>) {
        let mut kept = 0;
        for index in 0..self.args(phi).len() {
            if let Some(block) = rename(self.blocks_of(phi)[index]) {
                self.blocks_of_mut(phi)[kept] = block;
                self.args_mut(phi)[kept] = self.arg(phi, index);
                kept += 1;
            }
        }
        let inst = &mut self[phi];
        inst.args.len = kept as u32;
        inst.imm = Span { len: kept as u32, ..Span::unpack(inst.imm) }.pack();
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = Vec<Value>;

    #[inline]
    fn index(&self, block: Block) -> &Vec<Value> {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut Vec<Value> {
        &mut self.blocks[block.index()]
    }
}
