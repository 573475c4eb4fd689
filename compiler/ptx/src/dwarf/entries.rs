//! The entries of types, namespaces and declarations. Each is made when first named and filled in later, since they
//! refer to each other to any depth.

#![allow(non_upper_case_globals)]

use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use lowerdeck_ir::{DebugEntry, DebugFlags, Result};
use rustc_hash::FxHashMap;

use super::DEEPEST;
use crate::lines::Numbering;
use crate::unit::Unit;

pub struct Entries<'e, 'a, 's> {
    pub unit: &'e Unit<'a, 's>,
    pub tree: &'e mut gimli::write::Unit,
    files: &'e mut Numbering,
    by_node: FxHashMap<u32, Placed>,
    unfilled: Vec<(Placed, DebugEntry)>,
    index_type: Option<UnitEntryId>,
}

/// An entry, with its depth in the tree.
#[derive(Clone, Copy)]
struct Placed {
    id: UnitEntryId,
    depth: usize,
}

pub fn is_pointer(tag: u16) -> bool {
    matches!(DwTag(tag), DW_TAG_pointer_type | DW_TAG_reference_type | DW_TAG_rvalue_reference_type)
}

/// A type, less its other names and its qualifiers.
pub fn underlying(unit: &Unit, ty: u32) -> Result<DebugEntry> {
    let mut entry = unit.debug.entry(ty)?;
    for _ in 0..DEEPEST {
        if entry.size != 0 || entry.ty == 0 || is_pointer(entry.tag) || entry.tag == DW_TAG_array_type.0 {
            break;
        }
        entry = unit.debug.entry(entry.ty)?;
    }
    Ok(entry)
}

impl<'e, 'a, 's> Entries<'e, 'a, 's> {
    pub fn new(unit: &'e Unit<'a, 's>, tree: &'e mut gimli::write::Unit, files: &'e mut Numbering) -> Self {
        Entries { unit, tree, files, by_node: FxHashMap::default(), unfilled: Vec::new(), index_type: None }
    }

    pub fn set(&mut self, id: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.tree.get_mut(id).set(name, value);
    }

    pub fn set_number(&mut self, id: UnitEntryId, name: DwAt, number: impl Into<i128>) {
        let number = number.into();
        let value = u64::try_from(number).map_or(AttributeValue::Sdata(number as i64), AttributeValue::Udata);
        self.set(id, name, value);
    }

    /// The metadata gives only a constant's bits, and its type tells its sign.
    pub fn set_constant(&mut self, id: UnitEntryId, name: DwAt, value: i128, ty: u32) -> Result<()> {
        let ty = underlying(self.unit, ty)?;
        let is_signed = [DW_ATE_signed, DW_ATE_signed_char].iter().any(|it| u64::from(it.0) == ty.encoding);
        let spare = if is_signed { 128 - ty.size.clamp(1, 64) } else { 0 };
        self.set_number(id, name, value << spare >> spare);
        Ok(())
    }

    /// A string ends at its first zero.
    pub fn set_text(&mut self, id: UnitEntryId, name: DwAt, text: &[u8]) {
        if let Some(text) = text.split(|&byte| byte == 0).next().filter(|text| !text.is_empty()) {
            self.set(id, name, AttributeValue::String(text.to_vec()));
        }
    }

    pub fn set_file(&mut self, id: UnitEntryId, name: DwAt, file: u32) -> Result<()> {
        let number = self.files.number(self.unit, file, true)?;
        self.set_number(id, name, number as u64);
        Ok(())
    }

    pub fn refer(&mut self, id: UnitEntryId, name: DwAt, mut node: u32) -> Result<()> {
        // DWARF 2 lacks these qualifiers.
        for _ in 0..DEEPEST {
            if self.by_node.contains_key(&node) {
                break;
            }
            let entry = self.unit.debug.entry(node)?;
            if !matches!(DwTag(entry.tag), DW_TAG_restrict_type | DW_TAG_atomic_type | DW_TAG_immutable_type) {
                break;
            }
            node = entry.ty;
        }
        if let Some(other) = self.of(node)? {
            self.set(id, name, AttributeValue::UnitRef(other));
        }
        Ok(())
    }

