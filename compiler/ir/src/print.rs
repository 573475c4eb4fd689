//! A function as text. It shows all that a pass may rely on, and it works on a function that breaks the contract.

use std::fmt::{self, Display, Formatter};

use crate::{
    AliasFacts, Body, Field, Flags, Function, GlobalId, Inst, Module, Op, Operations, Order, Scope, Traits, Ty, Value,
};

/// Values are numbered in the order of the layout, so the text does not depend on how the function came to be.
pub struct Listing<'l, 's> {
    module: &'l Module<'s>,
    operations: &'l dyn Operations,
    body: &'l Body,
    function: &'l Function,
    numbers: Vec<Option<u32>>,
}

impl<'l, 's> Listing<'l, 's> {
    pub fn new(module: &'l Module<'s>, operations: &'l dyn Operations, body: &'l Body) -> Self {
        let function = &body.function;
        let results = |value: Value| (0..function.result_count(value)).map(move |n| value.result(n));
        let mut numbers = vec![None; function.value_count()];
        for (value, number) in function.params.iter().copied().chain(function.instructions().flat_map(results)).zip(0..)
        {
            numbers[value.index()] = Some(number);
        }
        Listing { module, operations, body, function, numbers }
    }

    /// One instruction, on one line.
    pub fn instruction(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| {
            let inst = &self.function[value];
            let results = (0..self.function.result_count(value)).map(|n| self.definition(value.result(n)));
            write_list(f, results)?;
            write!(f, "{}{}", if inst.ty == Ty::VOID { "" } else { " = " }, self.operations.name(inst.op))?;
            write_flags(inst, f)?;
            if inst.op == Op::ASSUME {
                write!(f, " {}", self.operations.name(inst.predicate()))?;
            }
            let mut items = self.operands(value);
            self.describe_payload(inst, &mut items);
            f.write_str(if items.is_empty() { "" } else { " " })?;
            write_list(f, items)
        })
    }

    fn definition(&self, value: Value) -> String {
        format!("{}: {}", self.operand(value), self.function[value].ty)
    }

    fn operands(&self, value: Value) -> Vec<String> {
        let op = self.function[value].op;
        let args = self.function.args(value).iter().map(|&arg| self.operand(arg));
        let blocks = if op.has_blocks() { self.function.blocks_of(value) } else { &[] };
        let blocks = blocks.iter().map(|block| format!("b{}", block.0));
        if op == Op::PHI {
            return args.zip(blocks).map(|(arg, block)| format!("[{arg}, {block}]")).collect();
        }
        args.chain(blocks).collect()
    }

    fn operand(&self, value: Value) -> String {
        if value.index() >= self.function.value_count() {
            return "<no value>".into();
        }
        let inst = &self.function[value];
        match inst.op {
            Op::CONSTANT if inst.ty == Ty::I1 => (inst.bits() != 0).to_string(),
            Op::CONSTANT if inst.ty.is_float() => format!("{} {:#x}", inst.ty, inst.bits()),
            Op::CONSTANT => format!("{} {}", inst.ty, inst.signed()),
            Op::WIDE_CONSTANT => {
                let digits: String =
                    self.function.wide(value).iter().rev().map(|word| format!("{word:016x}")).collect();
                format!("{} 0x{:0>1}", inst.ty, digits.trim_start_matches('0'))
            }
            Op::VECTOR_CONSTANT => format!("<{}>", self.operands(value).join(", ")),
            Op::UNDEF => format!("{} undef", inst.ty),
            Op::GLOBAL => self.global(inst.global()),
            _ => self.numbers[value.index()].map_or_else(|| format!("<removed {}>", value.0), |n| format!("%{n}")),
        }
    }

    fn global(&self, id: GlobalId) -> String {
        format!("@{}", self.module.globals[id as usize].name.escape_ascii())
    }

    fn describe_payload(&self, inst: &Inst, items: &mut Vec<String>) {
        match inst.op {
            Op::ASM => {
                let asm = self.body.asm(inst);
                items.splice(0..0, [format!("{:?}", asm.text), format!("{:?}", asm.constraints)]);
                if asm.has_side_effects {
                    items.push("sideeffect".into());
                }
            }
            Op::CALL => {
                let site = self.body.site(inst);
                for (n, param) in self.body.args(site).iter().enumerate() {
                    items.extend(param.byval.map(|ty| format!("byval {n} {}", self.module.types.display(ty))));
                }
                items.extend(site.fixed.map(|count| format!("fixed {count}")));
                if site.no_inline {
                    items.push("noinline".into());
                }
            }
            Op::VA_ARG => items.push(self.module.types.display(inst.variadic_type())),
            Op::DEBUG_VALUE => items.push(format!("record {}", inst.debug_number())),
            _ if inst.op.is(Traits::ACCESS) || inst.op == Op::ADDRSPACECAST => self.describe_access(inst, items),
            _ => {}
        }
    }

    /// What is as in a plain access of one byte in the generic space is left out.
    fn describe_access(&self, inst: &Inst, items: &mut Vec<String>) {
        let access = inst.access();
        let stated = |field: Field| Some(access.get(field) as usize).filter(|&number| number != 0);
        let spaces = self.operations.spaces();
        items.extend(stated(Field::ALIGN).map(|log| format!("align {}", 1_u64 << log)));
        items.extend(stated(Field::SOURCE_ALIGN).map(|log| format!("source align {}", 1_u64 << log)));
        items.extend(stated(Field::SPACE).map(|place| format!("space {}", spaces[place])));
        items.extend(stated(Field::SOURCE_SPACE).map(|place| format!("source space {}", spaces[place])));
        items.extend(stated(Field::ORDER).map(|order| Order::NAMES[order].into()));
        items.extend(stated(Field::SCOPE).map(|scope| format!("scope {}", Scope::NAMES[scope])));
        items.extend(stated(Field::VOLATILE).map(|_| "volatile".into()));
        items.extend(stated(Field::INVARIANT).map(|_| "invariant".into()));
        let AliasFacts { ty, scopes, clear_of } = self.body.facts_of(inst.alias_tag());
        let path: Vec<_> = ty.0.iter().take_while(|&&hash| hash != 0).map(|hash| format!("{hash:x}")).collect();
        if !path.is_empty() {
            items.push(format!("tbaa {}", path.join(".")));
        }
        for (name, scopes) in [("in scopes", scopes), ("clear of", clear_of)] {
            if scopes != 0 {
                items.push(format!("{name} {scopes:#b}"));
            }
        }
    }
}

fn write_flags(inst: &Inst, f: &mut Formatter) -> fmt::Result {
    let mut flags = inst.flags;
    if inst.op == Op::PTRADD && flags.contains(Flags::IN_BOUNDS) {
        f.write_str(" inbounds")?;
        flags -= Flags::IN_BOUNDS;
    }
    flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
}

fn write_list(f: &mut Formatter, items: impl IntoIterator<Item = String>) -> fmt::Result {
    f.write_str(&Vec::from_iter(items).join(", "))
}

impl Display for Listing<'_, '_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("function(")?;
        write_list(f, self.function.params.iter().map(|&param| self.definition(param)))?;
        f.write_str(") {\n")?;
        for block in self.function.blocks() {
            writeln!(f, "b{}:", block.0)?;
            for &value in &self.function[block] {
                writeln!(f, "  {}", self.instruction(value))?;
            }
        }
        f.write_str("}\n")
    }
}
