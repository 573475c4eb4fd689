//! Joins the globals of several inputs, resolving their names by linkage.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::types::Shape;
use crate::{Address, Definition, Global, GlobalId, Linkage, Result, Signature, Types, Variable, limits};

/// One input's globals. Their addresses name globals by their places in this list.
pub(crate) struct Part<'s> {
    pub globals: Vec<Global<'s>>,
    pub is_library: bool,
}

/// The input that a linked global came from, and its place there.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub input: u32,
    pub index: u32,
}

#[derive(Default)]
pub(crate) struct Linked<'s> {
    pub globals: Vec<Global<'s>>,
    pub homes: Vec<Home>,
    /// For each input, what each of its globals became.
    pub ids: Vec<Vec<GlobalId>>,
}

pub(crate) fn link<'s>(mut parts: Vec<Part<'s>>, types: &Types) -> Result<Linked<'s>> {
    let mut linked = Linked::default();
    if let [Part { globals, is_library: false }] = &mut parts[..] {
        let indices = 0..globals.len() as u32;
        linked.homes = indices.clone().map(|index| Home { input: 0, index }).collect();
        linked.ids.push(indices.collect());
        linked.globals = std::mem::take(globals);
    } else {
        linked.ids = assign_ids(&parts);
        linked.globals.reserve(linked.ids.iter().map(Vec::len).sum());
        for (input, part) in (0..).zip(parts) {
            for (index, mut global) in (0..).zip(part.globals) {
                global.from_library = part.is_library && global.is_defined();
                linked.add(global, Home { input, index }, types)?;
            }
        }
        linked.globals.iter_mut().filter(|global| global.from_library).for_each(|g| g.linkage = Linkage::Internal);
        keep_names_apart(&mut linked.globals);
    }
    resolve_aliases(&mut linked.globals)?;
    Ok(linked)
}

impl Part<'_> {
    /// Whether it would take any definition from a library, or see its flags. No library defines an intrinsic.
    pub fn needs_libraries(&self, types: &Types, flag_readers: &[&str]) -> bool {
        let concerns_libraries =
            |name: &[u8]| !name.starts_with(b"llvm.") || flag_readers.iter().any(|reader| reader.as_bytes() == name);
        self.globals
            .iter()
            .any(|global| strength(global, types) < Strength::Library && concerns_libraries(&global.name))
    }
}

/// Globals that other inputs can see share an id if they share a name. A library's lists stay its own.
fn assign_ids(parts: &[Part]) -> Vec<Vec<GlobalId>> {
    let total = parts.iter().map(|part| part.globals.len()).sum();
    let mut visible = FxHashMap::<&[u8], GlobalId>::with_capacity_and_hasher(total, <_>::default());
    let mut count = 0;
    let mut ids = Vec::new();
    for part in parts {
        let own = part.globals.iter().map(|global| {
            let is_own = global.is_unnamed
                || global.linkage == Linkage::Internal
                || global.linkage == Linkage::Appending && part.is_library;
            let id = if is_own { count } else { *visible.entry(&global.name).or_insert(count) };
            count += u32::from(id == count);
            id
        });
        ids.push(own.collect());
    }
    ids
}

/// Of two globals with one name, the stronger is kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakDeclaration,
    Declaration,
    Copy,
    Library,
    Weak,
    /// With its size.
    Common(u64),
    Strong,
}

fn strength(global: &Global, types: &Types) -> Strength {
    match (global.linkage, &global.definition) {
        (Linkage::ExternWeak, _) => Strength::WeakDeclaration,
        _ if !global.is_defined() => Strength::Declaration,
        (Linkage::AvailableExternally, _) => Strength::Copy,
        _ if global.from_library => Strength::Library,
        (Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnceOdr, _) => Strength::Weak,
        (Linkage::Common, Definition::Variable(variable)) => Strength::Common(types.size(variable.ty)),
        _ => Strength::Strong,
    }
}

