//! Each stated meaning of an instruction against the simulator, which was written apart from them.

use lowerdeck_ir::Ty;
use lowerdeck_rule_compiler::Role;
use lowerdeck_rule_compiler::bytecode::{Evaluator, MAX_TYPES, SlotKind};
use lowerdeck_rule_tools::{Prover, Solver, float_bits, sample_float};
use lowerdeck_simulator::{Device, Grid};

use crate::SHIPPED;

/// Reads the carry flag and the operands from a row of words, and leaves the result and the flag in its first two.
fn kernel(mnemonic: &str, operands: &[Ty], result: Ty) -> String {
    let mut code = String::new();
    for (n, &ty) in operands.iter().enumerate() {
        code += &format!("ld.global.u64 %t, [%row+{}]; ", 8 + 8 * n);
        code += &match ty.bits() {
            1 => format!(".reg .pred %a{n}; setp.ne.u64 %a{n}, %t, 0;\n"),
            bits => format!(".reg .b{bits} %a{n}; cvt.u{bits}.u64 %a{n}, %t;\n"),
        };
    }
    let (declare, widen) = match result.bits() {
        2 => (".pred %e; .reg .pred".into(), "selp.u64 %t, 1, 0, %d; @%e add.u64 %t, %t, 2".into()),
        1 => (".pred".into(), "selp.u64 %t, 1, 0, %d".into()),
        bits => (format!(".b{bits}"), format!("cvt.u64.u{bits} %t, %d")),
    };
    let (set_flag, get_flag) = match mnemonic.starts_with("sub") {
        true => ("sub.cc.u64 %t, 0, %t", "subc.u64 %t, 0, 0"),
        false => ("add.cc.u64 %t, %t, -1", "addc.u64 %t, 0, 0"),
    };
    let second = if result.bits() == 2 { "|%e" } else { "" };
    let names: String = (0..operands.len()).map(|n| format!(", %a{n}")).collect();
    format!(
        ".entry k(.param .u64 row) {{ .reg .b64 %row, %t; .reg {declare} %d; ld.param.u64 %row, [row];
            {code} ld.global.u64 %t, [%row]; {set_flag};
            {mnemonic} %d{second}{names};
            {get_flag}; st.global.u64 [%row+8], %t; {widen}; st.global.u64 [%row], %t; ret;
        }}"
    )
}

fn sample(random: &mut fastrand::Rng, ty: Ty) -> u64 {
    if ty.is_vector() {
        return (0..ty.lanes()).fold(0, |low, _| low << ty.element().bits() | sample(random, ty.element()));
    } else if ty.is_float() {
        return sample_float(random, ty) as u64;
    }
    let edge = (1u64 << random.u32(..ty.bits())).wrapping_add_signed(random.i64(-1..=1));
    let choices =
        [random.u64(..), random.u64(..), edge, random.u64(..70), random.u64(..3).wrapping_neg(), 1 << (ty.bits() - 1)];
    choices[random.usize(..choices.len())] & ty.mask()
}

/// One NaN is as good as another.
fn with_one_nan(bits: u64, ty: Ty) -> Vec<Option<u64>> {
    let (element, width) = (ty.element(), ty.element().bits());
    let is_nan =
        |lane: u64| element.is_float() && u128::from(lane & element.mask() >> 1) > float_bits(element, f64::INFINITY);
    (0..ty.lanes()).map(|n| Some(bits >> (n * width) & element.mask()).filter(|&lane| !is_nan(lane))).collect()
}

#[test]
fn the_stated_meanings_are_what_the_simulator_does() {
    let (set, solver) = (&SHIPPED.set, Solver::new("".as_ref(), ""));
    let (prover, tables) = (Prover { set, tables: set.bytecode(), solver: &solver }, set.bytecode());
    let (mut random, mut checked) = (fastrand::Rng::with_seed(1), 0);
    for op in set.all_ops().filter(|op| set.operations[op.index()].role == Role::Instruction) {
        // Those that touch memory or leave are held to the simulator through the execution tests. An approximation has
        // no one result.
        let name = tables.name(op);
        let has_address = tables.params(op).iter().any(|slot| slot.kind == SlotKind::Address);
        if has_address
            || tables.results(op).is_empty()
            || ["cvta", "b128", "approx", "full"].iter().any(|it| name.contains(it))
        {
            continue;
        }
        let is_generic = !set.operations[op.index()].variables.is_empty();
        for types in [Ty::I16, Ty::I32, Ty::I64].map(|ty| [ty; MAX_TYPES]).iter().take(if is_generic { 3 } else { 1 }) {
            let (env, mnemonic) = (Evaluator::of_types(&tables, types), tables.name(op));
            if !env.holds(tables.op(op).valid) {
                continue;
            }
            let operands: Vec<_> = tables.params(op).iter().map(|slot| env.ty(slot.ty)).collect();
            let ty = env.ty(tables.results(op)[0].ty);
            let ptx = kernel(mnemonic, &operands, ty);
            let (mut device, mut defined) = (Device::load(&ptx).unwrap_or_else(|error| panic!("{error}\n{ptx}")), 0);
            for _ in 0..60 {
                let (values, carry): (Vec<_>, _) =
                    (operands.iter().map(|&ty| (ty, sample(&mut random, ty))).collect(), random.bool());
                let Some(wanted) = prover.execute(op, &values, carry) else { continue };
                let words = [u64::from(carry)].into_iter().chain(values.iter().map(|value| value.1));
                let row = device.allocate(&words.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
                device
                    .launch("k", Grid::linear(1, 1), &[&row.to_le_bytes()])
                    .unwrap_or_else(|error| panic!("{mnemonic}: {error}"));
                let [result, flag] =
                    [0, 8].map(|at| u64::from_le_bytes(device.read(row + at, 8).unwrap().try_into().unwrap()));
                let [found, wanted] = [(result, flag != 0), wanted].map(|(bits, flag)| (with_one_nan(bits, ty), flag));
                assert_eq!(found, wanted, "{mnemonic} on {values:x?}, with carry {carry}");
                device.free_from(row);
                defined += 1;
            }
            assert!(defined > 25, "{mnemonic} is hardly ever defined");
            checked += 1;
        }
    }
    assert!(checked > 600, "{checked}");
}
