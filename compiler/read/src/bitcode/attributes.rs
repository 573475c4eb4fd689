//! Groups of attributes, and the lists of them that functions and calls have.

use std::borrow::Cow;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

use super::Index;
use super::codes::attribute as code;
use super::stream::{self, Fields, Record, Stream};
use crate::build::alignment;
use crate::facts::{Bounds, Promise};
use crate::{Attributes, Extension, Param, Result, Types};

/// The place of the function's own attributes. The result's is 0, and the parameters' follow.
const FUNCTION: u64 = u32::MAX as u64;

/// `memory` has two bits for each kind of location, the higher one for writes. Its top byte is a version.
const MEMORY_ACCESSES: u64 = u64::MAX >> 8;
const MEMORY_WRITES: u64 = MEMORY_ACCESSES / 3 * 2;
/// `captures` has four bits for the result and four for all else. The higher two of each are for provenance.
const CAPTURES_PROVENANCE: u64 = 0b1100_1100;

#[derive(Default)]
pub(super) struct Table {
    groups: FxHashMap<u64, Group>,
    /// The numbers of each list's groups.
    lists: Vec<Vec<u64>>,
}

#[derive(Default)]
struct Group {
    place: u64,
    /// For the function's own, an index into the module's attributes.
    attributes: u32,
    param: Param,
    promise: Promise,
    /// The number of its type, which old writers leave to the pointer.
    byval: Option<Option<u64>>,
    /// The number of the type in `elementtype`.
    element_type: Option<u64>,
}

impl Table {
    /// The groups of a list, which is numbered from 1. A valid one has at most one group for each place.
    fn groups_of(&self, list: u64, param_count: usize) -> impl Iterator<Item = &Group> {
        let numbers = self.lists.get((list as usize).wrapping_sub(1)).map_or(&[][..], Vec::as_slice);
        numbers.iter().take(param_count + 2).filter_map(|number| self.groups.get(number))
    }

    /// What a list promises, each with 0 for the result or a parameter's place from 1.
    pub fn promises(&self, list: u64, param_count: usize) -> impl Iterator<Item = (u64, Promise)> {
        self.groups_of(list, param_count).map(|group| (group.place, group.promise))
    }

    pub fn read_lists(&mut self, mut stream: Stream) -> Result<()> {
        let mut record = Record::default();
        while stream.next_record(&mut record)? {
            self.lists.push(record.fields.clone());
        }
        Ok(())
    }

    pub fn read_groups(&mut self, mut stream: Stream, all: &mut Vec<Attributes>) -> Result<()> {
        let mut record = Record::default();
        while stream.next_record(&mut record)? {
            let (mut fields, mut attributes) = (record.fields(), Attributes::default());
            let (number, mut group) = (fields.next()?, Group { place: fields.next()?, ..Group::default() });
            while !fields.rest.is_empty() {
                group.read_attribute(&mut fields, &mut attributes)?;
            }
            group.param.grid_constant = attributes.get("nvvm.grid_constant").is_some();
            if group.place == FUNCTION {
                group.attributes = all.len() as u32;
                all.push(attributes);
            }
            self.groups.insert(number, group);
        }
        Ok(())
    }
}

impl Group {
    fn read_attribute(&mut self, fields: &mut Fields, function: &mut Attributes) -> Result<()> {
        let string = |fields: &mut Fields| -> Result<String> {
            let len = fields.rest.iter().position(|&byte| byte == 0).unwrap_or(fields.rest.len());
            Ok(stream::text(&fields.take(len as u64 + 1)?[..len]))
        };
        let (kind, value) = match fields.next()? {
            0 | 5 => (fields.next()?, None),
            1 | 6 => (fields.next()?, Some(fields.next()?)),
            form @ (3 | 4) => {
                let key = string(fields)?;
                let value = if form == 4 { string(fields)? } else { String::new() };
                return function.add_string((key.into(), value.into()), fields.at);
            }
            form @ (7 | 8) => {
                let kind = fields.next()?;
                let count = if form == 8 { fields.next()? } else { 1 };
                let bits = fields.next()?;
                if let (code::RANGE, 1..=64, &[start, end, ..]) = (kind, bits, fields.rest) {
                    self.promise.bounds = Bounds::around(Ty::int(bits as u32), &[[start, end].map(stream::signed)]);
                }
                return (0..count).try_for_each(|_| fields.skip_range(bits));
            }
            _ => return Err(fields.corrupt("an attribute has an unknown form")),
        };
        let align = || alignment(value.unwrap_or(0), fields.at).map(|bytes| Some(bytes.min(1 << 31) as u32));
        match kind {
            code::ALIGN => self.param.align = align()?,
            code::STACK_ALIGN => self.param.stack_align = align()?,
            code::BYVAL => self.byval = Some(value),
            code::ELEMENT_TYPE => self.element_type = value,
            code::NO_ALIAS => self.param.no_alias = true,
            code::READ_NONE => (self.param.read_only, function.read_only, function.no_memory) = (true, true, true),
            code::READ_ONLY => (self.param.read_only, function.read_only) = (true, true),
            code::MEMORY => {
                function.no_memory = value.is_some_and(|effects| effects & MEMORY_ACCESSES == 0);
                function.read_only = value.is_some_and(|effects| effects & MEMORY_WRITES == 0);
            }
            code::NO_CAPTURE => self.param.no_capture = true,
            code::CAPTURES => self.param.no_capture = value.is_some_and(|parts| parts & CAPTURES_PROVENANCE == 0),
            code::NO_UNDEF => self.promise.is_defined = true,
            code::NON_NULL => self.promise.is_non_null = true,
            code::DEREFERENCEABLE => self.promise.is_dereferenceable = value.is_some_and(|bytes| bytes > 0),
            code::CONVERGENT => function.is_convergent = true,
            code::NO_OPTIMIZE => function.no_optimize = true,
            code::COLD => function.is_cold = true,
            code::SIGN_EXTEND => self.param.extension = Extension::Sign,
            code::ZERO_EXTEND => self.param.extension = Extension::Zero,
            code::ALWAYS_INLINE => function.always_inline = true,
            code::INLINE_HINT => function.inline_hint = true,
            code::NO_INLINE => function.no_inline = true,
            code::NO_RETURN => function.no_return = true,
            code::DENORMAL_FPENV => denormal_modes(value.unwrap_or(0))
                .into_iter()
                .try_for_each(|mode| function.add_string(mode, fields.at))?,
            code::PREALLOCATED => {
                refuse!(fields.at, "`preallocated` belongs to another target")
            }
            _ => {}
        }
        Ok(())
    }
}