impl<'s> Linked<'s> {
    fn add(&mut self, mut new: Global<'s>, home: Home, types: &Types) -> Result<()> {
        let ids = &self.ids[home.input as usize];
        let renumber = |address: &mut Address| address.global = ids[address.global as usize];
        match &mut new.definition {
            Definition::Alias(alias) => renumber(&mut alias.target),
            Definition::Variable(Variable { initializer: Some(initializer), .. }) => {
                initializer.relocations.iter_mut().for_each(|relocation| renumber(&mut relocation.address));
            }
            _ => {}
        }
        let id = ids[home.index as usize] as usize;
        let Some(old) = self.globals.get_mut(id) else {
            self.globals.push(new);
            self.homes.push(home);
            return Ok(());
        };
        let name = new.name.escape_ascii();
        if old.space != new.space {
            refuse!(
                new.source,
                "`@{name}` is in address space {}, but in {} in an earlier input",
                new.space,
                old.space
            );
        }
        if let (Definition::Function(_), Definition::Variable(_)) | (Definition::Variable(_), Definition::Function(_)) =
            (&old.definition, &new.definition)
        {
            refuse!(new.source, "`@{name}` is a function in one input and a variable in another");
        }
        // Versions of LLVM differ on some intrinsics' parameters, so then no one declaration binds the calls.
        if let (Definition::Function(first), Definition::Function(second)) = (&mut old.definition, &new.definition)
            && new.name.starts_with(b"llvm.")
            && !first.signature.types().eq(second.signature.types())
        {
            first.signature = Signature::unknown();
        }
        if old.linkage == Linkage::Appending || new.linkage == Linkage::Appending {
            return append(old, new, types);
        }
        // Each input's code relies on the alignment that it states or implies.
        if let (Definition::Variable(first), Definition::Variable(second)) = (&mut old.definition, &mut new.definition)
        {
            first.align = Some(first.alignment(types).max(second.alignment(types)));
            second.align = first.align;
        }
        match (strength(old, types), strength(&new, types)) {
            (Strength::Strong, Strength::Strong) => refuse!(new.source, "`@{name}` is defined in an earlier input too"),
            (weaker, stronger) if weaker < stronger => (*old, self.homes[id]) = (new, home),
            _ => {}
        }
        Ok(())
    }
}

/// Joins two arrays of `appending` linkage.
fn append(old: &mut Global, new: Global, types: &Types) -> Result<()> {
    if old.linkage == new.linkage
        && let (Definition::Variable(first), Definition::Variable(second)) = (&mut old.definition, new.definition)
        && let (Some(head), Some(tail)) = (&mut first.initializer, second.initializer)
        && let Some(&Shape::Array { element, count }) = types.shape(first.ty)
        && let Some(&Shape::Array { element: other, count: more }) = types.shape(second.ty)
        && element == other
    {
        let start = types.size(first.ty);
        first.ty = types.array(count.saturating_add(more), element, new.source)?;
        if types.size(first.ty) > limits::INITIALIZER_BYTES {
            refuse!(new.source, "the joined array has over {} bytes", limits::INITIALIZER_BYTES);
        }
        if !tail.bytes.is_empty() {
            head.bytes.resize(start as usize, 0);
            head.bytes.extend(tail.bytes);
        }
        for mut relocation in tail.relocations {
            relocation.offset += start;
            head.relocations.push(relocation);
        }
        return Ok(());
    }
    refuse!(new.source, "`@{}` must be an `appending` array of one type in every input", new.name.escape_ascii())
}

/// Gives a number to each internal name that something else has too.
fn keep_names_apart(globals: &mut [Global]) {
    let mut taken = FxHashMap::<Cow<[u8]>, u32>::with_capacity_and_hasher(globals.len(), <_>::default());
    let mut clashes = Vec::new();
    for is_internal in [false, true] {
        for (id, global) in globals.iter().enumerate().filter(|(_, g)| (g.linkage == Linkage::Internal) == is_internal)
        {
            if taken.insert(Cow::Borrowed(&global.name), 0).is_some() {
                clashes.push(id);
            }
        }
    }
    let mut renamed = Vec::new();
    for id in clashes {
        let old = &*globals[id].name;
        let name = loop {
            let count = taken.entry(Cow::Borrowed(old)).or_default();
            *count += 1;
            let name = [old, format!(".{count}").as_bytes()].concat();
            if !taken.contains_key(&name[..]) {
                break name;
            }
        };
        taken.insert(Cow::Owned(name.clone()), 0);
        renamed.push((id, name));
    }
    renamed.into_iter().for_each(|(id, name)| globals[id].name = Cow::Owned(name));
}

/// Points each alias past other aliases.
fn resolve_aliases(globals: &mut [Global]) -> Result<()> {
    let mut chain = Vec::new();
    for start in 0..globals.len() {
        let mut end = start;
        while let Definition::Alias(alias) = &globals[end].definition {
            if chain.len() == globals.len() {
                refuse!(globals[end].source, "the alias `@{}` stands for itself", globals[end].name.escape_ascii());
            }
            chain.push(std::mem::replace(&mut end, alias.target.global as usize));
        }
        let mut addend = 0_i64;
        while let Some(id) = chain.pop() {
            if let Definition::Alias(alias) = &mut globals[id].definition {
                addend = addend.wrapping_add(alias.target.addend);
                alias.target = Address { global: end as u32, addend, ..alias.target };
            }
        }
    }
    Ok(())
}
