//! The `llvm.vp` intrinsics, which take a mask and a length.

use fastrand::Rng;

use super::trial::Input::{Any, Output, Place, UpTo};
use super::trial::{Input, Inputs, aligned, intrinsic, members, trial, untouched};
use super::vectors::{FLOAT_REDUCTIONS, INTEGER_REDUCTIONS};
use crate::case::Case;
use crate::kernel::{Kernel, Value};
use crate::operation::{Operation, find};
use crate::reference::float::Format;
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::Type::{Float, Int, Pointer, Struct, Void};
use crate::types::{Bits, Type, small};

const LANEWISE: &str = "add sub mul and or xor shl lshr ashr sdiv udiv srem urem smin smax umin umax sadd.sat uadd.sat ssub.sat \
    usub.sat fshl fshr ctpop bitreverse bswap abs ctlz cttz icmp fadd fsub fmul fdiv frem fma copysign minimum maximum minnum \
    maxnum fneg fabs sqrt ceil floor rint nearbyint round roundeven fcmp is.fpclass trunc zext sext fptrunc fpext fptoui fptosi \
    uitofp sitofp lrint llrint";

pub fn predicated(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let (half, single) = (Float(Format::Half), Float(Format::Single));
    let pairs = [
        (&Int(16), &Int(40)),
        (&Int(32), &Int(8)),
        (&half, &single),
        (&single, &half),
        (&single, &Int(32)),
        (&Int(16), &half),
    ];
    let mut operations = integer_operations::all(16);
    operations.extend(float_operations::exact(Format::Single));
    operations.extend(pairs.into_iter().flat_map(|(from, to)| conversions::between(from, to)));
    let mut cases: Vec<_> =
        operations.iter().enumerate().filter_map(|(n, operation)| lanewise(rng, n, operation)).collect();
    for name in INTEGER_REDUCTIONS {
        cases.push(reduction(rng, name, find(&operations, name), 5));
    }
    for (name, each) in FLOAT_REDUCTIONS {
        cases.push(reduction(rng, name, find(&operations, each), 4));
    }
    for ty in [Int(8).vector(7), half.vector(4), Int(64).vector(3)] {
        cases.extend(choices(rng, &ty));
        cases.extend(
            ["", "strided", "indexed"]
                .into_iter()
                .flat_map(|kind| [true, false].map(|loads| memory(rng, &ty, kind, loads))),
        );
    }
    cases
}

/// These are the last two inputs.
fn mask_and_length(lanes: u32) -> [Input; 2] {
    [Any(Int(1).vector(lanes)), UpTo(Int(32), lanes)]
}

fn in_use(x: Inputs) -> Vec<usize> {
    let [.., mask, length] = x else { unreachable!("each call has a mask and a length") };
    (0..small(&length[0])).filter(|&lane| mask[lane].bit(0)).collect()
}

/// With zeros in the lanes that are not in use, and so are poison.
fn cleaned(kernel: &mut Kernel, value: &Value, operands: &[Value]) -> Value {
    let [.., mask, length] = operands else { unreachable!("each call has a mask and a length") };
    let before = intrinsic(kernel, "get.active.lane.mask", &mask.ty, &[Value::int(32, 0), length.clone()]);
    let used = kernel.emit(&mask.ty, format!("and {mask}, {}", before.name));
    kernel.emit(&value.ty, format!("select {used}, {value}, {} zeroinitializer", value.ty))
}

fn spread(lanes: u32, x: Inputs, each: impl Fn(usize) -> Option<Bits>) -> Option<Vec<Bits>> {
    (0..lanes as usize).map(|lane| if in_use(x).contains(&lane) { each(lane) } else { Some(Bits::ZERO) }).collect()
}

/// Where LLVM's versions differ, nothing is tested.
fn sure_result(operation: &Operation, inputs: Vec<Bits>) -> Option<Bits> {
    let row = operation.row(inputs)?;
    row.alternative.is_none().then(|| row.results[0].clone())
}

