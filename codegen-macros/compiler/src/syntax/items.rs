//! Declarations and rules.

use std::ops::RangeInclusive;

use super::ast::*;
use super::expressions::{expr, name, pattern};
use super::{Children, Rule as Kind, Tree};
use crate::problem::{At, Result};

pub(super) fn item(tree: Tree) -> Result<Item> {
    let (kind, at) = (tree.rule(), tree.at());
    let mut parts = tree.children();
    Ok(match kind {
        Kind::include => match parts.one() {
            path if path.rule() == Kind::plain => Item::Include(Included::File(path.plain()), at),
            name => Item::Include(Included::BuiltIn(name.ident()), at),
        },
        Kind::registers => Item::Registers {
            name: parts.one().ident(),
            prefix: parts.one().plain(),
            declared_as: parts.one().plain(),
            bits: parts.next().map(Tree::number).transpose()?,
        },
        Kind::spaces => Item::Space(parts.one().ident(), parts.one().number()?),
        Kind::setting => {
            let (name, given) = (parts.one().ident(), parts.one());
            match given.rule() {
                Kind::values => Item::Setting(name, SettingKind::Numbers(all(given, numbers)?)),
                Kind::more_values => Item::MoreValues(name, all(given.only_child(), numbers)?),
                _ => Item::Setting(name, SettingKind::Named(given.ident())),
            }
        }
        Kind::processor => Item::Processor(all(parts.one(), name)?, parts.map(assigned).collect::<Result<_>>()?),
        Kind::enumeration => Item::Enumeration(parts.one().ident(), parts.map(Tree::ident).collect()),
        Kind::definition => Item::Definition(Definition {
            is_const: parts.one().text() == "const",
            name: parts.one().ident(),
            formals: parts.optional(Kind::formals).map(idents),
            body: expr(parts.one())?,
        }),
        Kind::set => Item::Set(parts.one().ident(), pattern(parts.one())?),
        Kind::type_rule => Item::Type(type_rule(at, parts)?),
        Kind::operation => match operation(parts)? {
            axiom if matches!(&*axiom.keyword.text, "primitive" | "instruction") => Item::Axiom(axiom),
            operation => Item::Operation(operation),
        },
        Kind::promotion => Item::Promotion(Promotion {
            names: all(parts.one(), name)?,
            needs: idents(parts.one()),
            leaves: parts.next().map(Tree::ident),
        }),
        Kind::action => {
            let (names, listed) = (all(parts.one(), name)?, parts.one());
            let mut types = Pattern { at: listed.at(), alternatives: Vec::new() };
            types.alternatives.extend(all(listed, pattern)?.into_iter().flat_map(|pattern| pattern.alternatives));
            let conditions = conditions(&mut parts)?;
            let mut outcome = parts.one().children();
            let (verdict, argument) = (outcome.one().ident(), outcome.next().map(expr).transpose()?);
            Item::Action(Action { at, names, types, conditions, verdict, argument })
        }
        Kind::lowering => {
            let rule = Rule {
                keyword: parts.one().ident(),
                head: node(parts.one())?,
                traits: idents(parts.one()),
                conditions: conditions(&mut parts)?,
                body: expr(parts.one())?,
            };
            if *rule.keyword.text == *"meaning" { Item::Meaning(rule) } else { Item::Rule(rule) }
        }
        Kind::rewrite => Item::Rewrite(super::rewrites::rewrite(parts)?),
        Kind::table => Item::Table(Table {
            name: parts.one().ident(),
            inputs: fields(parts.one()),
            outputs: fields(parts.one()),
            rows: parts.map(rows).collect::<Result<_>>()?,
        }),
        Kind::text => {
            let (name, inputs) = (parts.one().ident(), parts.optional(Kind::fields).map(fields).unwrap_or_default());
            let row =
                Row { at, label: String::new(), conditions: Conditions::default(), outputs: vec![expr(parts.one())?] };
            let outputs = vec![(name.clone(), Ident { text: "text".into(), at })];
            Item::Table(Table { name, inputs, outputs, rows: vec![(None, vec![row])] })
        }
        Kind::format => super::formats::format(at, parts)?,
        Kind::for_block => Item::For(for_head(parts.one())?, parts.map(inner_item).collect::<Result<_>>()?),
        _ => Item::When(expr(parts.one().only_child())?, parts.map(inner_item).collect::<Result<_>>()?),
    })
}

fn inner_item(tree: Tree) -> Result<Item> {
    match tree.rule() {
        Kind::include | Kind::registers | Kind::spaces | Kind::setting | Kind::enumeration | Kind::format => {
            Err(tree.at().problem("this can't stand in a block; move it to the top level"))
        }
        _ => item(tree),
    }
}

pub(super) fn all<T>(tree: Tree, each: fn(Tree) -> Result<T>) -> Result<Vec<T>> {
    tree.children().map(each).collect()
}

pub(super) fn idents(tree: Tree) -> Vec<Ident> {
    tree.children().map(Tree::ident).collect()
}

/// A range, or a single number.
fn numbers(tree: Tree) -> Result<RangeInclusive<i64>> {
    if tree.rule() != Kind::range {
        return tree.number().map(|only| only..=only);
    }
    let mut ends = tree.children();
    Ok(ends.one().number()?..=ends.one().number()?)
}

fn assigned(tree: Tree) -> Result<(Ident, Expr)> {
    let mut parts = tree.children();
    Ok((parts.one().ident(), expr(parts.one())?))
}

