//! `lowerdeck rules`: checks, proves, tests and shows the rules that are built in, or those of a folder.

mod fmt;
mod lsp;
mod prove;
mod test;

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use lowerdeck::internal::{bind_rules, rule_set, settings};
use lowerdeck::{Options, Rules};
use lowerdeck_rule_compiler::rewrites::{self, Rewrite};
use lowerdeck_rule_compiler::{At, RuleSet, Sources, compile, compile_with_meanings, generate};
use lowerdeck_rule_tools::{View, place};
use lowerdeck_rules::{SOURCES, Settings, Variant};

use crate::flags::{Command, Flag, Outcome, target};
use crate::own_rules::listed;
use crate::{error, print, shown};
use prove::prove;

/// A log hears nothing of the progress of up to so many steps.
const LONGEST_SILENT_RUN: usize = 100;

const RULES: Command<Arguments> = Command {
    name: "lowerdeck rules",
    introduction: "\
usage: lowerdeck rules check [DIR]     run the checks of `cargo build`, with no Rust build
       lowerdeck rules prove [DIR]     prove the rules and rewrites with z3
       lowerdeck rules test  [DIR]     assemble each template with ptxas, and run each rule in a simulator
       lowerdeck rules table [DIR]     print the action for each operation and type
       lowerdeck rules dump  [DIR]     print the Rust that the rules become
       lowerdeck rules explain OPERATION [TYPE...]
                                       follow an operation down to PTX, as in `explain sext_inreg i4`
       lowerdeck rules fmt PATH...     lay out files, or all those under a folder; `-` is standard input
       lowerdeck rules lsp             serve an editor on standard input and output

DIR is a folder of rules, or the first file of any rule set. Without it, the built-in rules are used.
check, prove and dump also take a file of rewrites.
table and explain also take NAME=VALUE: a setting, an attribute or a flag, such as ftz=true, align=2 or space=shared.
",
    groups: &[
        ("prove and test", JUDGE),
        ("prove", PROVE),
        ("test", TEST),
        ("table and explain", SHOW),
        ("fmt", FORMAT),
    ],
    operand: add_word,
};

const JUDGE: &[Flag<Arguments>] = &[
    Flag::text(
        "--only TEXT",
        "just the rules whose FILE:LINE ends with TEXT, or whose file does",
        |arguments, text| {
            arguments.only = text.into();
            Ok(())
        },
    ),
    Flag::bare("--all", "list every rule with its verdict", |arguments| arguments.all = true),
    Flag::bare("--built-in", "also the rules that `include nvptx` brings", |arguments| arguments.with_built_in = true),
];

const TEST: &[Flag<Arguments>] =
    &[Flag::path("--ptxas PROGRAM", "the assembler to run (default: ptxas)", |arguments, path| {
        arguments.assembler = Some(path)
    })];

const FORMAT: &[Flag<Arguments>] =
    &[Flag::bare("--check", "change nothing, and fail if a file would change", |arguments| {
        arguments.only_checks = true
    })];

