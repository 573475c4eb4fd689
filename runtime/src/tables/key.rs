use lowerdeck_ir::{Access, Flags, Op, Ty};

use super::{Env, Repr, Tables, Variable};

/// An operation has at most this many type variables, those of a fold's inner operations included.
pub const MAX_TYPES: usize = 4;

/// An operation with all that a total rule may look at, apart from the target.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Key {
    pub op: Op,
    pub flags: Flags,
    pub access: Access,
    pub types: [Ty; MAX_TYPES],
}

impl Key {
    #[inline]
    pub fn new(op: Op, types: &[Ty]) -> Key {
        let types = std::array::from_fn(|n| types.get(n).copied().unwrap_or(Ty::VOID));
        Key { op, flags: Flags::empty(), access: Access(0), types }
    }

    #[inline]
    #[must_use]
    pub fn with_access(self, access: Access) -> Key {
        Key { access, ..self }
    }

    #[inline]
    #[must_use]
    pub fn with_flags(self, flags: Flags) -> Key {
        Key { flags, ..self }
    }
}

impl Tables<'_> {
    /// The key for an instruction, given the types of its operands and results.
    #[inline]
    pub fn key(&self, op: Op, param: impl Fn(usize) -> Ty, result: impl Fn(usize) -> Ty) -> Key {
        let types = self.op(op).variables.map(|variable| match variable {
            Variable::Param(n) => param(n as usize),
            Variable::Result(n) => result(n as usize),
            Variable::Unused | Variable::Attribute => Ty::VOID,
        });
        Key::new(op, &types)
    }

    /// What `Split` applies the operation to, and how many lanes that takes at a time.
    pub fn split_key(&self, key: &Key) -> (Key, u32) {
        let env = Env::of_types(self, &key.types);
        let types = self.params(key.op).iter().chain(self.results(key.op)).map(|slot| env.ty(slot.ty));
        let mut steps = types.filter(|ty| ty.is_vector()).map(|ty| match self.repr(ty) {
            Repr::Parts(part) => part.lanes(),
            _ => 1,
        });
        let step = steps.next().filter(|&first| steps.all(|step| step == first)).unwrap_or(1);
        let narrow = |ty: Ty| if step > 1 && ty.is_vector() { Ty::vector(step, ty.element()) } else { ty.element() };
        (Key { types: key.types.map(narrow), ..*key }, step)
    }
}
