//! Finding the rule for an operation, or the row of a decision table.

use super::{Body, Candidate, Choices, Env, ExprId, Hole, Operands, Output, Repr, Tables, Variable};
use crate::ir::{Access, Flags, Op, Ty};

/// An operation has at most this many type variables, those of a fold's inner operations included.
pub const MAX_TYPES: usize = 4;
pub const MAX_SETTINGS: usize = 16;

const SINGLES: [Ty; 11] =
    [Ty::I1, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::I128, Ty::F16, Ty::BF16, Ty::F32, Ty::F64, Ty::F128];
pub const CELLS: usize = SINGLES.len() + 5;

/// The column of the dispatch table for an operation's first type. Common types have one to themselves.
#[inline]
pub fn cell(ty: Ty) -> usize {
    match ty {
        Ty::I1 => 0,
        Ty::I8 => 1,
        Ty::I16 => 2,
        Ty::I32 => 3,
        Ty::I64 => 4,
        Ty::I128 => 5,
        Ty::F16 => 6,
        Ty::BF16 => 7,
        Ty::F32 => 8,
        Ty::F64 => 9,
        Ty::F128 => 10,
        _ if ty.is_int() => 11 + usize::from(ty.bits() > 64),
        _ if ty.is_vector() => 13 + usize::from(ty.element().is_int()),
        _ => 15,
    }
}

/// All that a total rule may look at, apart from the target.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Key {
    pub op: Op,
    pub flags: Flags,
    pub access: Access,
    pub types: [Ty; MAX_TYPES],
}

impl Key {
    #[inline]
    pub fn new(op: Op, types: &[Ty]) -> Key {
        let types = std::array::from_fn(|n| types.get(n).copied().unwrap_or(Ty::VOID));
        Key { op, flags: Flags::empty(), access: Access(0), types }
    }

    #[inline]
    #[must_use]
    pub fn with_access(self, access: Access) -> Key {
        Key { access, ..self }
    }
}

impl Env<'_> {
    /// The key of the operation that an `Emit` step with these fields asks for.
    pub fn emitted(&self, op: Op, types: [ExprId; MAX_TYPES], access: ExprId, keeps_flags: bool) -> Key {
        Key {
            op,
            flags: if keeps_flags { self.flags } else { Flags::empty() },
            access: Access(self.eval(access) as u32),
            types: types.map(|ty| self.ty(ty)),
        }
    }
}

impl<'t> Tables<'t> {
    /// The type that has this cell to itself.
    pub fn only_type(cell: usize) -> Option<Ty> {
        SINGLES.get(cell).copied()
    }

    /// The key for an instruction, given the types of its operands and results.
    #[inline]
    pub fn key(&self, op: Op, param: impl Fn(usize) -> Ty, result: impl Fn(usize) -> Ty) -> Key {
        let types = self.op(op).variables.map(|variable| match variable {
            Variable::Param(n) => param(n as usize),
            Variable::Result(n) => result(n as usize),
            Variable::Unused | Variable::Attribute => Ty::VOID,
        });
        Key { op, flags: Flags::empty(), access: Access(0), types }
    }

    #[inline]
    pub fn choices(&self, key: &Key) -> &'t Choices {
        let info = self.op(key.op);
        &self.dispatch[info.dispatch as usize + if info.by_cell { cell(key.types[0]) } else { 0 }]
    }

    /// The total rules that may apply, narrowest first.
    #[inline]
    pub fn candidates(&self, key: &Key) -> &'t [Candidate] {
        &self.candidates[self.choices(key).rules.range()]
    }

    /// What `Split` applies the operation to, and how many lanes that takes at a time.
    pub fn split_key(&self, key: &Key) -> (Key, u32) {
        let env = Env::of_types(self, &key.types);
        let types = self.params(key.op).iter().chain(self.results(key.op)).map(|slot| env.ty(slot.ty));
        let mut steps = types.filter(|ty| ty.is_vector()).map(|ty| match self.repr(ty) {
            Repr::Parts(part) => part.lanes(),
            _ => 1,
        });
        let step = steps.next().filter(|&first| steps.all(|step| step == first)).unwrap_or(1);
        let narrow = |ty: Ty| if step > 1 && ty.is_vector() { Ty::vector(step, ty.element()) } else { ty.element() };
        (Key { types: key.types.map(narrow), ..*key }, step)
    }

    /// As in `zext(i4) -> i32`.
    pub fn describe(&self, key: &Key) -> String {
        let env = Env::of_types(self, &key.types);
        let list = |slots: &[super::Slot]| slots.iter().map(|slot| env.ty(slot.ty).to_string()).collect::<Vec<_>>();
        let mut text = self.name(key.op).to_owned();
        for (variable, ty) in self.op(key.op).variables.iter().zip(key.types) {
            if *variable == Variable::Attribute {
                text += &format!("[{ty}]");
            }
        }
        text += &format!("({})", list(self.params(key.op)).join(", "));
        if !self.results(key.op).is_empty() {
            text += &format!(" -> {}", list(self.results(key.op)).join(", "));
        }
        text
    }
}

