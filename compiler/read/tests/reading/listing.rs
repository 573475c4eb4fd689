//! Writes out all that a module says, in a form that is independent of its input's format.

use lowerdeck_ir::{Body, DebugInfo, Definition, Function, Global, Op, Param, Result, Ty, Value};
use lowerdeck_read::{BodyReader, Program};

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
            instructions(module, &body, &mut lines)?;
            for site in &body.calls {
                let properties = (site.fixed, site.no_inline, site.asm);
                lines.push(format!("call {} {properties:?}", signature(module, &site.result, body.args(site))));
            }
            lines.push(format!("{:?}", body.asms));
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

fn instructions(module: &Program, body: &Body, lines: &mut Vec<String>) -> Result<()> {
    let function = &body.function;
    let placed: Vec<_> = function.blocks().flat_map(|block| function[block].clone()).collect();
    for (number, &value) in placed.iter().enumerate() {
        let inst = &function[value];
        let mut words = vec![format!("%{number} = {} {}", Op::NAMES[inst.op.index()].to_lowercase(), inst.ty)];
        words.extend(inst.flags.iter_names().map(|(name, _)| name.to_lowercase()));
        words.extend(function.args(value).iter().map(|&arg| operand(module, function, &placed, arg)));
        if inst.op == Op::PHI || inst.op.is_terminator() {
            words.extend(function.blocks_of(value).iter().map(|block| format!("b{}", block.0)));
        } else if inst.imm != 0 {
            words.push(format!("#{:x}", inst.imm));
        }
        lines.push(format!(
            "  {}{}",
            words.join(" "),
            place(module, body.location(inst.origin.location).map_or(0, |it| it.node))?
        ));
    }
    Ok(())
}

fn operand(module: &Program, function: &Function, placed: &[Value], value: Value) -> String {
    let (inst, inner) = (&function[value], |value| operand(module, function, placed, value));
    match inst.op {
        Op::CONSTANT if inst.ty.is_int() => inst.ty.signed(inst.imm).to_string(),
        Op::CONSTANT => format!("{:#x}", inst.imm),
        Op::WIDE_CONSTANT => format!("{:x?}", function.wide(value)),
        Op::VECTOR_CONSTANT => {
            format!("<{}>", Vec::from_iter(function.args(value).iter().copied().map(inner)).join(" "))
        }
        Op::UNDEF => "undef".into(),
        Op::GLOBAL => format!("@{}", module.globals[inst.imm as usize].name.escape_ascii()),
        Op::PARAM => format!("p{}", inst.imm),
        Op::RESULT => format!("{}.{}", inner(function.producer(value)), inst.imm),
        _ => format!("%{}", placed.iter().position(|&it| it == value).expect("an operand stands in some block")),
    }
}
