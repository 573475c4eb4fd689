//! Joins the module's text. PTX wants each name declared before it is used.

use std::collections::BTreeSet;

use lowerdeck_ir::{Definition, GlobalId, Linkage, Result};
use lowerdeck_rules::input;

use super::schedule::Work;
use super::{constructors, variables};
use crate::Compilation;
use crate::function::{Job, Subject, append_ascii};
use crate::unit::Unit;
use crate::unit::lines::Numbering;

/// `version` is the PTX version that the instructions need. Also gives the one that the whole module needs.
pub fn assemble(unit: &Unit, work: Work, mut version: i64) -> Result<(Compilation, i64)> {
    let mut out = Vec::new();
    let undefined_functions = declare_functions(unit, &work, &mut out, &mut version)?;
    for (line, source) in &unit.module.assembly {
        version = version.max(unit.assembly_version(line.as_bytes(), *source)?);
        append_ascii(line, &mut out);
        out.push(b'\n');
    }
    version = version.max(variables::write_all(unit, &work.is_needed, &mut out)?);
    version =
        work.functions.iter().fold(version.max(unit.gpu.version()), |version, function| version.max(function.version));

    let length: usize = work
        .functions
        .iter()
        .map(|function| function.head.len() + function.body.len() + 4 * function.references.len())
        .sum();
    out.reserve_exact(length + 4096);
    // The version is known only now. Moving the declarations saves a second buffer, which large initialisers would fill.
    out.splice(..0, header(unit, version));
    let mut numbering = Numbering::default();
    for function in work.functions {
        out.extend_from_slice(&function.head);
        numbering.append(unit, &function.body, &function.references, &mut out)?;
    }
    for &alias in &work.aliases {
        out.extend_from_slice(
            &unit
                .gpu
                .target
                .alias(input::Alias { name: unit.names.of(alias), target: unit.names.of(unit.resolve(alias)) }),
        );
        out.push(b'\n');
    }
    constructors::write(unit, &work.constructors, &mut out);
    numbering.write_tables(unit, &mut out);
    let ptx = String::from_utf8(out).expect("names are escaped, and all other text of the input is made ASCII");
    Ok((Compilation { ptx, undefined_functions }, version))
}

fn header(unit: &Unit, version: i64) -> Vec<u8> {
    let has_samplers = unit.module.triples.iter().any(|(triple, _)| triple.ends_with("nvcl"));
    let producer = concat!("lowerdeck ", env!("CARGO_PKG_VERSION"));
    let target = unit.gpu.at_version(version).target;
    let mut out = Vec::new();
    out.extend_from_slice(&target.module_header(input::ModuleHeader { has_samplers, producer: producer.as_bytes() }));
    out.push(b'\n');
    out
}

/// Declares each function that is named before it is defined. Gives the names of those that never are.
fn declare_functions(unit: &Unit, work: &Work, out: &mut Vec<u8>, version: &mut i64) -> Result<Vec<String>> {
    let globals = &unit.module.globals;
    let is_imported = |id: GlobalId| {
        !globals[id as usize].is_defined() || globals[id as usize].linkage == Linkage::AvailableExternally
    };
    let mut early: BTreeSet<_> = work.aliases.iter().map(|&alias| Job::Function(alias)).collect();
    early.extend(
        work.constructors
            .iter()
            .map(|entry| Job::Function(entry.function))
            .filter(|job| matches!(*job, Job::Function(id) if is_imported(id))),
    );
    for (global, _) in globals.iter().zip(&work.is_needed).filter(|(_, is_needed)| **is_needed) {
        if let Definition::Variable(variable) = &global.definition {
            let relocations = variable.initializer.iter().flat_map(|image| &image.relocations);
            early.extend(relocations.map(|relocation| Job::Function(unit.resolve(relocation.address.global))));
        }
    }
    for function in &work.functions {
        let named = function
            .uses
            .iter()
            .map(|&id| Job::Function(id))
            .chain(function.routines.iter().map(|&op| Job::Routine(op)));
        early.extend(named.filter(|&job| job > function.job || matches!(job, Job::Function(id) if is_imported(id))));
    }
    let mut undefined = Vec::new();
    for job in early
        .into_iter()
        .filter(|&job| !matches!(job, Job::Function(id) if unit.module.header(unit.resolve(id)).is_none()))
    {
        *version = Subject::new(unit, job).write_header(unit, false, out)?.max(*version);
        out.extend_from_slice(b";\n");
        if let Job::Function(id) = job
            && is_imported(id)
        {
            undefined.push(String::from_utf8_lossy(&globals[id as usize].name).into_owned());
        }
    }
    Ok(undefined)
}
