//! Printing a [`Machine`]: what is live, in the order of the blocks, with copies in place of phis.

mod coalesce;
mod flow;
mod live;
mod operands;
mod text;

use lowerdeck_ir::{Block, Cfg, Inst, Op, Ty, Value};
use lowerdeck_runtime::legalize::{Machine, Mention};
use lowerdeck_runtime::tables::{Body, Hole, Key, Target};
use operands::{Constants, Registers};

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
    cfg: Cfg,
    live: live::Liveness,
    flow: flow::Flow,
    coalescer: coalesce::Coalescer,
}

struct Printer<'a> {
    target: &'a Target<'a>,
    machine: &'a Machine,
    registers: &'a mut Registers,
    label_prefix: &'a [u8],
    /// Where the line that is being written starts.
    line_start: usize,
}

impl Writer {
    /// Appends the function's instructions to `out`. A block's label is `label_prefix` and its number.
    pub fn write(
        &mut self,
        target: &Target,
        machine: &Machine,
        label_prefix: &[u8],
        notes: &mut dyn Notes,
        out: &mut Vec<u8>,
    ) {
        let function = &machine.function;
        self.cfg.compute(function);
        self.live.compute(machine);
        self.flow.plan(machine, &self.cfg, &self.live);

        self.registers.reset(target.tables, function.value_count());
        let mut printer = Printer { target, machine, registers: &mut self.registers, label_prefix, line_start: 0 };
        if self.coalesces {
            self.coalescer.compute(machine, &self.cfg, &self.live);
            self.coalescer.sharing().for_each(|[variable, leader]| printer.share(variable, leader));
        } else {
            printer.separate_loop_phis(&self.flow, &self.live);
        }
        let (mut block, mut debug) = (Block::ENTRY, 0);
        while block != Block::NONE {
            printer.open_block(block, &self.flow, &self.live, out);
            for &value in function[block].iter().filter(|&&value| self.live.has(value)) {
                let inst = &function[value];
                if inst.origin.debug != debug && inst.origin.debug != 0 {
                    debug = inst.origin.debug;
                    notes.locate(debug, out);
                }
                if inst.op.is_terminator() {
                    printer.close_block(block, &self.flow, &self.cfg, out);
                } else if inst.op != Op::PHI {
                    printer.instruction(value, inst, notes, out);
                }
            }
            block = machine.next_block[block.index()];
        }
    }

    /// For each register class, one more than the highest number that the last function used; 0 if it used none.
    pub fn register_counts(&self) -> impl Iterator<Item = u32> + '_ {
        self.registers.counts.iter().map(|&count| count + u32::from(count > 0))
    }
}

impl Printer<'_> {
    #[inline]
    fn instruction(&mut self, value: Value, inst: &Inst, notes: &mut dyn Notes, out: &mut Vec<u8>) {
        let (machine, function) = (self.machine, &self.machine.function);
        let ((pool, selection), args) = (machine.selection(inst), function.args(value));
        self.line_start = out.len();
        out.push(b'\t');
        for fragment in &pool.fragments[selection.fragments.range()] {
            text::append(out, &pool.text, fragment.text);
            let (operand, constants) = match fragment.then {
                Mention::Nothing => continue,
                Mention::Result(n) => (value.result(n as usize), Constants::Copied),
                Mention::Register(n) => (args[n as usize], Constants::Copied),
                Mention::Immediate(n) => (args[n as usize], Constants::WhereAllowed),
                Mention::Operand(n) => (args[n as usize], Constants::InPlace),
                Mention::Address(n) => (args[n as usize], Constants::AsAddress),
                Mention::Part { operand, part, may_be_immediate } => {
                    let constants = if may_be_immediate { Constants::WhereAllowed } else { Constants::Copied };
                    (function.arg(args[operand as usize], part as usize), constants)
                }
            };
            self.operand(operand, constants, out);
        }
        if !machine.trails.is_empty()
            && out.len() > self.line_start + 1
            && let Some(trail) = machine.trails.get(&value).filter(|trail| !trail.is_empty())
        {
            notes.trace(trail, out);
        }
        self.end_line(out);
    }

    /// A line that has only its tab is dropped.
    #[inline]
    fn end_line(&mut self, out: &mut Vec<u8>) {
        if out.len() == self.line_start + 1 && out.ends_with(b"\t") {
            out.truncate(self.line_start)
        } else {
            out.push(b'\n')
        }
    }

    /// Prints one of the operations that the writer itself needs. `fill` spells operand `n`, or the result.
    fn print(&mut self, op: Op, ty: Ty, out: &mut Vec<u8>, mut fill: impl FnMut(&mut Self, Option<u16>, &mut Vec<u8>)) {
        let (target, key) = (self.target, Key::new(op, &[ty]));
        let rule = target.rule_for(&key, &()).map(|rule| target.tables.rules[rule as usize].body);
        let Some(Body::Select(template)) = rule else { unreachable!("the rule compiler demands a template") };
        self.line_start = out.len();
        if op != Op::LABEL {
            out.push(b'\t');
        }
        target.env(&key, &()).render(template.pieces, out, |hole, out| match hole {
            Hole::Operands { first: n, .. } | Hole::Address { operand: n } => fill(self, Some(n), out),
            _ => fill(self, None, out),
        });
        self.end_line(out);
    }
}
