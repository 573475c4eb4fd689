//! The structural facts about a type that the rules decide on.

use super::{Entry, Field, Kind, Type, Types};
use crate::Result;
use crate::rules::Shape;

#[derive(Clone, Debug)]
pub(crate) struct Traits {
    pub shape: Shape,
    /// The registers that the type takes when passed directly.
    pub cost: i64,
    /// The one scalar inside a single-element record, or inside an array of length 1.
    pub element: Option<Type>,
    /// The member that a transparent union stands for.
    pub stands_for: Option<Type>,
    /// An empty record, an array of them, or an array of length 0.
    pub holds_nothing: bool,
    /// A record of nothing but zero-width bit-fields and such records. It is no member of an LLVM struct.
    pub needs_no_storage: bool,
    pub has_named_field: bool,
    /// The type's zero value is all zero bits.
    pub null_is_zero: bool,
}

impl Traits {
    pub(super) fn new(shape: Shape, cost: i64) -> Self {
        Self {
            shape,
            cost,
            element: None,
            stands_for: None,
            holds_nothing: false,
            needs_no_storage: false,
            has_named_field: false,
            null_is_zero: true,
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        matches!(self.shape, Shape::Integer | Shape::OtherScalar)
    }

    /// The scalar that `ty`, which these traits describe, is or wraps.
    fn scalar(&self, ty: Type) -> Option<Type> {
        if self.is_scalar() { Some(ty) } else { self.element }
    }

    pub(super) fn describe_array(&mut self, ty: Type, element: &Entry, length: Option<u64>) {
        self.holds_nothing = length.is_some_and(|length| length == 0 || element.traits.holds_nothing);
        // Clang looks through an array at records, but not at pointers.
        self.null_is_zero = length.unwrap_or(0) == 0 || element.kind == Kind::Pointer || element.traits.null_is_zero;
        self.element = element.traits.scalar(ty).filter(|_| length == Some(1));
    }
}

/// A record's field, with what is known of its type and where it was placed.
pub(super) struct Member<'a> {
    pub field: &'a Field,
    pub entry: &'a Entry,
    pub bit_offset: u64,
}

impl Member<'_> {
    fn holds_nothing(&self) -> bool {
        self.entry.traits.holds_nothing || (self.field.width.is_some() && self.field.name.is_none())
    }

    fn is_flexible(&self) -> bool {
        self.entry.traits.shape == Shape::Flexible || matches!(self.entry.kind, Kind::Array { length: None, .. })
    }

    pub fn is_named(&self) -> bool {
        self.field.name.is_some() || self.entry.traits.has_named_field
    }

    pub fn needs_no_storage(&self) -> bool {
        self.field.width == Some(0) || self.entry.traits.needs_no_storage
    }
}

impl Types {
    pub(super) fn describe_record(&self, kind: Kind, members: &[Member], size: u64) -> Traits {
        let mut data = members.iter().filter(|member| !member.holds_nothing());
        let (first, second) = (data.next(), data.next());
        let only = first.filter(|_| second.is_none()).and_then(|only| only.entry.traits.scalar(only.field.ty));
        let element = only.filter(|scalar| self.entries[scalar.0].layout.size == size);
        let shape = match (first, element) {
            _ if members.iter().any(Member::is_flexible) => Shape::Flexible,
            (None, _) => Shape::Empty,
            (_, Some(_)) => Shape::Single,
            (_, None) => Shape::Aggregate,
        };
        let null_is_zero = |member: &Member| member.entry.traits.null_is_zero;
        Traits {
            shape,
            cost: members.iter().fold(0, |sum, member| sum.saturating_add(member.entry.traits.cost)),
            element,
            stands_for: None,
            holds_nothing: shape == Shape::Empty,
            needs_no_storage: members.iter().all(Member::needs_no_storage),
            has_named_field: members.iter().any(Member::is_named),
            null_is_zero: match kind {
                Kind::Union => members.iter().find(|member| member.is_named()).is_none_or(null_is_zero),
                _ => members.iter().all(null_is_zero),
            },
        }
    }

    /// Applies `transparent_union`. As in clang, it has no effect unless `ty` is a union whose first member is no
    /// float or vector, and is as large as and no less aligned than each of the others.
    pub(crate) fn make_transparent(&mut self, ty: Type) -> Result<()> {
        let ty = self.entry(ty)?.realigns.unwrap_or(ty);
        let union = self.entry(ty)?;
        let (Kind::Union, Some(first)) = (union.kind, union.layout.fields.first()) else { return Ok(()) };
        let Entry { kind, layout, .. } = &self.entries[first.ty.0];
        let mut others = union.layout.fields.iter().map(|field| &self.entries[field.ty.0].layout);
        if !matches!(kind, Kind::Float(_) | Kind::Vector | Kind::Complex { floating: true })
            && others.all(|other| other.size == layout.size && other.align <= layout.align)
        {
            self.entries[ty.0].traits.stands_for = Some(first.ty);
        }
        Ok(())
    }
}
