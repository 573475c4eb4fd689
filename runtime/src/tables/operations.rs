//! Describes a rule set's operations to the IR and its passes.

use lowerdeck_ir::{Op, OperandKind, Operations, Traits, Ty, Types};
use smallvec::SmallVec;

use super::{Effect, Env, Slot, SlotKind, Tables};

impl Operations for Tables<'_> {
    fn name(&self, op: Op) -> &str {
        Tables::name(self, op)
    }

    fn called(&self, name: &[u8]) -> SmallVec<[Op; 2]> {
        self.named(name).iter().map(|entry| entry.1).collect()
    }

    fn traits(&self, op: Op) -> Traits {
        let info = self.op(op);
        let mut traits = Traits::HAS_RULES;
        traits.set(Traits::READS, info.effect >= Effect::Reads);
        traits.set(Traits::WRITES, info.effect == Effect::Writes);
        traits.set(Traits::CONVERGENT, info.convergent);
        traits.set(Traits::COMMUTATIVE, info.commutative);
        traits.set(Traits::ANY_SPACE, info.any_space);
        traits
    }

    fn is_lanewise(&self, op: Op) -> bool {
        self.op(op).lanewise
    }

    fn operand(&self, op: Op, n: usize) -> Option<OperandKind> {
        self.params(op).get(n).map(|slot| slot.kind)
    }

    fn result(&self, op: Op, n: usize) -> Option<OperandKind> {
        self.results(op).get(n).map(|slot| slot.kind)
    }

    fn accepts(&self, op: Op, operands: &[Ty], results: &[Ty], types: &Types) -> bool {
        if self.params(op).len() != operands.len() || self.results(op).len() != results.len() {
            return false;
        }
        let key = self.key(op, |n| types.erase_pointers(operands[n]), |n| types.erase_pointers(results[n]));
        let env = Env::of_types(self, &key.types);
        let suits = |(slot, &ty): (&Slot, &Ty)| {
            let has_kind = match slot.kind {
                SlotKind::Pointer(space) => ty.space() == Some(space),
                SlotKind::Address | SlotKind::Source => ty.space().is_some(),
                SlotKind::Value | SlotKind::Immediate => true,
            };
            has_kind && env.ty(slot.ty) == types.erase_pointers(ty)
        };
        env.holds(self.op(op).valid)
            && self.params(op).iter().zip(operands).all(suits)
            && self.results(op).iter().zip(results).all(suits)
    }

    fn result_range(&self, op: Op) -> Option<(u64, u64)> {
        self.op(op).range.map(|(least, most)| (least.into(), most.into()))
    }

    fn spaces(&self) -> &[u32] {
        self.spaces
    }
}