fn lanewise(rng: &mut Rng, number: usize, operation: &Operation) -> Option<Case> {
    let (name, test) = match operation.name.split_once(' ') {
        Some((name @ ("icmp" | "fcmp"), test)) if test != "true" && test != "false" => {
            (name, Some(Value::string(test)))
        }
        None if operation.name == "trunc" && operation.operands == operation.results => ("roundtozero", None),
        _ => (LANEWISE.split(' ').find(|&name| name == operation.name && name != "fcmp")?, None),
    };
    let (lanes, arity) = (2 + number as u32 % 3, operation.operands.len());
    let inputs: Vec<_> =
        operation.operands.iter().map(|ty| Any(ty.vector(lanes))).chain(mask_and_length(lanes)).collect();
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let constants = test.into_iter().chain(operation.immediate.clone());
        let arguments: Vec<_> = x[..arity].iter().cloned().chain(constants).chain(x[arity..].to_vec()).collect();
        let result = intrinsic(kernel, &format!("vp.{name}"), &operation.results[0].vector(lanes), &arguments);
        vec![cleaned(kernel, &result, x)]
    };
    let meaning = |x: Inputs| {
        spread(lanes, x, |lane| sure_result(operation, x[..arity].iter().map(|one| one[lane].clone()).collect()))
    };
    Some(trial(rng, &format!("vp {name} {number}"), &inputs, build, meaning))
}

fn reduction(rng: &mut Rng, name: &str, each: &Operation, lanes: u32) -> Case {
    let (ty, name) = (&each.results[0], format!("vp.reduce.{name}"));
    let inputs = [&[Any(ty.clone()), Any(ty.vector(lanes))][..], &mask_and_length(lanes)].concat();
    trial(
        rng,
        &name,
        &inputs,
        |kernel, x| vec![intrinsic(kernel, &name, ty, x)],
        |x| {
            let total = in_use(x)
                .into_iter()
                .try_fold(x[0][0].clone(), |total, lane| sure_result(each, vec![total, x[1][lane].clone()]));
            Some(vec![total?])
        },
    )
}

fn choices(rng: &mut Rng, ty: &Type) -> Vec<Case> {
    let lanes = ty.lanes();
    let title = |name: &str| format!("{name} {}", ty.mangled());
    let two = [&[Any(ty.clone()), Any(ty.clone())][..], &mask_and_length(lanes)].concat();
    let choose =
        |kernel: &mut Kernel, name: &str, x: &[Value]| intrinsic(kernel, name, ty, &[2, 0, 1, 3].map(|n| x[n].clone()));
    let one = [&[UpTo(Int(8).vector(lanes), 1)][..], &mask_and_length(lanes)].concat();
    vec![
        trial(
            rng,
            &title("vp.merge"),
            &two,
            |kernel, x| vec![choose(kernel, "vp.merge", x)],
            |x| {
                Some((0..lanes as usize).map(|lane| x[usize::from(!in_use(x).contains(&lane))][lane].clone()).collect())
            },
        ),
        trial(
            rng,
            &title("vp.select"),
            &two,
            |kernel, x| {
                let chosen = choose(kernel, "vp.select", x);
                vec![cleaned(kernel, &chosen, x)]
            },
            |x| spread(lanes, x, |lane| Some(x[0][lane].clone())),
        ),
        trial(
            rng,
            &title("vp.reverse"),
            &two[1..],
            |kernel, x| {
                let reversed = intrinsic(kernel, "experimental.vp.reverse", ty, x);
                vec![cleaned(kernel, &reversed, x)]
            },
            |x| spread(lanes, x, |lane| Some(x[0][small(&x[2][0]) - 1 - lane].clone())),
        ),
        trial(
            rng,
            &title("vp.cttz.elts"),
            &one,
            |kernel, x| {
                vec![intrinsic(
                    kernel,
                    "vp.cttz.elts",
                    &Int(64),
                    &[x[0].clone(), Value::int(1, false), x[1].clone(), x[2].clone()],
                )]
            },
            |x| Some(vec![in_use(x).into_iter().find(|&lane| x[0][lane].bit(0)).map_or(x[2][0].clone(), Bits::from)]),
        ),
        splice(rng, ty, 1),
        splice(rng, ty, -2),
        trial(
            rng,
            &title("vp.load.ff"),
            &[&[Place(ty.clone())][..], &mask_and_length(lanes)].concat(),
            |kernel, x| {
                let pair = intrinsic(kernel, "vp.load.ff", &Struct(vec![ty.clone(), Int(32)]), x);
                let [loaded, length] = &members(kernel, &pair)[..] else { unreachable!("it gives two results") };
                vec![cleaned(kernel, loaded, &[x[1].clone(), length.clone()]), length.clone()]
            },
            |x| {
                let length = x[2][0].clone().min(1_u32.into());
                Some(
                    [
                        spread(lanes, &[x[1].clone(), vec![length.clone()]], |lane| Some(x[0][lane].clone()))?,
                        vec![length],
                    ]
                    .concat(),
                )
            },
        ),
        trial(
            rng,
            &title("vp.inttoptr"),
            &[&[Any(Int(32).vector(lanes))][..], &mask_and_length(lanes)].concat(),
            |kernel, x| {
                let pointers = intrinsic(kernel, "vp.inttoptr", &Pointer(0).vector(lanes), x);
                let numbers =
                    intrinsic(kernel, "vp.ptrtoint", &Int(48).vector(lanes), &[&[pointers], &x[1..]].concat());
                vec![cleaned(kernel, &numbers, x)]
            },
            |x| spread(lanes, x, |lane| Some(x[0][lane].clone())),
        ),
    ]
}

