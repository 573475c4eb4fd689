//! A whole module: what is compiled, by which thread, and in what order it is printed.

mod assemble;
mod constructors;

mod schedule;
mod variables;
mod zeros;

use std::sync::OnceLock;

use lowerdeck_opt::Context;
use lowerdeck_read::{Input, Module, ReadOptions};
use lowerdeck_rules::{setting, table};

use lowerdeck_ir::{Error, Result};

use crate::function::weak;
use crate::internal::Inspection;
use crate::target::Gpu;
use crate::unit::{Names, Unit};
use crate::{Compilation, DivisionPrecision, Options, Triple};

pub fn compile(gpu: &Gpu, inputs: &[Input], options: &Options, inspection: &mut Inspection) -> Result<Compilation> {
    let (mut data_layout, narrowable) = (gpu.string(table::DATA_LAYOUT), gpu.narrowable_spaces());
    if options.short_pointers {
        narrowable.iter().for_each(|space| data_layout += &format!("-p{space}:32:32"));
    }
    let module = Module::read(inputs, &ReadOptions { data_layout: &data_layout, narrowable: &narrowable })?;
    if options.triple == Triple::Checked {
        check_triples(&module)?;
    }

    let query_functions = gpu.string(table::QUERY_FUNCTIONS);
    let query_functions: Vec<_> = query_functions.split(' ').collect();
    let answers = answers(gpu, &module, options);
    let passes = Context {
        module: &module,
        tables: gpu.target.tables,
        memory: gpu.memory(),
        query_functions: &query_functions,
        answers: &answers,
        least_table_cases: gpu.number(table::LEAST_TABLE_CASES) as usize,
        optimize: options.opt_level > 0,
        inline: inputs.len() > 1,
    };

    let names_target = module.triples.iter().any(|(triple, _)| triple.starts_with("nvptx64"));
    let passes_variadics_by_address = names_target || options.triple == Triple::Assumed;
    let unit = Unit {
        gpu: *gpu,
        module: &module,
        passes,
        names: Names::new(gpu, &module),
        options,
        inspection,
        passes_variadics_by_address,
        has_weak_variables: module.globals.iter().any(weak::is_weak_variable),
        largest_parameter_alignment: gpu.number(table::LARGEST_PARAMETER_ALIGNMENT) as u64,
        constraint_types: [const { OnceLock::new() }; _],
        assembly_versions: OnceLock::new(),
        system_calls: gpu.string(table::SYSTEM_CALLS),
    };
    let mut work = schedule::run(&unit)?;
    zeros::clear_in_kernels(&unit, &mut work);
    let (printed, fired) =
        (work.functions.iter().map(|function| &*function.printed).collect(), std::mem::take(&mut work.fired));
    let version = fired.iter().map(|&rule| gpu.version_for(rule)).max().unwrap_or(0);
    let (compilation, version) = assemble::assemble(&unit, work, version)?;
    // One instruction may have raised the version past the last that knows another's spelling.
    let raised = gpu.with(setting::PTX, version);
    if version > gpu.version() && !fired.iter().all(|&rule| raised.target.allows(rule) || !gpu.target.allows(rule)) {
        return compile(&raised, inputs, options, inspection);
    }
    (inspection.printed, inspection.fired) = (printed, fired);
    Ok(compilation)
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
    let architecture = (gpu.string(table::ARCHITECTURE_QUERY), gpu.number(table::ARCHITECTURE_ANSWER));
    let flush = (gpu.string(table::FLUSH_QUERY), flag.max(gpu.target.settings[setting::FTZ]));
    let exact_sqrt = (gpu.string(table::EXACT_SQRT_QUERY), (!options.approximate_sqrt).into());
    let is_exact = matches!(options.division, DivisionPrecision::Exact | DivisionPrecision::AlwaysExact);
    let exact_division = (gpu.string(table::EXACT_DIVISION_QUERY), is_exact.into());
    [architecture, flush, exact_sqrt, exact_division].into_iter().chain(options.reflect.iter().cloned()).collect()
}
