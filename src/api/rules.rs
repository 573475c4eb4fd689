//! A user's rules, loaded with no Rust build.

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;

use lowerdeck_ptx::Gpu;
use lowerdeck_rule_compiler::{LoadedRules, Problem, Processor, RuleSet, Sources, compile_opened};
use lowerdeck_rules::{INTERFACE, SOURCES};

use super::{Diagnostic, Location};

/// Rules that take the place of the built-in ones, as `--rules` does. They are checked once, and a clone shares them.
///
/// ```
/// use lowerdeck::{Options, Rules};
///
/// let rules = Rules::new("mine.rules", "include nvptx\nprocessor sm_130 (sm: 130, ptx: 99)")?;
/// let options = Options::with_rules("sm_130", &rules)?;
/// assert!(lowerdeck::compile("", &options)?.contains(".target sm_130"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Rules(Arc<Loaded>);

struct Loaded {
    rules: LoadedRules,
    /// The names of the files, by their numbers.
    files: Vec<String>,
}

/// Why rules can't be loaded. It displays as `lowerdeck rules check` prints it, with every fault and its notes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RulesError {
    /// Each fault. There is at least one.
    pub faults: Vec<Diagnostic>,
    shown: String,
}

impl Rules {
    /// Rules in one text, which messages call by `name`. It can `include nvptx`, but no file.
    ///
    /// # Errors
    ///
    /// Every fault that the checks find.
    pub fn new(name: &str, text: &str) -> Result<Rules, RulesError> {
        let mut unread = Some(text.as_bytes());
        Rules::load(&[name], |_| unread.take().ok_or(io::ErrorKind::NotFound.into()))
    }

    /// The files with these `names`, and all that they include. The library does no I/O, so `open` gives it each file,
    /// as in `|name| File::open(folder.join(name))`.
    ///
    /// # Errors
    ///
    /// Every fault that the checks find, and each file that can't be read.
    pub fn load<R: Read>(names: &[&str], mut open: impl FnMut(&str) -> io::Result<R>) -> Result<Rules, RulesError> {
        let mut sources = Sources::with_library(SOURCES);
        let set = compile_opened(names, &mut |path| Ok(Box::new(open(&path.to_string_lossy())?)), &mut sources);
        set.and_then(|set| Rules::bind(set, &sources)).map_err(|problems| RulesError::new(&problems, &sources))
    }

    /// The names of the GPUs that these rules know, oldest first.
    pub fn gpus(&self) -> Vec<String> {
        Gpu::names(&self.for_legalizer())
    }

    pub(crate) fn bind(set: RuleSet, sources: &Sources) -> Result<Rules, Vec<Problem>> {
        if set.settings.iter().all(|setting| setting.name != "sm") {
            let message =
                "these rules are not for PTX, since they have no setting `sm`; begin them with `include nvptx`";
            return Err(vec![*Problem::new(None, message)]);
        }
        let rules = LoadedRules::bind(set, &INTERFACE)?;
        let misnamed = rules.set().processors.iter().filter_map(|processor| misnamed(rules.set(), processor));
        let problems: Vec<_> = misnamed.collect();
        if !problems.is_empty() {
            return Err(problems);
        }
        Ok(Rules(Arc::new(Loaded { rules, files: sources.files.iter().map(|file| file.name.clone()).collect() })))
    }

    pub(crate) fn for_legalizer(&self) -> lowerdeck_runtime::Rules<'_> {
        self.0.rules.rules()
    }

    pub(crate) fn set(&self) -> &RuleSet {
        self.0.rules.set()
    }

    pub(crate) fn files(&self) -> &[String] {
        &self.0.files
    }
}

/// PTX spells a GPU's name from its number and its variant, so a processor must have that name.
fn misnamed(set: &RuleSet, processor: &Processor) -> Option<Problem> {
    let given = |name: &str| {
        let n = set.settings.iter().position(|setting| setting.name == name)?;
        Some(set.spell(processor.value(n, &set.settings), set.settings[n].kind))
    };
    let suffix = match given("variant").as_deref() {
        Some("family") => "f",
        Some("specific") => "a",
        _ => "",
    };
    let name = format!("sm_{}{suffix}", given("sm")?);
    let fault = if name != processor.name {
        format!("by its `sm` and its `variant`, this GPU is `{name}`")
    } else if processor.values.iter().all(|&(n, _)| set.settings[n].name != "ptx") {
        "say which PTX version is the first to know this GPU, as in `ptx: 90`".into()
    } else {
        let is_option = |&&(n, _): &&(usize, i64)| !["sm", "variant", "ptx"].contains(&&*set.settings[n].name);
        let option = &set.settings[processor.values.iter().find(is_option)?.0].name;
        format!("a GPU has only `sm`, `variant` and `ptx`; make `{option}` a `feature` of those")
    };
    Some(*processor.at.problem(fault))
}

/// Shows the first file's name, not the contents.
impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rules").field(&self.0.files[0]).finish()
    }
}

impl RulesError {
    fn new(problems: &[Problem], sources: &Sources) -> Self {
        let fault = |problem: &Problem| {
            let location = problem.at.map(|at| {
                let file = &sources.files[at.file as usize];
                let (line, text, offset) = file.line_at(at.start);
                let column = text[..offset.min(text.len())].chars().count() as u32 + 1;
                Location { file: file.name.clone(), line, column, text: text.to_owned() }
            });
            Diagnostic { location, ..Diagnostic::new(&problem.message) }
        };
        let shown: Vec<_> = problems.iter().map(|problem| problem.display(sources).to_string()).collect();
        RulesError { faults: problems.iter().map(fault).collect(), shown: shown.join("\n\n") }
    }
}

impl fmt::Display for RulesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl std::error::Error for RulesError {}
