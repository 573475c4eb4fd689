//! A whole module: what the driver is told of a target, and the joining of its texts.

use std::collections::BTreeSet;

use lowerdeck_driver::{Pool, Shared, exports};
use lowerdeck_ir::notice::{Excerpt, Label, Notice};
use lowerdeck_ir::{Definition, Linkage, Relocation, refuse};
use lowerdeck_opt::{Context, Memory};
use lowerdeck_read::{Input, Place, Program, ReadOptions, Wanted};

use crate::function::Unit;
use crate::{Address, Compilation, Error, Options, Target, Variable};

/// Compiles one module, of text or bitcode, which messages call by `name`. It does no I/O.
///
/// # Errors
///
/// The first fault in the input, or the first thing in it that the target can't do. No target has inline assembly,
/// variadic functions, `byval` parameters, thread-local variables or constructors.
pub fn compile(target: &dyn Target, name: &str, ir: &[u8], options: &Options) -> Result<Compilation, Error> {
    let inputs = [Input { name, bytes: ir, is_library: false }];
    compile_module(target, &inputs, options).map_err(|error| {
        let Place { file, line, column, text } = Place::find(&inputs, error.source);
        let excerpt =
            (line > 0).then(|| Excerpt { line: line as usize, column: column as usize, width: 1, text: &text });
        let shown = Notice { source: file, excerpt, label: Label::Error, message: &error.message }.to_string();
        Error { message: error.message.to_string(), line, column, shown }
    })
}

fn compile_module(target: &dyn Target, inputs: &[Input], options: &Options) -> lowerdeck_ir::Result<Compilation> {
    let wanted = Wanted { facts: options.opt_level >= 2, ..Wanted::default() };
    let mut module =
        Program::read(inputs, &ReadOptions { data_layout: target.data_layout(), wanted, ..ReadOptions::default() })?;
    if let Some(&(_, source)) = module.assembly.first() {
        refuse!(source, "this target has no `module asm`");
    }
    if let Some(list) =
        module.globals.iter().find(|it| matches!(&*it.name, b"llvm.global_ctors" | b"llvm.global_dtors"))
    {
        refuse!(list.source, "this target has no constructors and no destructors");
    }
    if let Some(names) = &options.exports {
        exports::restrict(module.module_mut(), names);
    }

    let rules = target.rules().for_target(&target.settings());
    let passes = Context {
        module: &module,
        operations: &rules.tables,
        memory: Memory::default(),
        query_functions: &[],
        answers: &[],
        mode_attributes: &[],
        level: options.opt_level,
        is_linked: false,
        relaxes_atomic_updates: false,
        inspection: Default::default(),
    };
    let unit = Unit { target, rules, module: &module, opt_level: options.opt_level };
    let shared = Shared { program: &module, passes: &passes, backend: &unit };
    let contents = lowerdeck_driver::run(&shared, &mut Pool::new(options.threads))?;

    let mut assembly = String::new();
    for (global, id) in module.globals.iter().zip(0..).filter(|&(_, id)| contents.is_needed[id as usize]) {
        let Definition::Variable(variable) = &global.definition else { continue };
        if variable.is_thread_local {
            refuse!(global.source, "this target has no thread-local variables");
        }
        let Some(initializer) =
            variable.initializer.as_ref().filter(|_| global.linkage != Linkage::AvailableExternally)
        else {
            continue;
        };
        let address = |&Relocation { offset, size, address }: &Relocation| Address {
            offset,
            size,
            symbol: unit.symbol(module.resolve(address.global)),
            addend: address.addend,
        };
        let variable = Variable {
            symbol: unit.symbol(id),
            is_exported: global.linkage != Linkage::Internal,
            is_constant: variable.is_constant,
            space: global.space,
            size: module.types.size(variable.ty),
            alignment: variable.alignment(&module.types),
            bytes: &initializer.bytes,
            addresses: initializer.relocations.iter().map(address).collect(),
        };
        target.write_variable(&variable, &mut assembly);
    }
    let mut rules_used = BTreeSet::new();
    for (_, compiled) in &contents.functions {
        target.write_function(&compiled.function, &mut assembly);
        let lines = compiled.fired.iter().map(|&rule| rules.tables.lines[rule as usize]);
        rules_used.extend(lines.map(|place| (place.file.into(), place.line)));
    }
    Ok(Compilation { assembly, rules_used: rules_used.into_iter().collect() })
}
