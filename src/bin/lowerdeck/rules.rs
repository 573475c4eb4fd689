//! `lowerdeck rules`: checks, proves and shows the rules that are built in, or those of a folder.

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck::Options;
use lowerdeck::internal::{bind_rules, settings};
use lowerdeck_rule_compiler::rewrites::{self, Rewrite};
use lowerdeck_rule_compiler::{At, RuleSet, Sources, compile, compile_with_meanings, generate};
use lowerdeck_rule_tools::{Prover, Solver, View, place};
use lowerdeck_rules::{SOURCES, Settings, Variant};

use crate::flags::{Command, Flag, Outcome, target};
use crate::own_rules::{self, listed};
use crate::{error, output, print, shown};

const RULES: Command<Arguments> = Command {
    name: "lowerdeck rules",
    introduction: "\
usage: lowerdeck rules check [DIR]     run the checks of `cargo build`, with no Rust build
       lowerdeck rules prove [DIR]     prove the integer rules and rewrites with z3
       lowerdeck rules table [DIR]     print the action for each operation and type
       lowerdeck rules dump  [DIR]     print the Rust that the rules become
       lowerdeck rules explain OPERATION [TYPE...]
                                       follow an operation down to PTX, as in `explain sext_inreg i4`

DIR is a folder of rules, or the first file of any rule set. Without it, the built-in rules are used.
check, prove and dump also take a file of rewrites.
table and explain also take NAME=VALUE: a setting, an attribute or a flag, such as ftz=true, align=2 or space=shared.
",
    groups: &[("prove", PROVE), ("table and explain", SHOW)],
    operand: add_word,
};

const PROVE: &[Flag<Arguments>] = &[
    Flag::text(
        "--only TEXT",
        "just the rules whose FILE:LINE ends with TEXT, or whose file does",
        |arguments, text| {
            arguments.only = text.into();
            Ok(())
        },
    ),
    Flag::bare("--all", "list every rule with its verdict", |arguments| arguments.all = true),
    Flag::path("--solver PROGRAM", "the z3 to run (default: z3)", |arguments, path| arguments.solver = Some(path)),
    Flag::path(
        "--cache FILE",
        "where the solver's answers are kept (default: lowerdeck/proofs in the user's\ncache folder)",
        |arguments, path| arguments.cache = Some(path),
    ),
];

const SHOW: &[Flag<Arguments>] = &[
    Flag::text("-mcpu=sm_N", "the GPU (default: sm_80)", |arguments, gpu| {
        arguments.assign_target(target::set_gpu, gpu)
    }),
    Flag::text("-mattr=+ptxN", "the PTX version (default: the newest)", |arguments, list| {
        arguments.assign_target(target::set_features, list)
    }),
    Flag::path("--rules DIR", "the rules to use", |arguments, path| arguments.rules = Some(path)),
    Flag::bare("--html", "the table as one page, whose cells show their rules", |arguments| arguments.html = true),
];

#[derive(Default)]
struct Arguments {
    words: Vec<String>,
    assignments: Vec<(String, String)>,
    gpu: Option<String>,
    rules: Option<PathBuf>,
    only: String,
    solver: Option<PathBuf>,
    cache: Option<PathBuf>,
    all: bool,
    html: bool,
}

impl Arguments {
    fn assign(&mut self, name: &str, value: impl ToString) {
        self.assignments.push((name.into(), value.to_string()));
    }

    /// Reads one of llc's flags, and assigns the settings that it stands for.
    fn assign_target(&mut self, read: fn(&mut Options, &str) -> Outcome, value: &str) -> Outcome {
        let mut options = Options::default();
        read(&mut options, value)?;
        if let Some((major, minor)) = options.ptx_version.take() {
            self.assign("ptx", format!("{major}{minor}"));
        }
        self.gpu = options.gpu.or(self.gpu.take());
        Ok(())
    }

    fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

fn add_word(arguments: &mut Arguments, word: &OsStr) -> Outcome {
    let word = word.to_str().ok_or_else(|| format!("{} is not UTF-8", word.display()))?;
    match word.split_once('=') {
        Some((name, value)) if !name.contains(std::path::is_separator) => arguments.assign(name, value),
        _ => arguments.words.push(word.into()),
    }
    Ok(())
}

/// Takes the arguments after `rules`.
pub fn run(arguments: &[OsString]) -> Result<(), String> {
    let misuse = |problem: &str| error(RULES.misuse(problem));
    let Some(arguments) = RULES.parse(arguments).map_err(error)? else { return print(&RULES.help()) };
    let (command, folder) = match arguments.words()[..] {
        [] => return print(&RULES.help()),
        ["explain"] => return Err(misuse("name an operation")),
        ["explain", ..] => ("explain", None),
        [command @ ("check" | "prove" | "table" | "dump"), ref folder @ ..] if folder.len() <= 1 => {
            (command, folder.first().map(|&folder| Path::new(folder)))
        }
        _ => return Err(misuse("expected check, prove, table or dump and at most one folder, or explain")),
    };
    let path = folder.or(arguments.rules.as_deref());
    if let ("check" | "prove" | "dump", Some(path)) = (command, path)
        && rewrites::are_in(path)
    {
        return run_on_rewrites(command, path, &arguments);
    }
    let (mut sources, root) = match path {
        None => (Sources::embedded(SOURCES), SOURCES[0].0.into()),
        Some(path) => (Sources::with_library(SOURCES), path.to_owned()),
    };
    let compile = if let "check" | "prove" = command { compile_with_meanings } else { compile };
    let set = compile(&root, &mut sources).map_err(|problems| listed(&problems, &sources))?;
    match command {
        "check" => {
            let count = set.infos.len();
            for warning in &set.warnings {
                let _ = writeln!(std::io::stderr(), "{}\n", shown(warning.as_warning(&sources)));
            }
            // Rules that would replace the built-in ones must also fit the Rust that reads them.
            if sources.files.iter().any(|file| file.path.ends_with(SOURCES[0].0)) {
                bind_rules(set, &sources).map_err(|problems| listed(&problems, &sources))?;
            }
            print(&format!("no faults in {count} rules\n"))
        }
        "prove" => {
            let built_in = if path.is_none() { Some(compile_rewrites(None)?) } else { None };
            prove(&set, Some(&sources), built_in.as_ref(), &arguments)
        }
        "dump" => print(&generate(&set, &sources)),
        _ => print(&show(&set, &sources, path, &arguments).map_err(error)?),
    }
}

/// A file's, or else those that are built in.
fn compile_rewrites(root: Option<&Path>) -> Result<(Vec<Rewrite>, Sources), String> {
    let mut sources = Sources::with_library(lowerdeck_rewrites::SOURCES);
    let all = rewrites::compile(root, &mut sources).map_err(|problems| listed(&problems, &sources))?;
    Ok((all, sources))
}

fn run_on_rewrites(command: &str, root: &Path, arguments: &Arguments) -> Result<(), String> {
    let compiled @ (all, sources) = &compile_rewrites(Some(root))?;
    match command {
        "check" => print(&format!("no faults in {} rewrites\n", all.len())),
        "dump" => print(&rewrites::generate(all, sources)),
        _ => {
            // The operations' meanings come with the built-in rules.
            let mut built_in = Sources::embedded(SOURCES);
            let set = compile_with_meanings(SOURCES[0].0.as_ref(), &mut built_in);
            prove(&set.map_err(|problems| listed(&problems, &built_in))?, None, Some(compiled), arguments)
        }
    }
}

/// The settings that a GPU's name stands for in these rules, which were read from `path`.
fn settings_of(gpu: &str, set: &RuleSet, path: Option<&Path>) -> Result<Vec<(String, String)>, String> {
    let is_for_ptx = set.settings.iter().any(|setting| setting.name == "sm");
    if !is_for_ptx {
        let known = set.processors.iter().map(|processor| &*processor.name);
        let processor = set.processor(gpu).ok_or_else(|| At::default().unknown("processor", gpu, known).message)?;
        let spelled =
            |&(n, value): &(usize, i64)| (set.settings[n].name.clone(), set.spell(value, set.settings[n].kind));
        return Ok(processor.values.iter().map(spelled).collect());
    }
    let mut options = Options::default();
    options.gpu = Some(gpu.into());
    options.rules = path.map(own_rules::load).transpose()?;
    let Settings { sm, variant, .. } = settings(&options).map_err(|problem| problem.message)?;
    let mut assignments = vec![("sm".into(), sm.to_string())];
    if variant != Variant::Portable {
        assignments.push(("variant".into(), format!("{variant:?}").to_lowercase()));
    }
    Ok(assignments)
}

fn show(set: &RuleSet, sources: &Sources, path: Option<&Path>, arguments: &Arguments) -> Result<String, String> {
    let mut view = View::new(set, sources);
    // Another target's rules may have none of these settings.
    for setting in &set.settings {
        match &*setting.name {
            "sm" => view.assign("sm", "80")?,
            "ptx" => view.assign("ptx", &setting.range.end().to_string())?,
            "div_precision" => view.assign("div_precision", "2")?,
            _ => {}
        }
    }
    if let Some(gpu) = &arguments.gpu {
        settings_of(gpu, set, path)?.iter().try_for_each(|(name, value)| view.assign(name, value))?;
    }
    arguments.assignments.iter().try_for_each(|(name, value)| view.assign(name, value))?;
    match arguments.words()[..] {
        ["explain", operation, ref types @ ..] => view.explain(operation, types),
        _ if arguments.html => Ok(view.table_html()),
        _ => Ok(view.table()),
    }
}

/// Proves the set's own rules if it has their `sources`, and any `rewrites`.
fn prove(
    set: &RuleSet,
    sources: Option<&Sources>,
    rewrites: Option<&(Vec<Rewrite>, Sources)>,
    arguments: &Arguments,
) -> Result<(), String> {
    let cache = arguments.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("lowerdeck/proofs")));
    let known = cache.as_ref().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let solver = Solver::new(arguments.solver.as_deref().unwrap_or("z3".as_ref()), &known);
    let prover = Prover { set, tables: set.bytecode(), solver: &solver };
    let is_chosen = |sources: &Sources, at: At| {
        place(sources, at).ends_with(&arguments.only) || sources.files[at.file as usize].name.ends_with(&arguments.only)
    };

    let mut reports = Vec::new();
    if let Some((all, sources)) = rewrites {
        let chosen: Vec<_> = all.iter().filter(|rewrite| is_chosen(sources, rewrite.at)).collect();
        if !chosen.is_empty() {
            let progress = progress(sources, chosen.len());
            reports.push((prover.prove_rewrites(&chosen, &|rewrite, _| progress(rewrite.at)), sources));
        }
    }
    if let Some(sources) = sources {
        let mut chosen = prover.rules();
        chosen.retain(|&rule| is_chosen(sources, set.infos[rule as usize].at));
        if !chosen.is_empty() || arguments.only.is_empty() {
            let progress = progress(sources, chosen.len());
            reports.push((prover.prove(&chosen, &|rule, _| progress(set.infos[rule as usize].at)), sources));
        }
    }
    if reports.is_empty() {
        return Err(error(format!("no rule stands at `{}`", arguments.only)));
    }
    if let Some(path) = &cache {
        let _ = path.parent().map(std::fs::create_dir_all);
        if let Err(cause) = output::write(path, solver.cache().as_bytes()) {
            let _ = writeln!(std::io::stderr(), "lowerdeck: warning: {cause}");
        }
    }
    let mut text = String::new();
    let mut is_sound = true;
    for (report, sources) in reports {
        let report = report.map_err(error)?;
        text += &report.render(sources, arguments.all);
        is_sound &= report.is_sound();
    }
    if is_sound { print(&text) } else { Err(text.trim_end().to_owned()) }
}

/// What to call as each of `all` rules is done. A terminal sees one line that changes, and a log one for each tenth.
fn progress(sources: &Sources, all: usize) -> impl Fn(At) + Sync {
    let finished = AtomicUsize::new(0);
    let is_terminal = std::io::stderr().is_terminal();
    move |at| {
        let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
        if is_terminal {
            let line = if done < all { format!("{done} of {all}: {}", place(sources, at)) } else { String::new() };
            let _ = write!(std::io::stderr(), "\r\x1b[K{line}");
        } else if all > 100 && done.is_multiple_of(all / 10) {
            let _ = writeln!(std::io::stderr(), "{done} of {all}: {}", place(sources, at));
        }
    }
}
