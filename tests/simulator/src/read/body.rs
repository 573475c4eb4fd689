//! Reads one function: scopes, declarations, labels and instructions.

use rustc_hash::FxHashMap;

use super::Reader;
use super::declaration::{Declaration, Signature, shapes};
use super::scope::{Argument, Scope, Variable, built_in, slots};
use crate::decode::{self, passed};
use crate::error::{ErrorKind, Result, invalid};
use crate::instruction::{Instruction, Op, Operand};
use crate::memory::{Space, place};
use crate::program::{FrameLayout, Passed, disagreement};
use crate::types::Type;

struct Body<'r, 'a> {
    reader: &'r mut Reader<'a>,
    scopes: Vec<Scope<'a>>,
    /// For every scope so far, the one around it.
    parents: Vec<Option<usize>>,
    labels: FxHashMap<(usize, &'a str), u32>,
    tables: FxHashMap<&'a str, Vec<&'a str>>,
    prototypes: FxHashMap<&'a str, Signature<'a>>,
    /// A branch, its scope, and the label or table that it names.
    branches: Vec<(usize, usize, &'a str)>,
    code: Vec<Instruction>,
    registers: u32,
    frame: FrameLayout,
}

pub fn read<'a>(reader: &mut Reader<'a>, index: usize, signature: &Signature<'a>) -> Result<()> {
    let is_kernel = reader.program.functions[index].is_kernel;
    let mut body = Body {
        reader,
        scopes: Vec::new(),
        parents: Vec::new(),
        labels: FxHashMap::default(),
        tables: FxHashMap::default(),
        prototypes: FxHashMap::default(),
        branches: Vec::new(),
        code: Vec::new(),
        registers: 0,
        frame: FrameLayout { align: 1, ..FrameLayout::default() },
    };
    body.open_scope();
    let results = body.formals(&signature.results, is_kernel)?;
    let parameters = body.formals(&signature.parameters, is_kernel)?;
    body.open_scope();
    while body.scopes.len() > 1 {
        body.statement()?;
    }
    body.push(Op::Return, None, body.reader.tokens.line());
    body.resolve_branches()?;
    let Body { code, registers, frame, .. } = body;
    let function = &mut reader.program.functions[index];
    if !function.code.is_empty() {
        invalid!("`{}` is defined twice", function.name);
    }
    (function.code, function.registers, function.frame) = (code, registers as usize, frame);
    (function.parameters, function.results) = (parameters, results);
    Ok(())
}

impl<'a> Body<'_, 'a> {
    fn open_scope(&mut self) {
        self.parents.push(self.scopes.last().map(|scope| scope.id));
        self.scopes.push(Scope { id: self.parents.len() - 1, ..Scope::default() });
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the parameters' scope is never closed")
    }

    fn push(&mut self, op: Op, guard: Option<Operand>, line: u32) {
        self.code.push(Instruction { op, ty: Type::B32, operands: Box::default(), guard, line });
    }

    fn define(&mut self, name: &'a str, meaning: Argument<'a>) -> Result<()> {
        if self.scope().names.insert(name, meaning).is_some() {
            invalid!("`{name}` is declared twice");
        }
        Ok(())
    }

    fn new_registers(&mut self, ty: Type, count: u32) -> u32 {
        let first = self.registers;
        self.registers += count * slots(ty);
        first
    }

