//! From text to the syntax tree.

pub mod ast;
mod errors;
mod expressions;
mod formats;
mod items;
pub mod rewrites;

use std::num::NonZeroUsize;

use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};
use pest::{Parser, Token};

use crate::problem::{At, Result};
use ast::{Ident, Item};

/// Brackets may nest this deep, and an expression may have this many operators. Both are read by recursion.
const MAX_NESTING: usize = 64;
const MAX_OPERATORS: usize = 200;
const MAX_PARSER_CALLS: usize = 50_000_000;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/grammar.pest"]
struct Grammar;

pub fn parse(text: &str, file: u16) -> Result<Vec<Item>> {
    let at = |offset: usize| At { file, start: offset as u32, end: offset as u32 };
    // The grammar tries a brace first as part of a name, so braces directly inside braces double its work.
    pest::set_call_limit(NonZeroUsize::new(MAX_PARSER_CALLS));
    let too_deep = |offset| at(offset).problem(format!("brackets and `else if` nest more than {MAX_NESTING} deep"));
    let mut pairs = Grammar::parse(Rule::file, text).map_err(|error| match error.variant {
        ErrorVariant::ParsingError { positives, .. } => {
            let (offset, message) = errors::explain(text, start_of(&error.location), &positives);
            at(offset).problem(message)
        }
        ErrorVariant::CustomError { .. } => too_deep(start_of(&error.location)),
    })?;
    if let Some(offset) = first_too_deep(pairs.clone()) {
        return Err(too_deep(offset));
    }
    let root = Tree { pair: pairs.next().expect("the grammar's root is one pair"), file };
    root.children().filter(|item| item.rule() != Rule::EOI).map(items::item).collect()
}

/// The grammar's own tree of a file, for the tools that work on text.
pub fn syntax_tree(text: &str) -> Result<Pair<'_, Rule>> {
    parse(text, 0)?;
    Ok(Grammar::parse(Rule::file, text).ok().and_then(|mut pairs| pairs.next()).expect("it has just been parsed"))
}

/// The parser guards its own stack. What reads its tree is guarded here.
fn first_too_deep(pairs: Pairs<Rule>) -> Option<usize> {
    let nests = |rule| {
        matches!(
            rule,
            Rule::expr
                | Rule::choice_of
                | Rule::pattern
                | Rule::node
                | Rule::shape
                | Rule::repeat
                | Rule::for_block
                | Rule::when_block
        )
    };
    let mut depth = 0;
    pairs.tokens().find_map(|token| match token {
        Token::Start { rule, pos } => {
            depth += usize::from(nests(rule));
            (depth > MAX_NESTING).then_some(pos.pos())
        }
        Token::End { rule, .. } => {
            depth -= usize::from(nests(rule));
            None
        }
    })
}

fn start_of(location: &InputLocation) -> usize {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = *location;
    offset
}

fn is_keyword(kind: Rule) -> bool {
    (Rule::k_action..=Rule::k_x).contains(&kind)
}

/// A pair of the grammar, in its file.
#[derive(Clone)]
struct Tree<'t> {
    pair: Pair<'t, Rule>,
    file: u16,
}

/// A tree's children, without its keywords.
struct Children<'t> {
    pairs: Pairs<'t, Rule>,
    file: u16,
}

impl<'t> Tree<'t> {
    fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    fn text(&self) -> &'t str {
        self.pair.as_str()
    }

    /// Without the blanks and comments that the grammar skips while it looks for more.
    fn at(&self) -> At {
        let start = self.pair.as_span().start() as u32;
        let first_line = self.text().lines().next().unwrap_or("");
        let code = if first_line.contains('"') { first_line } else { first_line.split('#').next().unwrap_or("") };
        At { file: self.file, start, end: start + code.trim_end().len() as u32 }
    }

    fn ident(self) -> Ident {
        Ident { text: self.text().trim().into(), at: self.at() }
    }

    fn children(self) -> Children<'t> {
        Children { pairs: self.pair.into_inner(), file: self.file }
    }

    fn only_child(self) -> Tree<'t> {
        self.children().one()
    }

    fn plain(self) -> String {
        self.only_child().text().to_owned()
    }

    /// Hexadecimal numbers may fill all 64 bits.
    fn number(self) -> Result<i64> {
        let text = self.text().replace('_', "");
        let digits = text.trim_start_matches('-');
        let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
        let magnitude = magnitude.map_err(|_| self.at().problem("this number doesn't fit in 64 bits"))? as i64;
        Ok(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
    }
}

impl<'t> Children<'t> {
    fn one(&mut self) -> Tree<'t> {
        self.next().expect("the grammar demands this child")
    }

    fn optional(&mut self, rule: Rule) -> Option<Tree<'t>> {
        self.pairs.clone().find(|pair| !is_keyword(pair.as_rule())).filter(|pair| pair.as_rule() == rule)?;
        self.next()
    }
}

impl<'t> Iterator for Children<'t> {
    type Item = Tree<'t>;

    fn next(&mut self) -> Option<Tree<'t>> {
        Some(Tree { pair: self.pairs.find(|pair| !is_keyword(pair.as_rule()))?, file: self.file })
    }
}