    /// The one entry of a node, which lies in that of its scope.
    pub fn of(&mut self, node: u32) -> Result<Option<UnitEntryId>> {
        let mut unknown: Vec<(u32, DebugEntry)> = Vec::new();
        let mut outer = node;
        while outer != 0 && !self.by_node.contains_key(&outer) && unknown.len() < DEEPEST {
            let entry = self.unit.debug.entry(outer)?;
            let next = if defines_declaration(&entry) { 0 } else { entry.scope };
            unknown.push((std::mem::replace(&mut outer, next), entry));
        }
        let mut parent = self.by_node.get(&outer).copied().unwrap_or(self.root());
        for (node, entry) in unknown.into_iter().rev() {
            // A block has an entry for each run of its code, so its types and statics go to its function.
            if !matches!(DwTag(entry.tag), DW_TAG_null | DW_TAG_compile_unit | DW_TAG_lexical_block) {
                parent = self.add(parent, node, entry);
            }
        }
        Ok(self.by_node.get(&node).map(|placed| placed.id))
    }

    /// An entry that is not the node's one, such as that of a copy of a function.
    pub fn another(&mut self, node: u32) -> Result<UnitEntryId> {
        let entry = self.unit.debug.entry(node)?;
        let scope = if defines_declaration(&entry) { None } else { self.of(entry.scope)? };
        let parent = scope.map_or(self.root(), |_| self.by_node[&entry.scope]);
        Ok(self.add_unfilled(parent, DW_TAG_subprogram, entry).id)
    }

    fn root(&self) -> Placed {
        Placed { id: self.tree.root(), depth: 0 }
    }

    fn add(&mut self, parent: Placed, node: u32, entry: DebugEntry) -> Placed {
        if let Some(&known) = self.by_node.get(&node) {
            return known;
        }
        let parent = if parent.depth < DEEPEST { parent } else { self.root() };
        let placed = self.add_unfilled(parent, DwTag(entry.tag), entry);
        self.by_node.insert(node, placed);
        placed
    }

    fn add_unfilled(&mut self, parent: Placed, tag: DwTag, entry: DebugEntry) -> Placed {
        let placed = Placed { id: self.tree.add(parent.id, tag), depth: parent.depth + 1 };
        self.unfilled.push((placed, entry));
        placed
    }

    /// Fills every entry that has been named, and those that they name.
    pub fn finish(&mut self) -> Result<()> {
        while let Some((placed, entry)) = self.unfilled.pop() {
            self.describe(placed.id, &entry)?;
            self.add_children(placed, &entry)?;
        }
        Ok(())
    }

    /// Gives an entry the attributes of its node.
    pub fn describe(&mut self, id: UnitEntryId, entry: &DebugEntry) -> Result<()> {
        let tag = DwTag(entry.tag);
        if self.tree.get(id).get(DW_AT_MIPS_linkage_name).is_none() {
            self.set_text(id, DW_AT_MIPS_linkage_name, &entry.linkage_name);
        }
        self.set_text(id, DW_AT_name, &entry.name);
        if entry.line != 0 {
            if entry.file != 0 {
                self.set_file(id, DW_AT_decl_file, entry.file)?;
            }
            self.set_number(id, DW_AT_decl_line, entry.line);
        }
        if tag == DW_TAG_subrange_type {
            let index = self.index_type();
            self.set(id, DW_AT_type, AttributeValue::UnitRef(index));
        } else if tag != DW_TAG_subprogram {
            self.refer(id, DW_AT_type, entry.ty)?;
        }
        match tag {
            DW_TAG_imported_declaration | DW_TAG_imported_module => self.refer(id, DW_AT_import, entry.subject)?,
            DW_TAG_ptr_to_member_type => self.refer(id, DW_AT_containing_type, entry.subject)?,
            DW_TAG_subprogram | DW_TAG_variable => self.refer(id, DW_AT_specification, entry.subject)?,
            _ => {}
        }
        self.describe_layout(id, entry)?;

        let is_static = entry.flags.contains(DebugFlags::STATIC_MEMBER);
        for (name, is_set) in [
            (DW_AT_declaration, is_static || entry.flags.contains(DebugFlags::DECLARATION) || !entry.is_definition),
            (DW_AT_external, is_static || (tag == DW_TAG_subprogram && !entry.is_local)),
            (DW_AT_artificial, entry.flags.contains(DebugFlags::ARTIFICIAL)),
            (DW_AT_enum_class, entry.flags.contains(DebugFlags::ENUM_CLASS)),
        ] {
            if is_set {
                self.set(id, name, AttributeValue::Flag(true));
            }
        }
        let access = [
            (DebugFlags::PUBLIC, DW_ACCESS_public),
            (DebugFlags::PROTECTED, DW_ACCESS_protected),
            (DebugFlags::PRIVATE, DW_ACCESS_private),
        ];
        if let Some((_, access)) = access.into_iter().find(|&(flag, _)| entry.flags.contains(flag)) {
            self.set(id, DW_AT_accessibility, AttributeValue::Accessibility(access));
        }
        Ok(())
    }

