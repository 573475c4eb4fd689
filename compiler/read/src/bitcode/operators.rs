//! What the numbers of operators, flags and orderings mean.

use lowerdeck_ir::{Flags, Op, Order, Traits, Ty};

use super::stream::Fields;
use crate::Result;
use crate::build::{FAST_MATH, Predicate};

fn pick<T: Copy>(table: &[T], number: u64, fields: &Fields) -> Result<T> {
    table.get(number as usize).copied().ok_or_else(|| fields.corrupt("an operator is unknown, or newer than LLVM 23"))
}

/// `meanings` has the flags for each bit, from the lowest.
fn flags(meanings: &[Flags], bits: u64) -> Flags {
    meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, &flags)| flags).collect()
}

pub(super) fn fast_math(bits: u64) -> Flags {
    use Flags as F;
    flags(&[FAST_MATH, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC], bits)
}

pub(super) fn address_flags(bits: u64) -> Flags {
    flags(&[Flags::IN_BOUNDS, Flags::NSW, Flags::NUW], bits)
}

pub(super) fn flags_of(op: Op, bits: u64) -> Flags {
    match op {
        Op::ADD | Op::SUB | Op::MUL | Op::SHL | Op::TRUNC => flags(&[Flags::NUW, Flags::NSW], bits),
        Op::UDIV | Op::SDIV | Op::LSHR | Op::ASHR => flags(&[Flags::EXACT], bits),
        Op::OR => flags(&[Flags::DISJOINT], bits),
        Op::ZEXT => flags(&[Flags::NNEG], bits),
        Op::UITOFP => flags(&[Flags::NNEG], bits) | fast_math(bits >> 1),
        Op::SITOFP => fast_math(bits),
        _ if op.is(Traits::FAST_MATH) => fast_math(bits),
        _ => Flags::empty(),
    }
}

pub(super) fn binary(number: u64, ty: Ty, fields: &Fields) -> Result<Op> {
    #[rustfmt::skip]
    const OPS: &[Op] = &[
        Op::ADD, Op::SUB, Op::MUL, Op::UDIV, Op::SDIV, Op::UREM, Op::SREM, Op::SHL, Op::LSHR, Op::ASHR, Op::AND, Op::OR,
        Op::XOR,
    ];
    Ok(match pick(OPS, number, fields)? {
        op if !ty.element().is_float() => op,
        Op::ADD => Op::FADD,
        Op::SUB => Op::FSUB,
        Op::MUL => Op::FMUL,
        Op::SDIV => Op::FDIV,
        Op::SREM => Op::FREM,
        op => op,
    })
}

pub(super) fn cast(fields: &mut Fields) -> Result<Op> {
    #[rustfmt::skip]
    const OPS: &[Op] = &[
        Op::TRUNC, Op::ZEXT, Op::SEXT, Op::FPTOUI, Op::FPTOSI, Op::UITOFP, Op::SITOFP, Op::FPTRUNC, Op::FPEXT,
        Op::PTRTOINT, Op::INTTOPTR, Op::BITCAST, Op::ADDRSPACECAST, Op::PTRTOINT,
    ];
    pick(OPS, fields.next()?, fields)
}

/// A predicate, and the flags that follow it.
pub(super) fn comparison(fields: &mut Fields) -> Result<(Predicate, Flags)> {
    #[rustfmt::skip]
    const FLOATS: &[Op] = &[
        Op::FOEQ, Op::FOGT, Op::FOGE, Op::FOLT, Op::FOLE, Op::FONE, Op::FORD, Op::FUNO, Op::FUEQ, Op::FUGT, Op::FUGE,
        Op::FULT, Op::FULE, Op::FUNE,
    ];
    const INTEGERS: &[Op] = &[Op::EQ, Op::NE, Op::UGT, Op::UGE, Op::ULT, Op::ULE, Op::SGT, Op::SGE, Op::SLT, Op::SLE];
    let op = match fields.next()? {
        number @ (0 | 15) => return Ok((Predicate::Always(number != 0), Flags::empty())),
        number @ ..32 => pick(FLOATS, number - 1, fields)?,
        number => pick(INTEGERS, number - 32, fields)?,
    };
    Ok((Predicate::Test(op), flags_of(op, fields.optional())))
}

/// Also whether it is `elementwise`.
pub(super) fn atomic(fields: &mut Fields) -> Result<(Op, bool)> {
    const ELEMENTWISE: u64 = 1 << 5;
    #[rustfmt::skip]
    const OPS: &[Op] = &[
        Op::ATOMIC_XCHG, Op::ATOMIC_ADD, Op::ATOMIC_SUB, Op::ATOMIC_AND, Op::ATOMIC_NAND, Op::ATOMIC_OR, Op::ATOMIC_XOR,
        Op::ATOMIC_MAX, Op::ATOMIC_MIN, Op::ATOMIC_UMAX, Op::ATOMIC_UMIN, Op::ATOMIC_FADD, Op::ATOMIC_FSUB,
        Op::ATOMIC_FMAX, Op::ATOMIC_FMIN, Op::ATOMIC_UINC_WRAP, Op::ATOMIC_UDEC_WRAP, Op::ATOMIC_USUB_COND,
        Op::ATOMIC_USUB_SAT, Op::ATOMIC_FMAXIMUM, Op::ATOMIC_FMINIMUM, Op::ATOMIC_FMAXIMUMNUM, Op::ATOMIC_FMINIMUMNUM,
    ];
    let number = fields.next()?;
    Ok((pick(OPS, number & !ELEMENTWISE, fields)?, number & ELEMENTWISE != 0))
}

pub(super) fn order(fields: &mut Fields) -> Result<Order> {
    use Order::*;
    pick(&[Plain, Monotonic, Monotonic, Acquire, Release, AcqRel, SeqCst], fields.next()?, fields)
}

/// 0 for none, or else one more than the logarithm.
pub(super) fn alignment(field: u64, at: u32) -> Result<Option<u64>> {
    field.checked_sub(1).map(|power| crate::build::alignment(1 << power.min(63), at)).transpose()
}