/// Four bits for all types and then four for `float`, each with a mode for results below one for operands.
fn denormal_modes<'s>(bits: u64) -> [(Cow<'s, str>, Cow<'s, str>); 2] {
    let mode = |shift: u32| ["ieee", "preserve-sign", "positive-zero", "dynamic"][(bits >> shift & 3) as usize];
    [("denormal-fp-math", 0), ("denormal-fp-math-f32", 4)]
        .map(|(key, shift)| (key.into(), format!("{},{}", mode(shift), mode(shift + 2)).into()))
}

/// What a list of attributes applies to.
pub(super) struct Target<'a> {
    pub result: &'a mut Param,
    pub params: &'a mut [Param],
    /// The numbers of the fixed parameters' types.
    pub param_types: &'a [u64],
}

impl Index<'_> {
    /// Applies a list, and returns the index of the function's own attributes.
    pub(super) fn apply_attributes(&self, list: u64, target: Target, types: &Types, at: u32) -> Result<u32> {
        let mut attributes = 0;
        for group in self.attributes.groups_of(list, target.params.len()) {
            let param = match group.place {
                0 => Some(&mut *target.result),
                place => target.params.get_mut(place as usize - 1),
            };
            let Some(param) = param else {
                attributes = attributes.max(group.attributes);
                continue;
            };
            let byval = match group.byval {
                None => None,
                Some(Some(number)) => Some(number),
                Some(None) => {
                    let pointer = target.param_types.get((group.place as usize).wrapping_sub(1));
                    Some(self.types.pointee(pointer.copied().unwrap_or(u64::MAX), at)?)
                }
            };
            let byval = byval.map(|number| self.types.get(number, at)).transpose()?;
            let element_type = group.element_type.map(|number| self.types.get(number, at)).transpose()?;
            *param = Param {
                ty: param.ty,
                byval,
                element_type,
                non_null: group.promise.rules_out_null(param.ty),
                ..group.param
            };
        }
        for param in target.params.iter() {
            if param.ty == Ty::VOID {
                return Err(stream::corrupt(at, "a parameter is `void`"));
            }
            param.check(types, at)?;
        }
        target.result.check(types, at).map(|()| attributes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_memory_is_found_in_each_encoding() {
        for (effects, is_none) in [(0, true), (1 << 56, true), (1 << 56 | 1, false), (2, false)] {
            let record = Record { fields: vec![1, code::MEMORY, effects], ..Record::default() };
            let mut attributes = Attributes::default();
            assert!(Group::default().read_attribute(&mut record.fields(), &mut attributes).is_ok());
            assert_eq!(attributes.no_memory, is_none);
        }
    }

    /// LLVM 22 can't write this attribute, so no fixture has it.
    #[test]
    fn denormal_modes_are_given_in_their_older_spelling() {
        let record = Record { fields: vec![1, code::DENORMAL_FPENV, 0b1101_1000], ..Record::default() };
        let mut attributes = Attributes::default();
        assert!(Group::default().read_attribute(&mut record.fields(), &mut attributes).is_ok());
        assert_eq!(attributes.get("denormal-fp-math"), Some("ieee,positive-zero"));
        assert_eq!(attributes.get("denormal-fp-math-f32"), Some("preserve-sign,dynamic"));
    }
}
