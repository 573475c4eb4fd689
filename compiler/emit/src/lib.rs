//! Printing a [`Machine`]: what is live, in the order of the blocks, with copies in place of phis.
//!
//! It asks the rules nothing. The legalizer has selected even its labels, branches and copies.

mod coalesce;
pub mod failure;
mod flow;
mod live;
mod registers;
mod statement;
mod text;

use lowerdeck_ir::machine::Machine;
use lowerdeck_ir::{Block, Cfg, Op, Value};
use lowerdeck_runtime::tables::Tables;
use registers::Registers;

/// What a product may add to the text.
pub trait Notes {
    /// Called before an instruction whose debug location differs from the last one's.
    fn locate(&mut self, _debug: u32, _out: &mut Vec<u8>) {}

    /// Called at the end of an instruction's last line, with the rules that made it, if they were traced.
    fn trace(&mut self, _rules: &[u32], _out: &mut Vec<u8>) {}
}

impl Notes for () {}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Writer {
    /// Let phis share registers with their operands. That takes time, and assemblers remove most such copies anyway.
    pub coalesces: bool,
    registers: Registers,
    /// The instruction that is being composed.
    line: Vec<u8>,
    cfg: Cfg,
    live: live::Liveness,
    flow: flow::Flow,
    coalescer: coalesce::Coalescer,
}

struct Printer<'a> {
    tables: &'a Tables<'a>,
    machine: &'a Machine,
    registers: &'a mut Registers,
    label_prefix: &'a [u8],
    /// Where the folded branch in hand goes.
    branch_target: Block,
}

impl Writer {
    /// Appends the function's instructions to `out`. A block's label is `label_prefix` and its number.
    pub fn write(
        &mut self,
        tables: &Tables,
        machine: &Machine,
        label_prefix: &[u8],
        notes: &mut dyn Notes,
        out: &mut Vec<u8>,
    ) {
        let function = &machine.function;
        self.cfg.compute(function);
        self.live.compute(machine);
        self.flow.plan(machine, &self.cfg, &self.live);

        self.registers.reset(tables, function.value_count());
        let mut printer =
            Printer { tables, machine, registers: &mut self.registers, label_prefix, branch_target: Block::NONE };
        if self.coalesces {
            self.coalescer.compute(machine, &self.cfg, &self.live);
            self.coalescer.sharing().for_each(|[variable, leader]| printer.share(variable, leader));
        } else {
            printer.separate_loop_phis(&self.flow, &self.live);
        }
        let mut block = Block::ENTRY;
        let mut debug = 0;
        while block != Block::NONE {
            printer.open_block(block, &self.flow, &self.live, out);
            for &value in function[block].iter().filter(|&&value| self.live.has(value)) {
                let inst = &function[value];
                if inst.origin.location != debug && inst.origin.location != 0 {
                    debug = inst.origin.location;
                    notes.locate(debug, out);
                }
                if inst.op.is_terminator() {
                    printer.close_block(block, &self.flow, &self.cfg, out);
                } else if inst.op != Op::PHI {
                    self.line.clear();
                    printer.instruction(value, inst, &mut self.line, out);
                    // An empty template gets no line.
                    if !self.line.is_empty() {
                        out.push(b'\t');
                        out.extend_from_slice(&self.line);
                        if let Some(trail) = machine.trails.get(&value).filter(|trail| !trail.is_empty()) {
                            notes.trace(trail, out);
                        }
                        out.push(b'\n');
                    }
                }
            }
            block = machine.next_block[block.index()];
        }
    }

    /// The name of the register that a value of the last function was given, if it has one of at most eight bytes.
    pub fn short_register_name(&self, value: Value) -> Option<Vec<u8>> {
        self.registers.short_name(value)
    }

    /// For each register class, one more than the highest number that the last function used; 0 if it used none.
    pub fn register_counts(&self) -> impl Iterator<Item = u32> + '_ {
        self.registers.counts.iter().map(|&count| count + u32::from(count > 0))
    }
}
