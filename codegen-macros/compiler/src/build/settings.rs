//! Settings, and the processors that give them values.

use std::ops::RangeInclusive;

use super::declarations::new_in_rust;
use super::values::Val;
use super::{Binding, Builder};
use crate::bytecode::{Binary, Expr as Node, ExprId, MAX_SETTINGS};
use crate::generate::constant_name;
use crate::problem::{At, Result};
use crate::syntax::ast::{Expr, Form, Ident, Item, SettingKind};
use crate::{Kind, Processor, Setting};

/// The checker tries each value from a setting's least to its greatest.
const MAX_VALUES: i64 = 4096;

impl Setting {
    fn list(&mut self, values: RangeInclusive<i64>, at: At) -> Result<()> {
        self.listed.push(values.clone());
        let least = self.listed.iter().map(|listed| *listed.start()).fold(i64::MAX, i64::min);
        let greatest = self.listed.iter().map(|listed| *listed.end()).fold(i64::MIN, i64::max);
        if values.is_empty() || greatest.saturating_sub(least) >= MAX_VALUES {
            self.listed.pop();
            return Err(at.problem(format!("a setting has from 1 to {MAX_VALUES} values")));
        }
        self.range = least..=greatest;
        Ok(())
    }
}

impl<'a> Builder<'a> {
    pub(super) fn declare_setting(&mut self, name: &Ident, written: &SettingKind) -> Result<()> {
        let (kind, listed) = match written {
            SettingKind::Numbers(listed) => (Kind::Int, listed.clone()),
            SettingKind::Named(kind) => match self.kind_named(kind)? {
                Kind::Bool => (Kind::Bool, vec![0..=1]),
                Kind::Enum(n) => (Kind::Enum(n), vec![0..=self.set.enumerations[n].members.len() as i64 - 1]),
                _ => return Err(kind.at.problem("a setting is a range of numbers, a `bool` or an enumeration")),
            },
        };
        if self.set.settings.len() == MAX_SETTINGS {
            return Err(name.at.problem(format!("there may be {MAX_SETTINGS} settings")));
        }
        new_in_rust(name, self.set.settings.iter().map(|known| &*known.name), constant_name)?;
        let mut setting = Setting { name: name.text.to_string(), at: name.at, kind, range: 0..=0, listed: Vec::new() };
        listed.into_iter().try_for_each(|values| setting.list(values, name.at))?;
        let id = self.set.exprs.add(Node::Setting(self.set.settings.len() as u8));
        self.set.settings.push(setting);
        self.declare_global(name, Binding::Val(Val::Static(id, kind)))
    }

    fn setting_named(&self, name: &Ident) -> Result<usize> {
        let known = self.set.settings.iter().map(|setting| &*setting.name);
        known
            .clone()
            .position(|known| *known == *name.text)
            .ok_or_else(|| name.at.unknown("setting", &name.text, known))
    }

    pub(super) fn add_targets(&mut self, item: &'a Item) -> Result<()> {
        match item {
            Item::MoreValues(name, listed) => {
                self.remembered.clear();
                let n = self.setting_named(name)?;
                if self.set.settings[n].kind != Kind::Int {
                    return Err(name.at.problem("only a setting that is a number can be given more values"));
                }
                listed.iter().try_for_each(|values| self.set.settings[n].list(values.clone(), name.at))
            }
            Item::Processor(names, assigned) => {
                self.each_name(names, &mut |builder, name, at| builder.add_processor(name, assigned, at))
            }
            _ => Ok(()),
        }
    }

    fn add_processor(&mut self, name: &str, assigned: &'a [(Ident, Expr)], at: At) -> Result<()> {
        if self.when != ExprId::TRUE {
            return Err(at.problem("a processor can't stand in a `when` block"));
        }
        let mut values = Vec::new();
        for (setting, value) in assigned {
            let n = self.setting_named(setting)?;
            if values.iter().any(|&(earlier, _)| earlier == n) {
                return Err(setting.at.problem(format!("`{}` is given twice", setting.text)));
            }
            let number = self.known_number(value, self.set.settings[n].kind)?;
            self.set.settings[n].list(number..=number, value.at)?;
            self.remembered.clear();
            values.push((n, number));
        }
        self.remembered.clear();
        let added = Processor { name: name.into(), at, values };
        let is_built_in = |at: At| self.sources.files[at.file as usize].in_library;
        match self.set.processors.iter_mut().find(|known| known.name == name) {
            None => self.set.processors.push(added),
            // A user's file must still load once a later release has the same processor.
            Some(known) if is_built_in(known.at) && !is_built_in(at) => *known = added,
            Some(known) if !is_built_in(known.at) && is_built_in(at) => {}
            Some(known) => {
                return Err(at
                    .problem(format!("`{name}` is declared twice"))
                    .note(known.at, "it is also declared here"));
            }
        }
        Ok(())
    }

    /// `processor.NAME`, `NAME.greatest` or `NAME.is_listed`, where the name is a setting's. `None` for other properties.
    pub(super) fn setting_property(&mut self, of: &Expr, property: &Ident) -> Result<Option<Val>> {
        let Form::Name(name) = &of.form else { return Ok(None) };
        let n = match self.lookup(name, of.at, |_| true) {
            None if **name == *"processor" => return self.given_by_processor(self.setting_named(property)?).map(Some),
            Some((Binding::Val(Val::Static(id, _)), _)) if let Node::Setting(n) = self.set.exprs.get(id) => n,
            _ => return Ok(None),
        };
        let (setting, exprs) = (&self.set.settings[usize::from(n)], &mut self.set.exprs);
        match &*property.text {
            "greatest" => Ok(Some(Val::Static(exprs.int(*setting.range.end()), setting.kind))),
            "is_listed" => {
                let (subject, mut any) = (exprs.add(Node::Setting(n)), ExprId::FALSE);
                let is_listed = |value: &i64| setting.listed.iter().any(|listed| listed.contains(value));
                let values: Vec<_> = setting.range.clone().filter(is_listed).collect();
                for run in values.chunk_by(|a, b| a + 1 == *b) {
                    let within = exprs.within(subject, run[0], run[run.len() - 1]);
                    any = exprs.or(any, within);
                }
                Ok(Some(Val::Static(any, Kind::Bool)))
            }
            other => Err(property.at.unknown("property of a setting", other, ["greatest", "is_listed"].into_iter())),
        }
    }

    /// The value that a setting has in the line of the processor which the other settings pick out, or else 0.
    fn given_by_processor(&mut self, wanted: usize) -> Result<Val> {
        let (settings, exprs) = (&self.set.settings, &mut self.set.exprs);
        let processors = &self.set.processors;
        let is_named = |n: &usize| processors.iter().any(|processor| processor.values.iter().any(|it| it.0 == *n));
        let others: Vec<_> = (0..settings.len()).filter(|&n| n != wanted).filter(is_named).collect();
        let mut result = ExprId::FALSE;
        for processor in processors.iter().rev() {
            let mut is_this = ExprId::TRUE;
            for &n in &others {
                let setting = exprs.add(Node::Setting(n as u8));
                let same = exprs.with_int(Binary::Eq, setting, processor.value(n, settings));
                is_this = exprs.and(is_this, same);
            }
            let value = exprs.int(processor.value(wanted, settings));
            result = exprs.add(Node::If(is_this, value, result));
        }
        Ok(Val::Static(result, settings[wanted].kind))
    }
}
