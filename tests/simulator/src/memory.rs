//! The state spaces. No two share an address, so a pointer used in the wrong space is out of bounds.

use std::fmt;
use std::ops::Range;

use crate::error::{Result, fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Const,
    Local,
    Param,
}

pub const DYNAMIC_SHARED: u64 = 0x1800_0000;
/// Functions have addresses that hold no data.
pub const CODE: u64 = 0x5000_0000;

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "const" => Self::Const,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }

    /// What turns an address in this space into a generic one. Its low half is not zero, so that truncating a generic
    /// address does not pass for converting it.
    pub fn window(self) -> u64 {
        match self {
            Self::Generic | Self::Global => 0,
            _ => (self as u64) << 44 | 0x0400_0000,
        }
    }

    /// The space whose window holds a generic address.
    pub fn of(address: u64) -> Self {
        match address >> 44 {
            2 => Self::Shared,
            3 => Self::Const,
            4 => Self::Local,
            5 => Self::Param,
            _ => Self::Global,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, ".{}", format!("{self:?}").to_lowercase())
    }
}

/// The first address past `end`, with a gap, that is aligned to `align` and no better.
pub fn place(end: u64, align: u64) -> u64 {
    (end + 16).next_multiple_of(2 * align) + align
}

/// A run of addresses, of which only those inside an object may be touched.
#[derive(Clone, Default)]
pub struct Region {
    pub base: u64,
    pub bytes: Vec<u8>,
    /// In order of address.
    pub objects: Vec<Range<u64>>,
}

impl Region {
    pub fn new(base: u64) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn stack() -> Self {
        Self::new(0x3000_0000)
    }

    pub fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    /// Adds an object of zeros.
    pub fn allocate(&mut self, size: u64, align: u64) -> u64 {
        let address = place(self.end(), align);
        self.resize(address + size);
        self.objects.push(address..address + size);
        address
    }

    /// Moves the end, dropping the objects that no longer fit.
    pub fn resize(&mut self, end: u64) {
        self.bytes.resize((end - self.base) as usize, 0);
        while self.objects.pop_if(|object| object.end > end).is_some() {}
    }

    #[inline]
    pub fn unchecked(&mut self, address: u64, size: usize) -> &mut [u8] {
        &mut self.bytes[(address - self.base) as usize..][..size]
    }

    #[inline]
    pub fn object_bytes(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        let index = self.objects.partition_point(|object| object.start <= address).checked_sub(1)?;
        (address.checked_add(size as u64)? <= self.objects[index].end).then(|| self.unchecked(address, size))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Through the non-coherent cache, which is only right for memory that the kernel never writes.
    ReadOnly,
    Write,
    Atomic,
}

/// Every space but `.local`, which belongs to a thread.
pub struct Memory {
    pub global: Region,
    pub shared: Region,
    pub dynamic_shared: Region,
    pub constant: Region,
    pub parameters: Region,
    /// For each global byte, whether this launch has written it or read it as read-only.
    history: Vec<u8>,
}

const WRITTEN: u8 = 1;
const CACHED: u8 = 2;

impl Memory {
    pub fn new() -> Self {
        Self {
            // Buffers soon cross a multiple of 2^32, which shows address arithmetic that loses a carry.
            global: Region::new((1 << 40) - 0x1000),
            shared: Region::new(0x1000_0000),
            dynamic_shared: Region::new(DYNAMIC_SHARED),
            constant: Region::new(0x2000_0000),
            parameters: Region::new(0x4000_0000),
            history: Vec::new(),
        }
    }

    pub fn begin_launch(&mut self, dynamic_shared_bytes: u32) {
        self.history = vec![0; self.global.bytes.len()];
        let end = DYNAMIC_SHARED + u64::from(dynamic_shared_bytes);
        self.dynamic_shared.resize(end);
        self.dynamic_shared.objects.clear();
        self.dynamic_shared.objects.push(DYNAMIC_SHARED..end);
    }

    #[inline]
    pub fn access<'a>(
        &'a mut self,
        stack: &'a mut Region,
        (space, address): (Space, u64),
        size: usize,
        access: Access,
    ) -> Result<&'a mut [u8]> {
        let (space, address) = match space {
            Space::Generic => (Space::of(address), address.wrapping_sub(Space::of(address).window())),
            _ => (space, address),
        };
        if address & (size as u64 - 1) != 0 {
            fault!("misaligned access of {size} bytes at {space} address {address:#x}");
        }
        let writes = matches!(access, Access::Write | Access::Atomic);
        let offset = address.wrapping_sub(self.global.base) as usize;
        let region = match space {
            Space::Const | Space::Param if writes => fault!("write to {space} memory"),
            Space::Local if access == Access::Atomic => fault!("atomic operation on {space} memory"),
            Space::Generic | Space::Global => &mut self.global,
            Space::Shared if address >= DYNAMIC_SHARED => &mut self.dynamic_shared,
            Space::Shared => &mut self.shared,
            Space::Const => &mut self.constant,
            Space::Local => stack,
            Space::Param => &mut self.parameters,
        };
        let Some(bytes) = region.object_bytes(address, size) else {
            fault!("out-of-bounds access of {size} bytes at {space} address {address:#x}");
        };
        if space == Space::Global && access != Access::Read {
            for history in &mut self.history[offset..][..size] {
                *history |= if writes { WRITTEN } else { CACHED };
                if *history == WRITTEN | CACHED {
                    fault!("address {address:#x} is both written and read through the non-coherent cache");
                }
            }
        }
        Ok(bytes)
    }
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
