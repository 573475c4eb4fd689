//! Finding the files of a rule set.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::problem::{At, Problem};
use crate::syntax;
use crate::syntax::ast::{Ident, Included, Item};

/// The folder that `include library` stands for.
const LIBRARY: &str = "library";
pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// Opens a file of the user's.
pub type Opener<'o> = dyn FnMut(&Path) -> io::Result<Box<dyn Read + 'o>> + 'o;

pub struct Source {
    /// As messages show it: relative to the root file's folder, or beginning with `library/` or `nvptx/`.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    /// It is not the user's own: `include library` or `include nvptx` has brought it.
    pub in_library: bool,
    line_starts: Vec<u32>,
}

/// The files read so far. [`At::file`] is an index into them.
pub struct Sources {
    pub files: Vec<Source>,
    /// An editor's texts, which stand for the files at these paths.
    pub unsaved: Vec<(PathBuf, String)>,
    embedded: Vec<(String, String)>,
    root_folder: Option<PathBuf>,
}

impl Source {
    /// The number and the text of the line that holds a byte, and the byte's offset in it.
    pub fn line_at(&self, offset: u32) -> (u32, &str, usize) {
        let number = self.line_starts.partition_point(|&start| start <= offset);
        let start = self.line_starts[number - 1] as usize;
        (number as u32, self.text[start..].lines().next().unwrap_or(""), offset as usize - start)
    }
}

impl Sources {
    /// Reads the library from its crate's folder, which is there whenever the macro runs.
    pub fn on_disk() -> Self {
        Self::with_library(&[])
    }

    /// Takes the library and the built-in rules from a generated `SOURCES`, and all else from disk.
    pub fn with_library(embedded: &[(&str, &str)]) -> Self {
        Sources { root_folder: Some(PathBuf::new()), ..Self::embedded(embedded) }
    }

    /// Takes every file from a generated `SOURCES`, whose first entry is the root.
    pub fn embedded(embedded: &[(&str, &str)]) -> Self {
        let embedded = embedded.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        Sources { files: Vec::new(), unsaved: Vec::new(), embedded, root_folder: None }
    }

    pub(crate) fn load(&mut self, root: &Path) -> Result<Vec<Item>, Vec<Problem>> {
        let mut first = vec![PathBuf::from(root.file_name().unwrap_or_default())];
        if self.root_folder.is_some() {
            let mut folder = root.parent().unwrap_or(Path::new(""));
            if root.is_dir() {
                first = self.first_files(root).map_err(|error| {
                    vec![*Problem::new(None, format!("can't read rules from {}: {error}", root.display()))]
                })?;
                folder = root;
            }
            self.root_folder = Some(folder.to_owned());
        }
        self.load_from(first, false, &mut open_on_disk)
    }

    pub(crate) fn load_opened(&mut self, names: &[&str], open: &mut Opener) -> Result<Vec<Item>, Vec<Problem>> {
        self.load_from(names.iter().map(|name| tidy(name.as_ref())).collect(), false, open)
    }

    /// A file of the library, with all that it includes.
    pub(crate) fn load_from_library(&mut self, name: &str) -> Result<Vec<Item>, Vec<Problem>> {
        self.load_from(vec![Path::new(LIBRARY).join(name)], true, &mut open_on_disk)
    }

