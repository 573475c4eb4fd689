//! The table of types.

use lowerdeck_ir::Ty;

use super::codes::ty as code;
use super::stream::{Fields, Record, Stream, corrupt};
use crate::refusals::{no_foreign_type, no_scalable_vector};
use crate::{Result, Types, limits};

#[derive(Default)]
pub(super) struct Table {
    entries: Vec<Entry>,
    fields: Vec<u64>,
    pub has_typed_pointers: bool,
}

struct Entry {
    code: u32,
    fields: std::ops::Range<usize>,
    at: u32,
    is_begun: bool,
    /// A type that is refused is an error only where it is used.
    ty: Option<Result<Ty>>,
}

/// A function's type, with the numbers of its parts.
pub(super) struct FunctionType<'a> {
    pub is_variadic: bool,
    pub result: u64,
    pub params: &'a [u64],
}

impl Table {
    pub fn read(&mut self, mut stream: Stream, types: &Types) -> Result<()> {
        let mut record = Record::default();
        while stream.next_record(&mut record)? {
            if !matches!(record.code, code::COUNT | code::STRUCT_NAME) {
                let fields = self.fields.len()..self.fields.len() + record.fields.len();
                self.fields.extend(&record.fields);
                self.has_typed_pointers |= record.code == code::TYPED_POINTER;
                self.entries.push(Entry { code: record.code, fields, at: record.at, is_begun: false, ty: None });
            }
        }
        (0..self.entries.len()).for_each(|number| _ = self.resolve(number as u64, types, 0, record.at));
        Ok(())
    }

    /// With typed pointers, a type may come before one that it holds.
    fn resolve(&mut self, number: u64, types: &Types, depth: u32, at: u32) -> Result<Ty> {
        if let Some(entry) = self.entries.get_mut(number as usize)
            && !std::mem::replace(&mut entry.is_begun, true)
            && depth < limits::NESTING
        {
            self.entries[number as usize].ty = Some(self.decode(number as usize, types, depth + 1));
        }
        self.get(number, at)
    }

    fn decode(&mut self, number: usize, types: &Types, depth: u32) -> Result<Ty> {
        let Entry { code, at, ref fields, .. } = self.entries[number];
        let fields = self.fields[fields.clone()].to_vec();
        let mut fields = Fields { rest: &fields, at };
        let mut member = |number| self.resolve(number, types, depth, at);
        Ok(match code {
            code::VOID => Ty::VOID,
            code::HALF => Ty::F16,
            code::BFLOAT => Ty::BF16,
            code::FLOAT => Ty::F32,
            code::DOUBLE => Ty::F64,
            code::X86_FP80 => Ty::F80,
            code::FP128 => Ty::F128,
            code::PPC_FP128 => Ty::PPC_F128,
            code::LABEL => Ty::LABEL,
            code::METADATA => Ty::METADATA,
            code::TOKEN => Ty::TOKEN,
            code::INTEGER | code::BYTE => Types::integer(fields.next()?, at)?,
            code::POINTER => Ty::pointer(Types::address_space(fields.next()?, at)?),
            code::TYPED_POINTER => Ty::pointer(Types::address_space(fields.next().map(|_| fields.optional())?, at)?),
            code::OPAQUE | code::FUNCTION => types.opaque()?,
            code::ARRAY => types.array(fields.next()?, member(fields.next()?)?, at)?,
            code::VECTOR if fields.rest.get(2).is_some_and(|&flag| flag != 0) => return Err(no_scalable_vector(at)),
            code::VECTOR => types.vector(fields.next()?, member(fields.next()?)?, at)?,
            code::STRUCT | code::NAMED_STRUCT => {
                let is_packed = fields.next()? != 0;
                let members: Result<Vec<_>> = fields.rest.iter().copied().map(member).collect();
                types.structure(&members?, is_packed, at)?
            }
            _ => return Err(no_foreign_type(at)),
        })
    }

    #[inline]
    pub fn get(&self, number: u64, at: u32) -> Result<Ty> {
        let ty = self.entries.get(number as usize).and_then(|entry| entry.ty.clone());
        ty.unwrap_or_else(|| {
            Err(corrupt(at, "a type is not in the table, contains itself, or lies too deep in others"))
        })
    }

    /// The type that the next field names.
    #[inline]
    pub fn next(&self, fields: &mut Fields) -> Result<Ty> {
        self.get(fields.next()?, fields.at)
    }

    fn fields_of(&self, number: u64, code: u32) -> Option<&[u64]> {
        let entry = self.entries.get(number as usize).filter(|entry| entry.code == code)?;
        Some(&self.fields[entry.fields.clone()])
    }

    /// What a typed pointer points to.
    pub fn pointee(&self, number: u64, at: u32) -> Result<u64> {
        let pointee = self.fields_of(number, code::TYPED_POINTER).and_then(<[_]>::first);
        pointee.copied().ok_or_else(|| corrupt(at, "a typed pointer is missing"))
    }

    /// A function's type, or the one that a typed pointer points to.
    pub fn function(&self, number: u64, at: u32) -> Result<FunctionType<'_>> {
        let fields = match self.fields_of(number, code::FUNCTION) {
            None => self.fields_of(self.pointee(number, at)?, code::FUNCTION),
            fields => fields,
        };
        match fields {
            Some(&[is_variadic, result, ref params @ ..]) => {
                Ok(FunctionType { is_variadic: is_variadic != 0, result, params })
            }
            _ => Err(corrupt(at, "a function's type is missing")),
        }
    }
}
