//! Aggregate values, as lists of leaves, and the operations on vectors' lanes.

use lowerdeck_ir::{Flags, Op, Span, Ty, Value};

use super::{Builder, Operand};
use crate::Result;

/// Aggregates as persistent arrays: `insertvalue` changes the leaves in place, and the old value becomes a
/// difference from the new one. A chain of them therefore costs no more than what it inserts.
#[derive(Default)]
pub(super) struct Versions {
    pub leaves: Vec<Value>,
    versions: Vec<Version>,
    path: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Version {
    /// Its leaves lie from here on.
    Whole { start: u32 },
    /// It is `other`, with the leaves at `saved` in place of those at `place`.
    Difference { other: u32, place: u32, saved: Span },
}

impl Versions {
    pub fn clear(&mut self) {
        self.leaves.clear();
        self.versions.clear();
    }

    /// A new aggregate, made of the leaves that are pushed next.
    pub fn begin(&mut self) -> u32 {
        self.add(self.leaves.len() as u32)
    }

    fn add(&mut self, start: u32) -> u32 {
        self.versions.push(Version::Whole { start });
        self.versions.len() as u32 - 1
    }

    /// Makes a version whole. Returns where its leaves start, and the work that it took.
    fn restore(&mut self, mut version: u32) -> (u32, usize) {
        let start = loop {
            match self.versions[version as usize] {
                Version::Whole { start } => break start,
                Version::Difference { other, .. } => self.path.push(std::mem::replace(&mut version, other)),
            }
        };
        let mut work = 0;
        while let Some(next) = self.path.pop() {
            if let Version::Difference { other, place, saved } = self.versions[next as usize] {
                saved.range().zip(place as usize..).for_each(|(a, b)| self.leaves.swap(a, b));
                self.versions[other as usize] = Version::Difference { other: next, place, saved };
                self.versions[next as usize] = Version::Whole { start };
                work += saved.len as usize + 1;
            }
        }
        (start, work)
    }

    /// A version in which `new` stands at `place`. `old` must be whole, at `start`.
    fn change(&mut self, old: u32, start: u32, place: u32, new: &[Value]) -> u32 {
        let saved = Span::append(&mut self.leaves, new);
        saved.range().zip(place as usize..).for_each(|(a, b)| self.leaves.swap(a, b));
        let other = self.add(start);
        self.versions[old as usize] = Version::Difference { other, place, saved };
        other
    }
}

impl Builder<'_> {
    fn first_leaf(&mut self, aggregate: Operand) -> Result<u32> {
        let (start, work) = self.scratch.versions.restore(aggregate.handle);
        self.spend(work)?;
        Ok(start)
    }

    pub(super) fn gather_aggregate(&mut self, operand: Operand) -> Result<()> {
        let len = self.types.leaf_count(operand.ty) as u32;
        if len > 0 {
            let span = Span { start: self.first_leaf(operand)?, len };
            self.scratch.values.extend_from_slice(&self.scratch.versions.leaves[span.range()]);
        }
        self.spend(len as usize)
    }

    /// The type of the part that `indices` lead to, and the number of its first leaf.
    fn part(&self, aggregate: Operand, indices: &[u64]) -> Result<(Ty, u32)> {
        self.require(aggregate, |ty| ty.aggregate_index().is_some(), "a structure or an array")?;
        if indices.is_empty() {
            refuse!(self.at, "an index into the aggregate is missing");
        }
        indices.iter().try_fold((aggregate.ty, 0), |(ty, first), &index| match self.types.member(ty, index) {
            Some(member) => Ok((member.ty, first + member.first_leaf as u32)),
            None => refuse!(self.at, "`{}` has no member number {index}", self.types.display(ty)),
        })
    }

    pub fn extract_value(&mut self, aggregate: Operand, indices: &[u64]) -> Result<Operand> {
        let (ty, first) = self.part(aggregate, indices)?;
        let start = (self.first_leaf(aggregate)? + first) as usize;
        self.leafwise(ty, |this, index, _, _| this.scratch.versions.leaves[start + index])
    }

    pub fn insert_value(&mut self, aggregate: Operand, part: Operand, indices: &[u64]) -> Result<Operand> {
        let (ty, first) = self.part(aggregate, indices)?;
        self.require_type(part.ty, ty, part.at)?;
        self.gather(&[part])?;
        let start = self.first_leaf(aggregate)?;
        let handle = self.scratch.versions.change(aggregate.handle, start, start + first, &self.scratch.values);
        Ok(Operand { ty: aggregate.ty, handle, at: self.at })
    }

    fn lane_index(&mut self, vector: Operand, index: Operand) -> Result<Value> {
        self.require(vector, Ty::is_vector, "a vector")?;
        self.require(index, Ty::is_int, "an integer")?;
        Ok(self.resize(index, Ty::I32, Op::ZEXT))
    }

    pub fn extract_element(&mut self, vector: Operand, index: Operand) -> Result<Operand> {
        let index = self.lane_index(vector, index)?;
        Ok(self.compute(Op::EXTRACTELEMENT, Flags::empty(), vector.ty.element(), &[vector.value(), index]))
    }

    pub fn insert_element(&mut self, vector: Operand, element: Operand, index: Operand) -> Result<Operand> {
        let index = self.lane_index(vector, index)?;
        self.require_type(element.ty, vector.ty.element(), element.at)?;
        Ok(self.compute(Op::INSERTELEMENT, Flags::empty(), vector.ty, &[vector.value(), element.value(), index]))
    }

    pub fn shuffle(&mut self, first: Operand, second: Operand, mask: Operand) -> Result<Operand> {
        self.require(first, Ty::is_vector, "a vector")?;
        self.require_type(second.ty, first.ty, second.at)?;
        self.require(mask, |ty| ty.is_vector() && ty.element() == Ty::I32, "a vector of `i32`")?;
        let function = &self.body.function;
        if !function[mask.value()].op.is_constant() {
            refuse!(mask.at, "the mask of a `shufflevector` must be a constant");
        }
        let count = u64::from(first.ty.lanes()) * 2;
        if let Some(lane) = function.args(mask.value()).iter().filter_map(|&lane| function.bits(lane)).max()
            && lane >= count
        {
            refuse!(mask.at, "the mask picks lane {lane}, but the two vectors have only {count}");
        }
        let ty = self.types.vector(mask.ty.lanes().into(), first.ty.element(), mask.at)?;
        Ok(self.compute(Op::SHUFFLE, Flags::empty(), ty, &[first.value(), second.value(), mask.value()]))
    }
}