    /// The files that a folder stands for.
    fn first_files(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let name = PathBuf::from(entry?.file_name());
            // Editors keep their locks and backups in hidden files.
            let is_hidden = name.as_os_str().as_encoded_bytes().starts_with(b".");
            if !is_hidden && name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules")) {
                names.push(name);
            }
        }
        names.sort();
        match self.embedded.first().map(|root| PathBuf::from(&root.0)) {
            Some(root) if names.contains(&root) => Ok(vec![root]),
            _ if names.is_empty() => Err(io::Error::other("it holds no `.rules` file")),
            _ => Ok(names),
        }
    }

    fn load_from(
        &mut self,
        first: Vec<PathBuf>,
        in_library: bool,
        open: &mut Opener,
    ) -> Result<Vec<Item>, Vec<Problem>> {
        let mut pending: Vec<_> = first.into_iter().rev().map(|name| (name, in_library, None)).collect();
        let (mut items, mut problems) = (Vec::new(), Vec::new());
        while let Some((name, in_library, at)) = pending.pop() {
            let folder = name.parent().unwrap_or(Path::new(""));
            let read = self.read(&name, in_library, at, open).unwrap_or_else(|problem| {
                problems.push(*problem);
                Vec::new()
            });
            let earlier = pending.len();
            for item in read {
                match item {
                    Item::Include(Included::File(path), at) => {
                        pending.push((tidy(&folder.join(path)), in_library, Some(at)));
                    }
                    Item::Include(Included::BuiltIn(name), _) => match self.built_in_root(&name) {
                        Ok(root) => pending.push((root, true, None)),
                        Err(problem) => problems.push(*problem),
                    },
                    other => items.push(other),
                }
            }
            pending[earlier..].reverse();
        }
        if problems.is_empty() { Ok(items) } else { Err(problems) }
    }

    /// The name of the rule set that the program was built with, as in `include nvptx`.
    fn built_in_name(&self) -> Option<&str> {
        self.embedded.first()?.0.strip_suffix(".rules")
    }

    fn built_in_root(&self, name: &Ident) -> crate::problem::Result<PathBuf> {
        match &*name.text {
            LIBRARY => Ok(Path::new(LIBRARY).join("all.rules")),
            set if Some(set) == self.built_in_name() => Ok(Path::new(set).join(&self.embedded[0].0)),
            other => {
                let problem =
                    name.at.unknown("built-in rule set", other, self.built_in_name().into_iter().chain([LIBRARY]));
                Err(problem.note(None, "the name of a file stands in quotes"))
            }
        }
    }

    /// A file's items; none if it has been read before.
    fn read(
        &mut self,
        relative: &Path,
        in_library: bool,
        at: Option<At>,
        open: &mut Opener,
    ) -> crate::problem::Result<Vec<Item>> {
        let name = relative.to_string_lossy().replace('\\', "/");
        if self.files.iter().any(|file| file.name == name && file.in_library == in_library) {
            return Ok(Vec::new());
        }
        let path = match relative.strip_prefix(LIBRARY) {
            Ok(within) if in_library => Path::new(lowerdeck_rule_library::FOLDER).join(within),
            _ if in_library => relative.to_owned(),
            _ => self.root_folder.as_deref().unwrap_or(Path::new("")).join(relative),
        };
        let within_set = self.built_in_name().and_then(|set| name.strip_prefix(set)?.strip_prefix('/'));
        let embedded_name = within_set.filter(|_| in_library).unwrap_or(&name);
        let text = match self.embedded.iter().find(|file| file.0 == embedded_name) {
            Some(file) if in_library || self.root_folder.is_none() => Ok(file.1.to_owned()),
            _ if let Some(file) = self.unsaved.iter().find(|file| file.0 == tidy(&path)) => Ok(file.1.clone()),
            _ => open(&path).and_then(read_within_limit),
        };
        let text = text.map_err(|error| {
            let shown = if at.is_some() { name.clone() } else { path.display().to_string() };
            Problem::new(at, format!("can't read {shown}: {error}"))
        })?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        self.files.push(Source { name, path, text, in_library, line_starts });
        syntax::parse(&self.files[self.files.len() - 1].text, self.files.len() as u16 - 1)
    }
}

fn open_on_disk(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(Box::new(File::open(path)?))
}

fn read_within_limit(file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is longer than {MAX_FILE_BYTES} bytes; split it, and `include` the parts"
        )));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not saved as UTF-8"))
}

/// Without `.` and `..`, so that a file has one name however it is reached.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
