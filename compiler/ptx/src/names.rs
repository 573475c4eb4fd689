//! Symbols' names in the PTX.
//!
//! A name that PTX can spell is kept. In any other, each byte but a letter, a digit or `_` becomes `$` and two hexadecimal
//! digits, and `$_` goes in front if it would still be no name. Then `$` is added until no other symbol has that name.

use std::borrow::Cow;

use lowerdeck_ir::{GlobalId, Module};
use rustc_hash::FxHashSet;

use crate::target::Gpu;

/// A symbol that ends in one of these, perhaps with numbers after it, could be hidden by a name of our own.
const OWN_STEMS: [&str; 8] = ["_param", "param", "retval", "_vararg", "__local", "$L__BB", "$L__name", "$L__debug"];
const UNNAMED_PREFIX: &str = "__unnamed_";
const ROUTINE_PREFIX: &str = "__lowerdeck_";

/// A name of our own: these parts, and the suffix.
macro_rules! own_name {
    ($names:expr, $($part:expr),+) => {{
        let mut name = Vec::with_capacity(64);
        put!(&mut name, $($part),+, &$names.suffix[..]);
        name
    }};
}

pub struct Names<'m> {
    symbols: Vec<Cow<'m, [u8]>>,
    /// Added to each name of our own, if a symbol's could be mistaken for one.
    suffix: Vec<u8>,
}

impl<'m> Names<'m> {
    pub fn new(gpu: &Gpu, module: &'m Module) -> Self {
        let reserved = gpu.target.reserved_names().to_string();
        let reserved: Vec<_> = reserved.split(' ').collect();
        let is_spellable = |name: &[u8]| is_identifier(name) && !reserved.iter().any(|word| word.as_bytes() == name);
        let mut symbols: Vec<Cow<[u8]>> = module.globals.iter().map(|global| Cow::Borrowed(&*global.name)).collect();
        let needs_name = |id: &usize| {
            let global = &module.globals[*id];
            (global.is_unnamed || !is_spellable(&global.name))
                && (global.is_defined() || !global.name.starts_with(b"llvm."))
        };
        let renamed: Vec<_> = (0..symbols.len()).filter(needs_name).collect();
        // Every new name has a `$` or is that of an unnamed global, so only such names can clash with one.
        let may_clash = |name: &&Cow<'m, [u8]>| {
            !renamed.is_empty() && (name.starts_with(UNNAMED_PREFIX.as_bytes()) || name.contains(&b'$'))
        };
        let mut taken: FxHashSet<_> = symbols.iter().filter(may_clash).cloned().collect();
        let mut unnamed = 0;
        for id in renamed {
            unnamed += i64::from(module.globals[id].is_unnamed);
            let mut name = if module.globals[id].is_unnamed {
                format!("{UNNAMED_PREFIX}{unnamed}").into_bytes()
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

        let looks_like_ours = |name: &[u8]| {
            let stem =
                &name[..name.iter().rposition(|byte| !b"0123456789_$".contains(byte)).map_or(0, |last| last + 1)];
            name.starts_with(ROUTINE_PREFIX.as_bytes()) || OWN_STEMS.iter().any(|mark| stem.ends_with(mark.as_bytes()))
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

    pub fn routine(&self, name: &str) -> Vec<u8> {
        own_name!(self, ROUTINE_PREFIX, name)
    }

    /// A function's own parameter.
    pub fn formal(&self, function: &[u8], n: usize) -> Vec<u8> {
        own_name!(self, function, "_param_", n)
    }

    pub fn variadic_formal(&self, function: &[u8]) -> Vec<u8> {
        own_name!(self, function, "_vararg")
    }

    /// A function's own result.
    pub fn result(&self) -> Vec<u8> {
        own_name!(self, "func_retval0")
    }

    /// An argument of a call.
    pub fn argument(&self, n: usize) -> Vec<u8> {
        own_name!(self, "param", n)
    }

    /// The result of a call.
    pub fn returned(&self) -> Vec<u8> {
        own_name!(self, "retval0")
    }

    /// DWARF stands outside all functions, so the slots of one that it describes are named for that `owner`.
    pub fn stack_slot(&self, owner: Option<GlobalId>, n: usize) -> Vec<u8> {
        match owner {
            Some(function) => own_name!(self, "__local", function, "_", n),
            None => own_name!(self, "__local", n),
        }
    }

    /// A block's label is this and its number.
    pub fn label_prefix(&self) -> Vec<u8> {
        own_name!(self, "$L__BB")
    }

    /// The label at the start of a segment of a function, in DWARF.
    pub fn debug_label(&self, function: GlobalId, n: u32) -> Vec<u8> {
        own_name!(self, "$L__debug", function, "_", n)
    }

    /// The label of an inlined function's name, in the line information.
    pub fn string_label(&self, n: usize) -> Vec<u8> {
        own_name!(self, "$L__name", n)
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
