//! A user's name hides a built-in one in the user's files, and the built-in files still see their own. So stored rules
//! keep their meaning when a release adds definitions and operations.

use std::borrow::Cow;

use super::Builder;
use crate::bytecode::Op;
use crate::problem::At;

/// Who declares a name.
pub(super) struct Claim {
    first_is_built_in: bool,
    by_both: bool,
}

impl Builder<'_> {
    fn is_built_in(&self, at: At) -> bool {
        self.sources.files[at.file as usize].in_library
    }

    /// The key under which a declaration goes into the tables of names. The operations that Rust knows are never hidden.
    pub(super) fn claim<'n>(&mut self, name: &'n str, at: At) -> Cow<'n, str> {
        let is_built_in = self.is_built_in(at);
        let claim = self.claims.entry(name.into()).or_insert(Claim { first_is_built_in: is_built_in, by_both: false });
        claim.by_both |= claim.first_is_built_in != is_built_in && Op::declared_as(name).is_none();
        if claim.by_both {
            self.remembered.clear();
        }
        self.key(name, at)
    }

    /// The key of what a name means in the file of `at`. No name can be written with a blank.
    pub(super) fn key<'n>(&self, name: &'n str, at: At) -> Cow<'n, str> {
        match self.claims.get(name) {
            Some(claim) if claim.by_both && claim.first_is_built_in != self.is_built_in(at) => {
                format!("{name} 2").into()
            }
            _ => name.into(),
        }
    }
}
