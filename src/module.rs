//! A whole module, for PTX: what the driver is told of the target, and what becomes of its results.

use lowerdeck_driver::{Backend, Job, Pool, Shared, Worker, exports};
use lowerdeck_ir::{Analyses, Body, Cfg, DebugInfo, Error, Function, GlobalId, Module, Op, Result};
use lowerdeck_opt::{Context, PASSES, PassTime};
use lowerdeck_ptx::module::{Contents, Output, constructors, finish, version};
use lowerdeck_ptx::{Compiled, Gpu, StackUse, Unit, order_blocks};
use lowerdeck_read::{Input, Place, Program, ReadOptions, Wanted};
use lowerdeck_runtime::tables::Tables;

use crate::api::{Compilation, DivisionPrecision, Options, Triple};
use crate::inspection::{Inspection, Observations, StackCause};

struct Ptx<'a, 's> {
    unit: &'a Unit<'a, 's>,
    /// The functions that were added to the module, and have no body in any input.
    added: &'a [constructors::Kernel],
}

impl Backend for Ptx<'_, '_> {
    type Buffers = lowerdeck_ptx::Backend;
    type Compiled = Compiled;

    fn tables(&self) -> &Tables<'_> {
        self.unit.gpu.tables()
    }

    fn compile(
        &self,
        buffers: &mut Self::Buffers,
        job: Job,
        body: &mut Body,
        cfg: &Cfg,
        read_in_place: &[usize],
    ) -> Result<Compiled> {
        buffers.compile(self.unit, job, body, cfg, read_in_place)
    }

    fn uses(function: &Compiled) -> (&[GlobalId], &[Op]) {
        (&function.uses, &function.routines)
    }

    fn least_table_cases(&self) -> usize {
        self.unit.gpu.target.least_table_cases() as usize
    }

    fn order_blocks(&self, function: &mut Function, analyses: &mut Analyses) {
        if self.unit.has_dwarf() {
            order_blocks(function, analyses);
        }
    }

    fn is_plain_alias(&self, alias: GlobalId) -> bool {
        self.unit.is_plain_alias(alias)
    }

    fn build_added(&self, function: GlobalId, body: &mut Body) -> bool {
        self.added.iter().find(|kernel| kernel.id == function).map(|kernel| kernel.build(body)).is_some()
    }
}

pub fn compile(
    gpu: &Gpu,
    inputs: &[Input],
    options: &Options,
    inspection: &Inspection,
    observations: &mut Observations,
) -> Result<Compilation> {
    let (mut data_layout, narrowable) = (gpu.target.data_layout().to_string(), gpu.narrowable_spaces());
    if options.short_pointers {
        narrowable.iter().for_each(|space| data_layout += &format!("-p{space}:32:32"));
    }
    let wanted = Wanted { facts: options.opt_level >= 2, debug_values: false };
    let query_functions = gpu.target.query_functions().to_string();
    let query_functions: Vec<_> = query_functions.split(' ').collect();
    let reading =
        ReadOptions { data_layout: &data_layout, narrowable: &narrowable, wanted, flag_readers: &query_functions };
    let mut module = Program::read(inputs, &reading)?;
    if options.triple == Triple::Checked {
        check_triples(&module)?;
    }

    let unmatched_exports = match &options.exports {
        Some(names) => exports::restrict(module.module_mut(), names),
        None => Vec::new(),
    };

    let wants_variables = options.line_info && (options.debug || options.opt_level == 0);
    let dwarf = wants_variables && !module.full_units()?.is_empty();
    let opt_level = if dwarf { 0 } else { options.opt_level };
    if dwarf {
        module.want(Wanted { facts: false, debug_values: true });
    }

    let added = constructors::add_to(module.module_mut())?;
    let gpu = &gpu.at_version(version::starting(gpu, &module));

    let operations = gpu.tables().for_target(&gpu.target.settings.values());
    let answers = answers(gpu, &module, options);
    let mode_attributes = gpu.target.mode_attributes().to_string();
    let mode_attributes: Vec<_> = mode_attributes.split(' ').collect();
    let print_after: Vec<_> = inspection.print_after.iter().map(String::as_str).collect();
    let passes = Context {
        module: &module,
        operations: &operations,
        memory: gpu.memory(),
        query_functions: &query_functions,
        answers: &answers,
        mode_attributes: &mode_attributes,
        level: opt_level,
        is_linked: inputs.len() > 1,
        relaxes_atomic_updates: options.relaxed_atomicrmw,
        inspection: lowerdeck_opt::Inspection {
            passes: inspection.passes.as_deref(),
            print_after: &print_after,
            verifies: inspection.verifies,
            times_passes: inspection.times_passes,
        },
    };

    let names_target = module.triples.iter().any(|(triple, _)| triple.starts_with("nvptx64"));
    let backend_options = lowerdeck_ptx::Options {
        folds: inspection.folds.unwrap_or(opt_level > 0),
        coalesces: opt_level >= 3,
        line_info: options.line_info,
        dwarf,
        explains_stacks: inspection.explains_stacks,
        passes_variadics_by_address: names_target || options.triple == Triple::Assumed,
        rule_files: &inspection.rule_files,
    };
    let unit = Unit::new(*gpu, &module, &module, backend_options);
    let mut pool = Pool::new(options.threads);
    let backend = Ptx { unit: &unit, added: &added };
    let contents = lowerdeck_driver::run(&Shared { program: &module, passes: &passes, backend: &backend }, &mut pool);
    let contents = contents.map(|lowerdeck_driver::Contents { functions, is_needed, aliases }| Contents {
        functions: functions.into_iter().map(|(_, function)| function).collect(),
        is_needed,
        aliases,
    });
    observe(pool.workers, observations);
    let Output { ptx, undefined_functions, fired, stack_uses } = finish(&unit, contents?)?;
    observations.fired = fired;
    for (kernel, uses) in stack_uses {
        observations.stacks.push((kernel, uses.into_iter().map(|it| stack_cause(inputs, it)).collect()));
    }
    Ok(Compilation { ptx, undefined_functions, unmatched_exports })
}

