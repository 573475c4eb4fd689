//! Groups of attributes, and the lists of them that functions and calls have.

use std::borrow::Cow;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

use super::Index;
use super::codes::attribute as code;
use super::stream::{self, Fields, Record, Stream};
use crate::build::alignment;
use crate::{Attributes, Extension, Param, Result, Types};

/// The place of the function's own attributes. The result's is 0, and the parameters' follow.
const FUNCTION: u64 = u32::MAX as u64;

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
    /// The number of its type, which old writers leave to the pointer.
    byval: Option<Option<u64>>,
    /// The number of the type in `elementtype`.
    element_type: Option<u64>,
}

impl Table {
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
                let count = fields.next().and_then(|_kind| if form == 8 { fields.next() } else { Ok(1) })?;
                let bits = fields.next()?;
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
            code::READ_NONE => (self.param.read_only, function.no_memory) = (true, true),
            code::READ_ONLY => self.param.read_only = true,
            // The top byte is the version of the encoding.
            code::MEMORY => function.no_memory = value.is_some_and(|effects| effects << 8 == 0),
            code::SIGN_EXTEND => self.param.extension = Extension::Sign,
            code::ZERO_EXTEND => self.param.extension = Extension::Zero,
            code::ALWAYS_INLINE => function.always_inline = true,
            code::INLINE_HINT => function.inline_hint = true,
            code::NO_INLINE => function.no_inline = true,
            code::NO_RETURN => function.no_return = true,
            code::DENORMAL_FPENV => denormal_modes(value.unwrap_or(0))
                .into_iter()
                .try_for_each(|mode| function.add_string(mode, fields.at))?,
            code::IN_ALLOCA | code::PREALLOCATED => {
                refuse!(fields.at, "`inalloca` and `preallocated` belong to another target")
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
    /// Applies a list, which is numbered from 1, and returns the index of the function's own attributes.
    pub(super) fn apply_attributes(&self, list: u64, target: Target, types: &Types, at: u32) -> Result<u32> {
        let numbers = self.attributes.lists.get((list as usize).wrapping_sub(1)).map_or(&[][..], Vec::as_slice);
        let mut attributes = 0;
        // A valid list has at most one group for each place.
        for group in
            numbers.iter().take(target.params.len() + 2).filter_map(|number| self.attributes.groups.get(number))
        {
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
            *param = Param { ty: param.ty, byval, element_type, ..group.param };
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
