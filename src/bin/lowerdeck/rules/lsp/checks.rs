//! Runs the build's checks on the texts that the editor holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lowerdeck::Rules;
use lowerdeck::internal::{bind_rules, rule_set};
use lowerdeck_rule_compiler::{At, Problem, RuleSet, Sources, compile, compile_with_meanings, rewrites, syntax_tree};
use lowerdeck_rules::SOURCES;
use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Range};

use super::files::{Files, LIBRARY, Project};
use super::positions;
use crate::rules::is_for_ptx;

pub type Diagnostics = BTreeMap<PathBuf, Vec<Fault>>;

pub struct Fault {
    range: Range,
    severity: DiagnosticSeverity,
    message: String,
    notes: Vec<(PathBuf, Range, String)>,
}

/// All that a check needs, so that it can run on a thread of its own.
pub struct Check {
    project: Project,
    edited: PathBuf,
    built_in: PathBuf,
    /// By their names in the rule compiler.
    library: Vec<(String, String)>,
    unsaved: Vec<(PathBuf, String)>,
    /// Meanings take time and the build skips them, so they are checked only while the editor shows some.
    with_meanings: bool,
}

pub struct Checked {
    pub root: PathBuf,
    pub diagnostics: Diagnostics,
    pub compiled: Option<Compiled>,
}

pub struct Compiled {
    set: Set,
    pub sources: Sources,
    /// By the files' numbers.
    pub paths: Vec<PathBuf>,
}

enum Set {
    ForPtx(Rules),
    Other(Box<RuleSet>),
}

impl Compiled {
    pub fn set(&self) -> &RuleSet {
        match &self.set {
            Set::ForPtx(rules) => rule_set(rules),
            Set::Other(set) => set,
        }
    }

    /// The rules as the compiler takes them, if they are for PTX.
    pub fn bound(&self) -> Option<&Rules> {
        if let Set::ForPtx(rules) = &self.set { Some(rules) } else { None }
    }
}

impl Fault {
    pub fn for_editor(self, files: &Files) -> Diagnostic {
        let related = |(path, range, message): (PathBuf, _, _)| DiagnosticRelatedInformation {
            location: Location::new(files.uri(&path), range),
            message,
        };
        let notes = Some(self.notes.into_iter().map(related).collect());
        Diagnostic::new(self.range, Some(self.severity), None, Some("lowerdeck".into()), self.message, notes, None)
    }
}

fn range(text: &str, at: At) -> Range {
    positions::range(text, &(at.start as usize..at.end as usize))
}

/// A fault of syntax stops the build before all else, and takes no time to find.
pub fn of_syntax(files: &mut Files, path: &Path) -> Option<Diagnostics> {
    let file = files.get(path)?;
    let problem = syntax_tree(&file.text).err()?;
    let range = range(&file.text, problem.at?);
    let fault = Fault { range, severity: DiagnosticSeverity::ERROR, message: problem.message, notes: Vec::new() };
    Some(Diagnostics::from([(path.into(), vec![fault])]))
}

impl Check {
    pub fn new(files: &mut Files, project: Project, edited: &Path) -> Check {
        let (mut library, mut unsaved) = (Vec::new(), Vec::new());
        for file in project.files.iter().filter_map(|path| files.get(path)) {
            match file.path.strip_prefix(&project.library) {
                Ok(within) => {
                    let name = format!("{LIBRARY}/{}", within.display()).replace(std::path::MAIN_SEPARATOR, "/");
                    library.push((name, file.text.clone()));
                }
                Err(_) => unsaved.push((file.path.clone(), file.text.clone())),
            }
        }
        let with_meanings =
            files.open_paths().iter().any(|path| files.get(path).is_some_and(|it| it.names.has_meanings));
        Check { project, edited: edited.into(), built_in: files.built_in.clone(), library, unsaved, with_meanings }
    }

    pub fn run(mut self) -> Checked {
        // The first file gives the built-in set its name, and of two with one name the earlier counts.
        let library = self.library.iter().map(|(name, text)| (&**name, &**text));
        let embedded: Vec<_> = SOURCES[..1].iter().copied().chain(library).chain(SOURCES.iter().copied()).collect();
        let mut sources = Sources::with_library(&embedded);
        sources.unsaved = std::mem::take(&mut self.unsaved);
        let root = &self.project.root;
        let mut warnings = Vec::new();
        let outcome = if self.project.has_rewrites {
            let own_root = Some(&**root).filter(|root| !root.starts_with(&self.project.library));
            rewrites::compile(own_root, &mut sources).map(|_| None)
        } else {
            let compile = if self.with_meanings { compile_with_meanings } else { compile };
            compile(root, &mut sources).and_then(|mut set| {
                warnings = std::mem::take(&mut set.warnings);
                match is_for_ptx(&set) {
                    true => bind_rules(set, &sources).map(|rules| Some(Set::ForPtx(rules))),
                    false => Ok(Some(Set::Other(set.into()))),
                }
            })
        };
        let paths = self.paths(&sources);
        let mut diagnostics = Diagnostics::from([(self.edited.clone(), Vec::new())]);
        let errors = outcome.as_ref().err().into_iter().flatten().map(|it| (it, DiagnosticSeverity::ERROR));
        for (problem, severity) in errors.chain(warnings.iter().map(|it| (it, DiagnosticSeverity::WARNING))) {
            let (path, fault) = self.fault(problem, severity, &sources, &paths);
            diagnostics.entry(path).or_default().push(fault);
        }
        let compiled = outcome.ok().flatten().map(|set| Compiled { set, sources, paths });
        Checked { root: self.project.root, diagnostics, compiled }
    }

    fn paths(&self, sources: &Sources) -> Vec<PathBuf> {
        let paths =
            sources.files.iter().map(|source| match source.name.split_once('/').filter(|_| source.in_library) {
                Some((LIBRARY, within)) => self.project.library.join(within),
                Some((_, within)) => self.built_in.join(within),
                None => lowerdeck_rule_compiler::tidy(&source.path),
            });
        paths.collect()
    }

    /// A fault that lies in the built-in rules is the user's doing, and is shown in the user's own file.
    fn fault(
        &self,
        problem: &Problem,
        severity: DiagnosticSeverity,
        sources: &Sources,
        paths: &[PathBuf],
    ) -> (PathBuf, Fault) {
        let place = |at: At| (paths[at.file as usize].clone(), range(&sources.files[at.file as usize].text, at));
        let mut message = problem.message.clone();
        let mut notes = Vec::new();
        for (at, note) in &problem.notes {
            match at.map(place) {
                Some((path, range)) => notes.push((path, range, note.clone())),
                None => message += &format!("\n{note}"),
            }
        }
        let is_own = |path: &Path| !path.starts_with(&self.built_in) || path == self.edited;
        let (path, range) = match problem.at.map(place) {
            Some((path, range)) if is_own(&path) => (path, range),
            elsewhere => {
                let own = notes.iter().find(|note| is_own(&note.0)).map(|note| (note.0.clone(), note.1));
                notes.extend(elsewhere.map(|(path, range)| (path, range, "the fault shows here".into())));
                own.unwrap_or_else(|| (self.edited.clone(), Range::default()))
            }
        };
        (path, Fault { range, severity, message, notes })
    }
}
