//! Every shipped rule that can fire is fired by some test's input. Rules are counted as they are written, so a family is
//! covered by one of its members. Each input is also compiled by the same rules loaded, which must give the same PTX.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck::{DivisionPrecision, Input, Options};
use lowerdeck_ir::{ANY_SIGNATURE, Op, Span, Ty};
use lowerdeck_programs::families;
use lowerdeck_rule_compiler::bytecode::{Body, Effect, Env, Key, Slot, SlotKind, Tables, Variable, WRITER_OPS};
use lowerdeck_rule_compiler::{LoadedRules, Role, RuleSet, Sources, compile};
use lowerdeck_rules::{INTERFACE, RULES, SOURCES};
use lowerdeck_simulator::{Device, Grid};

static TABLES: &Tables = &RULES.tables;

type Place = (&'static str, u32);

fn place(tables: &Tables, sources: &[(&'static str, &str)], rule: u32) -> Place {
    let place = tables.lines[rule as usize];
    (sources[place.file as usize].0, place.line)
}

struct Coverage {
    fired: Mutex<BTreeSet<Place>>,
    loaded: LoadedRules,
}

impl Coverage {
    fn fired(&self) -> MutexGuard<'_, BTreeSet<Place>> {
        self.fired.lock().unwrap()
    }

    fn compile(&self, ir: &str, options: &Options) -> bool {
        let [generated, loaded] = [RULES, self.loaded.rules()].map(|rules| {
            let mut inspection = Inspection::default();
            let outcome =
                compile_with_rules(&rules, &[Input::module("test.ll", ir.as_bytes())], options, &mut inspection);
            (outcome.map(|compilation| compilation.ptx), inspection.seen.fired)
        });
        assert!(generated == loaded, "generated code and loaded rules disagree, with {options:?}, on:\n{ir}");
        self.fired().extend(generated.1.iter().map(|&rule| place(TABLES, SOURCES, rule)));
        generated.0.is_ok()
    }
}

fn newest(gpu: &str) -> Options {
    let mut options = common::options(gpu, 1);
    options.ptx_version = Some((9, 4));
    options
}

/// The rules of each operation, without the refusals and those that only the writer or the product asks for.
fn rules_by_op(set: &RuleSet) -> BTreeMap<Op, BTreeSet<u32>> {
    let code = set.bytecode();
    let can_fire = |&rule: &u32| !matches!(code.rules[rule as usize].body, Body::Row(_) | Body::Reject(_));
    let rules = |op: Op| {
        let operation = &set.operations[op.index()];
        (op, operation.rules.iter().chain(&operation.folds).copied().filter(can_fire).collect())
    };
    set.all_ops().filter(|op| *op != Op::UNDEF && !WRITER_OPS.contains(op)).map(rules).collect()
}

/// A function that calls the intrinsic, with `ty` for its type variables and `constant` for its immediates.
fn caller(name: &str, op: Op, ty: Ty, space: u32, constant: u32) -> Option<String> {
    let (params, results) = (TABLES.params(op), TABLES.results(op));
    let pointer = |slot: &Slot| match slot.kind {
        SlotKind::Pointer(space) => Some(Ty::pointer(space)),
        SlotKind::Address | SlotKind::Source => Some(Ty::pointer(space)),
        _ => None,
    };
    let types = TABLES.op(op).variables.map(|variable| match variable {
        Variable::Param(n) if pointer(&params[n as usize]).is_some() => Ty::I64,
        Variable::Result(n) if pointer(&results[n as usize]).is_some() => Ty::I64,
        _ => ty,
    });
    let key = Key::new(op, &types);
    let env = Env::of_types(TABLES, &key.types);
    let spell = |slot: &Slot| pointer(slot).unwrap_or_else(|| env.ty(slot.ty)).to_string();
    let operand = |(slot, n): (&Slot, u32)| match slot.kind {
        SlotKind::Immediate => format!("{} {constant}", spell(slot)),
        _ => format!("{} %a{n}", spell(slot)),
    };
    let result = match results {
        [] => "void".into(),
        [only] => spell(only),
        _ => format!("{{{}}}", results.iter().map(spell).collect::<Vec<_>>().join(", ")),
    };
    let formals: Vec<_> = params.iter().zip(0..).map(|(slot, n)| format!("{} %a{n}", spell(slot))).collect();
    let (name, formals) = (name.trim_start_matches("libc.").trim_end_matches(ANY_SIGNATURE), formals.join(", "));
    let arguments = params.iter().zip(0..).map(operand).collect::<Vec<_>>().join(", ");
    let ir = format!(
        "declare {result} @{name}({formals})\ndefine void @f({formals}) {{\ncall {result} @{name}({arguments})\nret void\n}}"
    );
    env.holds(TABLES.op(op).valid).then_some(ir)
}

fn call_each_row(coverage: &Coverage, rules: &BTreeMap<Op, BTreeSet<u32>>, rows: &[(Span, Op)]) {
    let mut gpus = ["sm_100a", "sm_90a", "sm_120a", "sm_107a", "sm_80", "sm_61"].map(newest).to_vec();
    gpus.extend(["sm_61", "sm_35"].map(|gpu| common::options(gpu, 1)));
    // With no passes, a call is lowered even though its result is unused.
    gpus.iter_mut().for_each(|options| options.opt_level = 0);
    let types = [
        Ty::I32,
        Ty::F32,
        Ty::I64,
        Ty::F16,
        Ty::BF16,
        Ty::F64,
        Ty::vector(2, Ty::F16),
        Ty::vector(2, Ty::I32),
        Ty::vector(2, Ty::F32),
    ];
    for &(name, op) in rows {
        let is_done = |coverage: &Coverage| {
            rules[&op].iter().all(|&rule| coverage.fired().contains(&place(TABLES, SOURCES, rule)))
        };
        let choices = || {
            types.iter().flat_map(|&ty| {
                [0, 1, 3]
                    .into_iter()
                    .flat_map(move |space| [0, 1, 2, 4, 16, 32, 128].map(|constant| (ty, space, constant)))
            })
        };
        if is_done(coverage) {
            continue;
        }
        let callers: BTreeSet<_> =
            choices().filter_map(|(ty, space, constant)| caller(TABLES.str(name), op, ty, space, constant)).collect();
        for (ir, options) in gpus.iter().flat_map(|options| callers.iter().map(move |ir| (ir, options))) {
            // A hint is dropped as soon as it is matched, so that it compiles is all that there is to see.
            if !is_done(coverage) && coverage.compile(ir, options) && TABLES.results(op).is_empty() && is_hint(op) {
                coverage.fired().extend(rules[&op].iter().map(|&rule| place(TABLES, SOURCES, rule)));
            }
        }
    }
}

fn is_hint(op: Op) -> bool {
    TABLES.op(op).effect == Effect::Pure
}

#[test]
fn the_extra_cases_give_right_values() {
    let mut options = common::options("sm_100a", 1);
    options.ptx_version = Some((8, 8));
    let ptx = common::ptx_with(include_str!("coverage.ll"), &options);
    for kernel in ["blocks_of_words", "lanes", "bits", "choices", "pairs"] {
        Device::load(&ptx).unwrap().launch(kernel, Grid::linear(1, 1), &[]).unwrap();
    }
}

#[test]
fn every_rule_is_fired_and_does_the_same_when_loaded() {
    let set = compile(SOURCES[0].0.as_ref(), &mut Sources::embedded(SOURCES)).unwrap();
    let rules = rules_by_op(&set);
    // The generated programs reach the operations that have type variables.
    let is_row = |&(_, op): &(Span, Op)| {
        let operation = &set.operations[op.index()];
        operation.role == Role::Intrinsic || operation.variables.is_empty()
    };
    let rows: Vec<_> = TABLES.catalogue.iter().copied().filter(is_row).collect();
    let coverage = Coverage { fired: Mutex::default(), loaded: LoadedRules::bind(set, &INTERFACE).unwrap() };
    let mut loose = common::options("sm_80", 1);
    (loose.fuse_multiply_add, loose.flush_denormals, loose.approximate_sqrt, loose.division) =
        (true, true, true, DivisionPrecision::Approximate);
    let targets = [common::options("sm_52", 0), common::options("sm_60", 1), loose, newest("sm_100a")];
    let cases = families::ALL.iter().flat_map(|(_, family)| family(1)).chain(families::wide_atomics(1));
    let cases: Vec<_> = cases.collect();
    let modules: Vec<_> =
        cases.chunks(64).map(lowerdeck_programs::module).chain([include_str!("coverage.ll").to_owned()]).collect();
    let compile_all = |options: &Options| {
        for ir in &modules {
            assert!(coverage.compile(ir, options) || options.gpu.as_deref() != Some("sm_100a"), "{ir}");
        }
    };
    std::thread::scope(|scope| targets.iter().for_each(|options| _ = scope.spawn(|| compile_all(options))));
    call_each_row(&coverage, &rules, &rows);

    // The library has recipes for what PTX has instructions for. The second target uses those.
    let mut options = lowerdeck_target::Options::default();
    options.exports = Some(vec!["recipes".into()]);
    let second =
        lowerdeck_target::compile(&tiny::Tiny, "coverage.ll", include_bytes!("coverage.ll"), &options).unwrap();
    coverage.fired().extend(second.rules_used.iter().map(|&(file, line)| (tiny::rules::SOURCES[file].0, line)));

    let written: BTreeSet<_> = rules.values().flatten().map(|&rule| place(TABLES, SOURCES, rule)).collect();
    let line = |&(file, line): &Place| {
        let text = SOURCES.iter().find(|source| source.0 == file).unwrap().1.lines().nth(line as usize - 1).unwrap();
        format!("{file}:{line}: {}", text.trim())
    };
    let unfired: Vec<_> = written.difference(&coverage.fired()).map(line).collect();
    assert!(
        unfired.is_empty(),
        "no test fires these {} of {} rules; add a case to tests/coverage.ll:\n{}",
        unfired.len(),
        written.len(),
        unfired.join("\n")
    );
}
