//! Intrinsics and instructions that belong to no larger family.

use fastrand::Rng;

use super::trial::Input::{Any, Output, Place, UpTo};
use super::trial::{aligned, intrinsic, members, trial, untouched};
use crate::case::Case;
use crate::kernel::{Kernel, Value};
use crate::operation::{INTRINSIC, Operation, find};
use crate::reference::integer_operations;
use crate::types::Type::{Int, Pointer, Struct, Void};
use crate::types::{Bits, Type, ones, small};

pub fn oddments(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for (width, lanes) in [(1, None), (7, Some(3)), (32, None), (100, None)] {
        cases.extend(
            ["pext", "pdep"]
                .map(|name| moved_bits(name, width))
                .map(|operation| operation.case(lanes, true, &operation.sampled_rows(rng, 32))),
        );
    }
    cases.extend(
        [1, 2, 4, 8]
            .into_iter()
            .flat_map(|bytes| ["memcpy", "memmove", "memset"].map(|name| by_elements(rng, name, bytes))),
    );
    cases.extend([Int(8), Int(64), Int(16).vector(2)].map(|ty| pattern(rng, &ty)));
    let integers = integer_operations::all(16);
    for (name, each) in [("add", "add"), ("xor", "xor"), ("min", "smin"), ("usub_sat", "usub.sat")] {
        cases.extend(["", "elementwise "].map(|kind| vector_update(rng, kind, name, find(&integers, each))));
    }
    cases.extend([counters(rng), tables(rng), constants(rng), hinted_addresses(rng)]);
    cases
}

fn moved_bits(name: &'static str, width: u32) -> Operation {
    let ty = &Int(width);
    Operation::new(name, INTRINSIC, (&[ty, ty], &[ty]), move |x| {
        let mut result = Bits::ZERO;
        for (place, rank) in (0..width.into()).filter(|&place| x[1].bit(place)).zip(0..) {
            let (from, to) = if name == "pext" { (place, rank) } else { (rank, place) };
            result.set_bit(to, x[0].bit(from));
        }
        Some(vec![result])
    })
}

fn by_elements(rng: &mut Rng, name: &str, bytes: u32) -> Case {
    let block = Int(8).vector(32);
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let size = kernel.emit(&Int(32), format!("mul {}, {bytes}", x[3]));
        let from = if name == "memset" { x[2].clone() } else { aligned(&x[1], bytes) };
        intrinsic(
            kernel,
            &format!("{name}.element.unordered.atomic"),
            &Void,
            &[aligned(&x[0], bytes), from, size, Value::int(32, bytes)],
        );
        Vec::new()
    };
    let inputs = [Output(block.clone()), Place(block.clone()), Any(Int(8)), UpTo(Int(32), 32 / bytes)];
    trial(rng, &format!("{name} by elements of {bytes}"), &inputs, build, |x| {
        let written = (0..small(&x[3][0]) * bytes as usize).map(|n| if name == "memset" { &x[2][0] } else { &x[1][n] });
        Some(written.cloned().chain(untouched(&block)).take(32).collect())
    })
}

fn pattern(rng: &mut Rng, ty: &Type) -> Case {
    let block = ty.element().vector(4 * ty.lanes());
    let build = |kernel: &mut Kernel, x: &[Value]| {
        intrinsic(
            kernel,
            "experimental.memset.pattern",
            &Void,
            &[&[aligned(&x[0], 4)], &x[1..], &[Value::int(1, false)]].concat(),
        );
        Vec::new()
    };
    trial(
        rng,
        &format!("pattern {}", ty.mangled()),
        &[Output(block.clone()), Any(ty.clone()), UpTo(Int(16), 4)],
        build,
        |x| {
            Some(
                vec![x[1].clone(); small(&x[2][0])]
                    .concat()
                    .into_iter()
                    .chain(untouched(&block))
                    .take(block.lanes() as usize)
                    .collect(),
            )
        },
    )
}

fn vector_update(rng: &mut Rng, kind: &str, name: &str, each: &Operation) -> Case {
    let ty = Int(16).vector(4);
    let build = |kernel: &mut Kernel, x: &[Value]| {
        kernel.line(format!("store atomic {kind}{}, {} monotonic, align 8", x[1], x[0]));
        let old = kernel.emit(&ty, format!("atomicrmw {kind}{name} {}, {} monotonic, align 8", x[0], x[2]));
        vec![old, kernel.emit(&ty, format!("load atomic {kind}{ty}, {} monotonic, align 8", x[0]))]
    };
    trial(rng, &format!("{kind}update {name}"), &[Output(ty.clone()), Any(ty.clone()), Any(ty.clone())], build, |x| {
        let lanes = x[1].iter().zip(&x[2]).map(|(old, operand)| (each.meaning)(&[old.clone(), operand.clone()])?.pop());
        let new = lanes.collect::<Option<Vec<_>>>()?;
        Some([&new[..], &x[1], &new].concat())
    })
}

