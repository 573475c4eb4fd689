//! What words mean.

use lowerdeck_ir::{Flags, Op, Order, Ty};

use crate::Linkage;
use crate::build::{FAST_MATH, Predicate};

pub(super) const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// An operator that instructions and constant expressions share, with the flags that it may have.
#[derive(Clone, Copy)]
pub(super) enum Operator {
    Binary(Op, Flags),
    Cast(Op, Flags),
    Negate,
    CompareIntegers,
    CompareFloats,
    Select,
    ElementAddress,
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue,
    InsertValue,
}

#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Operator(Operator),
    Load,
    Store,
    Alloca,
    AtomicUpdate,
    CompareExchange,
    Fence,
    Phi,
    Freeze,
    Call,
    /// `tail` and its kin, which `call` follows.
    Tail,
    /// Another word that stands before `call`.
    CallPrefix,
    VaArg,
    Return,
    Branch,
    Switch,
    Unreachable,
    Invoke,
    Unwinding,
    ComputedBranch,
    AssemblyBranch,
}

#[inline]
pub(super) fn opcode(word: &[u8]) -> Option<Opcode> {
    use Operator::*;
    const NONE: Flags = Flags::empty();
    Some(Opcode::Operator(match word {
        b"add" => Binary(Op::ADD, NO_WRAP),
        b"sub" => Binary(Op::SUB, NO_WRAP),
        b"mul" => Binary(Op::MUL, NO_WRAP),
        b"shl" => Binary(Op::SHL, NO_WRAP),
        b"udiv" => Binary(Op::UDIV, Flags::EXACT),
        b"sdiv" => Binary(Op::SDIV, Flags::EXACT),
        b"lshr" => Binary(Op::LSHR, Flags::EXACT),
        b"ashr" => Binary(Op::ASHR, Flags::EXACT),
        b"urem" => Binary(Op::UREM, NONE),
        b"srem" => Binary(Op::SREM, NONE),
        b"and" => Binary(Op::AND, NONE),
        b"or" => Binary(Op::OR, Flags::DISJOINT),
        b"xor" => Binary(Op::XOR, NONE),
        b"fadd" => Binary(Op::FADD, FAST_MATH),
        b"fsub" => Binary(Op::FSUB, FAST_MATH),
        b"fmul" => Binary(Op::FMUL, FAST_MATH),
        b"fdiv" => Binary(Op::FDIV, FAST_MATH),
        b"frem" => Binary(Op::FREM, FAST_MATH),
        b"trunc" => Cast(Op::TRUNC, NO_WRAP),
        b"zext" => Cast(Op::ZEXT, Flags::NNEG),
        b"sext" => Cast(Op::SEXT, NONE),
        b"fptrunc" => Cast(Op::FPTRUNC, FAST_MATH),
        b"fpext" => Cast(Op::FPEXT, FAST_MATH),
        b"fptoui" => Cast(Op::FPTOUI, NONE),
        b"fptosi" => Cast(Op::FPTOSI, NONE),
        b"uitofp" => Cast(Op::UITOFP, FAST_MATH.union(Flags::NNEG)),
        b"sitofp" => Cast(Op::SITOFP, FAST_MATH),
        b"ptrtoint" | b"ptrtoaddr" => Cast(Op::PTRTOINT, NONE),
        b"inttoptr" => Cast(Op::INTTOPTR, NONE),
        b"bitcast" => Cast(Op::BITCAST, NONE),
        b"addrspacecast" => Cast(Op::ADDRSPACECAST, NONE),
        b"fneg" => Negate,
        b"icmp" => CompareIntegers,
        b"fcmp" => CompareFloats,
        b"select" => Select,
        b"getelementptr" => ElementAddress,
        b"extractelement" => ExtractElement,
        b"insertelement" => InsertElement,
        b"shufflevector" => Shuffle,
        b"extractvalue" => ExtractValue,
        b"insertvalue" => InsertValue,
        b"load" => return Some(Opcode::Load),
        b"store" => return Some(Opcode::Store),
        b"alloca" => return Some(Opcode::Alloca),
        b"atomicrmw" => return Some(Opcode::AtomicUpdate),
        b"cmpxchg" => return Some(Opcode::CompareExchange),
        b"fence" => return Some(Opcode::Fence),
        b"phi" => return Some(Opcode::Phi),
        b"freeze" => return Some(Opcode::Freeze),
        b"call" => return Some(Opcode::Call),
        b"tail" => return Some(Opcode::Tail),
        b"musttail" | b"notail" => return Some(Opcode::CallPrefix),
        b"va_arg" => return Some(Opcode::VaArg),
        b"ret" => return Some(Opcode::Return),
        b"br" => return Some(Opcode::Branch),
        b"switch" => return Some(Opcode::Switch),
        b"unreachable" => return Some(Opcode::Unreachable),
        b"indirectbr" => return Some(Opcode::ComputedBranch),
        b"callbr" => return Some(Opcode::AssemblyBranch),
        b"invoke" => return Some(Opcode::Invoke),
        b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => {
            return Some(Opcode::Unwinding);
        }
        _ => return None,
    }))
}

