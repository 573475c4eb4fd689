//! The types that have a name before any declaration: the keywords', the standard headers' and OpenCL's.

use super::parser::Parser;
use super::{At, Parsed};
use crate::{AddressSpace, Float, Result, Type, Types};

/// A built-in type, yet to be made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum BuiltIn {
    Bool,
    Integer { bits: u32, signed: bool },
    Float(Float),
    Pointer(AddressSpace),
}

impl BuiltIn {
    fn make(self, types: &mut Types) -> Result<Type> {
        match self {
            BuiltIn::Bool => Ok(types.boolean()),
            BuiltIn::Integer { bits, signed } => types.integer(bits, signed),
            BuiltIn::Float(format) => Ok(types.float(format)),
            BuiltIn::Pointer(space) => types.pointer(space),
        }
    }
}

impl Parser<'_> {
    pub(super) fn built_in(&mut self, built_in: BuiltIn, offset: usize) -> Parsed<Type> {
        if let Some(&ty) = self.built_in.get(&built_in) {
            return Ok(ty);
        }
        let ty = built_in.make(&mut self.types).at(offset)?;
        self.built_in.insert(built_in, ty);
        Ok(ty)
    }

    /// The type that `name` stands for unless the source declares it, and its lanes if it is a vector.
    pub(super) fn predefined(&self, name: &str) -> Option<(BuiltIn, Option<u64>)> {
        if let Some(scalar) = standard(name) {
            return Some((scalar, None));
        }
        if !self.is_opencl() {
            return None;
        }
        let lane = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match &name[lane.len()..] {
            "" => Some((opencl_number(name).or_else(|| self.opencl_handle(name))?, None)),
            lanes @ ("2" | "3" | "4" | "8" | "16") => Some((opencl_number(lane)?, lanes.parse().ok())),
            _ => None,
        }
    }

    fn opencl_handle(&self, name: &str) -> Option<BuiltIn> {
        Some(match name {
            "image1d_t"
            | "image1d_array_t"
            | "image1d_buffer_t"
            | "image2d_t"
            | "image2d_array_t"
            | "image3d_t"
            | "image2d_depth_t"
            | "image2d_array_depth_t" => {
                BuiltIn::Pointer(AddressSpace::Numbered(self.options.target.rules().image_space()))
            }
            "sampler_t" => BuiltIn::Pointer(AddressSpace::Constant),
            "event_t" => BuiltIn::Pointer(AddressSpace::Private),
            "cl_mem_fence_flags" => BuiltIn::Integer { bits: 32, signed: false },
            _ => return None,
        })
    }
}

fn standard(name: &str) -> Option<BuiltIn> {
    let (bits, signed) = match name {
        "bool" => return Some(BuiltIn::Bool),
        "va_list" | "__builtin_va_list" => return Some(BuiltIn::Pointer(AddressSpace::Generic)),
        "size_t" => (64, false),
        "ptrdiff_t" => (64, true),
        "wchar_t" => (32, true),
        "__int128_t" => (128, true),
        "__uint128_t" => (128, false),
        _ => {
            let width = name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?.strip_suffix("_t")?;
            let bits = match width.strip_prefix("_least").or(width.strip_prefix("_fast")).unwrap_or(width) {
                "8" => 8,
                "16" => 16,
                "32" => 32,
                "64" | "ptr" | "max" => 64,
                _ => return None,
            };
            (bits, !name.starts_with('u'))
        }
    };
    Some(BuiltIn::Integer { bits, signed })
}

fn opencl_number(name: &str) -> Option<BuiltIn> {
    let bits = match name {
        "half" => return Some(BuiltIn::Float(Float::Half)),
        "float" => return Some(BuiltIn::Float(Float::Single)),
        "double" => return Some(BuiltIn::Float(Float::Double)),
        "char" | "uchar" => 8,
        "short" | "ushort" => 16,
        "int" | "uint" => 32,
        "long" | "ulong" => 64,
        _ => return None,
    };
    Some(BuiltIn::Integer { bits, signed: !name.starts_with('u') })
}
