//! The intrinsics that move lanes, search among them or make masks, and those on matrices.

use fastrand::Rng;

use super::trial::Input::{Any, Output, Place, UpTo};
use super::trial::{Input, Inputs, aligned, intrinsic, members, trial, untouched};
use crate::case::Case;
use crate::kernel::{Kernel, Value};
use crate::operation::{Operation, find};
use crate::reference::float::Format;
use crate::reference::{float_operations, integer_operations};
use crate::types::Type::{Float, Int, Pointer, Struct, Void};
use crate::types::{Bits, Type, small};

pub fn lanes(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in [Int(32).vector(1), Int(8).vector(8), Float(Format::Half).vector(6), Int(1).vector(5), Int(64).vector(13)]
    {
        cases.extend(movements(rng, &ty));
    }
    cases.extend((2..=8).flat_map(|ways| weaving(rng, &Int(16).vector(ways % 3 + 1), ways)));
    cases.extend([3, 8].into_iter().flat_map(|lanes| searches(rng, lanes)));
    let (integers, floats) = (integer_operations::all(16), float_operations::exact(Format::Single));
    cases.extend(arithmetic(rng, find(&integers, "add"), find(&integers, "mul")));
    cases.extend(arithmetic(rng, find(&floats, "fadd"), find(&floats, "fmul")));
    cases.extend(["add", "uadd.sat", "umax", "umin"].map(|name| histogram(rng, find(&integers, name))));
    cases.extend(["udiv", "sdiv", "urem", "srem"].map(|name| masked_division(rng, find(&integers, name))));
    cases
}

/// A call on the inputs as they are, and then on some constants.
fn direct(
    rng: &mut Rng,
    name: &str,
    result: &Type,
    inputs: &[Input],
    constants: &[Value],
    meaning: impl Fn(Inputs) -> Vec<Bits>,
) -> Case {
    let (Any(first) | UpTo(first, _) | Place(first) | Output(first)) = &inputs[0];
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let value = intrinsic(kernel, name, result, &[x, constants].concat());
        if result.members().is_some() { members(kernel, &value) } else { vec![value] }
    };
    trial(rng, &format!("{name} {} {}", first.mangled(), result.mangled()), inputs, build, |x| Some(meaning(x)))
}

fn lanes_on(mask: &[Bits]) -> impl DoubleEndedIterator<Item = usize> {
    (0..mask.len()).filter(|&lane| mask[lane].bit(0))
}

fn movements(rng: &mut Rng, ty: &Type) -> [Case; 4] {
    let (lanes, whole, mask) = (ty.lanes() as usize, Any(ty.clone()), Any(ty.with_element(&Int(1))));
    let pair = [whole.clone(), whole.clone(), UpTo(Int(32), ty.lanes())];
    [
        direct(rng, "vector.splice.left", ty, &pair, &[], |x| x[..2].concat()[small(&x[2][0])..][..lanes].to_vec()),
        direct(rng, "vector.splice.right", ty, &pair, &[], |x| {
            x[..2].concat()[lanes - small(&x[2][0])..][..lanes].to_vec()
        }),
        direct(rng, "experimental.vector.compress", ty, &[whole.clone(), mask.clone(), whole.clone()], &[], |x| {
            let kept: Vec<_> = lanes_on(&x[1]).map(|lane| x[0][lane].clone()).collect();
            [&kept, &x[2][kept.len()..]].concat()
        }),
        direct(
            rng,
            "experimental.vector.extract.last.active",
            ty.element(),
            &[whole, mask, Any(ty.element().clone())],
            &[],
            |x| vec![lanes_on(&x[1]).next_back().map_or(&x[2][0], |lane| &x[0][lane]).clone()],
        ),
    ]
}

fn weaving(rng: &mut Rng, strand: &Type, ways: u32) -> [Case; 2] {
    let (woven, count) = (strand.element().vector(ways * strand.lanes()), ways as usize);
    [
        direct(rng, &format!("vector.interleave{ways}"), &woven, &vec![Any(strand.clone()); count], &[], |x| {
            (0..woven.lanes() as usize).map(|n| x[n % count][n / count].clone()).collect()
        }),
        direct(
            rng,
            &format!("vector.deinterleave{ways}"),
            &Struct(vec![strand.clone(); count]),
            &[Any(woven.clone())],
            &[],
            |x| (0..count).flat_map(|way| x[0].iter().skip(way).step_by(count).cloned()).collect(),
        ),
    ]
}

fn searches(rng: &mut Rng, lanes: u32) -> Vec<Case> {
    let (mask, bytes, each) = (&Int(1).vector(lanes), Int(8).vector(lanes), [Value::int(64, 4)]);
    let first_lanes = |count: usize| (0..lanes as usize).map(|lane| Bits::from(lane < count)).collect();
    let clear_of = |gap: usize| first_lanes(if gap < 4 { usize::MAX } else { gap / 4 });
    let addresses = [UpTo(Int(64), 40), UpTo(Int(64), 40)];
    let mut cases = vec![
        direct(rng, "experimental.cttz.elts", &Int(16), &[Any(mask.clone())], &[Value::int(1, false)], |x| {
            vec![lanes_on(&x[0]).next().unwrap_or(lanes as usize).into()]
        }),
        direct(
            rng,
            "experimental.vector.match",
            mask,
            &[UpTo(bytes, 5), UpTo(Int(8).vector(3), 5), Any(mask.clone())],
            &[],
            |x| x[0].iter().zip(&x[2]).map(|(lane, on)| Bits::from(on.bit(0) && x[1].contains(lane))).collect(),
        ),
        direct(rng, "loop.dependence.war.mask", mask, &addresses, &each, |x| {
            clear_of(small(&x[1][0]).saturating_sub(small(&x[0][0])))
        }),
        direct(rng, "loop.dependence.raw.mask", mask, &addresses, &each, |x| {
            clear_of(small(&x[1][0]).abs_diff(small(&x[0][0])))
        }),
    ];
    for width in [8, 64] {
        cases.push(direct(rng, "get.active.lane.mask", mask, &[Any(Int(width)), Any(Int(width))], &[], |x| {
            (0..lanes).map(|lane| Bits::from(&x[0][0] + lane < x[1][0])).collect()
        }));
        let constants = [Value::int(32, lanes), Value::int(1, false)];
        cases.push(direct(
            rng,
            "experimental.get.vector.length",
            &Int(32),
            &[Any(Int(width + lanes))],
            &constants,
            |x| vec![x[0][0].clone().min(lanes.into())],
        ));
    }
    cases
}

