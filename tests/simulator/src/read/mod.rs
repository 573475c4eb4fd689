//! Reads a module in two passes: the first gives everything an address, the second reads initialisers and bodies.

mod body;
mod declaration;
mod scope;
mod tokens;

pub use declaration::Literal;
pub use scope::{Argument, Variable};

use crate::error::{Result, invalid, unsupported};
use crate::instruction::Operand;
use crate::memory::{CODE, DYNAMIC_SHARED, Memory, Space};
use crate::program::{Function, Program, Shape, disagreement};
use crate::types::Type;
use declaration::{Declaration, Signature, shapes};
use rustc_hash::FxHashMap;
use tokens::Tokens;

struct Symbol {
    /// `Space::Generic` for a function.
    space: Space,
    /// `None` until a variable is defined.
    address: Option<u64>,
    shape: Shape,
    /// The token of the first declaration; PTX allows no use before it.
    declared_at: usize,
}

enum Deferred<'a> {
    Initializer(Declaration<'a>, Space, u64),
    Body(usize, Signature<'a>),
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    program: Program,
    memory: Memory,
    symbols: FxHashMap<&'a str, Symbol>,
    deferred: Vec<(usize, Deferred<'a>)>,
}

pub fn module(text: &str) -> Result<(Program, Memory)> {
    let mut reader = Reader {
        tokens: Tokens::new(text),
        program: Program::default(),
        memory: Memory::new(),
        symbols: FxHashMap::default(),
        deferred: Vec::new(),
    };
    reader.both_passes().map_err(|error| error.at(reader.tokens.line()))?;
    Ok((reader.program, reader.memory))
}

impl<'a> Reader<'a> {
    fn both_passes(&mut self) -> Result<()> {
        while !self.tokens.peek().is_empty() {
            self.directive()?;
        }
        for (position, deferred) in std::mem::take(&mut self.deferred) {
            self.tokens.position = position;
            match deferred {
                Deferred::Initializer(declaration, space, address) => self.initialize(&declaration, space, address)?,
                Deferred::Body(index, signature) => body::read(self, index, &signature)?,
            }
        }
        Ok(())
    }

    fn directive(&mut self) -> Result<()> {
        let external = self.tokens.eat(".extern");
        match self.tokens.take()? {
            ".visible" | ".weak" | ".common" => {}
            ".version" | ".target" | ".file" => self.tokens.skip_line(),
            ".address_size" if self.tokens.eat("64") => {}
            ".address_size" => unsupported!("32-bit addressing"),
            ".pragma" => self.tokens.skip_past(";")?,
            ".section" => {
                self.tokens.skip_past("{")?;
                self.tokens.skip_past("}")?;
            }
            ".alias" => self.alias()?,
            ".func" => self.function(false)?,
            ".entry" => self.function(true)?,
            ".global" => self.variable(Space::Global, external)?,
            ".const" => self.variable(Space::Const, external)?,
            ".shared" => self.variable(Space::Shared, external)?,
            other => invalid!("unexpected `{other}`"),
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<()> {
        let alias = self.tokens.name()?;
        self.tokens.expect(",")?;
        let target = self.tokens.name()?;
        let address = self.symbols.get(target).and_then(|symbol| symbol.address);
        match (self.symbols.get_mut(alias), address) {
            (Some(symbol), Some(_)) => symbol.address = address,
            _ => invalid!("`{alias}` and `{target}` must be declared before `.alias`"),
        }
        self.tokens.expect(";")
    }

    fn function(&mut self, is_kernel: bool) -> Result<()> {
        let signature = self.tokens.signature()?;
        let name = signature.name;
        let (parameters, results) = (shapes(&signature.parameters), shapes(&signature.results));
        let functions = &mut self.program.functions;
        let symbol = self.symbols.entry(name).or_insert_with(|| {
            let address = Some(CODE + functions.len() as u64);
            let (parameters, results) = (parameters.clone(), results.clone());
            functions.push(Function { name: name.into(), is_kernel, parameters, results, ..Function::default() });
            let shape = Shape { size: None, align: 1 };
            Symbol { space: Space::Generic, address, shape, declared_at: self.tokens.position }
        });
        let (Space::Generic, Some(address)) = (symbol.space, symbol.address) else {
            invalid!("`{name}` is a variable")
        };
        let index = (address - CODE) as usize;
        let declared = &functions[index];
        if let Some(how) = disagreement(&parameters, &declared.parameters).or(disagreement(&results, &declared.results))
        {
            invalid!("`{name}` differs from its declaration: {how}");
        }
        loop {
            match self.tokens.take()? {
                ";" => return Ok(()),
                "{" => break,
                ".pragma" => self.tokens.skip_past(";")?,
                // Tuning directives such as `.maxntid` don't change what a valid launch computes.
                _ => {}
            }
        }
        if is_kernel {
            self.program.kernels.insert(name.into(), index);
        }
        self.deferred.push((self.tokens.position, Deferred::Body(index, signature)));
        self.tokens.skip_past("}")
    }

    fn variable(&mut self, space: Space, external: bool) -> Result<()> {
        let mut declaration = self.tokens.declaration(false)?;
        let initializer = self.tokens.eat("=").then_some(self.tokens.position);
        if let (Some(start), None) = (initializer, declaration.shape.size) {
            declaration.shape.size = Some((self.values(declaration.ty, false)?.len() * declaration.ty.bytes()) as u64);
            self.tokens.position = start;
        }
        let Declaration { name, shape, .. } = declaration;
        let address = match external {
            true => (space == Space::Shared).then_some(DYNAMIC_SHARED),
            false => Some(self.allocate(space, shape)),
        };
        let fresh = Symbol { space, address: None, shape, declared_at: self.tokens.position };
        let symbol = self.symbols.entry(name).or_insert(fresh);
        if symbol.space != space || (symbol.address.is_some() && !external) {
            invalid!("`{name}` is defined twice");
        }
        symbol.address = symbol.address.or(address);
        if let (Space::Global, Some(address)) = (space, address) {
            self.program.globals.insert(name.into(), address);
        }
        match (initializer, address) {
            (None, _) => return self.tokens.expect(";"),
            (Some(start), Some(address)) => {
                self.deferred.push((start, Deferred::Initializer(declaration, space, address)))
            }
            (Some(_), None) => invalid!("`{name}` is external, but has an initialiser"),
        }
        self.tokens.skip_past(";")
    }

    fn allocate(&mut self, space: Space, shape: Shape) -> u64 {
        let region = match space {
            Space::Shared => &mut self.memory.shared,
            Space::Const => &mut self.memory.constant,
            Space::Param => &mut self.memory.parameters,
            _ => &mut self.memory.global,
        };
        region.allocate(shape.size.unwrap_or(0), shape.align)
    }

    fn symbol(&self, name: &str) -> Result<Option<Variable>> {
        let Some(symbol) = self.symbols.get(name) else { return Ok(None) };
        if symbol.declared_at > self.tokens.position {
            invalid!("`{name}` is used before it is declared");
        }
        let Some(address) = symbol.address else { unsupported!("`{name}` is defined in another module") };
        Ok(Some(Variable { space: symbol.space, at: Operand::Constant(address), shape: symbol.shape }))
    }

    fn initialize(&mut self, declaration: &Declaration, space: Space, address: u64) -> Result<()> {
        let (name, width) = (declaration.name, declaration.ty.bytes().min(8));
        let values = self.values(declaration.ty, true)?;
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect();
        let region = match space {
            Space::Global => &mut self.memory.global,
            Space::Const => &mut self.memory.constant,
            _ => invalid!("`{name}` is in {space} memory, which can't be initialised"),
        };
        let Some(place) = region.object_bytes(address, bytes.len()) else { invalid!("`{name}` has too many values") };
        place.copy_from_slice(&bytes);
        Ok(())
    }

    /// The values of an initialiser, braces flattened. Addresses are zero unless `resolve` is set.
    fn values(&mut self, ty: Type, resolve: bool) -> Result<Vec<u64>> {
        let mut values = Vec::new();
        while !self.tokens.eat(";") {
            if self.tokens.eat("{") || self.tokens.eat("}") || self.tokens.eat(",") {
                continue;
            }
            values.push(if !self.tokens.at_literal() {
                self.address(resolve)?
            } else if self.tokens.look(1) == "(" {
                let mask = self.tokens.integer()?;
                self.tokens.expect("(")?;
                let value = if self.tokens.at_literal() { self.tokens.integer()? } else { self.address(resolve)? };
                self.tokens.expect(")")?;
                (value & mask).unbounded_shr(mask.trailing_zeros())
            } else {
                self.tokens.literal()?.bits(ty)?
            });
        }
        Ok(values)
    }

    fn address(&mut self, resolve: bool) -> Result<u64> {
        let generic = self.tokens.look(1) == "(" && self.tokens.eat("generic") && self.tokens.eat("(");
        let name = self.tokens.name()?;
        if generic {
            self.tokens.expect(")")?;
        }
        let offset = self.tokens.offset()?;
        if !resolve {
            return Ok(0);
        }
        let Some(Variable { space, at: Operand::Constant(address), .. }) = self.symbol(name)? else {
            invalid!("`{name}` is not declared");
        };
        Ok((address + if generic { space.window() } else { 0 }).wrapping_add(offset))
    }
}