    /// The metadata gives an array's index no type, and debuggers want one. This is the name that they know.
    fn index_type(&mut self) -> UnitEntryId {
        if let Some(known) = self.index_type {
            return known;
        }
        let id = self.tree.add(self.tree.root(), DW_TAG_base_type);
        self.set_text(id, DW_AT_name, b"__ARRAY_SIZE_TYPE__");
        self.set(id, DW_AT_encoding, AttributeValue::Encoding(DW_ATE_unsigned));
        self.set_number(id, DW_AT_byte_size, u64::BITS / 8);
        *self.index_type.insert(id)
    }

    fn describe_layout(&mut self, id: UnitEntryId, entry: &DebugEntry) -> Result<()> {
        let bytes = entry.size.div_ceil(8);
        let mut numbers: Vec<(DwAt, Option<i128>)> = Vec::new();
        match DwTag(entry.tag) {
            DW_TAG_base_type => {
                numbers.extend([(DW_AT_encoding, Some(entry.encoding.into())), (DW_AT_byte_size, Some(bytes.into()))]);
            }
            DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_enumeration_type => {
                let has_size = bytes != 0 || !entry.flags.contains(DebugFlags::DECLARATION);
                numbers.push((DW_AT_byte_size, has_size.then_some(bytes.into())));
            }
            DW_TAG_subrange_type => {
                numbers.extend([(DW_AT_lower_bound, entry.lower_bound), (DW_AT_count, entry.value)])
            }
            // The object's table of virtual functions holds the distance, so many bytes before its start.
            DW_TAG_inheritance if entry.flags.contains(DebugFlags::VIRTUAL) => {
                let mut location = Expression::new();
                location.op(DW_OP_dup);
                location.op_deref();
                location.op_constu(entry.offset);
                location.op(DW_OP_minus);
                location.op_deref();
                location.op(DW_OP_plus);
                self.set(id, DW_AT_data_member_location, AttributeValue::Exprloc(location));
            }
            DW_TAG_member | DW_TAG_inheritance if !entry.flags.contains(DebugFlags::STATIC_MEMBER) => {
                let (mut start, width) = (i128::from(entry.offset), i128::from(entry.size));
                if entry.flags.contains(DebugFlags::BIT_FIELD) {
                    // DWARF 2 counts from the top of a unit of storage. A packed field may lie across two of its type's.
                    let own = i128::from(underlying(self.unit, entry.ty)?.size).max(8);
                    let step = if start % own + width <= own { own } else { 8 };
                    let end = start % step + width;
                    let storage = (end + step - 1) / step * step;
                    start -= start % step;
                    numbers.extend([
                        (DW_AT_byte_size, Some(storage / 8)),
                        (DW_AT_bit_size, Some(width)),
                        (DW_AT_bit_offset, Some(storage - end)),
                    ]);
                }
                let mut location = Expression::new();
                location.op_plus_uconst((start / 8) as u64);
                self.set(id, DW_AT_data_member_location, AttributeValue::Exprloc(location));
            }
            _ if is_pointer(entry.tag) => numbers.push((DW_AT_address_class, entry.address_class.map(i128::from))),
            _ if let Some(value) = entry.value => self.set_constant(id, DW_AT_const_value, value, entry.ty)?,
            _ => {}
        }
        for (name, number) in numbers {
            if let Some(number) = number {
                self.set_number(id, name, number);
            }
        }
        Ok(())
    }

