//! A template as text, with operands of the kinds that the writer may put in it.

use lowerdeck_rule_compiler::bytecode::{Bytecode, Hole, Immediate, Repr, SlotKind, Target, Template, Ty};

use crate::cases::{CALL_SPACE, Case, Local};

/// Each class has this many registers.
pub const REGISTERS: usize = 256;

/// The result of the function `gives`, and the parameter of `takes`.
pub const SLOT: &str = ".param .align 32 .b8 slot[64]";

const OFFSET: i64 = 32;

/// The instruction with all operands in registers, and with constants and offsets wherever they may stand.
pub fn all(template: &Template, case: &Case, target: &Target) -> [String; 2] {
    [false, !template.info.registers_only].map(|has_constants| {
        Speller { code: target.tables, case, has_constants, counts: vec![0; target.tables.classes.len()] }
            .instruction(template, target)
    })
}

struct Speller<'c> {
    code: &'c Bytecode<'c>,
    case: &'c Case,
    has_constants: bool,
    counts: Vec<usize>,
}

impl Speller<'_> {
    fn instruction(&mut self, template: &Template, target: &Target) -> String {
        let case = self.case;
        let env = target.env(&case.key, case);
        let results: Vec<_> =
            self.code.results(case.key.op).iter().flat_map(|slot| self.parts(env.ty(slot.ty), None)).collect();
        let operands: Vec<_> =
            case.locals.iter().enumerate().map(|(n, local)| self.operand(local, template, n)).collect();

        let mut text = Vec::new();
        env.render(template.pieces, &mut text, |hole, text| {
            let list = match hole {
                Hole::Operands { first, count } => operands[first as usize..][..count as usize].concat(),
                Hole::Part { operand, part } => vec![operands[operand as usize][part as usize].clone()],
                Hole::Address { operand } => operands[operand as usize].clone(),
                Hole::Results { first, count } => {
                    results.iter().skip(first.into()).take(count.into()).cloned().collect()
                }
                _ => unreachable!("`render` fills the other holes"),
            };
            text.extend(list.join(", ").bytes());
        });
        let text = String::from_utf8_lossy(&text).replace("\n\t", " ");

        // What the instruction names is declared in a scope of its own.
        if text.contains("[slot") {
            let call = if results.is_empty() {
                format!("{text} call takes, (slot);")
            } else {
                format!("call (slot), gives; {text}")
            };
            return format!("{{ {SLOT}; {call} }}");
        }
        let label = if text.contains("$target") && !text.contains("$target:") { "$target: " } else { "" };
        format!("{{ {text} {label}}}")
    }

    fn operand(&mut self, local: &Local, template: &Template, n: usize) -> Vec<String> {
        if local.ty == Ty::VOID {
            return vec!["$target".into()];
        }
        let space = self.case.space_of(self.code, local);
        if template.info.addresses & 1u64.unbounded_shl(n as u32) != 0 {
            let base = if space == Some(CALL_SPACE) { "slot".into() } else { self.parts(local.ty, None).remove(0) };
            return vec![if self.has_constants { format!("{base}+{OFFSET}") } else { base }];
        }
        match local.kind {
            SlotKind::Immediate if !template.info.registers_only => self.parts(local.ty, Some(local.value)),
            _ => self.parts(local.ty, self.has_constants.then_some(local.value)),
        }
    }

    fn parts(&mut self, ty: Ty, constant: Option<i64>) -> Vec<String> {
        let (part, count) = match (self.code.repr(ty), constant) {
            (Repr::Register { immediate: Immediate::Decimal, .. }, Some(value)) => return vec![value.to_string()],
            (Repr::Register { immediate: Immediate::Hex(prefix), .. }, Some(value)) => {
                let (bits, digits) = (value as u64 & ty.mask(), ty.bits() as usize / 4);
                return vec![format!("{}{bits:0digits$X}", self.code.str(prefix))];
            }
            (Repr::Register { class, .. }, _) => {
                self.counts[class as usize] += 1;
                let prefix = self.code.str(self.code.classes[class as usize].prefix);
                return vec![format!("{prefix}{}", self.counts[class as usize])];
            }
            (Repr::Promoted(wide), _) => (wide, 1),
            (Repr::Halved, _) => (Ty::int(ty.bits() / 2), 2),
            (Repr::Parts(part), _) => (part, ty.lanes() / part.lanes()),
            (Repr::Refused(_), _) => unreachable!("no case has a type that the rules refuse"),
        };
        (0..count).flat_map(|_| self.parts(part, constant)).collect()
    }
}
