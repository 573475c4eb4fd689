//! Expressions, patterns, names and strings.

use std::iter::Peekable;

use super::ast::{Alternative, Call, Expr, Form, Name, NamePart, Pattern, Statement, StringPart};
use super::items::{all, idents};
use super::{Children, MAX_OPERATORS, Rule as Kind, Tree};
use crate::problem::{At, Result};

/// Loosest first, as in Rust. `is` binds as a comparison does.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">=", "is"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

fn boxed(tree: Tree) -> Result<Box<Expr>> {
    expr(tree).map(Box::new)
}

pub(super) fn expr(tree: Tree) -> Result<Expr> {
    let (kind, at, text) = (tree.rule(), tree.at(), tree.text());
    if tree.clone().children().nth(2 * MAX_OPERATORS).is_some() && matches!(kind, Kind::expr | Kind::term) {
        return Err(at.problem(format!("this expression has more than {MAX_OPERATORS} operators")));
    }
    let mut parts = tree.clone().children();
    let form = match kind {
        Kind::expr => return operators(&mut parts.peekable(), 0),
        Kind::hole | Kind::index => return expr(parts.one()),
        Kind::term => {
            let first = expr(parts.one())?;
            return parts.try_fold(first, |inner, suffix| {
                let at = At { end: suffix.at().end, ..at };
                let form = match suffix.rule() {
                    Kind::property => Form::Property(inner.into(), suffix.only_child().ident()),
                    _ => Form::Index(inner.into(), boxed(suffix)?),
                };
                Ok(Expr { at, form })
            });
        }
        Kind::group | Kind::list => match all(tree, expr)? {
            mut only if only.len() == 1 && kind == Kind::group => return Ok(only.remove(0)),
            several => Form::Tuple(several),
        },
        Kind::number | Kind::signed | Kind::digits => Form::Int(tree.number()?),
        Kind::float => Form::Float(text.parse().expect("the grammar admits only floats")),
        Kind::range => Form::Range(parts.one().number()?, parts.one().number()?),
        Kind::bare_word => Form::Word(text.into()),
        Kind::ident => Form::Name(text.into()),
        Kind::string => Form::String(all(tree, string_part)?),
        Kind::int_type => Form::IntType(boxed(parts.one())?),
        Kind::vector => Form::Vector(boxed(parts.one())?, boxed(parts.one())?),
        Kind::call => Form::Call(call(parts)?),
        Kind::choice_of => Form::If(boxed(parts.one())?, boxed(parts.one())?, parts.next().map(boxed).transpose()?),
        Kind::match_of => {
            let arm = |arm: Tree| {
                let mut parts = arm.children();
                Ok((pattern(parts.one())?, expr(parts.one())?))
            };
            Form::Match(boxed(parts.one())?, parts.map(arm).collect::<Result<_>>()?)
        }
        _ => Form::Block(all(tree, statement)?),
    };
    Ok(Expr { at, form })
}

fn operators(parts: &mut Peekable<Children>, least: usize) -> Result<Expr> {
    let mut left = operand(parts)?;
    while let Some(next) = parts.peek() {
        let spelled = if next.rule() == Kind::test { "is" } else { next.text() };
        let found =
            LEVELS.iter().enumerate().find_map(|(n, level)| Some((n, *level.iter().find(|&&op| op == spelled)?)));
        let Some((level, operator)) = found.filter(|&(level, _)| level >= least) else { break };
        let (start, next) = (left.at, parts.next().expect("it was just seen"));
        let (end, form) = if operator == "is" {
            (next.at().end, Form::Is(left.into(), pattern(next.only_child())?))
        } else {
            let right = operators(parts, level + 1)?;
            (right.at.end, Form::Infix(operator, left.into(), right.into()))
        };
        left = Expr { at: At { end, ..start }, form };
    }
    Ok(left)
}