    fn in_frame(&mut self, space: Space, declaration: &Declaration, addressable: bool) -> Argument<'a> {
        let shape = declaration.shape;
        let at = shape.size.map_or(Operand::Variadic(0), |size| {
            let offset = place(self.frame.size, shape.align);
            self.frame.size = offset + size;
            self.frame.align = self.frame.align.max(2 * shape.align);
            self.frame.objects.extend(addressable.then_some(offset..offset + size));
            Operand::Frame(offset)
        });
        Argument::Variable(Variable { space, at, shape }, 0)
    }

    fn at_fixed_address(&mut self, space: Space, declaration: &Declaration) -> (Argument<'a>, u64) {
        let address = self.reader.allocate(space, declaration.shape);
        (Argument::Variable(Variable { space, at: Operand::Constant(address), shape: declaration.shape }, 0), address)
    }

    fn formals(&mut self, declarations: &[Declaration<'a>], is_kernel: bool) -> Result<Vec<Passed>> {
        let formal = |declaration: &Declaration<'a>| {
            let meaning = match declaration {
                Declaration { is_register: true, ty, .. } => Argument::Register(self.new_registers(*ty, 1), *ty),
                _ if is_kernel => self.at_fixed_address(Space::Param, declaration).0,
                _ => self.in_frame(Space::Param, declaration, true),
            };
            self.define(declaration.name, meaning.clone())?;
            passed(&meaning)
        };
        declarations.iter().map(formal).collect()
    }

    fn statement(&mut self) -> Result<()> {
        match self.reader.tokens.take()? {
            "{" => self.open_scope(),
            "}" => _ = self.scopes.pop(),
            ";" => {}
            ".loc" => self.reader.tokens.skip_line(),
            ".pragma" => self.reader.tokens.skip_past(";")?,
            ".reg" => self.registers()?,
            "@" => {
                let guard = decode::source(&self.argument()?, Type::PRED)?;
                let opcode = self.reader.tokens.take()?;
                self.instruction(opcode, Some(guard))?;
            }
            name if self.reader.tokens.eat(":") => self.label(name)?,
            word => match word.strip_prefix('.').map(Space::parse) {
                Some(Some(space)) => self.variable(space)?,
                Some(None) => invalid!("unexpected `{word}`"),
                None => self.instruction(word, None)?,
            },
        }
        Ok(())
    }

    fn registers(&mut self) -> Result<()> {
        let Declaration { mut name, ty, .. } = self.reader.tokens.declaration(true)?;
        loop {
            if self.reader.tokens.eat("<") {
                let count = self.reader.tokens.integer()?.min(1 << 24) as u32;
                self.reader.tokens.expect(">")?;
                let first = self.new_registers(ty, count);
                self.scope().ranges.insert(name, (first, count, ty));
            } else {
                let slot = self.new_registers(ty, 1);
                self.define(name, Argument::Register(slot, ty))?;
            }
            if !self.reader.tokens.more(";", false)? {
                return Ok(());
            }
            name = self.reader.tokens.name()?;
        }
    }

    fn variable(&mut self, space: Space) -> Result<()> {
        let declaration = self.reader.tokens.declaration(false)?;
        if matches!(space, Space::Local | Space::Param) {
            let meaning = self.in_frame(space, &declaration, space == Space::Local);
            return self.define(declaration.name, meaning);
        }
        let (meaning, address) = self.at_fixed_address(space, &declaration);
        if self.reader.tokens.eat("=") {
            self.reader.initialize(&declaration, space, address)?;
        }
        self.define(declaration.name, meaning)
    }

    fn label(&mut self, name: &'a str) -> Result<()> {
        let (scope, tokens) = (self.scope().id, &mut self.reader.tokens);
        if tokens.eat(".callprototype") {
            self.prototypes.insert(name, tokens.signature()?);
            tokens.skip_past(";")?;
        } else if tokens.eat(".branchtargets") || tokens.eat(".calltargets") {
            let mut targets = Vec::new();
            while tokens.more(";", targets.is_empty())? {
                targets.push(tokens.name()?);
            }
            self.tables.insert(name, targets);
        } else if self.labels.insert((scope, name), self.code.len() as u32).is_some() {
            invalid!("the label `{name}` is defined twice");
        }
        Ok(())
    }

    fn instruction(&mut self, opcode: &str, guard: Option<Operand>) -> Result<()> {
        let line = self.reader.tokens.line();
        let arguments = self.list(";", Self::compound)?;
        let (op, ty, operands) = match decode::instruction(opcode, &arguments) {
            Ok(decoded) => decoded,
            Err(error) if error.kind() == ErrorKind::Unsupported => (Op::Unsupported(error), Type::B32, Vec::new()),
            Err(error) => return Err(error.at(line)),
        };
        match (&op, arguments.last()) {
            (Op::Branch(_), Some(&Argument::Name(target))) => {
                let scope = self.scope().id;
                self.branches.push((self.code.len(), scope, target));
            }
            (Op::Branch(_), _) => invalid!("a branch needs a label"),
            (Op::Call(call), Some(&Argument::Name(name))) if !self.tables.contains_key(name) => {
                let Some(prototype) = self.prototypes.get(name) else { invalid!("`{name}` is not a prototype") };
                let results = disagreement(&call.results, &shapes(&prototype.results));
                if let Some(how) = disagreement(&call.arguments, &shapes(&prototype.parameters)).or(results) {
                    invalid!("a call differs from its prototype: {how}");
                }
            }
            _ => {}
        }
        self.code.push(Instruction { op, ty, operands: operands.into(), guard, line });
        Ok(())
    }

    fn list(&mut self, close: &str, item: fn(&mut Self) -> Result<Argument<'a>>) -> Result<Vec<Argument<'a>>> {
        let mut items = Vec::new();
        while self.reader.tokens.more(close, items.is_empty())? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn compound(&mut self) -> Result<Argument<'a>> {
        let first = if self.reader.tokens.eat("{") {
            Argument::Vector(self.list("}", Self::argument)?)
        } else if self.reader.tokens.eat("(") {
            Argument::List(self.list(")", Self::argument)?)
        } else if self.reader.tokens.eat("[") {
            let base = self.argument()?;
            let offset = self.reader.tokens.offset()?;
            // Only texture and tensor instructions, which are unsupported, have more in the brackets.
            self.reader.tokens.skip_past("]")?;
            Argument::Address(Box::new(base), offset)
        } else {
            self.argument()?
        };
        Ok(if self.reader.tokens.eat("|") { Argument::Pair(Box::new([first, self.argument()?])) } else { first })
    }

    fn argument(&mut self) -> Result<Argument<'a>> {
        let tokens = &mut self.reader.tokens;
        if tokens.at_literal() {
            return Ok(Argument::Literal(tokens.literal()?));
        }
        let negated = tokens.eat("!");
        let name = tokens.take()?;
        let found = match self.scopes.iter().rev().find_map(|scope| scope.find(name)).or_else(|| built_in(name)) {
            Some(found) => found,
            None => self.reader.symbol(name)?.map_or(Argument::Name(name), |variable| Argument::Variable(variable, 0)),
        };
        Ok(match found {
            Argument::Register(slot, Type::PRED) if negated => Argument::Negated(slot),
            _ if negated => invalid!("`{name}` is not a predicate"),
            Argument::Variable(variable, _) => Argument::Variable(variable, self.reader.tokens.offset()?),
            found => found,
        })
    }

    fn resolve_branches(&mut self) -> Result<()> {
        for &(index, scope, name) in &self.branches {
            let find = |&label: &&str| {
                let mut scopes = std::iter::successors(Some(scope), |&scope| self.parents[scope]);
                match scopes.find_map(|scope| self.labels.get(&(scope, label))) {
                    Some(&target) => Ok(target),
                    None => invalid!("there is no label `{label}`"),
                }
            };
            let labels = self.tables.get(name).map_or(std::slice::from_ref(&name), Vec::as_slice);
            let targets: Result<_> = labels.iter().map(find).collect();
            self.code[index].op = Op::Branch(targets.map_err(|error| error.at(self.code[index].line))?);
        }
        Ok(())
    }
}
