//! The declarations at file scope, and the names that they bring in.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribute::Attributes;
use super::lexer::{Token, TokenKind};
use super::prelude::BuiltIn;
use super::tag::Tag;
use super::value::Value;
use super::{At, Language, ParseOptions, Parsed, Unit, fault};
use crate::{AddressSpace, Parameter, Signature, Type, Types};

/// A type as declarations know it: perhaps incomplete, and in an address space.
#[derive(Clone)]
pub(super) struct Declared<'a> {
    pub form: Form<'a>,
    pub space: Option<AddressSpace>,
}

#[derive(Clone)]
pub(super) enum Form<'a> {
    Void,
    Object(Type),
    /// A struct, union or enum that may be defined later, with the alignment that a typedef gave it.
    Tag {
        index: usize,
        align: Option<u64>,
    },
    /// An array in a parameter's declarator. It ends up behind a pointer, so its length may be anything.
    ParameterArray,
    Function(Rc<Prototype<'a>>),
}

pub(super) struct Prototype<'a> {
    pub result: Form<'a>,
    pub parameters: Vec<(Option<&'a str>, Form<'a>, usize)>,
    pub variadic: bool,
    /// C's `f()`, which says nothing of the parameters.
    pub unspecified: bool,
}

impl<'a> From<Form<'a>> for Declared<'a> {
    fn from(form: Form<'a>) -> Self {
        Self { form, space: None }
    }
}

impl From<Type> for Declared<'_> {
    fn from(ty: Type) -> Self {
        Form::Object(ty).into()
    }
}

/// What an ordinary identifier stands for.
#[derive(Clone)]
pub(super) enum Meaning<'a> {
    Typedef(Declared<'a>),
    Constant(Value),
    /// A variable or a function.
    Entity(Declared<'a>),
}

/// The names of the file, or of one parameter list.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub names: FxHashMap<&'a str, Meaning<'a>>,
    pub tags: FxHashMap<&'a str, usize>,
}

/// All declarations of one function.
struct Declarations<'a> {
    name: Token<'a>,
    /// Those that list the parameters, each with its place; or else the first.
    prototypes: Vec<(Rc<Prototype<'a>>, usize)>,
    attributes: Attributes,
    defined: bool,
    in_main_file: bool,
}

