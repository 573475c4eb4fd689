//! One function, from the lowered form to its text. The target's hooks see only registers.

use std::cell::RefCell;

use lowerdeck_driver::{Backend, Job};
use lowerdeck_emit::{Writer, failure};
use lowerdeck_ir::{Block, Body, Cfg, GlobalId, Linkage, Module, Op, Origin, Param, Result, Ty, Value};
use lowerdeck_runtime::Rules;
use lowerdeck_runtime::legalize::{self, Host, Legalizer, Offsets, Scratch, Values, Workspace};
use lowerdeck_runtime::tables::{Env, Key, MAX_TYPES, Tables};

use crate::{Builder, Function, Target};

/// What all threads share.
pub struct Unit<'a, 's> {
    pub target: &'a dyn Target,
    /// With types held as the target's settings have it.
    pub rules: Rules<'a>,
    pub module: &'a Module<'s>,
    pub opt_level: u8,
}

#[derive(Default)]
pub struct Buffers {
    workspace: Workspace,
    scratch: Scratch,
    writer: Writer,
}

pub struct Compiled {
    pub function: Function,
    pub fired: Vec<u32>,
    needs: Needs,
}

/// What a function has been found to need.
#[derive(Default)]
struct Needs {
    globals: Vec<GlobalId>,
    routines: Vec<Op>,
    frame_bytes: u64,
    frame_alignment: u64,
}

struct FunctionHost<'h, 'a, 's> {
    unit: &'h Unit<'a, 's>,
    body: &'h Body,
    params: &'h [Param],
    is_variadic: bool,
    /// The allocas of the entry block, which run once. Sorted.
    first_allocas: Vec<Value>,
    needs: RefCell<Needs>,
}

impl Unit<'_, '_> {
    /// Any other byte of the name becomes `.` and two hexadecimal digits, so two names stay apart.
    pub fn symbol(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id as usize];
        let spelled = |&byte: &u8| match byte {
            b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!(".{byte:02X}"),
        };
        let prefix = if global.is_unnamed { ".unnamed." } else { "" };
        self.target.symbol(&format!("{prefix}{}", global.name.iter().map(spelled).collect::<String>()))
    }

    fn routine_symbol(&self, routine: Op) -> String {
        self.target.symbol(&format!(".routine.{}", self.rules.tables.name(routine)))
    }
}

impl Backend for Unit<'_, '_> {
    type Buffers = Buffers;
    type Compiled = Compiled;

    fn tables(&self) -> &Tables<'_> {
        &self.rules.tables
    }

    fn compile(&self, buffers: &mut Buffers, job: Job, body: &mut Body, cfg: &Cfg, _: &[usize]) -> Result<Compiled> {
        let (symbol, global, header) = match job {
            Job::Routine(op) => (self.routine_symbol(op), None, None),
            Job::Function(id) => {
                (self.symbol(id), Some(&self.module.globals[id as usize]), self.module.header(self.module.resolve(id)))
            }
        };
        let function = &body.function;
        let mut first_allocas: Vec<_> =
            function[Block::ENTRY].iter().copied().filter(|&it| function[it].op == Op::ALLOCA).collect();
        first_allocas.sort_unstable();
        let host = FunctionHost {
            unit: self,
            body,
            params: header.map_or(&[], |header| &header.signature.params),
            is_variadic: header.is_some_and(|header| header.signature.is_variadic),
            first_allocas,
            needs: RefCell::new(Needs { frame_alignment: 1, ..Needs::default() }),
        };
        let Buffers { workspace, scratch, writer } = buffers;
        let options =
            legalize::Options { settings: self.target.settings(), folds: self.opt_level > 0, ..Default::default() };
        let origin = Origin { source: global.map_or(0, |global| global.source), location: 0 };
        Legalizer::new(&self.rules, &host, &options, workspace)
            .legalize(function, cfg, origin, scratch)
            .map_err(|failure| failure::explain(self.tables(), failure))?;

        let mut text = Vec::new();
        writer.coalesces = self.opt_level >= 3;
        writer.write(
            self.tables(),
            &workspace.machine,
            self.target.label_prefix(&symbol).as_bytes(),
            &mut (),
            &mut text,
        );
        let needs = host.needs.into_inner();
        let function = Function {
            symbol,
            is_exported: global.is_some_and(|global| global.linkage != Linkage::Internal),
            frame_bytes: needs.frame_bytes.next_multiple_of(needs.frame_alignment),
            frame_alignment: needs.frame_alignment,
            registers: writer.register_counts().collect(),
            body: String::from_utf8_lossy(&text).into_owned(),
        };
        Ok(Compiled { function, fired: workspace.fired.iter().map(|&(rule, _)| rule).collect(), needs })
    }

    fn uses(function: &Compiled) -> (&[GlobalId], &[Op]) {
        (&function.needs.globals, &function.needs.routines)
    }
}

fn registers_of(legalizer: &mut Legalizer, values: &[Value]) -> Values {
    let mut registers = Values::new();
    values.iter().for_each(|&value| legalizer.flatten(value, &mut registers));
    registers
}

