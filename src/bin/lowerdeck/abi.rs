//! `lowerdeck abi`: prints how the functions of a C or OpenCL C file are passed their arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lowerdeck::abi::{Error, Function, Language, ParseOptions, Passing, Signature, Target, Type, Types, Unit};
use lowerdeck_ir::notice::{Excerpt, Label, Notice};
use serde_json::{Value, json};

use crate::flags::{Command, Flag, one_of};
use crate::{error, input, shown};

const ABI: Command<Arguments> = Command {
    name: "lowerdeck abi",
    introduction: "\
usage: lowerdeck abi --target amdgpu|nvptx [FLAGS] FILE

Reads C (.c, .h, .i) or OpenCL C (.cl) declarations, and prints each function as LLVM IR.
FILE may be the output of `clang -E`, and `-` is standard input.
",
    groups: &[("Flags", FLAGS)],
    operand: |arguments, file| match arguments.file.replace(file.into()) {
        None => Ok(()),
        Some(_) => Err("name only one file".into()),
    },
};

const FLAGS: &[Flag<Arguments>] = &[
    Flag::text("--target amdgpu|nvptx", "whose convention to follow", |arguments, name| {
        arguments.target = Some(one_of(name, &[("amdgpu", Target::Amdgpu), ("nvptx", Target::Nvptx)])?);
        Ok(())
    }),
    Flag::bare("--explain", "print a table of each value's class, the reason and the registers left", |arguments| {
        arguments.format = arguments.format.max(Format::Explain);
    }),
    Flag::bare("--json", "print the same, and the layout of each record, as JSON", |arguments| {
        arguments.format = Format::Json;
    }),
    Flag::bare("--all", "keep the functions of included files too", |arguments| arguments.all = true),
    Flag::text(
        "--language c|opencl",
        "where the name doesn't tell; standard input is C by default",
        |arguments, name| {
            arguments.language = Some(one_of(name, &[("c", Language::C), ("opencl", Language::OpenCl)])?);
            Ok(())
        },
    ),
];

#[derive(Default)]
struct Arguments {
    target: Option<Target>,
    language: Option<Language>,
    format: Format,
    all: bool,
    file: Option<PathBuf>,
}

/// Each says more than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    #[default]
    Ir,
    Explain,
    Json,
}

/// Takes the arguments after `abi`. Returns the text for standard output, or the text of an error.
pub fn run(arguments: &[OsString]) -> Result<String, String> {
    let misuse = |problem: &str| error(ABI.misuse(problem));
    let Some(arguments) = ABI.parse(arguments).map_err(error)? else { return Ok(ABI.help()) };
    let target = arguments.target.ok_or_else(|| misuse("choose `--target amdgpu` or `--target nvptx`"))?;
    let file = arguments.file.as_deref().ok_or_else(|| misuse("name a file, or `-` for standard input"))?;
    let language = arguments.language.or(language_of(file));
    let language = language.ok_or_else(|| misuse("the file's name doesn't tell its language: pass `--language`"))?;
    let mut options = ParseOptions::new(target, language);
    options.keep_included = arguments.all;

    let contents = input::read_all(&[file]).map_err(error)?;
    let source = String::from_utf8_lossy(&contents[0]);
    report(&source, options, arguments.format).map_err(|fault| render(&fault, &input::name(file), &source))
}

fn language_of(file: &Path) -> Option<Language> {
    match file.extension().map(|extension| extension.to_str()) {
        Some(Some("cl")) => Some(Language::OpenCl),
        Some(Some("c" | "h" | "i")) | None => Some(Language::C),
        _ => None,
    }
}

fn render(fault: &Error, name: &str, source: &str) -> String {
    let excerpt = fault.position.map(|position| Excerpt {
        line: position.line,
        column: position.column,
        width: 1,
        text: source.trim_start_matches('\u{feff}').lines().nth(position.line - 1).unwrap_or(""),
    });
    shown(Notice { source: name, excerpt, label: Label::Error, message: &fault.message })
}

