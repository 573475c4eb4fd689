//! What the input promises about which accesses can't touch the same memory.

/// Names some [`AliasFacts`] of a body. An access carries one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct AliasTag(pub u32);

impl AliasTag {
    /// Nothing is promised.
    pub const NONE: AliasTag = AliasTag(0);
}

/// The type of an access, for type-based alias analysis (TBAA).
///
/// It is the path from the root of the input's tree of types down to the type, as hashes of their names that are never
/// 0. A longer path is cut short, and a shorter one ends in zeros. Either only makes more types alias.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct TypeTag(pub [u32; 4]);

impl TypeTag {
    /// Two types of one tree are apart unless one is an ancestor of the other.
    pub fn is_apart_from(self, other: TypeTag) -> bool {
        let differs = |(&a, &b): (&u32, &u32)| a != b && a != 0 && b != 0;
        self.0[0] == other.0[0] && self.0.iter().zip(&other.0).any(differs)
    }
}

/// Scopes are the bits of a word. A body keeps only scopes that hold for a whole run of its function, so no pass needs
/// to know where one begins. A scope that is opened in a loop is dropped.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct AliasFacts {
    pub ty: TypeTag,
    /// The scopes that the access is in, as `!alias.scope` lists them.
    pub scopes: u64,
    /// The scopes whose accesses it stays clear of, as `!noalias` lists them.
    pub clear_of: u64,
}

impl AliasFacts {
    /// `domains` has the scopes of each domain. Two accesses are apart if one is clear of all the scopes that the other
    /// has in some domain.
    pub fn is_apart_from(&self, other: &AliasFacts, domains: &[u64]) -> bool {
        let covers = |clear_of: u64, scopes: u64| {
            clear_of & scopes != 0
                && domains.iter().any(|domain| scopes & domain != 0 && scopes & domain & !clear_of == 0)
        };
        self.ty.is_apart_from(other.ty) || covers(self.clear_of, other.scopes) || covers(other.clear_of, self.scopes)
    }
}