/// A rule set with a value for each of its settings.
#[derive(Clone, Copy)]
pub struct Target<'t> {
    pub tables: &'t Tables<'t>,
    pub settings: [i64; MAX_SETTINGS],
}

impl<'t> Target<'t> {
    pub fn new(tables: &'t Tables<'t>) -> Self {
        Target { tables, settings: [0; MAX_SETTINGS] }
    }

    #[inline]
    pub fn env<'e>(&'e self, key: &'e Key, operands: &'e dyn Operands) -> Env<'e> {
        let Key { flags, access, ref types, .. } = *key;
        Env { tables: self.tables, types, access, flags, settings: &self.settings, operands }
    }

    /// The total rule that wins.
    #[inline]
    pub fn rule_for(&self, key: &Key, operands: &dyn Operands) -> Option<u32> {
        let env = self.env(key, operands);
        self.tables.candidates(key).iter().find(|candidate| env.holds(candidate.test)).map(|candidate| candidate.rule)
    }

    /// Whether the rule's condition on the target holds.
    pub fn allows(&self, rule: u32) -> bool {
        self.env(&Key::new(Op::UNDEF, &[]), &()).holds(self.tables.rules[rule as usize].when)
    }

    /// Looks `inputs` up in a decision table. Text inputs are not among them.
    pub fn decide<'d>(&'d self, table: Op, inputs: &'d [i64]) -> Decision<'d> {
        let rule =
            self.rule_for(&Key::new(table, &[]), &inputs).expect("the rule compiler checks that tables are total");
        Decision { target: self, inputs, rule }
    }

    /// The decision that these inputs have led to before.
    pub fn decided<'d>(&'d self, rule: u32, inputs: &'d [i64]) -> Decision<'d> {
        Decision { target: self, inputs, rule }
    }

    /// Appends the one output of a table that yields text.
    pub fn write(&self, out: &mut Vec<u8>, table: Op, inputs: &[i64], texts: &[&[u8]]) {
        self.decide(table, inputs).write(0, texts, out);
    }
}

/// The row of a decision table that applies.
pub struct Decision<'d> {
    target: &'d Target<'d>,
    inputs: &'d [i64],
    pub rule: u32,
}

impl Decision<'_> {
    fn output(&self, n: usize) -> Output {
        let tables = self.target.tables;
        let Body::Row(outputs) = tables.rules[self.rule as usize].body else { unreachable!("tables have only rows") };
        tables.outputs[outputs.range()][n]
    }

    /// Output number `n`; 0 if it is text.
    pub fn value(&self, n: usize) -> i64 {
        match self.output(n) {
            Output::Value(id) => self.target.env(&Key::new(Op::UNDEF, &[]), &self.inputs).eval(id),
            Output::Text(_) => 0,
        }
    }

    pub fn ty(&self, n: usize) -> Ty {
        Ty(self.value(n) as u32)
    }

    /// Appends output number `n`, given the table's text inputs.
    pub fn write(&self, n: usize, texts: &[&[u8]], out: &mut Vec<u8>) {
        if let Output::Text(template) = self.output(n) {
            self.target.env(&Key::new(Op::UNDEF, &[]), &self.inputs).render(template, out, |hole, out| {
                if let Hole::Operands { first, .. } = hole {
                    out.extend_from_slice(texts[first as usize]);
                }
            });
        }
    }
}
