//! What attributes and metadata promise the optimiser, whichever format they came in.
//!
//! A promise may always be dropped, so metadata of an unexpected shape is ignored.

mod promise;
mod scopes;
mod tbaa;

pub(crate) use promise::{Bounds, Promise};
pub(crate) use scopes::AliasScopes;
pub(crate) use tbaa::TypeTags;
