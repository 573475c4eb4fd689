//! How one value crosses a call. Definitions, declarations, call sites and prototypes all get their slots here.

use lowerdeck_ir::{Extension, Param, Ty};
use lowerdeck_rules::input;
use smallvec::SmallVec;

use crate::directives;
use crate::unit::Unit;

pub struct Slot {
    /// What the rules' table is asked about: a scalar or a vector, or `void`.
    ty: Ty,
    in_kernel: bool,
    pub size: u64,
    pub align: u64,
    /// The integer that the value is extended to, or `void`.
    pub extended: Ty,
    pub extension: Extension,
    /// The scalars and vectors in it, with their offsets. A `byval` has none: its bytes are copied.
    pub leaves: SmallVec<[(u64, Ty); 2]>,
    /// Whether each vector of `i1` among the leaves takes a byte for a lane.
    spreads_masks: bool,
    /// The space and the alignment of what a kernel's pointer points to.
    pointee: Option<(u32, u32)>,
}

fn is_mask(ty: Ty) -> bool {
    ty.is_vector() && ty.element() == Ty::I1
}

/// llc gives each lane of a mask a byte, but the mask only the room that it has in memory. That is sound where padding
/// makes up the difference.
fn has_room_to_spread(leaves: &[(u64, Ty)], size: u64) -> bool {
    let ends = leaves.iter().skip(1).map(|leaf| leaf.0).chain([size]);
    leaves.iter().zip(ends).all(|(&(offset, ty), end)| !is_mask(ty) || offset + u64::from(ty.lanes()) <= end)
}

impl Slot {
    /// `None` for a value of no size, which is not passed at all.
    pub fn new(unit: &Unit, param: &Param, in_kernel: bool) -> Option<Slot> {
        let (types, whole) = (&unit.module.types, param.byval.unwrap_or(param.ty));
        if whole == Ty::VOID || types.size(whole) == 0 {
            return None;
        }
        let mut leaves = SmallVec::<[(u64, Ty); 2]>::new();
        if param.byval.is_none() {
            types.leaves(whole, &mut |offset, leaf| leaves.push((offset, types.erase_pointers(leaf))));
        }
        let is_plain = param.byval.is_none() && whole.aggregate_index().is_none();
        let natural = types.align(whole).min(unit.largest_parameter_alignment);
        let align = match param.byval {
            Some(_) => natural.max(param.align.unwrap_or(1).into()).max(param.stack_align.unwrap_or(1).into()),
            None => param.stack_align.map_or(natural, u64::from),
        };
        let space = whole.space().filter(|_| in_kernel && is_plain && !whole.is_vector());
        let pointee =
            space.filter(|&space| unit.gpu.space(space).is_some()).map(|space| (space, param.align.unwrap_or(1)));
        let ty = if is_plain { leaves[0].1 } else { Ty::VOID };
        let spreads_masks = !is_plain && has_room_to_spread(&leaves, types.size(whole));
        let slot = Slot::buffer(types.size(whole), align, leaves);
        Some(Slot { ty, in_kernel, extension: param.extension, pointee, spreads_masks, ..slot }.decided(unit))
    }

    /// The type that a leaf has in the slot.
    pub fn stored_as(&self, leaf: Ty) -> Ty {
        match leaf {
            _ if self.extended != Ty::VOID => self.extended,
            _ if self.spreads_masks && is_mask(leaf) => leaf.with_element(Ty::I8),
            _ => leaf,
        }
    }

    /// For values that a routine takes or gives. Several lie side by side, as in a struct.
    pub fn of_leaves(unit: &Unit, leaf_types: &[Ty]) -> Option<Slot> {
        let (types, mut leaves) = (&unit.module.types, SmallVec::new());
        let (mut size, mut align) = (0u64, 1);
        for &leaf in leaf_types {
            leaves.push((size.next_multiple_of(types.align(leaf)), leaf));
            size = size.next_multiple_of(types.align(leaf)) + types.size(leaf);
            align = types.align(leaf).max(align);
        }
        let ty = if let [only] = *leaf_types { only } else { Ty::VOID };
        (size > 0).then(|| Slot { ty, ..Slot::buffer(size, align, leaves) }.decided(unit))
    }

    /// For a generic address.
    pub fn address(unit: &Unit) -> Slot {
        Slot::of_leaves(unit, &[Ty::I64]).expect("an address has a size")
    }

    /// Bytes that the caller lays out itself.
    pub fn buffer(size: u64, align: u64, leaves: SmallVec<[(u64, Ty); 2]>) -> Slot {
        Slot {
            ty: Ty::VOID,
            in_kernel: false,
            size,
            align,
            extended: Ty::VOID,
            extension: Extension::None,
            leaves,
            spreads_masks: false,
            pointee: None,
        }
    }

    fn decided(self, unit: &Unit) -> Slot {
        let row = unit.gpu.target.parameter(self.question(b"", b""));
        Slot { extended: row.slot, align: row.aligned_to as u64, ..self }
    }

    fn question<'t>(&self, name: &'t [u8], pointee: &'t [u8]) -> input::Parameter<'t> {
        let Slot { ty, in_kernel, size, align, .. } = *self;
        input::Parameter { ty, in_kernel, size: size as i64, alignment: align as i64, name, pointee }
    }

    pub fn declare(&self, unit: &Unit, name: &[u8], out: &mut Vec<u8>) {
        let target = &unit.gpu.target;
        let pointee = self.pointee.map(|(space, align)| directives::pointee(space, align));
        out.extend_from_slice(
            &target.parameter(self.question(name, pointee.as_deref().unwrap_or_default())).declaration,
        );
    }
}
