//! How selected instructions are spelled: text, with gaps for their registers.

use crate::ir::{Span, Ty};

/// Some text, then perhaps a register.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub text: Span,
    pub then: Mention,
}

#[derive(Clone, Copy)]
pub enum Mention {
    Nothing,
    /// By its place among the registers of all results.
    Result(u16),
    /// Constants are first copied to a register.
    Register(u16),
    /// Constants are spelled in place, if their type allows it.
    Immediate(u16),
    /// Constants and symbols are spelled in place.
    Operand(u16),
    /// A base and an offset.
    Address(u16),
    /// One register of an operand that has several.
    Part {
        operand: u16,
        part: u16,
        may_be_immediate: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Selection {
    pub fragments: Span,
    /// Printed even if nothing uses its results.
    pub is_root: bool,
    /// The type of its one register, `void` if it has none, and `None` if it has several or their type is not legal.
    pub result: Option<Ty>,
}

#[derive(Default)]
pub struct Spellings {
    pub selections: Vec<Selection>,
    pub fragments: Vec<Fragment>,
    pub text: Vec<u8>,
}

impl Spellings {
    /// Set in the number of a selection that outlives its function.
    pub const LASTING: u32 = 1 << 31;

    pub fn clear(&mut self) {
        self.selections.clear();
        self.fragments.clear();
        self.text.clear();
    }

    /// Adds a selection, whose fragments are those from `first` on.
    pub fn add(&mut self, first: usize, is_root: bool, result: Option<Ty>) -> u32 {
        let fragments = Span { start: first as u32, len: (self.fragments.len() - first) as u32 };
        self.selections.push(Selection { fragments, is_root, result });
        self.selections.len() as u32 - 1
    }
}