fn ident_pair(tree: Tree) -> (Ident, Ident) {
    let mut parts = tree.children();
    (parts.one().ident(), parts.one().ident())
}

fn fields(tree: Tree) -> Vec<(Ident, Ident)> {
    tree.children().map(ident_pair).collect()
}

fn variable(tree: Tree) -> Result<(Ident, Pattern)> {
    let mut parts = tree.children();
    Ok((parts.one().ident(), pattern(parts.one())?))
}

fn conditions(parts: &mut Children) -> Result<Conditions> {
    let mut clause = |kind| parts.optional(kind).map(|clause| expr(clause.only_child())).transpose();
    Ok(Conditions { guards: clause(Kind::guard)?.into_iter().collect(), target: clause(Kind::target)? })
}

/// Its `when` may stand before or after how the type is held.
fn type_rule(at: At, mut parts: Children) -> Result<TypeRule> {
    let pattern = pattern(parts.one())?;
    let mut early = conditions(&mut parts)?;
    let holding = holding(parts.one())?;
    if let Some(late) = conditions(&mut parts)?.target {
        if early.target.is_some() {
            return Err(late.at.problem("this rule has a `when` already"));
        }
        early.target = Some(late);
    }
    Ok(TypeRule { at, pattern, conditions: early, holding })
}

fn holding(tree: Tree) -> Result<Holding> {
    let (kind, mut parts) = (tree.rule(), tree.children());
    Ok(match kind {
        Kind::in_register => Holding::Register(
            parts.one().ident(),
            parts.next().map(|immediate| immediate.children().next().map(Tree::plain)),
        ),
        Kind::promoted => Holding::Promoted(expr(parts.one())?),
        Kind::halved => Holding::Halved,
        Kind::split => Holding::Split(expr(parts.one())?),
        _ => Holding::Refused(expr(parts.one())?),
    })
}

fn operation(mut parts: Children) -> Result<Operation> {
    let (keyword, names) = (parts.one().ident(), all(parts.one(), name)?);
    let type_attribute = parts.optional(Kind::type_attributes).map(ident_pair);
    let takes_anything = parts.optional(Kind::ellipsis).is_some();
    let params = all(parts.one(), slot)?;
    let results = parts.optional(Kind::results).map_or(Ok(Vec::new()), |results| all(results, slot))?;
    let bounds = parts.optional(Kind::bounds).map(|bounds| all(bounds, expr)).transpose()?;
    let variables = parts.optional(Kind::variables).map_or(Ok(Vec::new()), |variables| all(variables, variable))?;
    let early_guards = conditions(&mut parts)?.guards;
    let traits = idents(parts.one());
    let mut conditions = conditions(&mut parts)?;
    conditions.guards.extend(early_guards);
    let is_refused = parts.optional(Kind::refusal).is_some();
    let body = parts.next().map(expr).transpose()?;
    Ok(Operation {
        keyword,
        names,
        type_attribute,
        takes_anything,
        params,
        results,
        bounds,
        variables,
        traits,
        conditions,
        is_refused,
        body,
    })
}

fn slot(tree: Tree) -> Result<Slot> {
    let (at, mut parts) = (tree.at(), tree.children());
    Ok(Slot {
        at,
        is_immediate: parts.optional(Kind::imm).is_some(),
        name: parts.optional(Kind::label).map(Tree::ident),
        ty: match parts.optional(Kind::pointer) {
            Some(pointer) => SlotType::Pointer(pointer.children().next().map(expr).transpose()?),
            None => SlotType::Value(expr(parts.one())?),
        },
        count: parts.next().map(expr).transpose()?,
    })
}

fn node(tree: Tree) -> Result<Node> {
    let (at, mut parts) = (tree.at(), tree.children());
    Ok(Node {
        at,
        names: all(parts.one(), name)?,
        attributes: parts.optional(Kind::attribute_patterns).map_or(Ok(Vec::new()), |list| all(list, variable))?,
        captures: std::iter::from_fn(|| parts.optional(Kind::capture)).map(capture).collect::<Result<_>>()?,
        result: parts.next().map(pattern).transpose()?,
    })
}

fn capture(tree: Tree) -> Result<Capture> {
    let mut parts = tree.children();
    if let Some(inner) = parts.optional(Kind::node) {
        return node(inner).map(Capture::Node);
    }
    if let Some(literal) = parts.optional(Kind::signed) {
        return Ok(Capture::Literal(literal.number()?));
    }
    let is_immediate = parts.optional(Kind::imm).is_some();
    Ok(Capture::Name { is_immediate, name: parts.one().ident(), pattern: parts.next().map(pattern).transpose()? })
}

fn rows(tree: Tree) -> Result<(Option<ForHead>, Vec<Row>)> {
    if tree.rule() == Kind::row {
        return Ok((None, vec![row(tree)?]));
    }
    let mut parts = tree.children();
    Ok((Some(for_head(parts.one())?), parts.map(row).collect::<Result<_>>()?))
}

fn row(tree: Tree) -> Result<Row> {
    let (at, mut parts) = (tree.at(), tree.children());
    Ok(Row {
        at,
        label: parts.optional(Kind::plain).map(Tree::plain).unwrap_or_default(),
        conditions: conditions(&mut parts)?,
        outputs: parts.map(expr).collect::<Result<_>>()?,
    })
}

fn for_head(tree: Tree) -> Result<ForHead> {
    let mut parts = tree.children();
    Ok(ForHead { names: idents(parts.one()), rows: parts.map(|row| all(row, expr)).collect::<Result<_>>()? })
}