fn counters(rng: &mut Rng) -> Case {
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let tested = intrinsic(kernel, "test.start.loop.iterations", &Struct(vec![Int(32), Int(1)]), &x[..1]);
        let started = intrinsic(kernel, "start.loop.iterations", &Int(32), &x[..1]);
        let enters = intrinsic(kernel, "test.set.loop.iterations", &Int(1), &x[..1]);
        let left = intrinsic(kernel, "loop.decrement.reg", &Int(32), &[started, x[1].clone()]);
        [members(kernel, &tested), vec![enters, left]].concat()
    };
    trial(rng, "loop counters", &[UpTo(Int(32), 3), Any(Int(32))], build, |x| {
        let (count, is_any) = (&x[0][0], Bits::from(x[0][0] != Bits::ZERO));
        Some(vec![count.clone(), is_any.clone(), is_any, (count + ones(32) + 1_u32 - &x[1][0]) & ones(32)])
    })
}

/// Each result is a distance from the table.
fn tables(rng: &mut Rng) -> Case {
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let (checked, arguments) =
            (Struct(vec![Pointer(0), Int(1)]), [x[0].clone(), Value::int(32, 4), Value::string("class")]);
        let plain = intrinsic(kernel, "load.relative", &Pointer(0), &arguments[..2]);
        let [relative, absolute] =
            [("type.checked.load.relative", 4), ("type.checked.load", 8)].map(|(name, offset)| {
                let pair =
                    intrinsic(kernel, name, &checked, &[x[0].clone(), Value::int(32, offset), Value::string("class")]);
                members(kernel, &pair).remove(0)
            });
        let [base, plain, relative, absolute] =
            [&x[0], &plain, &relative, &absolute].map(|pointer| kernel.cast("ptrtoint", pointer, &Int(32)));
        let mut distance = |to: &Value| kernel.emit(&Int(32), format!("sub {to}, {}", base.name));
        vec![distance(&plain), distance(&relative), absolute]
    };
    trial(rng, "virtual tables", &[Place(Int(32).vector(4))], build, |x| {
        Some([1, 1, 2].map(|n| x[0][n].clone()).into())
    })
}

fn constants(rng: &mut Rng) -> Case {
    let answers = [
        ("vscale", 64, 1_u32),
        ("get.fpenv", 32, 0),
        ("get.fpmode", 64, 0),
        ("get.dynamic.area.offset", 64, 0),
        ("allow.sanitize.address", 1, 0),
        ("experimental.widenable.condition", 1, 1),
    ];
    let build = |kernel: &mut Kernel, x: &[Value]| {
        intrinsic(kernel, "set.rounding", &Void, &[Value::int(32, 1)]);
        intrinsic(kernel, "set.fpenv", &Void, x);
        intrinsic(kernel, "cond.loop", &Void, &[Value::int(1, false)]);
        answers.map(|(name, width, _)| intrinsic(kernel, name, &Int(width), &[])).into()
    };
    trial(rng, "fixed answers", &[Any(Int(32))], build, |_| Some(answers.map(|answer| answer.2.into()).into()))
}

fn hinted_addresses(rng: &mut Rng) -> Case {
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let (null, pointer) = (Value::new(&Pointer(0), "null"), &Pointer(0));
        let typed = |value: &Value, ty: &str| Value::new(pointer, format!("elementtype({ty}) {}", value.name));
        let mut place = intrinsic(
            kernel,
            "ptr.annotation",
            pointer,
            &[x[0].clone(), null.clone(), null.clone(), Value::int(32, 7), null],
        );
        place = intrinsic(kernel, "preserve.static.offset", pointer, &[place]);
        place = intrinsic(kernel, "preserve.union.access.index", pointer, &[place, Value::int(32, 3)]);
        place = intrinsic(
            kernel,
            "preserve.struct.access.index",
            pointer,
            &[typed(&place, "{ i8, i32 }"), Value::int(32, 1), Value::int(32, 9)],
        );
        place = intrinsic(
            kernel,
            "preserve.array.access.index",
            pointer,
            &[typed(&place, "[4 x i16]"), Value::int(32, 1), Value::int(32, 3)],
        );
        place = intrinsic(kernel, "protected.field.ptr", pointer, &[place, Value::int(64, 5), Value::int(1, false)]);
        vec![kernel.load(&Int(16), &place, 2)]
    };
    trial(rng, "hinted addresses", &[Place(Int(16).vector(8))], build, |x| Some(vec![x[0][5].clone()]))
}