fn report(source: &str, options: ParseOptions, format: Format) -> Result<String, Error> {
    let Unit { types, signatures, left_out, .. } = lowerdeck::abi::parse(source, options)?;
    let functions = signatures.iter().map(|signature| types.classify(signature)).collect::<Result<Vec<_>, _>>()?;
    let pairs = signatures.iter().zip(&functions);
    let note = match left_out {
        0 => String::new(),
        count => format!("\n; Functions of included files left out: {count}. Pass --all to keep them.\n"),
    };
    Ok(match format {
        Format::Ir => types.module(&functions)? + &note,
        Format::Explain => pairs.map(explain).collect::<Vec<_>>().join("\n") + &note,
        Format::Json => {
            let records = types.records_passed_by(&functions)?.into_iter().map(|record| record_json(&types, record));
            let records = records.collect::<Result<Vec<_>, _>>()?;
            let functions = pairs.map(|pair| function_json(&types, pair)).collect::<Result<Vec<_>, _>>()?;
            format!("{:#}\n", json!({ "functions": functions, "records": records, "left_out": left_out }))
        }
    })
}

fn explain((signature, function): (&Signature, &Function)) -> String {
    let row = |name: String, value: &Passing| {
        let left = value.registers_left.map_or("-".to_owned(), |left| left.to_string());
        let llvm = value.llvm_parameters().collect::<Vec<_>>().join(", ");
        [name, value.class.to_string(), value.rule.name.to_owned(), left, llvm]
    };
    let mut rows = vec![["value", "class", "reason", "registers left", "LLVM"].map(str::to_owned)];
    rows.extend(function.result.iter().map(|result| row("(result)".to_owned(), result)));
    for (index, (parameter, argument)) in signature.parameters.iter().zip(&function.arguments).enumerate() {
        rows.push(row(parameter.name.clone().unwrap_or_else(|| format!("#{}", index + 1)), argument));
    }
    let widths = [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut text = function.declaration() + "\n";
    for row in rows.iter().filter(|_| rows.len() > 1) {
        let padded =
            row.iter().zip(widths).map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.chars().count())));
        text += format!("{}  {}", padded.collect::<String>(), row[4]).trim_end();
        text.push('\n');
    }
    text
}

fn function_json(types: &Types, (signature, function): (&Signature, &Function)) -> Result<Value, Error> {
    let names = signature.parameters.iter().map(|parameter| parameter.name.as_deref());
    let arguments = names.zip(&function.arguments).map(|(name, argument)| value_json(types, name, argument));
    Ok(json!({
        "name": function.name,
        "kernel": signature.kernel,
        "variadic": function.variadic,
        "declaration": function.declaration(),
        "result": function.result.as_ref().map(|result| value_json(types, None, result)).transpose()?,
        "arguments": arguments.collect::<Result<Vec<_>, _>>()?,
    }))
}

fn value_json(types: &Types, name: Option<&str>, value: &Passing) -> Result<Value, Error> {
    let layout = types.layout(value.ty)?;
    Ok(json!({
        "name": name,
        "type": types.llvm_type(value.ty)?,
        "size": layout.size,
        "align": layout.align,
        "class": value.class.to_string(),
        "reason": value.rule.name,
        "rule": format!("{}:{}", value.rule.file, value.rule.line),
        "registers_left": value.registers_left,
        "llvm_types": value.llvm_types,
        "llvm_attributes": value.llvm_attributes,
    }))
}

fn record_json(types: &Types, record: Type) -> Result<Value, Error> {
    let layout = types.layout(record)?;
    let fields = layout.fields.iter().map(|field| {
        let ty = types.llvm_type(field.ty)?;
        Ok(json!({ "name": field.name, "type": ty, "offset": field.offset, "bit": field.bit, "width": field.width }))
    });
    let fields = fields.collect::<Result<Vec<_>, Error>>()?;
    Ok(json!({ "type": types.llvm_type(record)?, "size": layout.size, "align": layout.align, "fields": fields }))
}