    fn add_children(&mut self, parent: Placed, entry: &DebugEntry) -> Result<()> {
        let debug = self.unit.debug;
        let mut children = debug.list(entry.template_parameters)?;
        match DwTag(entry.tag) {
            DW_TAG_subprogram => {
                self.add_signature(parent.id, debug.entry(entry.ty)?.elements, !entry.is_definition)?
            }
            DW_TAG_subroutine_type => self.add_signature(parent.id, entry.elements, true)?,
            DW_TAG_variant_part => return self.add_variants(parent.id, entry),
            _ => children.extend(debug.list(entry.elements)?),
        }
        for node in children {
            let child = debug.entry(node)?;
            match DwTag(child.tag) {
                DW_TAG_null | DW_TAG_compile_unit => {}
                // Something else may name these.
                DW_TAG_subprogram | DW_TAG_variable | DW_TAG_variant_part => _ = self.add(parent, node, child),
                DW_TAG_member if child.flags.contains(DebugFlags::STATIC_MEMBER) => _ = self.add(parent, node, child),
                // One such node may stand in many lists.
                _ => _ = self.add_leaf(parent.id, &child)?,
            }
        }
        Ok(())
    }

    fn add_leaf(&mut self, parent: UnitEntryId, entry: &DebugEntry) -> Result<UnitEntryId> {
        let id = self.tree.add(parent, DwTag(entry.tag));
        self.describe(id, entry).map(|()| id)
    }

    /// The list has the result's type, and then each parameter's. No type there stands for `...`.
    fn add_signature(&mut self, id: UnitEntryId, list: u32, lists_parameters: bool) -> Result<()> {
        let types = self.unit.debug.list(list)?;
        let Some((&result, parameters)) = types.split_first() else { return Ok(()) };
        self.refer(id, DW_AT_type, result)?;
        for &ty in parameters.iter().filter(|_| lists_parameters) {
            let parameter =
                self.tree.add(id, if ty == 0 { DW_TAG_unspecified_parameters } else { DW_TAG_formal_parameter });
            self.refer(parameter, DW_AT_type, ty)?;
            if self.unit.debug.entry(ty)?.flags.contains(DebugFlags::ARTIFICIAL) {
                self.set(parameter, DW_AT_artificial, AttributeValue::Flag(true));
            }
        }
        Ok(())
    }

    /// As in an `enum` of Rust.
    fn add_variants(&mut self, id: UnitEntryId, entry: &DebugEntry) -> Result<()> {
        let debug = self.unit.debug;
        let member = |node: u32| debug.entry(node).map(|it| (it.tag == DW_TAG_member.0).then_some(it));
        if let Some(discriminator) = member(entry.discriminator)? {
            let discriminator = self.add_leaf(id, &discriminator)?;
            self.set(id, DW_AT_discr, AttributeValue::UnitRef(discriminator));
        }
        for node in debug.list(entry.elements)? {
            let Some(member) = member(node)? else { continue };
            let variant = self.tree.add(id, DW_TAG_variant);
            if let Some(value) = member.value {
                self.set_constant(variant, DW_AT_discr_value, value, debug.entry(entry.discriminator)?.ty)?;
            }
            self.add_leaf(variant, &member)?;
        }
        Ok(())
    }
}

/// Such an entry stands at the top, and names its declaration.
fn defines_declaration(entry: &DebugEntry) -> bool {
    entry.subject != 0 && matches!(DwTag(entry.tag), DW_TAG_subprogram | DW_TAG_variable)
}