fn splice(rng: &mut Rng, ty: &Type, offset: i32) -> Case {
    let inputs =
        [&[Any(ty.clone()), Any(ty.clone()), UpTo(Int(32), ty.lanes())][..], &mask_and_length(ty.lanes())].concat();
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let arguments = [&x[0], &x[1], &Value::int(32, offset), &x[3], &x[2], &x[4]].map(Value::clone);
        let spliced = intrinsic(kernel, "experimental.vp.splice", ty, &arguments);
        vec![cleaned(kernel, &spliced, x)]
    };
    trial(rng, &format!("vp splice {} {}", offset.unsigned_abs(), ty.mangled()), &inputs, build, |x| {
        let first = small(&x[2][0]);
        let start = if offset < 0 { first.checked_sub(offset.unsigned_abs() as usize)? } else { offset as usize };
        let both = [&x[0][..first], &x[1][..]].concat();
        spread(ty.lanes(), x, |lane| both.get(start + lane).cloned()).filter(|_| start < first)
    })
}

/// A strided access goes backwards from the last element.
fn memory(rng: &mut Rng, ty: &Type, kind: &str, loads: bool) -> Case {
    let (lanes, bytes) = (ty.lanes(), ty.element().bytes());
    let place = if loads { Place(ty.clone()) } else { Output(ty.clone()) };
    let inputs =
        [&[place, Any(ty.clone()), UpTo(Int(32).vector(lanes), lanes - 1)][..], &mask_and_length(lanes)].concat();
    let access = if loads { "load" } else { "store" };
    let build = |kernel: &mut Kernel, x: &[Value]| {
        let (name, address) = match kind {
            "strided" => {
                let last = kernel.offset(&x[0], &Value::int(32, (lanes - 1) * bytes));
                (
                    format!("experimental.vp.strided.{access}"),
                    vec![aligned(&last, bytes), Value::int(32, -i64::from(bytes))],
                )
            }
            "indexed" => {
                let each = kernel
                    .emit(&Pointer(0).vector(lanes), format!("getelementptr {}, {}, {}", ty.element(), x[0], x[2]));
                (if loads { "vp.gather" } else { "vp.scatter" }.into(), vec![aligned(&each, bytes)])
            }
            _ => (format!("vp.{access}"), vec![aligned(&x[0], bytes)]),
        };
        if loads {
            let loaded = intrinsic(kernel, &name, ty, &[&address, &x[3..]].concat());
            return vec![cleaned(kernel, &loaded, x)];
        }
        intrinsic(kernel, &name, &Void, &[&x[1..2], &address, &x[3..]].concat());
        Vec::new()
    };
    trial(rng, &format!("vp {kind}{access} {}", ty.mangled()), &inputs, build, |x| {
        let at = |lane: usize| match kind {
            "strided" => lanes as usize - 1 - lane,
            "indexed" => small(&x[2][lane]),
            _ => lane,
        };
        if loads {
            return spread(lanes, x, |lane| Some(x[0][at(lane)].clone()));
        }
        let mut stored = untouched(ty);
        in_use(x).into_iter().for_each(|lane| stored[at(lane)] = x[1][lane].clone());
        Some(stored)
    })
}
