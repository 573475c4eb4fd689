//! Joins the module's text. PTX wants each name declared before it is used.

use std::collections::BTreeSet;

use lowerdeck_ir::{Definition, GlobalId, Linkage, Result};

use super::{Contents, variables};
use crate::function::{Job, Subject};
use crate::lines::Numbering;
use crate::text::append_ascii;
use crate::unit::Unit;
use crate::{directives, dwarf};

pub struct Assembled {
    pub ptx: String,
    pub undefined_functions: Vec<String>,
    /// The PTX version that the whole module needs.
    pub version: i64,
}

/// `version` is the PTX version that the instructions need.
pub fn assemble(unit: &Unit, contents: Contents, mut version: i64) -> Result<Assembled> {
    let mut out = Vec::new();
    let undefined_functions = declare_functions(unit, &contents, &mut out, &mut version)?;
    for (line, source) in &unit.module.assembly {
        version = version.max(unit.assembly_version(line.as_bytes(), *source)?);
        append_ascii(line, &mut out);
        out.push(b'\n');
    }
    version = version.max(variables::write_all(unit, &contents.is_needed, &mut out)?);
    version = contents
        .functions
        .iter()
        .fold(version.max(unit.gpu.version()), |version, function| version.max(function.version));

    let length: usize = contents
        .functions
        .iter()
        .map(|function| function.head.len() + function.body.len() + 4 * function.references.len())
        .sum();
    out.reserve_exact(length + 4096);
    // The version is known only now. Moving the declarations saves a second buffer, which large initialisers would fill.
    out.splice(..0, header(unit, version));
    let mut numbering = Numbering::default();
    let mut plans = Vec::new();
    for function in contents.functions {
        out.extend_from_slice(&function.head);
        numbering.append(unit, &function.body, &function.references, &mut out)?;
        plans.extend(function.plan.map(|plan| *plan));
    }
    for &alias in &contents.aliases {
        put!(&mut out, ".alias ", unit.names.of(alias), ", ", unit.names.of(unit.resolve(alias)), ";\n");
    }
    let mut sections = Vec::new();
    if unit.options.dwarf {
        dwarf::write(unit, &plans, &contents.is_needed, &mut numbering, &mut sections)?;
    }
    numbering.write_tables(unit, &mut out);
    out.extend_from_slice(&sections);
    let ptx = String::from_utf8(out).expect("names are escaped, and all other text of the input is made ASCII");
    Ok(Assembled { ptx, undefined_functions, version })
}

fn header(unit: &Unit, version: i64) -> Vec<u8> {
    let has_samplers = unit.module.triples.iter().any(|(triple, _)| triple.ends_with("nvcl"));
    let mut out = Vec::new();
    directives::module_header(
        &unit.gpu.at_version(version).target.settings,
        has_samplers,
        unit.options.dwarf,
        &mut out,
    );
    out
}

/// Declares each function that is named before it is defined. Gives the names of those that never are.
fn declare_functions(unit: &Unit, contents: &Contents, out: &mut Vec<u8>, version: &mut i64) -> Result<Vec<String>> {
    let globals = &unit.module.globals;
    let is_imported = |id: GlobalId| {
        !globals[id as usize].is_defined() || globals[id as usize].linkage == Linkage::AvailableExternally
    };
    let mut early: BTreeSet<_> = contents.aliases.iter().map(|&alias| Job::Function(alias)).collect();
    for (global, _) in globals.iter().zip(&contents.is_needed).filter(|(_, is_needed)| **is_needed) {
        if let Definition::Variable(variable) = &global.definition {
            let relocations = variable.initializer.iter().flat_map(|image| &image.relocations);
            early.extend(relocations.map(|relocation| Job::Function(unit.resolve(relocation.address.global))));
        }
    }
    for function in &contents.functions {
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
