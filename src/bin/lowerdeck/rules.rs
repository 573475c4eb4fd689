//! `lowerdeck rules`: checks, proves and shows the rules that are built in, or those of a folder.

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck_rule_compiler::{LoadedRules, Problem, RuleSet, Sources, compile, compile_with_meanings, generate};
use lowerdeck_rule_tools::{Prover, Solver, View, place};
use lowerdeck_rules::{INTERFACE, SOURCES};

use crate::{error, output, print, shown};

const USAGE: &str = "\
usage: lowerdeck rules check [DIR]     run the checks of `cargo build`, with no Rust build
       lowerdeck rules prove [DIR]     prove the integer rules with z3
       lowerdeck rules table [DIR]     print the action for each operation and type
       lowerdeck rules dump  [DIR]     print the Rust that the rules become
       lowerdeck rules explain OPERATION [TYPE...] [--rules DIR]
                                       follow an operation down to PTX, as in `explain sext_inreg i4`

DIR is a folder that holds nvptx.rules, or the first file of any rule set. Without it, the built-in rules are used.

prove:
  --only TEXT        just the rules whose FILE:LINE ends with TEXT, or whose file does
  --all              list every rule with its verdict
  --solver PROGRAM   the z3 to run (default: z3)
  --cache FILE       where the solver's answers are kept (default: lowerdeck/proofs in the user's cache folder)

table and explain:
  -mcpu=sm_N         the GPU (default: sm_80)
  -mattr=+ptxN       the PTX version (default: the newest)
  NAME=VALUE         a setting, an attribute or a flag, such as ftz=true, align=2 or space=shared
  --html             the table as one page, whose cells show their rules
";

#[derive(Default)]
struct Arguments<'a> {
    words: Vec<&'a str>,
    assignments: Vec<(&'a str, &'a str)>,
    rules: Option<&'a str>,
    only: &'a str,
    solver: Option<&'a str>,
    cache: Option<&'a str>,
    all: bool,
    html: bool,
    help: bool,
}

/// Takes the arguments after `rules`.
pub fn run(words: &[OsString]) -> Result<(), String> {
    let misuse = |problem: &str| error(format!("{problem}; see `lowerdeck rules --help`"));
    let arguments = read_arguments(words).map_err(|problem| misuse(&problem))?;
    let (command, folder) = match arguments.words[..] {
        _ if arguments.help => return print(USAGE),
        [] => return print(USAGE),
        ["explain"] => return Err(misuse("name an operation")),
        ["explain", ..] => ("explain", arguments.rules),
        [command @ ("check" | "prove" | "table" | "dump"), ref folder @ ..] if folder.len() <= 1 => {
            (command, folder.first().copied().or(arguments.rules))
        }
        _ => return Err(misuse("expected check, prove, table or dump and at most one folder, or explain")),
    };
    let (mut sources, root) = match folder.map(Path::new) {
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

fn read_arguments(words: &[OsString]) -> Result<Arguments<'_>, String> {
    let words = words.iter().map(|word| word.to_str().ok_or_else(|| format!("{} is not UTF-8", word.display())));
    let (mut arguments, mut words) = (Arguments::default(), words.collect::<Result<Vec<_>, _>>()?.into_iter());
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.or_else(|| words.next()).ok_or_else(|| format!("`{name}` needs a value"));
        match (name.strip_prefix('-').map(|name| name.trim_start_matches('-')), attached) {
            (None, Some(value)) if !name.contains(std::path::is_separator) => arguments.assignments.push((name, value)),
            (None, _) => arguments.words.push(word),
            (Some("mcpu"), _) => {
                let gpu = value()?;
                lowerdeck::Options::new(gpu).map_err(|problem| problem.message)?;
                let variant = [('a', "specific"), ('f', "family")].into_iter().find(|it| gpu.ends_with(it.0));
                arguments.assignments.push(("sm", gpu.trim_matches(|c: char| !c.is_ascii_digit())));
                arguments.assignments.extend(variant.map(|(_, variant)| ("variant", variant)));
            }
            (Some("mattr"), _) => {
                arguments.assignments.push(("ptx", value()?.strip_prefix("+ptx").ok_or("expected `-mattr=+ptxN`")?));
            }
            (Some("rules"), _) => arguments.rules = Some(value()?),
            (Some("only"), _) => arguments.only = value()?,
            (Some("solver"), _) => arguments.solver = Some(value()?),
            (Some("cache"), _) => arguments.cache = Some(value()?),
            (Some("all"), None) => arguments.all = true,
            (Some("html"), None) => arguments.html = true,
            (Some("help" | "h"), None) => arguments.help = true,
            _ => return Err(format!("unknown option `{word}`")),
        }
    }
    Ok(arguments)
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
    match arguments.words[..] {
        ["explain", operation, ref types @ ..] => view.explain(operation, types),
        _ if arguments.html => Ok(view.table_html()),
        _ => Ok(view.table()),
    }
}

fn prove(set: &RuleSet, sources: &Sources, arguments: &Arguments) -> Result<(), String> {
    let cache = arguments.cache.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("lowerdeck/proofs")));
    let known = cache.as_ref().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let solver = Solver::new(arguments.solver.unwrap_or("z3").as_ref(), &known);
    let prover = Prover { set, tables: set.bytecode(), solver: &solver };
    let place = |rule: u32| place(sources, set.infos[rule as usize].at);
    let file = |rule: u32| &sources.files[set.infos[rule as usize].at.file as usize].name;
    let mut rules = prover.rules();
    rules.retain(|&rule| place(rule).ends_with(arguments.only) || file(rule).ends_with(arguments.only));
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