fn stack_cause(inputs: &[Input], StackUse { cause, source, line, .. }: StackUse) -> StackCause {
    let (file, line) = line.unwrap_or_else(|| {
        let place = Place::find(inputs, source);
        (place.file.to_owned(), place.line)
    });
    StackCause { place: if line == 0 { file } else { format!("{file}:{line}") }, cause }
}

fn observe(workers: Vec<Worker<lowerdeck_ptx::Backend>>, observations: &mut Observations) {
    let mut printed = Vec::new();
    observations.times = PASSES.iter().map(|pass| (pass.name, PassTime::default())).collect();
    for worker in workers {
        printed.extend(worker.printed);
        for ((_, total), own) in observations.times.iter_mut().zip(worker.optimizer.times.0) {
            total.runs += own.runs;
            total.changes += own.changes;
            total.elapsed += own.elapsed;
        }
    }
    printed.sort();
    observations.printed = printed.into_iter().map(|(_, _, text)| text).collect();
}

fn check_triples(module: &Module) -> Result<()> {
    let Some((triple, source)) =
        module.triples.iter().find(|(triple, _)| !triple.is_empty() && !triple.starts_with("nvptx64"))
    else {
        return Ok(());
    };
    let message = match triple.starts_with("nvptx") {
        true => "32-bit `nvptx` is not supported, as CUDA has dropped it; use `nvptx64`".into(),
        false => format!("this module is for `{triple}`; to compile it for a GPU all the same, say -march=nvptx64"),
    };
    Err(Error::new(*source, message))
}

fn answers(gpu: &Gpu, module: &Module, options: &Options) -> Vec<(String, i64)> {
    let flag = module.flags.iter().find(|flag| flag.0 == "nvvm-reflect-ftz").map_or(0, |flag| flag.1 as i64);
    let architecture = (gpu.target.architecture_query().to_string(), gpu.target.architecture_answer());
    let flush = (gpu.target.flush_query().to_string(), flag.max(gpu.target.settings.ftz.into()));
    let exact_sqrt = (gpu.target.exact_sqrt_query().to_string(), (!options.approximate_sqrt).into());
    let is_exact = matches!(options.division, DivisionPrecision::Exact | DivisionPrecision::AlwaysExact);
    let exact_division = (gpu.target.exact_division_query().to_string(), is_exact.into());
    [architecture, flush, exact_sqrt, exact_division].into_iter().chain(options.reflect.iter().cloned()).collect()
}
