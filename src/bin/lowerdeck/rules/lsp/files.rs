//! The files that the editor has open, those around them, and the rule set that each belongs to.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lowerdeck_rule_compiler::tidy;
use lowerdeck_rule_tools::editor::Names;
use lowerdeck_rules::SOURCES;
use lsp_types::Uri;

use super::positions;
use crate::rules::fmt::{is_rule_file, read};

pub const LIBRARY: &str = "library";
/// The root of the built-in rules, and their name in an `include`.
const ROOT: &str = "nvptx.rules";
const BUILT_IN_SET: &str = "nvptx";
/// What includes a file is looked for in its folder, and in those above, up to so many in all.
const FOLDERS_SEARCHED: usize = 4;

pub struct File {
    pub path: PathBuf,
    /// As the rule compiler sees it: with no byte-order mark, and only line feeds.
    pub text: String,
    pub names: Names,
}

/// A rule set.
pub struct Project {
    /// A file, or a folder that stands for all its files.
    pub root: PathBuf,
    pub files: Vec<PathBuf>,
    pub library: PathBuf,
    pub has_rewrites: bool,
}

pub struct Files {
    open: BTreeMap<PathBuf, (Uri, String)>,
    known: BTreeMap<PathBuf, Rc<File>>,
    /// Where the built-in rules are written once an editor wants to show one.
    pub built_in: PathBuf,
}

fn built_in_files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    SOURCES.iter().chain(lowerdeck_rewrites::SOURCES)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn rule_files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| is_rule_file(path) && path.is_file()).collect();
    paths.sort();
    paths
}

impl File {
    pub fn includes(&self) -> impl Iterator<Item = PathBuf> {
        self.names.included_files.iter().map(|(name, _)| self.beside(name))
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        tidy(&folder_of(&self.path).join(name))
    }
}

impl Files {
    pub fn new() -> Files {
        let mut hasher = DefaultHasher::new();
        built_in_files().for_each(|file| file.hash(&mut hasher));
        let cache = dirs::cache_dir().unwrap_or_else(std::env::temp_dir);
        let built_in = cache.join(format!("lowerdeck/rules-{:016x}", hasher.finish()));
        Files { open: BTreeMap::new(), known: BTreeMap::new(), built_in }
    }

    pub fn set_open(&mut self, path: &Path, uri: Uri, text: Option<String>) {
        match text {
            Some(text) => self.open.insert(path.into(), (uri, text)),
            None => self.open.remove(path),
        };
    }

    pub fn open_paths(&self) -> Vec<PathBuf> {
        self.open.keys().cloned().collect()
    }

    /// As the editor has it.
    pub fn open_text(&self, path: &Path) -> Option<&str> {
        self.open.get(path).map(|open| &*open.1)
    }

    pub fn uri(&self, path: &Path) -> Uri {
        if path.starts_with(&self.built_in) && !path.exists() {
            for (name, text) in built_in_files() {
                // If this fails, the editor says that it can't open the file.
                let copy = self.built_in.join(name);
                let _ = std::fs::create_dir_all(folder_of(&copy)).and_then(|()| std::fs::write(&copy, text));
            }
        }
        self.open.get(path).map_or_else(|| positions::uri_of(path), |open| open.0.clone())
    }

    pub fn get(&mut self, path: &Path) -> Option<Rc<File>> {
        let saved = match (self.open_text(path), path.strip_prefix(&self.built_in)) {
            (Some(text), _) => text.to_owned(),
            (_, Ok(name)) => built_in_files().find(|file| name == Path::new(file.0))?.1.to_owned(),
            _ => std::fs::File::open(path).and_then(read).ok()?,
        };
        let text = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        if self.known.get(path).is_none_or(|file| file.text != text) {
            self.known.insert(path.into(), Rc::new(File { path: path.into(), names: Names::new(&text), text }));
        }
        self.known.get(path).cloned()
    }

    fn includer_of(&mut self, path: &Path, below: &[PathBuf]) -> Option<PathBuf> {
        let near = folder_of(path).ancestors().take(FOLDERS_SEARCHED).flat_map(rule_files_in);
        let mut others = near.filter(|other| !below.contains(other));
        others.find(|other| self.get(other).is_some_and(|file| file.includes().any(|included| included == path)))
    }

    /// The build reads the library from its crate, so in a checkout that one counts. Elsewhere the built-in one does.
    fn is_library(&self, folder: &Path) -> bool {
        folder.ends_with(LIBRARY) && (folder.join("Cargo.toml").exists() || folder.starts_with(&self.built_in))
    }

    fn root_of(&mut self, path: &Path) -> PathBuf {
        match path.ancestors().find(|folder| self.is_library(folder)) {
            Some(library) if path.starts_with(library.join("rewrites")) => return library.join("rewrites/all.rules"),
            Some(library) => return library.with_file_name(ROOT),
            None => {}
        }
        let mut chain = vec![path.to_owned()];
        while let Some(includer) = self.includer_of(&chain[chain.len() - 1], &chain) {
            chain.push(includer);
        }
        let top = chain.swap_remove(chain.len() - 1);
        // Additions to the built-in rules are given to `--rules` as a folder.
        let siblings = rule_files_in(folder_of(&top));
        let extends = |sibling: &PathBuf| {
            self.get(sibling).is_some_and(|file| file.names.included_sets.iter().any(|set| set == BUILT_IN_SET))
        };
        let is_folder = siblings.contains(&top) && !folder_of(&top).join(ROOT).exists() && siblings.iter().any(extends);
        let has_rewrites = self.get(&top).is_some_and(|file| file.names.has_rewrites);
        if is_folder && !has_rewrites { folder_of(&top).into() } else { top }
    }

    pub fn project_of(&mut self, path: &Path) -> Project {
        let root = self.root_of(path);
        let own_library =
            root.ancestors().take(FOLDERS_SEARCHED).map(|it| it.join(LIBRARY)).find(|it| self.is_library(it));
        let library = own_library.filter(|it| it.exists()).unwrap_or_else(|| self.built_in.join(LIBRARY));
        let mut pending = if root.is_dir() { rule_files_in(&root) } else { vec![root.clone()] };
        let (mut files, mut has_rewrites) = (Vec::new(), false);
        while let Some(path) = pending.pop() {
            let Some(file) = self.get(&path).filter(|_| !files.contains(&path)) else { continue };
            pending.extend(file.includes());
            pending.extend(file.names.included_sets.iter().map(|set| match &**set {
                LIBRARY => library.join("all.rules"),
                _ => self.built_in.join(ROOT),
            }));
            if file.names.has_rewrites {
                has_rewrites = true;
                pending.push(library.join("rewrites/prelude.rules"));
            }
            files.push(path);
        }
        Project { root, files, library, has_rewrites }
    }
}
