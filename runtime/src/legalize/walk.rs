//! The pass over a function's instructions.

use lowerdeck_ir::{Block, Cfg, Function, Inst, Op, Origin, Span, Ty, Value};

use super::{Cause, Failure, Host, KnownBits, Legalizer, MAX_FOLD_DEPTH, Options, Workspace};
use crate::Rules;
use crate::tables::Key;

/// The most that a function may grow to. One instruction on a wide type becomes thousands, so a small input can ask
/// for more than any memory holds.
pub const LARGEST_FUNCTION: usize = 1 << 24;

/// Buffers that one function's walk leaves for the next.
#[derive(Default)]
pub struct Scratch {
    /// What each value of the source became.
    values: Vec<Value>,
    /// The block that each of the source's ends in, since an expansion may add some.
    exits: Vec<Block>,
    open_phis: Vec<(Value, Span)>,
    predecessors: Vec<Block>,
    /// The operands of the instruction in hand.
    args: Vec<Value>,
}

impl<'a> Legalizer<'a> {
    /// `rules` are those [for the target](Rules::for_target) of the options.
    pub fn new(rules: &'a Rules<'a>, host: &'a dyn Host, options: &'a Options, workspace: &'a mut Workspace) -> Self {
        debug_assert_eq!(rules.tables.layout, rules.tables.for_target(&options.settings).layout);
        let Workspace { machine: out, fired, has_fired, selections, settings } = workspace;
        out.clear();
        fired.clear();
        has_fired.clear();
        has_fired.grow(rules.tables.lines.len());
        let has_new_settings = settings.replace(options.settings) != Some(options.settings);
        let mut legalizer = Legalizer {
            tables: &rules.tables,
            settings: &options.settings,
            code: rules.code,
            host,
            options,
            out,
            fired,
            has_fired,
            selections,
            built_from: Default::default(),
            taken_from: Default::default(),
            block: Block::ENTRY,
            origin: Origin::default(),
            trail: Vec::new(),
            folds: options.folds,
            folds_left: MAX_FOLD_DEPTH,
            failure: None,
        };
        if has_new_settings {
            legalizer.out.shared.clear();
            legalizer.selections.clear();
            legalizer.out.for_writer.clear();
            legalizer.select_for_writer();
        }
        legalizer
    }

    /// Fills the workspace's machine from `source`, where pointers have become integers, every block can be reached, and a
    /// `SWITCH` is a jump table: its one argument is an index into its blocks. `origin` is that of its header.
    pub fn legalize(
        mut self,
        source: &Function,
        cfg: &Cfg,
        origin: Origin,
        scratch: &mut Scratch,
    ) -> Result<(), Failure> {
        scratch.values.clear();
        scratch.values.resize(source.value_count(), Value::NONE);
        scratch.exits.clear();
        scratch.open_phis.clear();
        self.out.reserve(source.value_count());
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
                    self.fail_for(Cause::TooLarge);
                }
                if let Some(failure) = self.failure {
                    return Err(failure);
                }
                self.origin = source[value].origin;
                self.instruction(source, value, scratch);
            }
            scratch.exits[block.index()] = self.block;
        }
        for index in 0..scratch.open_phis.len() {
            let (phi, registers) = scratch.open_phis[index];
            self.origin = source[phi].origin;
            self.map_operands(source, phi, scratch);
            scratch.predecessors.clear();
            scratch.predecessors.extend(source.blocks_of(phi).iter().map(|block| scratch.exits[block.index()]));
            self.close_phi(registers, &scratch.args, &scratch.predecessors);
        }
        self.failure.map_or(Ok(()), Err)
    }

    /// Puts what the instruction's operands have become in `scratch.args`.
    #[inline(always)]
    fn map_operands(&mut self, source: &Function, inst: Value, scratch: &mut Scratch) {
        scratch.args.clear();
        for &arg in source.args(inst) {
            let known = &mut scratch.values[arg.index()];
            if *known == Value::NONE {
                *known = self.import(source, arg);
            }
            scratch.args.push(*known);
        }
    }

    fn instruction(&mut self, source: &Function, value: Value, scratch: &mut Scratch) {
        let inst = &source[value];
        if inst.ty != Ty::VOID && !self.accepts(inst.ty) {
            return;
        }
        if inst.op == Op::PHI {
            scratch.values[value.index()] = self.phi(source, value, scratch);
            return;
        }
        self.map_operands(source, value, scratch);
        let args = &scratch.args[..];
        if self.failure.is_some() {
            return;
        }
        let constant_lane = |n: usize| self.bits(args[n]).filter(|&lane| lane < u64::from(self.ty(args[0]).lanes()));
        let bundle = match inst.op {
            Op::EXTRACTELEMENT if let Some(lane) = constant_lane(1) => self.lane(args[0], lane as u32),
            Op::INSERTELEMENT if let Some(lane) = constant_lane(2) => self.with_lane(args[0], args[1], lane as u32),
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
            Op::JUMP | Op::BRANCH | Op::SWITCH | Op::UNREACHABLE => {
                return self.terminate(*inst, args, source.blocks_of(value));
            }
            Op::CALL | Op::ASM | Op::ALLOCA | Op::VA_START | Op::VA_ARG | Op::DEBUG_VALUE => {
                let results = self.host.lower(self, source, value, args);
                self.bundle(&results)
            }
            op => {
                let key = self.tables.key(op, |n| self.ty(args[n]), |n| source[value.result(n)].ty);
                self.emit(&Key { flags: inst.flags, access: inst.access(), ..key }, args)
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
            self.map_operands(source, phi, scratch);
            scratch.args.iter_mut().for_each(|value| *value = self.as_operand(*value));
            let common = scratch.args.iter().map(|&value| self.known_bits(value)).reduce(KnownBits::meet);
            self.out.learn(Value(registers.start), common.unwrap_or(KnownBits::NONE));
        }
        merged
    }
}
