//! From text to the syntax tree.

pub mod ast;
mod expressions;
mod items;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};

use crate::problem::{At, Result};
use ast::{Ident, Item};

/// Brackets may nest this deep, and an expression may have this many operators. Both are read by recursion.
const MAX_NESTING: usize = 40;
const MAX_OPERATORS: usize = 200;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/grammar.pest"]
struct Grammar;

pub fn parse(text: &str, file: u16) -> Result<Vec<Item>> {
    let at = |offset: usize| At { file, start: offset as u32, end: offset as u32 };
    if let Some(offset) = too_deep(text) {
        return Err(at(offset).problem(format!("brackets nest more than {MAX_NESTING} deep")));
    }
    let mut pairs = Grammar::parse(Rule::file, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let ErrorVariant::ParsingError { positives, .. } = error.variant else {
            return at(offset).problem("bad syntax");
        };
        let mut expected: Vec<_> = positives.iter().filter_map(|&rule| describe(rule)).collect();
        expected.sort_unstable();
        expected.dedup();
        match &expected[..] {
            [] => at(offset).problem("bad syntax"),
            _ => at(offset).problem(format!("bad syntax: expected {}", expected.join(", or "))),
        }
    })?;
    let root = Tree { pair: pairs.next().expect("the grammar's root is one pair"), file };
    root.children().filter(|item| item.rule() != Rule::EOI).map(items::item).collect()
}

fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut in_comment) = (0usize, false);
    text.bytes().position(|byte| {
        match byte {
            b'#' => in_comment = true,
            b'\n' => in_comment = false,
            b'(' | b'[' | b'{' if !in_comment => depth += 1,
            b')' | b']' | b'}' if !in_comment => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::file | Rule::EOI | Rule::rule_kind | Rule::operation_kind | Rule::definer => "a rule or a declaration",
        Rule::expr | Rule::term | Rule::prefix => "an expression",
        Rule::pattern | Rule::patterns | Rule::member => "a type or a pattern",
        Rule::ident | Rule::name | Rule::names | Rule::name_text | Rule::capture => "a name",
        Rule::guard | Rule::target | Rule::trait_word => "`where`, `when`, or the rule's `=>` or `=`",
        Rule::infix => "an operator or a closing bracket",
        Rule::string | Rule::plain => "a string",
        Rule::literal => "the string's closing quote",
        Rule::number => "a number",
        Rule::verdict => "Legal, Expand, Promote, Split or Reject",
        Rule::in_register => "`in`, `promote`, `halve`, `split` or `reject`",
        _ => return None,
    })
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