#[inline]
pub(super) fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NUW,
        b"nsw" => Flags::NSW,
        b"exact" => Flags::EXACT,
        b"disjoint" => Flags::DISJOINT,
        b"nneg" => Flags::NNEG,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"afn" => Flags::AFN,
        b"reassoc" => Flags::REASSOC,
        b"fast" => FAST_MATH,
        _ => return None,
    })
}

#[inline]
pub(super) fn integer_predicate(word: &[u8]) -> Option<Predicate> {
    Some(Predicate::Test(match word {
        b"eq" => Op::EQ,
        b"ne" => Op::NE,
        b"ult" => Op::ULT,
        b"ule" => Op::ULE,
        b"ugt" => Op::UGT,
        b"uge" => Op::UGE,
        b"slt" => Op::SLT,
        b"sle" => Op::SLE,
        b"sgt" => Op::SGT,
        b"sge" => Op::SGE,
        _ => return None,
    }))
}

pub(super) fn float_predicate(word: &[u8]) -> Option<Predicate> {
    Some(Predicate::Test(match word {
        b"oeq" => Op::FOEQ,
        b"one" => Op::FONE,
        b"olt" => Op::FOLT,
        b"ole" => Op::FOLE,
        b"ogt" => Op::FOGT,
        b"oge" => Op::FOGE,
        b"ord" => Op::FORD,
        b"ueq" => Op::FUEQ,
        b"une" => Op::FUNE,
        b"ult" => Op::FULT,
        b"ule" => Op::FULE,
        b"ugt" => Op::FUGT,
        b"uge" => Op::FUGE,
        b"uno" => Op::FUNO,
        b"true" | b"false" => return Some(Predicate::Always(word == b"true")),
        _ => return None,
    }))
}

pub(super) fn atomic_operation(word: &[u8]) -> Option<Op> {
    let spells = |op: &Op| Op::NAMES[op.index()].as_bytes()["ATOMIC_".len()..].eq_ignore_ascii_case(word);
    Op::all().filter(|&op| op.is_atomic_update() && op != Op::CMPXCHG).find(spells)
}

pub(super) fn order(word: &[u8]) -> Option<Order> {
    Some(match word {
        b"unordered" | b"monotonic" => Order::Monotonic,
        b"acquire" => Order::Acquire,
        b"release" => Order::Release,
        b"acq_rel" => Order::AcqRel,
        b"seq_cst" => Order::SeqCst,
        _ => return None,
    })
}

pub(super) fn linkage(word: &[u8]) -> Option<Linkage> {
    Some(match word {
        b"external" => Linkage::External,
        b"extern_weak" => Linkage::ExternWeak,
        b"internal" | b"private" => Linkage::Internal,
        b"weak" | b"linkonce" => Linkage::Weak,
        b"weak_odr" => Linkage::WeakOdr,
        b"linkonce_odr" => Linkage::LinkOnceOdr,
        b"common" => Linkage::Common,
        b"available_externally" => Linkage::AvailableExternally,
        b"appending" => Linkage::Appending,
        _ => return None,
    })
}

/// What an unknown attribute was meant to be, if it is one slip away from a word that the code's meaning rests on.
pub(super) fn mistyped(word: &[u8]) -> Option<&'static str> {
    const WEIGHTY: [&str; 12] = [
        "ptx_kernel",
        "zeroext",
        "signext",
        "byval",
        "alignstack",
        "internal",
        "private",
        "weak_odr",
        "linkonce",
        "linkonce_odr",
        "extern_weak",
        "available_externally",
    ];
    let is_near = |known: &[u8]| {
        let same = word.iter().zip(known).take_while(|(a, b)| a == b).count();
        match (&word[same..], &known[same..]) {
            ([a, b, rest @ ..], [c, d, other @ ..]) if (a, b, rest) == (d, c, other) => true,
            ([_, rest @ ..], [_, other @ ..]) if rest == other => true,
            (rest, other) => rest.get(1..) == Some(other) || other.get(1..) == Some(rest),
        }
    };
    WEIGHTY.into_iter().find(|known| word.len().abs_diff(known.len()) <= 1 && is_near(known.as_bytes()))
}

/// The types that are one fixed word.
#[inline]
pub(super) fn simple_type(word: &[u8]) -> Option<Ty> {
    Some(match word {
        b"float" => Ty::F32,
        b"void" => Ty::VOID,
        b"double" => Ty::F64,
        b"half" => Ty::F16,
        b"bfloat" => Ty::BF16,
        b"fp128" => Ty::F128,
        b"x86_fp80" => Ty::F80,
        b"ppc_fp128" => Ty::PPC_F128,
        b"label" => Ty::LABEL,
        b"metadata" => Ty::METADATA,
        b"token" => Ty::TOKEN,
        _ => return None,
    })
}

#[inline]
pub(super) fn starts_type(word: &[u8]) -> bool {
    matches!(word, [b'i' | b'b', b'0'..=b'9', ..] | b"ptr" | b"target" | b"x86_mmx" | b"x86_amx")
        || simple_type(word).is_some()
}

#[inline]
pub(super) fn starts_value(word: &[u8]) -> bool {
    match word {
        b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" | b"splat" | b"c" => true,
        b"inf" | b"nan" | b"qnan" | b"snan" | [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        b"asm" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" => true,
        _ => opcode(word).is_some(),
    }
}
