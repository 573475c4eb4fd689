//! Spells one variant of a rewrite as a function. The cheap tests come first.

use lowerdeck_ir::Flags;

use super::numbers::flag_list;
use super::{Variant, op_constant};
use crate::Sources;
use crate::generate::listing::{Listing, comma_list};
use crate::rewrites::{Emitted, FLOATS, Form, Number, Replacement, TypeSet, float_bits};

pub(super) fn matcher(variant: &Variant, number: usize, sources: &Sources, out: &mut Listing) {
    let rewrite = variant.rewrite;
    let file = &sources.files[rewrite.at.file as usize];
    let place = format!("{}:{}", file.name, file.line_at(rewrite.at.start).0);
    out.line("");
    out.line(format!("// {}: {}", place.escape_default(), rewrite.spell(0)));
    out.open(format!("fn rule_{number}(r: &mut dyn Rewriter, d: Value) -> Option<Value> {{"));
    out.line("let f = r.function();");
    variant.take_apart(out);
    variant.test_types(out);
    for (value, matched) in rewrite.pattern.iter().enumerate() {
        if let Form::Operation { needs_one_use: true, .. } = matched.form {
            out.line(format!("require(r.has_one_use({}))?;", variant.name(value)));
        }
    }
    for condition in rewrite.guard.conjuncts() {
        out.line(format!("require({})?;", variant.number(condition)));
    }
    let result = variant.replacement(&rewrite.replacement, &mut 0, out);
    out.line(format!("Some({result})"));
    out.close("}");
}

fn float_table(number: f64) -> String {
    format!("[{}]", comma_list(FLOATS.map(|(ty, _)| format!("{:#x}", float_bits(number, ty).unwrap_or(0)))))
}

impl Variant<'_> {
    /// The variable that holds a value of the pattern. Its number keeps it apart from all other names.
    pub(super) fn name(&self, value: usize) -> String {
        match &self.rewrite.pattern[value].form {
            _ if value == 0 => "d".into(),
            Form::Operand { name, .. } => format!("{name}_{value}"),
            Form::Operation { signature, .. } => format!("{}_{value}", signature.name),
            _ => format!("value_{value}"),
        }
    }

    fn take_apart(&self, out: &mut Listing) {
        let mut repeated = Vec::new();
        for (value, matched) in self.rewrite.pattern.iter().enumerate() {
            let name = self.name(value);
            match &matched.form {
                Form::Operation { signature, flags, .. } => {
                    let operands = comma_list(self.operands(value).into_iter().map(|operand| self.name(operand)));
                    out.line(format!("let [{operands}] = operation(f, {name}, {})?;", op_constant(&signature.name)));
                    if !flags.is_empty() {
                        out.line(format!("require(f[{name}].flags.contains({}))?;", flag_list(*flags)));
                    }
                    if self.rewrite.computes(&|number| matches!(*number, Number::HasFlag(of, _) if of == value)) {
                        out.line(format!("let flags_{value} = f[{name}].flags;"));
                    }
                }
                Form::Operand { is_immediate: true, .. } => out.line(format!("let bits_{value} = f.bits({name})?;")),
                Form::Operand { .. } => {}
                Form::Same(first) => repeated.push(format!("require({name} == {})?;", self.name(*first))),
                Form::Int(number) => out.line(format!("require(is_int(f, {name}, {number}))?;")),
                Form::Float(number) => out.line(format!("require(is_float(f, {name}, {}))?;", float_table(*number))),
                Form::Undef => out.line(format!("require(f[{name}].op == Op::UNDEF)?;")),
            }
        }
        repeated.into_iter().for_each(|line| out.line(line));
    }

    fn test_types(&self, out: &mut Listing) {
        for &(a, b) in &self.rewrite.same_types {
            out.line(format!("require(f[{}].ty == f[{}].ty)?;", self.name(a), self.name(b)));
        }
        for (value, matched) in self.rewrite.pattern.iter().enumerate().filter(|(n, it)| it.typed_as == *n) {
            out.line(format!("let ty_{value} = f[{}].ty;", self.name(value)));
            if matched.types != TypeSet::ANY {
                out.line(format!("require({})?;", super::numbers::is_in(&format!("ty_{value}"), matched.types)));
            }
        }
    }

    /// Writes the statements that make it, and gives the variable that then holds it.
    fn replacement(&self, replacement: &Replacement, made: &mut u32, out: &mut Listing) -> String {
        let expression = match replacement {
            Replacement::Operand(value) => return self.name(*value),
            Replacement::Undef(ty) => format!("r.undef({})", self.ty(*ty)),
            Replacement::Int(number, ty) => {
                out.line(format!("let number = ({}) as u64;", self.number(number)));
                format!("r.constant({0}, number & {0}.mask())", self.ty(*ty))
            }
            Replacement::Float(number, ty) => {
                format!("r.constant({0}, float({0}, {1})?)", self.ty(*ty), float_table(*number))
            }
            Replacement::Operation(emitted) => {
                let operands: Vec<_> = emitted.operands.iter().map(|it| self.replacement(it, made, out)).collect();
                out.line(format!("let flags = {};", self.flags(emitted)));
                let op = op_constant(&emitted.signature.name);
                format!("r.emit({op}, flags, {}, &[{}])", self.ty(emitted.ty), comma_list(operands))
            }
            Replacement::If(condition, arms) => {
                *made += 1;
                let name = format!("new{made}");
                out.open(format!("let {name} = if {} {{", self.number(condition)));
                let then = self.replacement(&arms[0], made, out);
                out.line(then);
                out.reopen("} else {");
                let otherwise = self.replacement(&arms[1], made, out);
                out.line(otherwise);
                out.close("};");
                return name;
            }
        };
        *made += 1;
        out.line(format!("let new{made} = {expression};"));
        format!("new{made}")
    }

    fn flags(&self, emitted: &Emitted) -> String {
        let mut inherited = Flags::empty();
        let mut parts = Vec::new();
        for (flag, condition) in &emitted.flags {
            match condition {
                Number::Truth(true) => parts.push(flag_list(*flag)),
                Number::HasFlag(0, same) if same == flag => inherited |= *flag,
                _ => parts.push(format!("flag_if({}, {})", flag_list(*flag), self.number(condition))),
            }
        }
        if !inherited.is_empty() {
            parts.push(format!("flags_0 & ({})", flag_list(inherited)));
        }
        if parts.is_empty() { "Flags::empty()".into() } else { parts.join(" | ") }
    }
}
