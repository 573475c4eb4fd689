//! Prints classified functions as LLVM IR.

use std::collections::BTreeSet;

use crate::{Class, Function, Passing, Result, Type, Types};

impl Passing {
    /// Each LLVM type with the attributes, as a parameter list spells them.
    pub fn llvm_parameters(&self) -> impl Iterator<Item = String> {
        self.llvm_types.iter().map(|ty| words(&[ty, &self.llvm_attributes]))
    }
}

impl Function {
    /// The function's `declare` line.
    pub fn declaration(&self) -> String {
        let sret = self.result.as_ref().filter(|result| result.class == Class::Sret);
        let mut parameters: Vec<_> =
            sret.into_iter().chain(&self.arguments).flat_map(Passing::llvm_parameters).collect();
        parameters.extend(self.variadic.then(|| "...".to_owned()));
        let result = match self.result.as_ref().filter(|_| sret.is_none()) {
            Some(Passing { llvm_types, llvm_attributes, .. }) if !llvm_types.is_empty() => {
                words(&[llvm_attributes, &llvm_types[0]])
            }
            _ => "void".to_owned(),
        };
        let head = words(&["declare", self.convention.as_deref().unwrap_or(""), &result, &identifier('@', &self.name)]);
        format!("{head}({})", parameters.join(", "))
    }
}

impl Types {
    /// The structs and unions that `functions` pass, at any depth, each after those that it contains.
    pub fn records_passed_by(&self, functions: &[Function]) -> Result<Vec<Type>> {
        let values = functions.iter().flat_map(|function| function.result.iter().chain(&function.arguments));
        let mut pending: Vec<Type> = values.map(|value| value.ty).collect();
        let mut records = BTreeSet::new();
        while let Some(ty) = pending.pop() {
            if let Some(record) = self.entry(ty)?.memory.mentions
                && records.insert(record)
            {
                pending.extend(self.layout(record)?.fields.iter().map(|field| field.ty));
            }
        }
        Ok(records.into_iter().collect())
    }

    /// A module of LLVM IR that declares `functions` and defines the struct types they pass.
    pub fn module(&self, functions: &[Function]) -> Result<String> {
        let mut definitions = String::new();
        for record in self.records_passed_by(functions)? {
            let entry = self.entry(record)?;
            definitions.extend(entry.body.iter().map(|body| format!("{} = type {body}\n", entry.memory.text)));
        }
        let triple = format!("target triple = \"{}\"\n", self.rules.model().triple);
        let declarations = functions.iter().map(|function| function.declaration() + "\n").collect();
        let sections = [triple, definitions, declarations];
        Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n"))
    }
}

fn words(words: &[&str]) -> String {
    words.iter().copied().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `name` after its sigil, in quotes if LLVM needs them.
pub(crate) fn identifier(sigil: char, name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
    if name.bytes().all(is_plain) && !name.starts_with(|first: char| first.is_ascii_digit()) {
        return format!("{sigil}{name}");
    }
    let escape = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") };
    format!("{sigil}\"{}\"", name.bytes().map(escape).collect::<String>())
}
