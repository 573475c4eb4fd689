//! A whole module: what is compiled, by which thread, and in what order it is printed.

mod assemble;
mod constructors;
mod schedule;
mod variables;
mod version;
mod zeros;

use std::sync::OnceLock;

use lowerdeck_ir::{Error, Result};
use lowerdeck_opt::Context;
use lowerdeck_read::{Input, Module, ReadOptions};

use crate::function::weak;
use crate::internal::Inspection;
use crate::target::Gpu;
use crate::unit::{Names, Unit};
use crate::{Compilation, DivisionPrecision, Options, Triple};

pub fn compile(gpu: &Gpu, inputs: &[Input], options: &Options, inspection: &mut Inspection) -> Result<Compilation> {
    let (mut data_layout, narrowable) = (gpu.target.data_layout().to_string(), gpu.narrowable_spaces());
    if options.short_pointers {
        narrowable.iter().for_each(|space| data_layout += &format!("-p{space}:32:32"));
    }
    let module = Module::read(inputs, &ReadOptions { data_layout: &data_layout, narrowable: &narrowable })?;
    if options.triple == Triple::Checked {
        check_triples(&module)?;
    }

    let gpu = &gpu.at_version(version::starting(gpu, &module));

    let query_functions = gpu.target.query_functions().to_string();
    let query_functions: Vec<_> = query_functions.split(' ').collect();
    let answers = answers(gpu, &module, options);
    let passes = Context {
        module: &module,
        tables: gpu.tables(),
        memory: gpu.memory(),
        query_functions: &query_functions,
        answers: &answers,
        least_table_cases: gpu.target.least_table_cases() as usize,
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
        largest_parameter_alignment: gpu.target.largest_parameter_alignment() as u64,
        assembly_versions: OnceLock::new(),
        system_calls: gpu.target.system_calls().to_string(),
    };
    let mut work = schedule::run(&unit)?;
    zeros::clear_in_kernels(&unit, &mut work);
    let printed = work.functions.iter().map(|function| &*function.printed).collect();
    let fired = version::fired_rules(gpu, &work.functions);
    let (compilation, version) = assemble::assemble(&unit, work, version::needed_by(gpu, &fired))?;
    version::check(gpu, &fired, version)?;
    inspection.printed = printed;
    inspection.fired = fired.into_iter().map(|(rule, _)| rule).collect();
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
    let architecture = (gpu.target.architecture_query().to_string(), gpu.target.architecture_answer());
    let flush = (gpu.target.flush_query().to_string(), flag.max(gpu.target.settings.ftz.into()));
    let exact_sqrt = (gpu.target.exact_sqrt_query().to_string(), (!options.approximate_sqrt).into());
    let is_exact = matches!(options.division, DivisionPrecision::Exact | DivisionPrecision::AlwaysExact);
    let exact_division = (gpu.target.exact_division_query().to_string(), is_exact.into());
    [architecture, flush, exact_sqrt, exact_division].into_iter().chain(options.reflect.iter().cloned()).collect()
}
