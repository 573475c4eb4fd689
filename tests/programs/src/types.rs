//! IR types, and values as bit patterns.

use std::fmt;

use num_bigint::{BigInt, BigUint};
use num_traits::One;

use crate::reference::float::Format;

/// The bits of one scalar. A vector or an aggregate is a run of these, in order.
pub type Bits = BigUint;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Metadata,
    Int(u32),
    Float(Format),
    Pointer(u32),
    Vector(u32, Box<Type>),
    Array(u32, Box<Type>),
    Struct(Vec<Type>),
    Packed(Vec<Type>),
}

impl Type {
    pub fn vector(&self, lanes: u32) -> Self {
        Self::Vector(lanes, Box::new(self.clone()))
    }

    pub fn array(&self, count: u32) -> Self {
        Self::Array(count, Box::new(self.clone()))
    }

    pub fn element(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    pub fn lanes(&self) -> u32 {
        if let Self::Vector(lanes, _) = *self { lanes } else { 1 }
    }

    /// A scalar or vector of the same shape.
    pub fn with_element(&self, element: &Self) -> Self {
        if let Self::Vector(lanes, _) = *self { element.vector(lanes) } else { element.clone() }
    }

    pub fn bits(&self) -> u32 {
        match self {
            Self::Int(bits) => *bits,
            Self::Float(format) => format.bits(),
            Self::Vector(lanes, element) => lanes * element.bits(),
            _ => unreachable!("{self} has no width that the tests may rely on"),
        }
    }

    pub fn bytes(&self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The members of an aggregate.
    pub fn members(&self) -> Option<Vec<Self>> {
        match self {
            Self::Array(count, element) => Some(vec![(**element).clone(); *count as usize]),
            Self::Struct(members) | Self::Packed(members) => Some(members.clone()),
            _ => None,
        }
    }

    /// The scalars and vectors inside, each with the indices that lead to it.
    pub fn leaves(&self) -> Vec<(Vec<usize>, Self)> {
        let Some(members) = self.members() else { return vec![(Vec::new(), self.clone())] };
        let within = |(index, member): (usize, Self)| {
            member.leaves().into_iter().map(move |(path, leaf)| ([vec![index], path].concat(), leaf))
        };
        members.into_iter().enumerate().flat_map(within).collect()
    }

    /// The spelling in the name of an intrinsic or a case.
    pub fn mangled(&self) -> String {
        match self {
            Self::Float(Format::BFloat) => "bf16".into(),
            Self::Float(format) => format!("f{}", format.bits()),
            Self::Pointer(space) => format!("p{space}"),
            Self::Vector(lanes, element) => format!("v{lanes}{}", element.mangled()),
            Self::Array(count, element) => format!("a{count}{}", element.mangled()),
            Self::Struct(members) => format!("s{}e", members.iter().map(Self::mangled).collect::<String>()),
            Self::Packed(members) => format!("packed{}e", members.iter().map(Self::mangled).collect::<String>()),
            _ => self.to_string(),
        }
    }

    /// A constant of this type, without the type, made of the next scalars.
    pub fn constant(&self, scalars: &mut dyn Iterator<Item = &Bits>) -> String {
        let mut list = |members: &[Self]| join(members.iter().map(|one| format!("{one} {}", one.constant(scalars))));
        match self {
            Self::Vector(lanes, element) => format!("<{}>", list(&vec![(**element).clone(); *lanes as usize])),
            Self::Array(count, element) => format!("[{}]", list(&vec![(**element).clone(); *count as usize])),
            Self::Struct(members) => format!("{{ {} }}", list(members)),
            Self::Packed(members) => format!("<{{ {} }}>", list(members)),
            _ => match (self, scalars.next().expect("a scalar for every lane")) {
                (Self::Float(format), bits) => format.literal(bits),
                (Self::Int(1), bits) => bits.is_one().to_string(),
                (_, bits) => signed(bits, self.bits()).to_string(),
            },
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => write!(out, "void"),
            Self::Metadata => write!(out, "metadata"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(format) => write!(out, "{}", format.name()),
            Self::Pointer(0) => write!(out, "ptr"),
            Self::Pointer(space) => write!(out, "ptr addrspace({space})"),
            Self::Vector(lanes, element) => write!(out, "<{lanes} x {element}>"),
            Self::Array(count, element) => write!(out, "[{count} x {element}]"),
            Self::Struct(members) => write!(out, "{{ {} }}", join(members)),
            Self::Packed(members) => write!(out, "<{{ {} }}>", join(members)),
        }
    }
}

pub fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn power(exponent: u32) -> Bits {
    Bits::one() << exponent
}

pub fn ones(width: u32) -> Bits {
    power(width) - 1_u32
}

pub fn signed(bits: &Bits, width: u32) -> BigInt {
    let number = BigInt::from(bits.clone());
    if bits.bit(u64::from(width) - 1) { number - BigInt::from(power(width)) } else { number }
}

/// The low `width` bits of a number in two's complement.
pub fn wrap(number: BigInt, width: u32) -> Bits {
    match i128::try_from(&number) {
        Ok(small) if width <= 64 => (small as u64 & u64::MAX >> (64 - width)).into(),
        _ => (number & BigInt::from(ones(width))).into_parts().1,
    }
}

pub fn small(bits: &Bits) -> usize {
    bits.try_into().unwrap_or(usize::MAX)
}

/// Regroups scalars of `from` bits into scalars of `to` bits, lowest first.
pub fn regroup(scalars: &[Bits], from: u32, to: u32) -> Vec<Bits> {
    let whole = scalars.iter().rev().fold(Bits::ZERO, |whole, scalar| whole << from | scalar);
    (0..scalars.len() as u32 * from / to).map(|index| &whole >> (index * to) & ones(to)).collect()
}
