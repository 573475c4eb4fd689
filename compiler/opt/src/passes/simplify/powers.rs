//! Finds the values that are a power of two, or zero. The stride of a reduction is one, and is often divided by.

use lowerdeck_ir::{Function, Op, Value};
use smallvec::{SmallVec, smallvec};

/// So many values are looked at.
const LONGEST_SEARCH: usize = 16;

/// Each value that is met is taken to be one, so long as all that it is made from are. That is induction, on a loop.
pub fn is_single_bit(function: &Function, value: Value) -> bool {
    let mut met: SmallVec<[Value; LONGEST_SEARCH]> = smallvec![value];
    let mut next = 0;
    while let Some(&value) = met.get(next) {
        next += 1;
        let args = function.args(value);
        let sources = match function[value].op {
            Op::CONSTANT if function[value].bits().count_ones() <= 1 => &[],
            Op::SHL | Op::LSHR | Op::ZEXT | Op::TRUNC => &args[..1],
            Op::SELECT => &args[1..],
            Op::PHI | Op::MUL | Op::UDIV | Op::UMIN | Op::UMAX if args.len() < LONGEST_SEARCH => args,
            _ => return false,
        };
        for source in sources.iter().map(|&source| function.resolve(source)) {
            if !met.contains(&source) {
                met.push(source);
            }
        }
        if met.len() > LONGEST_SEARCH {
            return false;
        }
    }
    true
}
