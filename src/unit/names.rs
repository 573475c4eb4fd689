//! Symbols' names in the PTX.
//!
//! A name that PTX can spell is kept. In any other, each byte but a letter, a digit or `_` becomes `$` and two hexadecimal
//! digits, and `$_` goes in front if it would still be no name. Then `$` is added until no other symbol has that name.

use std::borrow::Cow;

use lowerdeck_ir::{GlobalId, Module};
use lowerdeck_runtime::tables::Text;
use rustc_hash::FxHashSet;

use crate::target::Gpu;

pub struct Names<'m> {
    symbols: Vec<Cow<'m, [u8]>>,
    /// Added to each name of our own, if a symbol's could be mistaken for one.
    pub suffix: Vec<u8>,
}

impl<'m> Names<'m> {
    pub fn new(gpu: &Gpu, module: &'m Module) -> Self {
        let (reserved, marks) = (gpu.target.reserved_names().to_string(), gpu.target.own_name_marks().to_string());
        let (reserved, marks): (Vec<_>, Vec<_>) = (reserved.split(' ').collect(), marks.split(' ').collect());
        let is_spellable = |name: &[u8]| is_identifier(name) && !reserved.iter().any(|word| word.as_bytes() == name);
        let mut symbols: Vec<Cow<[u8]>> = module.globals.iter().map(|global| Cow::Borrowed(&*global.name)).collect();
        let needs_name = |id: &usize| {
            let global = &module.globals[*id];
            (global.is_unnamed || !is_spellable(&global.name))
                && (global.is_defined() || !global.name.starts_with(b"llvm."))
        };
        let renamed: Vec<_> = (0..symbols.len()).filter(needs_name).collect();
        // Every new name has a `$` or begins with `_`, so only such names can clash with one.
        let may_clash =
            |name: &&Cow<'m, [u8]>| !renamed.is_empty() && (name.starts_with(b"__") || name.contains(&b'$'));
        let mut taken: FxHashSet<_> = symbols.iter().filter(may_clash).cloned().collect();
        let mut unnamed = 0;
        for id in renamed {
            unnamed += i64::from(module.globals[id].is_unnamed);
            let mut name = if module.globals[id].is_unnamed {
                gpu.target.unnamed_symbol(unnamed).bytes
            } else {
                escaped(&symbols[id])
            };
            if !is_spellable(&name) {
                name.splice(0..0, *b"$_");
            }
            while taken.contains(&name[..]) {
                name.push(b'$');
            }
            taken.insert(name.clone().into());
            symbols[id] = name.into();
        }

        let routines = gpu.target.routine_name(b"");
        let looks_like_ours = |name: &[u8]| {
            let stem =
                &name[..name.iter().rposition(|byte| !b"0123456789_$".contains(byte)).map_or(0, |last| last + 1)];
            name.starts_with(&routines) || marks.iter().any(|mark| stem.ends_with(mark.as_bytes()))
        };
        let dollars = symbols
            .iter()
            .filter(|name| looks_like_ours(name))
            .map(|name| 1 + name.iter().filter(|&&byte| byte == b'$').count());
        Names { suffix: vec![b'$'; dollars.max().unwrap_or(0)], symbols }
    }

    pub fn of(&self, id: GlobalId) -> &[u8] {
        &self.symbols[id as usize]
    }

    /// A name of our own, from the rules' text for it.
    pub fn own(&self, mut name: Text) -> Vec<u8> {
        name.push_bytes(&self.suffix);
        name.bytes
    }
}

fn is_identifier(name: &[u8]) -> bool {
    let starts_well = matches!(name, [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_' | b'$', _, ..]);
    starts_well
        && name.iter().fold(true, |all, &byte| all & (byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'$')))
}

fn escaped(name: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(name.len() + 8);
    for &byte in name {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => text.push(byte),
            _ => text.extend([
                b'$',
                b"0123456789ABCDEF"[usize::from(byte >> 4)],
                b"0123456789ABCDEF"[usize::from(byte & 15)],
            ]),
        }
    }
    text
}