const PROVE: &[Flag<Arguments>] = &[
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
    assembler: Option<PathBuf>,
    all: bool,
    with_built_in: bool,
    only_checks: bool,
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

    /// Whether `prove` and `test` take the rule at this place. Of additions to the built-in rules, they take just those.
    fn chooses(&self, sources: &Sources, at: At) -> bool {
        let file = &sources.files[at.file as usize];
        if !self.only.is_empty() {
            return place(sources, at).ends_with(&self.only) || file.name.ends_with(&self.only);
        }
        let has_built_in = || sources.files.iter().any(|file| file.in_library && file.path.ends_with(SOURCES[0].0));
        !file.in_library || self.with_built_in || !has_built_in()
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
        ["lsp"] => return lsp::run(),
        ["fmt"] => return Err(misuse("name a file or a folder")),
        ["fmt", ref paths @ ..] => return fmt::run(paths, arguments.only_checks),
        [command @ ("check" | "prove" | "test" | "table" | "dump"), ref folder @ ..] if folder.len() <= 1 => {
            (command, folder.first().map(|&folder| Path::new(folder)))
        }
        _ => {
            return Err(misuse(
                "expected check, prove, test, table or dump and at most one folder; or explain, fmt or lsp",
            ));
        }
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
            if is_for_ptx(&set) {
                bind_rules(set, &sources).map_err(|problems| listed(&problems, &sources))?;
            }
            print(&format!("no faults in {count} rules\n"))
        }
        "prove" => {
            let built_in = if path.is_none() { Some(compile_rewrites(None)?) } else { None };
            prove(&set, Some(&sources), built_in.as_ref(), &arguments)
        }
        "test" if path.is_none() => test::run_tests(&set, &sources, &Options::default(), &arguments),
        "test" => {
            let rules = bind_rules(set, &sources).map_err(|problems| listed(&problems, &sources))?;
            let mut options = Options::default();
            options.rules = Some(rules.clone());
            test::run_tests(rule_set(&rules), &sources, &options, &arguments)
        }
        "dump" => print(&generate(&set, &sources)),
        // Only the compiler can tell a GPU that no `processor` line declares.
        _ if is_for_ptx(&set) && arguments.gpu.as_ref().is_some_and(|gpu| set.processor(gpu).is_none()) => {
            let rules = bind_rules(set, &sources).map_err(|problems| listed(&problems, &sources))?;
            print(&show(rule_set(&rules), &sources, Some(&rules), &arguments).map_err(error)?)
        }
        _ => print(&show(&set, &sources, None, &arguments).map_err(error)?),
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

fn is_for_ptx(set: &RuleSet) -> bool {
    set.settings.iter().any(|setting| setting.name == "sm")
}

/// The settings that a GPU's name stands for in these rules.
fn settings_of(gpu: &str, set: &RuleSet, bound: Option<&Rules>) -> Result<Vec<(String, String)>, String> {
    let is_for_ptx = is_for_ptx(set);
    match set.processor(gpu) {
        Some(processor) => {
            let given = processor.values.iter().map(|&(n, value)| (&set.settings[n], value));
            // A GPU states its first PTX version, and the newest is wanted.
            let given = given.filter(|(setting, _)| !is_for_ptx || setting.name != "ptx");
            Ok(given.map(|(setting, value)| (setting.name.clone(), set.spell(value, setting.kind))).collect())
        }
        // The compiler also knows the GPUs that rules list in a table, and names all that there are in its error.
        None if is_for_ptx => {
            let mut options = Options::default();
            options.gpu = Some(gpu.into());
            options.rules = bound.cloned();
            let Settings { sm, variant, .. } = settings(&options).map_err(|problem| problem.message)?;
            let mut assignments = vec![("sm".into(), sm.to_string())];
            if variant != Variant::Portable {
                assignments.push(("variant".into(), format!("{variant:?}").to_lowercase()));
            }
            Ok(assignments)
        }
        None => Err(At::default().unknown("processor", gpu, set.processors.iter().map(|it| &*it.name)).message),
    }
}

/// The rules on a GPU, with the compiler's usual options. `bound` is the same set, as the compiler takes it.
fn usual_view<'v>(
    set: &'v RuleSet,
    sources: &'v Sources,
    gpu: Option<&str>,
    bound: Option<&Rules>,
) -> Result<View<'v>, String> {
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
    if let Some(gpu) = gpu {
        settings_of(gpu, set, bound)?.iter().try_for_each(|(name, value)| view.assign(name, value))?;
    }
    Ok(view)
}

fn show(set: &RuleSet, sources: &Sources, bound: Option<&Rules>, arguments: &Arguments) -> Result<String, String> {
    let mut view = usual_view(set, sources, arguments.gpu.as_deref(), bound)?;
    arguments.assignments.iter().try_for_each(|(name, value)| view.assign(name, value))?;
    match arguments.words()[..] {
        ["explain", operation, ref types @ ..] => view.explain(operation, types),
        _ if arguments.html => Ok(view.table_html()),
        _ => Ok(view.table()),
    }
}

/// Says that so many of `all` steps are done. A terminal sees one line that changes, and a log one for each tenth.
fn progress(verb: &str, done: usize, all: usize, last: impl FnOnce() -> Option<String>) {
    let line = || format!("{verb}: {done} of {all}{}", last().map(|place| format!(", {place}")).unwrap_or_default());
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r\x1b[K{}", if done < all { line() } else { String::new() });
    } else if all > LONGEST_SILENT_RUN && done.is_multiple_of(all / 10) {
        let _ = writeln!(std::io::stderr(), "{}", line());
    }
}
