//! The names that a rule set declares at its top level, and its `type` rules.

use crate::bytecode::{Body, Class, Immediate, MAX_REGISTER_BITS, Op};
use lowerdeck_ir::{EVICTIONS, Field, Order, PREFETCHES, Scope};

use super::names::SPACE;
use super::{Binding, Builder};
use crate::exprs::Inputs;
use crate::generate::{constant_name, type_name};
use crate::problem::Result;
use crate::rule_set::TYPE_RULES;
use crate::syntax::ast::{Form, Holding, Ident, Item, TypeRule};
use crate::{Enumeration, Kind, RuleKind};

/// The generated Rust has this name too, as `spell` gives it, beside those that are `known`.
pub(super) fn new_in_rust<'k>(
    name: &Ident,
    mut known: impl Iterator<Item = &'k str>,
    spell: fn(&str) -> String,
) -> Result<()> {
    let (own, in_rust) = (&*name.text, spell(&name.text));
    if !in_rust.starts_with(char::is_alphabetic) || in_rust == "Self" {
        return Err(name.at.problem(format!("`{own}` would be `{in_rust}` in Rust, which is no name; choose another")));
    }
    match known.find(|known| spell(known) == in_rust) {
        Some(known) if known == own => Err(name.at.problem(format!("`{own}` is declared twice"))),
        Some(known) => Err(name.at.problem(format!("`{own}` and `{known}` would both be `{in_rust}` in Rust"))),
        None => Ok(()),
    }
}

impl<'a> Builder<'a> {
    pub(super) fn declare_names(&mut self, items: &'a [Item]) {
        let provided: [(_, &[_]); _] = [
            ("Space", &[]),
            ("Order", &Order::NAMES),
            ("Scope", &Scope::NAMES),
            ("CacheEviction", &EVICTIONS),
            ("CachePrefetch", &PREFETCHES),
        ];
        for (name, members) in provided {
            self.set
                .enumerations
                .push(Enumeration { name: name.into(), members: members.iter().map(|&m| m.into()).collect() });
        }
        for name in Op::NAMES {
            self.new_op(&name.to_lowercase());
        }
        // Space 0 comes first, since an access that names no space has the first. Settings and tables name the kinds.
        let mut in_order: Vec<_> = items.iter().collect();
        in_order.sort_by_key(|item| match item {
            Item::Space(_, 0) => 0,
            Item::Space(..) | Item::Enumeration(..) => 1,
            _ => 2,
        });
        for item in in_order {
            let outcome = self.declare_name(item);
            self.report(outcome);
        }
        let outcome = self.declare_tables(items);
        self.report(outcome);
    }