pub(super) struct Parser<'a> {
    pub tokens: Vec<Token<'a>>,
    pub next: usize,
    pub depth: usize,
    pub options: ParseOptions,
    pub types: Types,
    /// The built-in types made so far, so that each is made once.
    pub built_in: FxHashMap<BuiltIn, Type>,
    pub tags: Vec<Tag<'a>>,
    file_scope: Scope<'a>,
    pub prototype_scopes: Vec<Scope<'a>>,
    functions: Vec<Declarations<'a>>,
    function_index: FxHashMap<&'a str, usize>,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: Vec<Token<'a>>, options: ParseOptions) -> Self {
        Self {
            tokens,
            next: 0,
            depth: 0,
            options,
            types: Types::new(options.target),
            built_in: FxHashMap::default(),
            tags: Vec::new(),
            file_scope: Scope::default(),
            prototype_scopes: Vec::new(),
            functions: Vec::new(),
            function_index: FxHashMap::default(),
        }
    }

    pub fn unit(mut self) -> Parsed<Unit> {
        while self.peek().kind != TokenKind::End {
            self.declaration()?;
        }
        // Only now is every type as complete as it will be.
        let (mut signatures, mut symbols, mut left_out) = (Vec::new(), FxHashSet::default(), 0);
        for function in std::mem::take(&mut self.functions) {
            if !function.in_main_file && !self.options.keep_included {
                left_out += 1;
                continue;
            }
            let signature = self.signature(&function)?;
            if symbols.insert(signature.name.clone()) {
                signatures.push(signature);
            }
        }
        Ok(Unit { types: self.types, signatures, left_out })
    }

    pub fn is_opencl(&self) -> bool {
        self.options.language == Language::OpenCl
    }

    /// The innermost scope.
    pub fn scope(&mut self) -> &mut Scope<'a> {
        self.prototype_scopes.last_mut().unwrap_or(&mut self.file_scope)
    }

    /// All scopes, from the inside out.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope<'a>> {
        self.prototype_scopes.iter().rev().chain([&self.file_scope])
    }

    pub fn meaning(&self, name: &str) -> Option<&Meaning<'a>> {
        self.scopes().find_map(|scope| scope.names.get(name))
    }

    /// The type of a value that is stored or passed.
    pub fn complete(&mut self, form: &Form, offset: usize) -> Parsed<Type> {
        match *form {
            Form::Object(ty) => Ok(ty),
            Form::Tag { index, align } => match (&self.tags[index], align) {
                (&Tag { ty: Some(ty), .. }, None) => Ok(ty),
                (&Tag { ty: Some(ty), .. }, Some(align)) => self.types.aligned(ty, align).at(offset),
                (Tag { keyword, name, .. }, _) => {
                    fault(offset, format!("`{keyword} {name}` has no definition here; define it, or use a pointer"))
                }
            },
            Form::Void => fault(offset, "a value can't have the type `void`"),
            Form::ParameterArray | Form::Function(_) => fault(offset, "only a pointer to this type can stand here"),
        }
    }

    /// Skips what may stand among declarations and declares nothing.
    pub fn skip_non_declaration(&mut self) -> Parsed<bool> {
        while self.eat("__extension__") {}
        if matches!(self.peek().text, "_Static_assert" | "static_assert" | "asm" | "__asm" | "__asm__") {
            self.advance();
            self.skip_arguments()?;
            self.expect(";")?;
            return Ok(true);
        }
        Ok(self.eat(";"))
    }

    fn declaration(&mut self) -> Parsed<()> {
        if self.skip_non_declaration()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            return Ok(());
        }
        loop {
            let (name, mut declared, attributes) = self.declarator(&specifiers, false)?;
            let Some(name) = name else { return self.expected("a name") };
            if specifiers.typedef {
                self.apply_typedef_attributes(&mut declared, &attributes, name.offset)?;
                self.scope().names.insert(name.text, Meaning::Typedef(declared));
            } else {
                self.scope().names.insert(name.text, Meaning::Entity(declared.clone()));
                if let Form::Function(prototype) = declared.form {
                    let defined = self.at("{");
                    self.declare_function(name, prototype, attributes, defined);
                    if defined {
                        return self.skip_group();
                    }
                } else if self.eat("=") {
                    while !self.at(",") && !self.at(";") {
                        self.skip_group()?;
                    }
                }
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn declare_function(&mut self, name: Token<'a>, prototype: Rc<Prototype<'a>>, given: Attributes, defined: bool) {
        let index = *self.function_index.entry(name.text).or_insert(self.functions.len());
        if index == self.functions.len() {
            let (prototypes, attributes) = Default::default();
            self.functions.push(Declarations { name, prototypes, attributes, defined, in_main_file: false });
        }
        let function = &mut self.functions[index];
        function.attributes.merge(given);
        function.defined |= defined;
        function.in_main_file |= !name.included;
        if !prototype.unspecified && function.prototypes.first().is_some_and(|(first, _)| first.unspecified) {
            function.prototypes.clear();
        }
        if !prototype.unspecified || function.prototypes.is_empty() {
            function.prototypes.push((prototype, name.offset));
        }
    }

    /// The function's signature, on which all its prototypes must agree.
    fn signature(&mut self, function: &Declarations<'a>) -> Parsed<Signature> {
        let Declarations { name, attributes, .. } = function;
        if let Some(offset) = attributes.overloadable {
            return fault(
                offset,
                "`overloadable` mangles the name, which is not supported; give each overload its own",
            );
        }
        let mut signature = Signature::new(attributes.symbol.as_deref().unwrap_or(name.text), None, []);
        signature.kernel = attributes.kernel;
        let mut agreed = None;
        for (prototype, offset) in &function.prototypes {
            signature.variadic =
                prototype.variadic || (prototype.unspecified && !function.defined && !signature.kernel);
            signature.result = match &prototype.result {
                Form::Void => None,
                result => Some(self.complete(result, *offset)?),
            };
            signature.parameters.clear();
            for (name, form, offset) in &prototype.parameters {
                signature
                    .parameters
                    .push(Parameter { name: name.map(str::to_owned), ty: self.complete(form, *offset)? });
            }
            let declaration = self.types.classify(&signature).at(*offset)?.declaration();
            if *agreed.get_or_insert_with(|| declaration.clone()) != declaration {
                return fault(*offset, format!("`{}` was declared before with other types", name.text));
            }
        }
        Ok(signature)
    }
}
