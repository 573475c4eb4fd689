//! `lowerdeck rules`: checks, proves and shows the rules that are built in, or those of a folder.

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck::Options;
use lowerdeck::internal::settings;
use lowerdeck_rule_compiler::{LoadedRules, Problem, RuleSet, Sources, compile, compile_with_meanings, generate};
use lowerdeck_rule_tools::{Prover, Solver, View, place};
use lowerdeck_rules::{INTERFACE, SOURCES, Settings, Variant};

use crate::flags::{Command, Flag, Outcome, target};
use crate::{error, output, print, shown};

const RULES: Command<Arguments> = Command {
    name: "lowerdeck rules",
    introduction: "\
usage: lowerdeck rules check [DIR]     run the checks of `cargo build`, with no Rust build
       lowerdeck rules prove [DIR]     prove the integer rules with z3
       lowerdeck rules table [DIR]     print the action for each operation and type
       lowerdeck rules dump  [DIR]     print the Rust that the rules become
       lowerdeck rules explain OPERATION [TYPE...]
                                       follow an operation down to PTX, as in `explain sext_inreg i4`

DIR is a folder that holds nvptx.rules, or the first file of any rule set. Without it, the built-in rules are used.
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
        if options.gpu.is_some() {
            let Settings { sm, variant, .. } = settings(&options).map_err(|problem| problem.message)?;
            self.assign("sm", sm);
            match variant {
                Variant::Portable => {}
                Variant::Family => self.assign("variant", "family"),
                Variant::Specific => self.assign("variant", "specific"),
            }
        }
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
    let (mut sources, root) = match folder.or(arguments.rules.as_deref()) {
        None => (Sources::embedded(SOURCES), SOURCES[0].0.into()),
        Some(path) if path.is_dir() => (Sources::with_library(SOURCES), path.join(SOURCES[0].0)),
        Some(path) => (Sources::with_library(SOURCES), path.to_owned()),
    };
    let compile = if let "check" | "prove" = command { compile_with_meanings } else { compile };
    let outcome = compile(&root, &mut sources);
    let listed = |problems: Vec<Problem>| {
        problems.iter().map(|problem| shown(problem.display(&sources))).collect::<Vec<_>>().join("\n\n")
    };
    let set = outcome.map_err(listed)?;
    match command {
        "check" => {
            let count = set.infos.len();
            // Rules that would replace the built-in ones must also fit the Rust that reads them.
            if root.ends_with(SOURCES[0].0) {
                LoadedRules::bind(set, &INTERFACE).map_err(listed)?;
            }
            print(&format!("no faults in {count} rules\n"))
        }
        "prove" => prove(&set, &sources, &arguments),
        "dump" => print(&generate(&set, &sources)),
        _ => print(&show(&set, &sources, &arguments).map_err(error)?),
    }
}

fn show(set: &RuleSet, sources: &Sources, arguments: &Arguments) -> Result<String, String> {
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
    arguments.assignments.iter().try_for_each(|(name, value)| view.assign(name, value))?;
    match arguments.words()[..] {
        ["explain", operation, ref types @ ..] => view.explain(operation, types),
        _ if arguments.html => Ok(view.table_html()),
        _ => Ok(view.table()),
    }
}

fn prove(set: &RuleSet, sources: &Sources, arguments: &Arguments) -> Result<(), String> {
    let cache = arguments.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("lowerdeck/proofs")));
    let known = cache.as_ref().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let solver = Solver::new(arguments.solver.as_deref().unwrap_or("z3".as_ref()), &known);
    let prover = Prover { set, tables: set.bytecode(), solver: &solver };
    let place = |rule: u32| place(sources, set.infos[rule as usize].at);
    let file = |rule: u32| &sources.files[set.infos[rule as usize].at.file as usize].name;
    let mut rules = prover.rules();
    rules.retain(|&rule| place(rule).ends_with(&arguments.only) || file(rule).ends_with(&arguments.only));
    if rules.is_empty() && !arguments.only.is_empty() {
        return Err(error(format!("no rule stands at `{}`", arguments.only)));
    }

    // A terminal sees one line that changes, and a log one line for each tenth.
    let (done, is_terminal) = (AtomicUsize::new(0), std::io::stderr().is_terminal());
    let report = prover.prove(&rules, &|rule, _| {
        let (done, all) = (done.fetch_add(1, Ordering::Relaxed) + 1, rules.len());
        if is_terminal {
            let line = if done < all { format!("{done} of {all}: {}", place(rule)) } else { String::new() };
            let _ = write!(std::io::stderr(), "\r\x1b[K{line}");
        } else if all > 100 && done % (all / 10) == 0 {
            let _ = writeln!(std::io::stderr(), "{done} of {all}: {}", place(rule));
        }
    });
    if let Some(path) = &cache {
        let _ = path.parent().map(std::fs::create_dir_all);
        if let Err(cause) = output::write(path, solver.cache().as_bytes()) {
            let _ = writeln!(std::io::stderr(), "lowerdeck: warning: {cause}");
        }
    }
    let report = report.map_err(error)?;
    let text = report.render(sources, arguments.all);
    if report.is_sound() { print(&text) } else { Err(text.trim_end().to_owned()) }
}
