//! A file's cases, and their `RUN` lines.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lowerdeck::Input;
use lowerdeck::internal::compile_with_rules;
use lowerdeck_simulator::{Device, Grid};

use crate::check::{self, Directive};
use crate::flags::llc::COMPILE;

const PART_MARK: &str = ";--- ";
const STEPS: &str = "`fails`, `check PREFIX,...`, `snapshot FILE` or `run NUMBER`";
const OUTPUT_WORDS: usize = 8;

pub struct Case {
    pub name: String,
    path: PathBuf,
    /// The file's head and this case's part, each on the lines where the file has it.
    text: String,
    /// The parts that a `RUN` line can name as further inputs.
    inputs: BTreeMap<PathBuf, String>,
}

/// One `RUN` line.
#[derive(Default)]
struct Run<'t> {
    line: usize,
    flags: Vec<OsString>,
    fails: bool,
    prefixes: Vec<&'t str>,
    snapshot: Option<&'t str>,
    /// The argument with which the kernel is run, if it is.
    argument: Option<u32>,
}

pub fn of_file(path: &Path) -> Vec<Case> {
    let whole = std::fs::read_to_string(path).unwrap();
    let mut head = String::new();
    let mut parts: Vec<(&str, String)> = Vec::new();
    for (number, line) in whole.lines().enumerate() {
        if let Some(name) = line.strip_prefix(PART_MARK) {
            parts.push((name.trim(), "\n".repeat(number)));
        }
        let text = parts.last_mut().map_or(&mut head, |(_, text)| text);
        *text += line;
        text.push('\n');
    }
    let (inputs, parts): (Vec<_>, Vec<_>) = parts.into_iter().partition(|(name, _)| name.ends_with(".ll"));
    let inputs: BTreeMap<_, _> = inputs.into_iter().map(|(name, text)| (name.into(), text)).collect();
    let file = path.strip_prefix(crate::FOLDER).unwrap().display();
    let case = |name, text| Case { name, path: path.to_owned(), text, inputs: inputs.clone() };
    if parts.is_empty() {
        return vec![case(file.to_string(), head)];
    }
    let head_lines = head.lines().count();
    parts.iter().map(|(name, text)| case(format!("{file}:{name}"), format!("{head}{}", &text[head_lines..]))).collect()
}

impl Case {
    pub fn run(&self) -> Result<(), String> {
        let mut runs = Vec::new();
        let mut directives = Vec::new();
        for directive in check::directives(&self.text)? {
            match directive.prefix {
                "RUN" => runs.push(Run::parse(&directive)?),
                _ => directives.push(directive),
            }
        }
        if runs.is_empty() {
            return Err("there is no RUN line".into());
        }
        if let Some(idle) = directives.iter().find(|it| !runs.iter().any(|run| run.prefixes.contains(&it.prefix))) {
            return Err(format!("line {}: no RUN line checks the prefix {}", idle.line, idle.prefix));
        }
        for run in &runs {
            self.perform(run, &directives).map_err(|fault| format!("in the RUN of line {}: {fault}", run.line))?;
        }
        Ok(())
    }

    fn perform(&self, run: &Run, directives: &[Directive]) -> Result<(), String> {
        let output = self.compile(run)?;
        if let Some(file) = run.snapshot {
            crate::snapshot(&self.path.with_file_name(file), &output);
        }
        if let Some(prefix) = run.prefixes.iter().find(|&&prefix| !directives.iter().any(|it| it.prefix == prefix)) {
            return Err(format!("no line has the prefix {prefix}; the output is:\n{output}"));
        }
        let chosen: Vec<_> = directives.iter().filter(|it| run.prefixes.contains(&it.prefix)).collect();
        check::check(&chosen, &output)
    }

    /// Gives what is to be checked: the printed IR if there is any, and otherwise the PTX. An error comes after either.
    fn compile(&self, run: &Run) -> Result<String, String> {
        let mut job = COMPILE.parse(&run.flags)?.ok_or("a RUN line can't ask for help")?;
        job.inspection.verifies = true;
        let name = self.path.file_name().unwrap().to_string_lossy();
        let mut inputs = vec![Input::module(&name, self.text.as_bytes())];
        for (number, path) in job.inputs.iter().chain(&job.libraries).enumerate() {
            let (path, text) = self.inputs.get_key_value(path).ok_or(format!("no part is named {}", path.display()))?;
            let input = if number < job.inputs.len() { Input::module } else { Input::library };
            inputs.push(input(path.to_str().unwrap(), text.as_bytes()));
        }
        if job.annotates {
            job.inspection.rule_files = lowerdeck::internal::rule_files(&job.options);
        }
        let outcome = compile_with_rules(&lowerdeck_rules::RULES, &inputs, &job.options, &mut job.inspection);
        let printed = job.inspection.seen.printed;
        match outcome {
            Ok(compilation) if run.fails => Err(format!("it should fail, but gives:\n{}", compilation.ptx)),
            Ok(compilation) => {
                crate::common::assemble(&compilation.ptx);
                if let Some(argument) = run.argument {
                    return execute(&compilation.ptx, argument)
                        .map_err(|fault| format!("{fault}\n{}", compilation.ptx));
                }
                Ok(if job.inspection.print_after.is_empty() { compilation.ptx } else { printed })
            }
            Err(error) if run.fails => Ok(format!("{printed}{error}\n")),
            Err(error) => Err(format!("{printed}{error}")),
        }
    }
}

/// Runs one thread of `k(ptr out, i32 argument)`, and gives the words that it leaves at `out`.
fn execute(ptx: &str, argument: u32) -> Result<String, Box<dyn std::error::Error>> {
    let mut device = Device::load(ptx)?;
    let bytes = OUTPUT_WORDS * size_of::<u32>();
    let out = device.allocate(&vec![0; bytes]);
    device.launch("k", Grid::linear(1, 1), &[&out.to_le_bytes(), &argument.to_le_bytes()])?;
    let words = device.read(out, bytes)?.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).to_string());
    Ok(format!("out: {} \n", Vec::from_iter(words).join(" ")))
}

impl<'t> Run<'t> {
    fn parse(directive: &Directive<'t>) -> Result<Self, String> {
        let mut steps = directive.text.split('|');
        let flags = steps.next().unwrap_or_default().split_whitespace().map(OsString::from).collect();
        let mut run = Run { line: directive.line, flags, ..Run::default() };
        for step in steps {
            match Vec::from_iter(step.split_whitespace())[..] {
                ["fails"] => run.fails = true,
                ["check", prefixes] => run.prefixes.extend(prefixes.split(',')),
                ["snapshot", file] => run.snapshot = Some(file),
                ["run", argument] if let Ok(argument) = argument.parse() => run.argument = Some(argument),
                _ => return Err(format!("line {}: expected {STEPS}", run.line)),
            }
        }
        if run.prefixes.is_empty() && run.snapshot.is_none() {
            run.prefixes.push("CHECK");
        }
        Ok(run)
    }
}
