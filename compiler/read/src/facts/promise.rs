//! What is promised of one value.

use lowerdeck_ir::{Op, Ty};

use crate::Result;
use crate::metadata::{Handle, Item, Nodes};

/// A longer `!range` is ignored.
const MOST_RANGE_ENDS: usize = 32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Promise {
    /// `noundef`. Without it, a value that breaks the promise is only poison, and nothing may be assumed.
    pub is_defined: bool,
    pub is_non_null: bool,
    pub is_dereferenceable: bool,
    pub bounds: Option<Bounds>,
}

impl Promise {
    pub fn merge(&mut self, other: Promise) {
        self.is_defined |= other.is_defined;
        self.is_non_null |= other.is_non_null;
        self.is_dereferenceable |= other.is_dereferenceable;
        self.bounds = self.bounds.or(other.bounds);
    }

    /// `dereferenceable` implies `noundef`. Outside address space 0, an object may lie at address 0.
    #[inline]
    pub fn rules_out_null(self, ty: Ty) -> bool {
        let is_stated = self.is_non_null && (self.is_defined || self.is_dereferenceable);
        ty.is_pointer() && (is_stated || (self.is_dereferenceable && ty == Ty::PTR))
    }

    #[inline]
    pub fn sure_bounds(self, ty: Ty) -> Option<Bounds> {
        self.bounds.filter(|bounds| self.is_defined && bounds.ty == ty)
    }
}

/// An interval of integers.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    ty: Ty,
    /// The bits of the type's least value: the sign bit for a signed interval, and otherwise 0.
    origin: u64,
    /// The ends, both included, as distances from `origin`.
    first: u64,
    last: u64,
}

impl Bounds {
    /// The least interval that holds the half-open `ranges`. It is signed only if one of them wraps through zero.
    pub fn around(ty: Ty, ranges: &[[u64; 2]]) -> Option<Bounds> {
        // A range of an `i1` would make it a constant, which producers write as one.
        let bits = ty.word_bits().filter(|&bits| bits > 1)?;
        let counted_from = |origin: u64| {
            let mut bounds = Bounds { ty, origin, first: ty.mask(), last: 0 };
            for &[start, end] in ranges {
                let first = (start ^ origin) & ty.mask();
                let last = (end.wrapping_sub(1) ^ origin) & ty.mask();
                if first > last {
                    return None;
                }
                bounds.first = bounds.first.min(first);
                bounds.last = bounds.last.max(last);
            }
            (!ranges.is_empty()).then_some(bounds)
        };
        counted_from(0).or_else(|| counted_from(1 << (bits - 1)))
    }

    /// Reads a `!range` node that is attached to a value of type `ty`.
    pub fn of_node(nodes: &dyn Nodes, node: Handle, ty: Ty) -> Result<Option<Bounds>> {
        let end = |item: &Item| if let Item::Integer(end) = *item { Some(end) } else { None };
        let ends: Option<Vec<u64>> = nodes.start_of_tuple(node, MOST_RANGE_ENDS + 1)?.iter().map(end).collect();
        Ok(match ends.unwrap_or_default().as_chunks() {
            (ranges, []) => Bounds::around(ty, ranges),
            _ => None,
        })
    }

    /// The comparisons with constants that hold of a value in the interval, and not of every value.
    pub fn comparisons(self) -> impl Iterator<Item = (Op, u64)> {
        let (at_least, below) = if self.origin == 0 { (Op::UGE, Op::ULT) } else { (Op::SGE, Op::SLT) };
        let lower = (self.first > 0).then_some((at_least, self.first ^ self.origin));
        let upper = (self.last < self.ty.mask()).then(|| (below, (self.last + 1) ^ self.origin));
        lower.into_iter().chain(upper)
    }
}