fn operand(parts: &mut Peekable<Children>) -> Result<Expr> {
    let prefixes: Vec<_> = std::iter::from_fn(|| parts.next_if(|part| part.rule() == Kind::prefix)).collect();
    let mut operand = expr(parts.next().expect("an operand follows each operator"))?;
    for prefix in prefixes.into_iter().rev() {
        let operator = ["!", "-"].into_iter().find(|&op| op == prefix.text()).unwrap_or("~");
        operand = Expr { at: At { end: operand.at.end, ..prefix.at() }, form: Form::Prefix(operator, operand.into()) };
    }
    while let Some(annotation) = parts.next_if(|part| part.rule() == Kind::annotation) {
        operand = Expr { at: operand.at, form: Form::Annotated(operand.into(), boxed(annotation.only_child())?) };
    }
    Ok(operand)
}

fn call(mut parts: Children) -> Result<Call> {
    let attribute = |tree: Tree| {
        let mut parts = tree.children();
        Ok((parts.one().ident(), parts.next().map(expr).transpose()?))
    };
    Ok(Call {
        callee: name(parts.one())?,
        attributes: parts.optional(Kind::attributes).map_or(Ok(Vec::new()), |list| all(list, attribute))?,
        args: all(parts.one(), expr)?,
    })
}

fn statement(tree: Tree) -> Result<Statement> {
    let mut parts = tree.clone().children();
    Ok(match tree.rule() {
        Kind::binding => Statement::Let(idents(parts.one()), expr(parts.one())?),
        Kind::repeat => {
            let (mut carried, mut body) = (Vec::new(), Vec::new());
            while let Some(mut pair) = parts.optional(Kind::carried).map(Tree::children) {
                carried.push((pair.one().ident(), expr(pair.one())?));
            }
            loop {
                match parts.one() {
                    next if next.rule() == Kind::next_values => {
                        break Statement::Loop { carried, body, next: all(next, expr)?, until: expr(parts.one())? };
                    }
                    inner => body.push(statement(inner)?),
                }
            }
        }
        _ => Statement::Expr(expr(tree)?),
    })
}

fn string_part(tree: Tree) -> Result<StringPart> {
    Ok(match (tree.rule(), tree.text()) {
        (Kind::literal, text) => StringPart::Text(text.to_owned()),
        (Kind::escape, "\\n") => StringPart::Text("\n".into()),
        (Kind::escape, "\\t") => StringPart::Text("\t".into()),
        (Kind::escape, text) => StringPart::Text(text[1..].to_owned()),
        (Kind::operand, _) => {
            let mut parts = tree.children();
            StringPart::Operand(parts.one().ident(), parts.next().map(expr).transpose()?)
        }
        _ => StringPart::Hole(expr(tree)?),
    })
}

pub(super) fn name(tree: Tree) -> Result<Name> {
    let part = |tree: Tree| match tree.rule() {
        Kind::name_text => Ok(NamePart::Text(tree.text().into())),
        Kind::hole => expr(tree).map(NamePart::Hole),
        _ => {
            let mut parts = tree.children();
            let (variable, mut words) = (parts.one().ident(), Vec::new());
            for mut choice in parts.map(Tree::children) {
                let word = choice.one();
                words.extend(choice.next().map(|_| "".into()));
                words.push(if word.rule() == Kind::plain { word.plain().into() } else { word.text().into() });
            }
            Ok(NamePart::Product(variable, words))
        }
    };
    Ok(Name { at: tree.at(), parts: all(tree, part)? })
}

pub(super) fn pattern(tree: Tree) -> Result<Pattern> {
    let alternative = |tree: Tree| {
        let mut parts = tree.clone().children();
        Ok(match tree.rule() {
            Kind::range => Alternative::Range(parts.one().number()?, parts.one().number()?),
            Kind::vector_pattern => Alternative::Vector(pattern(parts.one())?, pattern(parts.one())?),
            Kind::width_pattern => Alternative::Width(expr(parts.one())?),
            Kind::member => {
                let first = expr(parts.one())?;
                let property = |inner: Expr, next: Tree| Expr {
                    at: tree.at(),
                    form: Form::Property(inner.into(), next.only_child().ident()),
                };
                Alternative::Value(parts.fold(first, property))
            }
            _ => Alternative::Value(expr(tree)?),
        })
    };
    Ok(Pattern { at: tree.at(), alternatives: all(tree, alternative)? })
}