fn apply(operation: &Operation, a: &Bits, b: &Bits) -> Option<Bits> {
    (operation.meaning)(&[a.clone(), b.clone()])?.pop()
}

/// The matrices have 2 rows and 3 columns, or the reverse. In memory their columns are up to 3 elements apart.
fn arithmetic(rng: &mut Rng, plus: &Operation, times: &Operation) -> [Case; 5] {
    let element = &plus.results[0];
    let (matrix, room, numbers) =
        (element.vector(6), element.vector(8), |list: &[u32]| Vec::from_iter(list.iter().map(|n| Value::int(32, n))));
    let sum =
        |terms: Vec<Bits>| terms.into_iter().reduce(|a, b| apply(plus, &a, &b).unwrap_or_default()).unwrap_or_default();
    let placed = |pointer: &Value, stride: &Value| {
        [vec![aligned(pointer, element.bytes()), stride.clone(), Value::int(1, false)], numbers(&[2, 3])].concat()
    };
    let place =
        |x: Inputs, n: usize| Some(small(&x[1][0])).filter(|&stride| stride >= 2).map(|stride| n / 2 * stride + n % 2);
    [
        direct(
            rng,
            &format!("vector.partial.reduce.{}", plus.name),
            &element.vector(2),
            &[Any(element.vector(2)), Any(matrix.clone())],
            &[],
            |x| (0..2).map(|lane| sum(x.concat().into_iter().skip(lane).step_by(2).collect())).collect(),
        ),
        direct(rng, "matrix.transpose", &matrix, &[Any(matrix.clone())], &numbers(&[2, 3]), |x| {
            [0, 2, 4, 1, 3, 5].map(|n| x[0][n].clone()).into()
        }),
        direct(
            rng,
            "matrix.multiply",
            &element.vector(4),
            &[Any(matrix.clone()), Any(matrix.clone())],
            &numbers(&[2, 3, 2]),
            |x| {
                let entry = |n: usize| {
                    sum((0..3).filter_map(|k| apply(times, &x[0][2 * k + n % 2], &x[1][n / 2 * 3 + k])).collect())
                };
                (0..4).map(entry).collect()
            },
        ),
        trial(
            rng,
            &format!("matrix load {}", element.mangled()),
            &[Place(room.clone()), UpTo(Int(32), 3)],
            |kernel, x| vec![intrinsic(kernel, "matrix.column.major.load", &matrix, &placed(&x[0], &x[1]))],
            |x| (0..6).map(|n| Some(x[0][place(x, n)?].clone())).collect(),
        ),
        trial(
            rng,
            &format!("matrix store {}", element.mangled()),
            &[Output(room.clone()), UpTo(Int(64), 3), Any(matrix.clone())],
            |kernel, x| {
                intrinsic(kernel, "matrix.column.major.store", &Void, &[&x[2..], &placed(&x[0], &x[1])].concat());
                Vec::new()
            },
            |x| {
                let mut stored = untouched(&room);
                for n in 0..6 {
                    stored[place(x, n)?] = x[2][n].clone();
                }
                Some(stored)
            },
        ),
    ]
}

fn histogram(rng: &mut Rng, update: &Operation) -> Case {
    let (bins, name) = (Int(16).vector(4), format!("experimental.vector.histogram.{}", update.name));
    let inputs = [Output(bins.clone()), UpTo(Int(32).vector(6), 3), Any(Int(16)), Any(Int(1).vector(6))];
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let each = kernel.emit(&Pointer(0).vector(6), format!("getelementptr i16, {}, {}", x[0], x[1]));
        intrinsic(kernel, &name, &Void, &[&[each], &x[2..]].concat());
        Vec::new()
    };
    trial(rng, &name, &inputs, build, |x| {
        let mut counts = untouched(&bins);
        for bin in lanes_on(&x[3]).map(|lane| small(&x[1][lane])) {
            counts[bin] = apply(update, &counts[bin], &x[2][0])?;
        }
        Some(counts)
    })
}

fn masked_division(rng: &mut Rng, division: &Operation) -> Case {
    let (ty, name) = (Int(16).vector(3), format!("masked.{}", division.name));
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let result = intrinsic(kernel, &name, &ty, x);
        vec![kernel.emit(&ty, format!("select {}, {result}, {ty} zeroinitializer", x[2]))]
    };
    trial(rng, &name, &[Any(ty.clone()), UpTo(ty.clone(), 3), Any(Int(1).vector(3))], build, |x| {
        (0..3)
            .map(|lane| if x[2][lane].bit(0) { apply(division, &x[0][lane], &x[1][lane]) } else { Some(Bits::ZERO) })
            .collect()
    })
}
