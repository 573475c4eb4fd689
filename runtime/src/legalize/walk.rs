//! The pass over a function's instructions.

use super::facts::Facts;
use super::{Host, Legalizer, Machine, Options, Room};
use crate::ir::Result;
use crate::ir::{Block, Cfg, Function, Inst, Op, Origin, Span, Ty, Value};
use crate::tables::{Key, Target};

/// The most that a function may grow to. One instruction on a wide type becomes thousands, so a small input can ask
/// for more than any memory holds.
const LARGEST_FUNCTION: usize = 1 << 24;

/// Buffers that one function's walk leaves for the next.
#[derive(Default)]
pub struct Scratch {
    /// What each value of the source became.
    values: Vec<Value>,
    /// The block that each of the source's ends in, since an expansion may add some.
    exits: Vec<Block>,
    open_phis: Vec<(Value, Span)>,
    predecessors: Vec<Block>,
}

impl<'a> Legalizer<'a> {
    pub fn new(target: &'a Target<'a>, host: &'a dyn Host, options: Options<'a>, out: &'a mut Machine) -> Self {
        out.clear();
        if out.plans.retarget([target.settings, options.ceiling.unwrap_or(target).settings]) {
            out.spellings[1].clear();
        }
        out.fired.resize(target.tables.rules.len().div_ceil(64), 0);
        let (block, origin, trail) = (Block::ENTRY, Origin::default(), Default::default());
        Legalizer {
            target,
            usual_target: target,
            tables: target.tables,
            host,
            options,
            out,
            block,
            origin,
            trail,
            fold_depth: 0,
            error: None,
        }
    }

    /// Fills the [`Machine`] from `source`, where pointers have become integers, every block can be reached, and a
    /// `SWITCH` is a jump table: its one argument is an index into its blocks. `origin` is that of its header.
    pub fn legalize(mut self, source: &Function, cfg: &Cfg, origin: Origin, scratch: &mut Scratch) -> Result<()> {
        scratch.values.clear();
        scratch.values.resize(source.value_count(), Value::NONE);
        scratch.exits.clear();
        scratch.open_phis.clear();
        // Most instructions become one or two.
        self.out.function.reserve(2 * source.value_count());
        self.out.facts.reserve(2 * source.value_count() + 128);
        self.out.roots.reserve(source.value_count());
        for block in source.blocks() {
            self.out.function.add_block();
            self.out.function[block].reserve(2 * source[block].len());
            self.out.next_block.push(Block(block.0 + 1));
            scratch.exits.push(block);
        }
        self.out.next_block[source.block_count() - 1] = Block::NONE;

        self.origin = origin;
        for (param, value) in source.params.iter().zip(self.host.parameters(&mut self, source)) {
            scratch.values[param.index()] = value;
        }
        for &block in &cfg.order {
            self.block = if block == Block::ENTRY { self.block } else { block };
            for &value in &source[block] {
                if self.out.function.size() > LARGEST_FUNCTION {
                    self.fail(format!("the function grows past {LARGEST_FUNCTION} machine instructions here"));
                }
                if let Some(error) = self.error {
                    return Err(error);
                }
                self.origin = source[value].origin;
                self.instruction(source, value, scratch);
            }
            scratch.exits[block.index()] = self.block;
        }
        for index in 0..scratch.open_phis.len() {
            let (phi, registers) = scratch.open_phis[index];
            self.origin = source[phi].origin;
            let mut room = Room::new();
            let incoming = self.operands(source, phi, &mut room, scratch);
            scratch.predecessors.clear();
            scratch.predecessors.extend(source.blocks_of(phi).iter().map(|block| scratch.exits[block.index()]));
            self.close_phi(registers, incoming, &scratch.predecessors);
        }
        self.error.map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn operands<'r>(
        &mut self,
        source: &Function,
        value: Value,
        room: &'r mut Room<8>,
        scratch: &mut Scratch,
    ) -> &'r mut [Value] {
        let args = source.args(value);
        let operands = room.take(args.len());
        for (operand, &arg) in operands.iter_mut().zip(args) {
            let known = &mut scratch.values[arg.index()];
            if *known == Value::NONE {
                *known = self.import(source, arg);
            }
            *operand = *known;
        }
        operands
    }

    fn instruction(&mut self, source: &Function, value: Value, scratch: &mut Scratch) {
        let inst = &source[value];
        if inst.ty != Ty::VOID && !self.accepts(inst.ty) {
            return;
        }
        if inst.op == Op::PHI {
            return scratch.values[value.index()] = self.phi(source, value, scratch);
        }
        let mut room = Room::new();
        let args = &*self.operands(source, value, &mut room, scratch);
        if self.error.is_some() {
            return;
        }
        let constant_lane = |n: usize| self.bits(args[n]).filter(|&lane| lane < u64::from(self.ty(args[0]).lanes()));
        let bundle = match inst.op {
            Op::EXTRACTELEMENT if let Some(lane) = constant_lane(1) => self.lane(args[0], lane as u32),
            Op::INSERTELEMENT if let Some(lane) = constant_lane(2) => self.with_lane(args[0], args[1], lane as u32),
            op if op >= Op::FIRST_DECLARED => {
                let key = self.tables.key(op, |n| self.ty(args[n]), |n| source[value.result(n)].ty);
                self.emit(&Key { flags: inst.flags, access: inst.access(), ..key }, args)
            }
            Op::BUILD => self.build(inst.ty, args),
            Op::FREEZE => self.freeze(args[0]),
            Op::SHUFFLE => {
                let mut mask: Vec<_> =
                    source.args(source.arg(value, 2)).iter().map(|&lane| source.bits(lane)).collect();
                mask.resize(inst.ty.lanes() as usize, None);
                self.shuffle(inst.ty, args[0], args[1], &mask)
            }
            Op::RETURN => {
                self.host.lower(self, source, value, args);
                return self.terminate(*inst, &[], &[]);
            }
            op if op.is_terminator() => return self.terminate(*inst, args, source.blocks_of(value)),
            _ => {
                let results = self.host.lower(self, source, value, args);
                self.bundle(&results)
            }
        };
        if bundle != Value::NONE && self.ty(bundle) != Ty::VOID {
            scratch.values[value.index()] = bundle;
        } else {
            let results = self.results(bundle);
            scratch.values[value.index()..][..results.len()].copy_from_slice(&results);
        }
    }

    fn phi(&mut self, source: &Function, phi: Value, scratch: &mut Scratch) -> Value {
        let Inst { ty, .. } = source[phi];
        let (merged, registers) = self.open_phi(ty);
        scratch.open_phis.push((phi, registers));
        let is_ready = |&arg: &Value| source[arg].op == Op::CONSTANT || scratch.values[arg.index()] != Value::NONE;
        if ty.is_int() && registers.len == 1 && source.args(phi).iter().all(is_ready) {
            let mut room = Room::new();
            let incoming = self.operands(source, phi, &mut room, scratch);
            incoming.iter_mut().for_each(|value| *value = self.as_operand(*value));
            let facts = incoming.iter().map(|&value| self.out.facts_of(value)).reduce(Facts::meet);
            self.out.learn(Value(registers.start), facts.unwrap_or(Facts::NONE));
        }
        merged
    }
}
