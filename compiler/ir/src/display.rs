//! A function as text, for people who are looking into the compiler.

use std::fmt::{self, Display};

use super::{Field, Function, Op, Ty, Value};

impl Function {
    pub fn display<'d>(&'d self, name: &'d dyn Fn(Op) -> &'d str) -> impl Display + 'd {
        fmt::from_fn(move |f| {
            for block in self.blocks() {
                writeln!(f, "b{}:", block.0)?;
                self[block].iter().try_for_each(|&value| self.write_instruction(name(self[value].op), value, f))?;
            }
            Ok(())
        })
    }

    fn write_instruction(&self, name: &str, value: Value, f: &mut fmt::Formatter) -> fmt::Result {
        let inst = &self[value];
        f.write_str("  ")?;
        for result in (0..self.result_count(value)).map(|n| value.result(n)) {
            write!(f, "%{}: {} ", result.0, self[result].ty)?;
        }
        write!(f, "{}{}", if inst.ty == Ty::VOID { "" } else { "= " }, name)?;
        inst.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))?;
        let mut operands: Vec<_> = self.args(value).iter().map(|&arg| self.operand_text(arg)).collect();
        if inst.op == Op::PHI || inst.op.is_terminator() {
            operands.extend(self.blocks_of(value).iter().map(|block| format!("b{}", block.0)));
        } else if inst.op.within(Op::LOAD, Op::MEMSET) {
            let access = inst.access();
            operands.push(format!("align {}", access.align()));
            operands.extend((access.get(Field::VOLATILE) == 1).then(|| "volatile".into()));
            operands.extend((access.get(Field::INVARIANT) == 1).then(|| "invariant".into()));
        }
        writeln!(f, " {}", operands.join(", "))
    }

    fn operand_text(&self, value: Value) -> String {
        let inst = &self[value];
        match inst.op {
            Op::CONSTANT if inst.ty.is_float() => format!("{} {:#x}", inst.ty, inst.imm),
            Op::CONSTANT => format!("{} {}", inst.ty, inst.ty.signed(inst.imm)),
            Op::WIDE_CONSTANT => format!("{} {:x?}", inst.ty, self.wide(value)),
            Op::VECTOR_CONSTANT => format!(
                "<{}>",
                self.args(value).iter().map(|&lane| self.operand_text(lane)).collect::<Vec<_>>().join(", ")
            ),
            Op::UNDEF => format!("{} undef", inst.ty),
            Op::GLOBAL => format!("{} global{}", inst.ty, inst.imm),
            Op::PARAM => format!("{} param{}", inst.ty, inst.imm),
            _ => format!("%{}", value.0),
        }
    }
}
