//! A second target, to show that the engine knows nothing of PTX. All of it is `tiny.rules` and this file.

pub mod machine;

use std::io::Write;

use lowerdeck_emit::Writer;
use lowerdeck_ir::{Analyses, Body, Error, Function, GlobalId, Op, Origin, Result, Ty, Value};
use lowerdeck_opt::{Context, Memory, NoCallees, Optimizer};
use lowerdeck_read::{BodyReader, Input, Place, Program, ReadOptions};
use lowerdeck_runtime::legalize::{
    Cause, Failure, Fragment, Host, Legalizer, OperandSlot, Options, Scratch, Values, Workspace,
};

const NO_JUMP_TABLES: usize = 0;

pub mod rules {
    lowerdeck_macros::rules!("../tiny.rules");
}

/// Compiles one function of a module. Its arguments come from `in`, a word at a time, and its result goes to `out`.
pub fn compile(
    ir: &str,
    function: &str,
    folds: bool,
    workspace: &mut Workspace,
) -> std::result::Result<String, String> {
    let inputs = [Input { name: "input", bytes: ir.as_bytes(), is_library: false }];
    lower(&inputs, function, folds, workspace)
        .map_err(|error| format!("line {}: {}", Place::find(&inputs, error.source).line, error.message))
}

fn lower(inputs: &[Input], name: &str, folds: bool, workspace: &mut Workspace) -> Result<String> {
    let module = Program::read(inputs, &ReadOptions { data_layout: "e-p:32:32", ..ReadOptions::default() })?;
    let id = module.globals.iter().position(|global| *global.name == *name.as_bytes() && global.is_defined());
    let id = id.ok_or_else(|| Error::new(0, format!("there is no function `{name}`")))? as u32;
    let context = Context {
        module: &module,
        operations: &rules::RULES.tables,
        memory: Memory::default(),
        query_functions: &[],
        answers: &[],
        mode_attributes: &[],
        level: 2,
        is_linked: false,
        relaxes_atomic_updates: false,
        inspection: Default::default(),
    };
    let mut optimizer = Optimizer::default();
    let mut body = Body::default();
    module.read_body(id, &mut BodyReader::default(), &mut body)?;
    let mut progress = optimizer.prepare(&context, id, &mut body)?;
    optimizer.optimize(&context, &NoCallees, id, &mut body, &mut progress)?;
    optimizer.suit_to_target(&context, &NoCallees, id, &mut body, &mut progress)?;
    let mut analyses = Analyses::default();
    lowerdeck_ir::lower(&mut body.function, &mut analyses, &module.types, context.operations, NO_JUMP_TABLES)?;

    let options = Options { settings: rules::Settings::default().values(), folds, ..Options::default() };
    let legalizer = Legalizer::new(&rules::RULES, &Ports, &options, workspace);
    legalizer
        .legalize(&body.function, analyses.cfg(&body.function), Origin::default(), &mut Scratch::default())
        .map_err(|Failure { source, cause }| match cause {
            Cause::Refused(reason) => Error::new(source, reason),
            other => Error::new(source, format!("this machine can't do that: {other:?}")),
        })?;
    let mut text = Vec::new();
    Writer::default().write(&rules::RULES.tables, &workspace.machine, b"block", &mut (), &mut text);
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The calling convention.
struct Ports;

impl Ports {
    /// One instruction that names all registers of a value.
    fn instruction(
        legalizer: &mut Legalizer,
        mnemonic: &str,
        slots: impl Iterator<Item = OperandSlot>,
    ) -> Vec<Fragment> {
        let mut text = |text: &str| legalizer.text(|out| _ = write!(out, "{text}"));
        let start = Fragment { text: text(mnemonic), then: OperandSlot::Nothing };
        std::iter::once(start).chain(slots.map(|then| Fragment { text: text(" "), then })).collect()
    }

    fn refuse(legalizer: &mut Legalizer, results: impl Iterator<Item = Ty>) -> Values {
        legalizer.fail("this machine has no calls, no stack and no globals");
        results.map(|ty| legalizer.undef(ty)).collect()
    }
}

impl Host for Ports {
    fn parameters(&self, legalizer: &mut Legalizer, source: &Function) -> Values {
        let mut read = |ty: Ty| {
            let (shape, mut registers) = (legalizer.undef(ty), Values::new());
            if !legalizer.accepts(ty) {
                return shape;
            }
            legalizer.flatten(shape, &mut registers);
            let fragments = Self::instruction(legalizer, "in", (0..registers.len() as u16).map(OperandSlot::Result));
            legalizer.assembly(&fragments, &[], &[ty], true)[0]
        };
        source.params.iter().map(|&param| read(source[param].ty)).collect()
    }

    fn global(&self, legalizer: &mut Legalizer, _global: GlobalId, ty: Ty) -> Value {
        Self::refuse(legalizer, [ty].into_iter())[0]
    }

    fn lower(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        if source[inst].op != Op::RETURN {
            return Self::refuse(legalizer, (0..source.result_count(inst)).map(|n| source[inst.result(n)].ty));
        }
        let mut registers = Values::new();
        args.iter().for_each(|&arg| legalizer.flatten(arg, &mut registers));
        let fragments = Self::instruction(legalizer, "out", (0..registers.len() as u16).map(OperandSlot::Register));
        legalizer.assembly(&fragments, &registers, &[], true)
    }

    fn call_routine(&self, _legalizer: &mut Legalizer, _routine: Op, _args: &[Value]) -> Values {
        unreachable!("the library's routines all take floats, which this machine refuses")
    }
}