/// Has `hook` give the registers for values of these types, and puts the values together.
fn receive(legalizer: &mut Legalizer, types: &[Ty], hook: impl FnOnce(&mut Builder, &[Ty]) -> Vec<Value>) -> Values {
    if types.iter().all(|&ty| legalizer.accepts(ty)) {
        let wanted = legalizer.register_types(types);
        let registers = hook(&mut Builder(legalizer), &wanted);
        if registers.iter().map(|&register| legalizer.ty(register)).eq(wanted) {
            let mut registers = registers.into_iter();
            return types.iter().map(|&ty| legalizer.assemble(ty, &mut registers)).collect();
        }
        legalizer.fail("the target gave values of other types than it was asked for");
    }
    types.iter().map(|&ty| legalizer.undef(ty)).collect()
}

impl FunctionHost<'_, '_, '_> {
    fn symbol(legalizer: &mut Legalizer, name: &str, ty: Ty) -> Value {
        let name = legalizer.text(|out| out.extend(name.bytes()));
        legalizer.symbol(name, ty, Offsets::Never)
    }

    fn call(&self, legalizer: &mut Legalizer, callee: Value, args: &[Value], results: &[Ty]) -> Values {
        let args = registers_of(legalizer, args);
        receive(legalizer, results, |code, results| self.unit.target.call(code, callee, &args, results))
    }

    fn alloca(&self, legalizer: &mut Legalizer, inst: Value, size: Value) -> Values {
        let (ty, access) = (self.body.function[inst].ty, self.body.function[inst].access());
        let Some(size) = legalizer.bits(size).filter(|_| self.first_allocas.binary_search(&inst).is_ok()) else {
            return Values::from_elem(
                legalizer.emit(&Key::new(Op::STACK_ALLOCATE, &[ty]).with_access(access), &[size]),
                1,
            );
        };
        let mut needs = self.needs.borrow_mut();
        let offset = needs.frame_bytes.next_multiple_of(access.align());
        match offset.checked_add(size).filter(|&end| end <= ty.mask() >> 1) {
            Some(end) => needs.frame_bytes = end,
            None => legalizer.fail("this alloca makes the frame larger than half of all memory"),
        }
        needs.frame_alignment = needs.frame_alignment.max(access.align());
        receive(legalizer, &[ty], |code, _| vec![self.unit.target.frame_address(code, offset, ty)])
    }
}

impl Host for FunctionHost<'_, '_, '_> {
    fn parameters(&self, legalizer: &mut Legalizer, source: &lowerdeck_ir::Function) -> Values {
        if self.is_variadic || self.params.iter().any(|param| param.byval.is_some()) {
            legalizer.fail("this target has neither variadic functions nor `byval` parameters");
        }
        let types: Vec<_> = source.params.iter().map(|&param| source[param].ty).collect();
        receive(legalizer, &types, |code, types| self.unit.target.parameters(code, types))
    }

    fn global(&self, legalizer: &mut Legalizer, global: GlobalId, ty: Ty) -> Value {
        self.needs.borrow_mut().globals.push(global);
        if !legalizer.is_legal(ty) {
            legalizer.fail(format!("an address has the type {ty}, which no one register of this target holds"));
            return legalizer.undef(ty);
        }
        Self::symbol(legalizer, &self.unit.symbol(global), ty)
    }

    fn lower(&self, legalizer: &mut Legalizer, source: &lowerdeck_ir::Function, inst: Value, args: &[Value]) -> Values {
        let results = (0..source.result_count(inst)).map(|n| source[inst.result(n)].ty);
        let results: Vec<_> = results.filter(|&ty| ty != Ty::VOID).collect();
        let is_plain_call = || {
            let site = self.body.site(&source[inst]);
            site.fixed.is_none() && self.body.args(site).iter().all(|param| param.byval.is_none())
        };
        match source[inst].op {
            Op::ALLOCA => self.alloca(legalizer, inst, args[0]),
            Op::CALL if is_plain_call() => self.call(legalizer, args[0], &args[1..], &results),
            Op::RETURN => {
                let registers = registers_of(legalizer, args);
                self.unit.target.results(&mut Builder(legalizer), &registers);
                Values::new()
            }
            _ => {
                legalizer.fail("this target has no inline assembly, no variadic calls and no `byval` arguments");
                results.iter().map(|&ty| legalizer.undef(ty)).collect()
            }
        }
    }

    fn call_routine(&self, legalizer: &mut Legalizer, routine: Op, args: &[Value]) -> Values {
        self.needs.borrow_mut().routines.push(routine);
        let tables = self.unit.tables();
        let results = tables.results(routine).iter();
        let results: Vec<_> = results.map(|slot| Env::of_types(tables, &[Ty::VOID; MAX_TYPES]).ty(slot.ty)).collect();
        let address = self.unit.module.types.erase_pointers(Ty::PTR);
        let callee = Self::symbol(legalizer, &self.unit.routine_symbol(routine), address);
        self.call(legalizer, callee, args, &results)
    }
}
