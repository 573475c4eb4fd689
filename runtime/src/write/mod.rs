//! Printing a [`Machine`]: what is live, in the order of the blocks, with copies in place of phis.

mod flow;
mod live;
mod operands;

use crate::ir::{Block, Cfg, Inst, Op, Ty, Value};
use crate::legalize::{Locals, Machine, Mention, Spelling};
use crate::tables::{Body, Hole, Key, Target};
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
    registers: Registers,
    cfg: Cfg,
    live: live::Liveness,
    flow: flow::Flow,
    line: Vec<u8>,
}

struct Printer<'a> {
    target: &'a Target<'a>,
    machine: &'a Machine,
    registers: &'a mut Registers,
    label_prefix: &'a [u8],
    line: &'a mut Vec<u8>,
    out: &'a mut Vec<u8>,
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
        let mut printer =
            Printer { target, machine, registers: &mut self.registers, label_prefix, line: &mut self.line, out };
        let (mut block, mut debug) = (Block::ENTRY, 0);
        while block != Block::NONE {
            printer.open_block(block, &self.flow, &self.live);
            for &value in function[block].iter().filter(|&&value| self.live.has(value)) {
                let inst = &function[value];
                if inst.origin.debug != debug && inst.origin.debug != 0 {
                    debug = inst.origin.debug;
                    notes.locate(debug, printer.out);
                }
                if inst.op.is_terminator() {
                    printer.close_block(block, &self.flow, &self.cfg);
                } else if inst.op != Op::PHI {
                    printer.instruction(value, inst, notes);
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
    fn instruction(&mut self, value: Value, inst: &Inst, notes: &mut dyn Notes) {
        let machine = self.machine;
        let (selection, args) = (machine.selection(inst), machine.function.args(value));
        // Operands may first need copies, which go straight to `out`.
        let mut line = std::mem::take(self.line);
        line.clear();
        match selection.spelling {
            Spelling::Template { template, registers_only } => {
                let key = Key { op: inst.op, flags: inst.flags, access: inst.access(), types: selection.types };
                let constants = if registers_only { Constants::Copied } else { Constants::WhereAllowed };
                let target = self.target;
                target.env(&key, &Locals(machine, args)).render(template, &mut line, |hole, line| {
                    self.fill(hole, value, args, constants, line);
                });
            }
            Spelling::Fragments(fragments) => {
                for fragment in &machine.fragments[fragments.range()] {
                    line.extend_from_slice(&machine.text[fragment.text.range()]);
                    match fragment.then {
                        Mention::Nothing => {}
                        Mention::Result(n) => self.register(value.result(n as usize), &mut line),
                        Mention::Register(n) => self.operand(args[n as usize], Constants::Copied, &mut line),
                        Mention::Operand(n) => self.operand(args[n as usize], Constants::InPlace, &mut line),
                    }
                }
            }
        }
        if !line.is_empty() {
            self.out.push(b'\t');
            self.out.extend_from_slice(&line);
            if selection.trail.len > 0 {
                notes.trace(&machine.trails[selection.trail.range()], self.out);
            }
            self.out.push(b'\n');
        }
        *self.line = line;
    }

    /// Prints one of the operations that the writer itself needs. `fill` spells operand `n`, or the result.
    fn print(&mut self, op: Op, ty: Ty, mut fill: impl FnMut(&mut Self, Option<u16>, &mut Vec<u8>)) {
        let (target, key) = (self.target, Key::new(op, &[ty]));
        let rule = target.rule_for(&key, &()).map(|rule| target.tables.rules[rule as usize].body);
        let Some(Body::Select(template)) = rule else { unreachable!("the rule compiler demands a template") };
        let mut out = std::mem::take(self.out);
        let start = out.len();
        out.extend_from_slice(if op == Op::LABEL { b"" } else { b"\t" });
        target.env(&key, &()).render(template.pieces, &mut out, |hole, out| match hole {
            Hole::Operands { first: n, .. } | Hole::Address { operand: n } => fill(self, Some(n), out),
            _ => fill(self, None, out),
        });
        if out[start..] == *b"\t" {
            out.truncate(start);
        } else {
            out.push(b'\n');
        }
        *self.out = out;
    }
}