    fn declare_name(&mut self, item: &'a Item) -> Result<()> {
        match item {
            Item::Registers { name, prefix, declared_as, bits } => {
                if self.set.class_names.contains(&name.text.to_string()) {
                    return Err(name.at.problem(format!("`{}` is declared twice", name.text)));
                }
                if self.set.classes.len() > u8::MAX.into() {
                    return Err(name.at.problem("there may be 256 register classes"));
                }
                if bits.is_some_and(|bits| !(1..=MAX_REGISTER_BITS.into()).contains(&bits)) {
                    return Err(name.at.problem(format!("a register has from 1 to {MAX_REGISTER_BITS} bits")));
                }
                let (prefix, declared_as) = (self.set.string(prefix), self.set.string(declared_as));
                // The checker works out a width that is left out.
                self.set.classes.push(Class { prefix, declared_as, bits: bits.unwrap_or(0) as u32 });
                self.set.class_names.push(name.text.to_string());
            }
            Item::Space(name, number) => {
                if self.set.spaces.len() == 1 << Field::SPACE.width || self.set.spaces.contains(&(*number as u32)) {
                    return Err(name.at.problem("there may be 16 address spaces, each with a number of its own"));
                }
                new_in_rust(name, self.set.enumerations[SPACE].members.iter().map(String::as_str), constant_name)?;
                self.set.enumerations[SPACE].members.push(name.text.to_string());
                self.set.spaces.push(*number as u32);
                self.set.space_places.push(name.at);
            }
            Item::Enumeration(name, members) => {
                new_in_rust(name, self.set.enumerations.iter().map(|known| &*known.name), type_name)?;
                for (n, member) in members.iter().enumerate() {
                    new_in_rust(member, members[..n].iter().map(|earlier| &*earlier.text), type_name)?;
                }
                let members = members.iter().map(|member| member.text.to_string()).collect();
                self.set.enumerations.push(Enumeration { name: name.text.to_string(), members });
            }
            Item::Format(name, row) => {
                if self.formats.iter().any(|known| matches!(&known[0].form, Form::Word(word) if *word == name.text)) {
                    return Err(name.at.problem(format!("`{}` is declared twice", name.text)));
                }
                self.formats.push(row);
            }
            Item::Setting(name, kind) => self.declare_setting(name, kind)?,
            Item::Definition(definition) => self.declare_global(&definition.name, Binding::Definition(definition))?,
            Item::Set(name, pattern) => self.declare_global(name, Binding::Set(pattern))?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn declare_global(&mut self, name: &Ident, binding: Binding<'a>) -> Result<()> {
        let key = self.claim(&name.text, name.at);
        match self.globals.insert(key.into(), binding) {
            None => Ok(()),
            Some(Binding::Definition(first)) => Err(name
                .at
                .problem(format!("`{}` is defined twice", name.text))
                .note(first.name.at, "it is also defined here")),
            Some(_) => Err(name.at.problem(format!("`{}` is defined twice", name.text))),
        }
    }

    pub(super) fn kind_named(&self, name: &Ident) -> Result<Kind> {
        let plain = [("int", Kind::Int), ("bool", Kind::Bool), ("type", Kind::Type), ("text", Kind::Text)];
        let declared =
            self.set.enumerations.iter().enumerate().map(|(n, enumeration)| (&*enumeration.name, Kind::Enum(n)));
        let kinds = plain.into_iter().chain(declared);
        let found = kinds.clone().find(|entry| *entry.0 == *name.text);
        found.map(|entry| entry.1).ok_or_else(|| name.at.unknown("kind", &name.text, kinds.map(|entry| entry.0)))
    }

    pub(super) fn add_type_rule(&mut self, rule: &'a TypeRule) -> Result<()> {
        let ty = self.set.exprs.variable(0);
        let guard = self.test_type(ty, &rule.pattern)?;
        let Some((guard, when)) = self.conditions(guard, &rule.conditions, !Inputs::SETTINGS)? else { return Ok(()) };
        let body = match &rule.holding {
            Holding::Register(class, immediate) => {
                let number = self.set.class_names.iter().position(|known| **known == *class.text);
                let number = number.ok_or_else(|| {
                    class.at.unknown("register class", &class.text, self.set.class_names.iter().map(|c| &**c))
                })?;
                let immediate = match immediate {
                    None => Immediate::No,
                    Some(None) => Immediate::Decimal,
                    Some(Some(prefix)) => Immediate::Hex(self.set.string(prefix)),
                };
                Body::Register { class: number as u8, immediate }
            }
            Holding::Promoted(holder) => Body::Promoted(self.expect(holder, Kind::Type)?),
            Holding::Halved => Body::Halved,
            Holding::Split(part) => Body::Parts(self.expect(part, Kind::Type)?),
            Holding::Refused(message) => self.rejection(message)?,
        };
        let mut is_plain = true;
        for id in [guard, if let Body::Promoted(id) | Body::Parts(id) = body { id } else { guard }] {
            is_plain &= Inputs::TYPES.contains(self.set.exprs.inputs(id)) && !self.set.exprs.asks_type_rules(id);
        }
        if !is_plain {
            return Err(rule.at.problem(
                "a `type` rule may look only at the type's own shape, and in its `when` at the target: not at other `type` rules",
            ));
        }
        self.add_rule(rule.at, TYPE_RULES, RuleKind::Type, (guard, when), body);
        Ok(())
    }
}
