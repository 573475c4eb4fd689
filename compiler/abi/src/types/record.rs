//! Where the fields of a struct or union lie.

use super::shape::Member;
use super::{Entry, Ir, Kind, Layout, Struct, Type, Types, checked_align, checked_size};
use crate::{Error, Result, llvm};

/// One field of a [`Record`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// None for an anonymous struct or union, and for an unnamed bit-field.
    pub name: Option<String>,
    /// The declared type.
    pub ty: Type,
    /// The bits of a bit-field.
    pub width: Option<u64>,
    /// The `packed` attribute.
    pub packed: bool,
    /// The `aligned` attribute, or `_Alignas`.
    pub align: Option<u64>,
}

impl Field {
    /// An ordinary field. The empty name stands for none.
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: (!name.is_empty()).then(|| name.to_owned()), ty, width: None, packed: false, align: None }
    }

    /// A bit-field. The empty name stands for none.
    pub fn bits(name: &str, ty: Type, width: u64) -> Self {
        Self { width: Some(width), ..Self::new(name, ty) }
    }
}

/// A struct or union, as declared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// The name of its LLVM type, after `struct.` or `union.`. A number is added to a name that is taken.
    pub name: String,
    /// Whether all fields start at offset 0.
    pub union: bool,
    /// The fields, in order.
    pub fields: Vec<Field>,
    /// The `packed` attribute.
    pub packed: bool,
    /// The `aligned` attribute.
    pub align: Option<u64>,
    /// The highest alignment that a field may have, as `#pragma pack` sets it.
    pub pack: Option<u64>,
    /// The `transparent_union` attribute. It has no effect where clang would drop it.
    pub transparent: bool,
}

impl Record {
    /// A struct without attributes.
    pub fn structure(name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        let (name, fields) = (name.to_owned(), fields.into_iter().collect());
        Self { name, union: false, fields, packed: false, align: None, pack: None, transparent: false }
    }

    /// A union without attributes.
    pub fn union(name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { union: true, ..Self::structure(name, fields) }
    }
}

/// Where one field lies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldLayout {
    /// None for an anonymous struct or union, and for an unnamed bit-field.
    pub name: Option<String>,
    /// The declared type.
    pub ty: Type,
    /// Whole bytes from the start of the record.
    pub offset: u64,
    /// The bit of that byte where a bit-field starts, from 0 for the lowest to 7.
    pub bit: u64,
    /// The bits of a bit-field.
    pub width: Option<u64>,
}

impl Types {
    /// Lays out a struct or union.
    pub fn record(&mut self, record: Record) -> Result<Type> {
        let kind = if record.union { Kind::Union } else { Kind::Struct };
        record.pack.map(checked_align).transpose()?;
        let mut align = checked_align(record.align.unwrap_or(1))?;
        let mut members = Vec::with_capacity(record.fields.len());
        let mut end = 0;
        for (index, field) in record.fields.iter().enumerate() {
            let entry = self.check_field(field, record.union || index + 1 == record.fields.len())?;
            let start = if record.union { 0 } else { end };
            let (bit_offset, field_align) = match field.width {
                Some(width) => place_bit_field(&record, field, &entry.layout, width, start),
                None => place_field(&record, field, &entry.layout, start),
            };
            end = end.max(bit_offset + field.width.unwrap_or(entry.layout.size * 8));
            checked_size(end / 8)?;
            align = align.max(field_align);
            members.push(Member { field, entry, bit_offset });
        }
        let size = checked_size(end.div_ceil(8).next_multiple_of(align))?;
        let fields = members.iter().map(|&Member { field, bit_offset, .. }| FieldLayout {
            name: field.name.clone(),
            ty: field.ty,
            offset: bit_offset / 8,
            bit: bit_offset % 8,
            width: field.width,
        });
        let layout = Layout { size, align, fields: fields.collect() };
        let traits = self.describe_record(kind, &members, size);
        let body = match kind {
            Kind::Union => Struct::of_union(self.target, &members, size),
            _ => Struct::of_struct(self.target, &members, &layout),
        };
        let ty = Type(self.entries.len());
        let memory = Ir { text: self.claim_name(&record).into(), size, align: body.align(), mentions: Some(ty) };
        self.add(Entry { kind, layout, realigns: None, memory, register: None, body: Some(body.into()), traits });
        if record.transparent {
            self.make_transparent(ty)?;
        }
        Ok(ty)
    }

    /// Checks what C demands of a field, and returns its type's entry.
    pub(crate) fn check_field(&self, field: &Field, may_be_flexible: bool) -> Result<&Entry> {
        let entry = self.entry(field.ty)?;
        field.align.map(checked_align).transpose()?;
        let problem = match (entry.kind, field.width) {
            (Kind::Array { length: None, .. }, None) if !may_be_flexible => "a flexible array must be the last field",
            (_, None) => return Ok(entry),
            (_, Some(0)) if field.name.is_some() => "a bit-field of width 0 can't have a name",
            (Kind::Bool, Some(0 | 1)) => return Ok(entry),
            (Kind::Integer { bits, .. }, Some(width)) if width <= bits.into() => return Ok(entry),
            (Kind::Bool | Kind::Integer { .. }, _) => "this bit-field is wider than its type",
            _ => "a bit-field must be an integer",
        };
        Err(Error::new(problem))
    }

    fn claim_name(&mut self, record: &Record) -> String {
        let keyword = if record.union { "union" } else { "struct" };
        // With its dots replaced, no name can be mistaken for a numbered one.
        let name = if record.name.is_empty() { "anon".to_owned() } else { record.name.replace('.', "_") };
        let name = format!("{keyword}.{name}");
        let claims = self.names.entry(name.clone()).and_modify(|claims| *claims += 1).or_default();
        llvm::identifier('%', &if *claims == 0 { name } else { format!("{name}.{claims}") })
    }
}

/// The field's offset in bits, at or after `start`, and the alignment that it asks of the record.
fn place_field(record: &Record, field: &Field, ty: &Layout, start: u64) -> (u64, u64) {
    let natural = if record.packed || field.packed { 1 } else { ty.align };
    let align = natural.max(field.align.unwrap_or(1)).min(record.pack.unwrap_or(u64::MAX));
    (start.next_multiple_of(align * 8), align)
}

/// The same for a bit-field, which moves up only so as not to straddle a unit of its type, or when told to.
fn place_bit_field(record: &Record, field: &Field, ty: &Layout, width: u64, start: u64) -> (u64, u64) {
    let align = ty.align.max(field.align.unwrap_or(1));
    if width == 0 {
        return (start.next_multiple_of(align * 8), 1);
    }
    let packed = record.packed || field.packed;
    let straddles = start % (align * 8) + width > ty.size * 8;
    let told = field.align.filter(|&told| record.pack.is_none_or(|pack| told <= pack));
    let offset = match told {
        _ if straddles && !packed && record.pack.is_none() => start.next_multiple_of(align * 8),
        Some(told) => start.next_multiple_of(told * 8),
        None => start,
    };
    let asked = match record.pack {
        _ if field.name.is_none() => 1,
        Some(pack) => align.min(pack),
        None if packed => field.align.unwrap_or(1),
        None => align,
    };
    (offset, asked)
}
