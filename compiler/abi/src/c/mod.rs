//! Reads the declarations of C and OpenCL C source that needs no preprocessor.

mod attribute;
mod cursor;
mod declarator;
mod directive;
mod expression;
mod lexer;
mod parser;
mod prelude;
mod specifier;
mod tag;
mod value;

use crate::{Error, Position, Result, Signature, Target, Types};

/// The dialect of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// C17 with GNU extensions.
    C,
    /// OpenCL C 1.2.
    OpenCl,
}

/// How to read a source.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ParseOptions {
    /// The target that types are laid out for.
    pub target: Target,
    /// The dialect.
    pub language: Language,
    /// Whether to keep the functions that, by the preprocessor's line markers, only an included file declares.
    pub keep_included: bool,
}

impl ParseOptions {
    /// Options that keep the functions of the main file alone.
    pub fn new(target: Target, language: Language) -> Self {
        Self { target, language, keep_included: false }
    }
}

/// What a source declares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unit {
    /// The types that the signatures refer to.
    pub types: Types,
    /// Each function once, in the order of first declaration. All of them can be classified.
    pub signatures: Vec<Signature>,
    /// How many functions of included files were left out.
    pub left_out: usize,
}

/// Reads the functions that `source` declares or defines. Bodies and initialisers are skipped.
pub fn parse(source: &str, options: ParseOptions) -> Result<Unit> {
    let spliced = lexer::Spliced::new(source);
    lexer::tokens(&spliced.text).and_then(|tokens| parser::Parser::new(tokens, options).unit()).map_err(|fault| Error {
        message: fault.message,
        position: Some(Position::new(source, spliced.original_offset(fault.offset))),
    })
}

/// An error at an offset into the spliced text.
struct Fault {
    offset: usize,
    message: String,
}

type Parsed<T> = std::result::Result<T, Fault>;

fn fault<T>(offset: usize, message: impl Into<String>) -> Parsed<T> {
    Err(Fault { offset, message: message.into() })
}

trait At<T> {
    /// Gives a place in the source to an error that has none.
    fn at(self, offset: usize) -> Parsed<T>;
}

impl<T> At<T> for Result<T> {
    fn at(self, offset: usize) -> Parsed<T> {
        self.or_else(|error| fault(offset, error.message))
    }
}

const PREPROCESS: &str = "run the file through `clang -E` first";
