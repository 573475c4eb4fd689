//! Writes out all that a module says, in a form that is independent of its input's format.

use std::sync::LazyLock;

use lowerdeck_ir::{
    Body, DebugInfo, Definition, Form, Global, Listing, Op, OperandKind, Operations, Param, Result, Traits, Ty, Types,
    Value, verify,
};
use lowerdeck_read::{BodyReader, Program};
use smallvec::SmallVec;

pub fn module(module: &Program) -> Result<String> {
    let (triples, assembly) = (module.triples.iter().map(|it| &it.0), module.assembly.iter().map(|it| &it.0));
    let mut lines = vec![format!("{:?} {:?} {:?}", Vec::from_iter(triples), Vec::from_iter(assembly), module.flags)];
    let (mut reader, mut body) = (BodyReader::default(), Body::default());
    for (id, global) in (0..).zip(&module.globals) {
        let Global { name, is_unnamed, linkage, space, from_library, annotations, .. } = global;
        lines.push(format!("@{} {:?}", name.escape_ascii(), (is_unnamed, linkage, space, from_library, annotations)));
        lines.push(definition(module, &global.definition)?);
        if matches!(&global.definition, Definition::Function(header) if header.has_body) {
            module.read_body(id, &mut reader, &mut body)?;
            assert_eq!(verify(module, &NoTarget, &body, Form::Read), Ok(()));
            lines.extend(instructions(module, &body)?.iter().map(|line| format!("  {line}")));
            for site in &body.calls {
                let properties = (site.fixed, site.no_inline, site.asm);
                lines.push(format!("call {} {properties:?}", signature(module, &site.result, body.args(site))));
            }
            lines.push(format!("{:?} {:?}", body.asms, body.scope_domains));
        }
    }
    Ok(lines.join("\n"))
}

fn signature(module: &Program, result: &Param, params: &[Param]) -> String {
    let param = |param: &Param| {
        let types = (module.types.display(param.ty), param.byval.map(|ty| module.types.display(ty)));
        format!("{types:?} {:?}", Param { ty: Ty::VOID, byval: None, ..*param })
    };
    [result].into_iter().chain(params).map(param).collect()
}

fn definition(module: &Program, definition: &Definition) -> Result<String> {
    Ok(match definition {
        Definition::Alias(alias) => format!("{:?}", alias.target),
        Definition::Variable(it) => {
            let properties = (it.align, it.is_constant, it.is_thread_local, &it.section);
            format!("{} {properties:?} {:?}", module.types.display(it.ty), it.initializer)
        }
        Definition::Function(it) => {
            let types = signature(module, &it.signature.result, &it.signature.params);
            let properties = (it.signature.is_variadic, it.is_kernel);
            format!(
                "{types} {properties:?} {:?}{}",
                module.attributes[it.attributes as usize],
                place(module, it.debug)?
            )
        }
    })
}

fn place(module: &Program, mut debug: u32) -> Result<String> {
    let mut text = String::new();
    for _ in 0..10 {
        let Some(location) = module.location(debug)? else { break };
        let (file, name) = (module.file(location.file)?, module.subprogram_name(location.subprogram)?);
        text +=
            &format!(" at {}:{}:{} in {}", file.escape_ascii(), location.line, location.column, name.escape_ascii());
        debug = location.inlined_at;
    }
    Ok(text)
}

/// A line for each instruction. A variable's handle is left out, as it is a position in the input.
pub fn instructions(module: &Program, body: &Body) -> Result<Vec<String>> {
    let listing = Listing::new(module, &NoTarget, body);
    let line = |value: Value| {
        let text = listing.instruction(value).to_string();
        let text = text.split(", variable ").next().unwrap_or_default();
        let location = body.location(body.function[value].origin.location);
        Ok(format!("{text}{}", place(module, location.map_or(0, |it| it.node))?))
    };
    body.function.instructions().map(line).collect()
}

/// A reader makes only the IR's own operations, so there are no rules to ask.
struct NoTarget;

impl Operations for NoTarget {
    fn name(&self, op: Op) -> &str {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| Op::NAMES.iter().map(|it| it.to_lowercase()).collect());
        &NAMES[op.index()]
    }

    fn called(&self, _: &[u8]) -> SmallVec<[Op; 2]> {
        SmallVec::new()
    }

    fn traits(&self, op: Op) -> Traits {
        op.traits()
    }

    fn is_lanewise(&self, _: Op) -> bool {
        false
    }

    fn operand(&self, _: Op, _: usize) -> Option<OperandKind> {
        None
    }

    fn result(&self, _: Op, _: usize) -> Option<OperandKind> {
        None
    }

    fn accepts(&self, _: Op, _: &[Ty], _: &[Ty], _: &Types) -> bool {
        true
    }

    fn result_range(&self, _: Op) -> Option<(u64, u64)> {
        None
    }

    fn spaces(&self) -> &[u32] {
        &[0]
    }
}
