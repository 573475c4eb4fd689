//! A second target. All of it is `tiny.rules` and this file, which `docs/new-target.md` goes through.

pub mod machine;

use lowerdeck_target::{Builder, Function, Rules, Target, Type, Value, Variable};

pub mod rules {
    lowerdeck_target::rules!("../tiny.rules");
}

pub struct Tiny;

impl Target for Tiny {
    fn rules(&self) -> &Rules<'_> {
        &rules::RULES
    }

    fn data_layout(&self) -> &str {
        "e-p:32:32"
    }

    fn symbol(&self, name: &str) -> String {
        format!("@{name}")
    }

    fn parameters(&self, code: &mut Builder, types: &[Type]) -> Vec<Value> {
        code.emit("in $d*", &[], types)
    }

    fn results(&self, code: &mut Builder, values: &[Value]) {
        code.emit("out $*", values, &[]);
    }

    fn call(&self, code: &mut Builder, callee: Value, arguments: &[Value], results: &[Type]) -> Vec<Value> {
        code.emit("out $*", arguments, &[]);
        code.emit("call $s0", &[callee], &[]);
        code.emit("in $d*", &[], results)
    }

    fn frame_address(&self, code: &mut Builder, offset: u64, ty: Type) -> Value {
        code.emit(&format!("frame $d0 {offset}"), &[], &[ty])[0]
    }

    fn write_function(&self, function: &Function, out: &mut String) {
        let Function { symbol, frame_bytes, frame_alignment, body, .. } = function;
        *out += &format!("{symbol}:\n\tenter {frame_bytes} {frame_alignment}\n{body}");
    }

    fn write_variable(&self, variable: &Variable, out: &mut String) {
        let Variable { symbol, size, alignment, bytes, addresses, .. } = variable;
        let bytes: String = bytes.iter().map(|byte| format!(" {byte}")).collect();
        *out += &format!("data {symbol} {size} {alignment}{bytes}\n");
        for address in addresses {
            *out += &format!("pointer {symbol} {} {} {}\n", address.offset, address.symbol, address.addend);
        }
    }
}
