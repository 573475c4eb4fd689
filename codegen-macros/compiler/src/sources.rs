//! Finding the files of a rule set.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::problem::{At, Problem};
use crate::syntax::{self, ast::Item};

/// The folder that `include library` stands for.
const LIBRARY: &str = "library";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Source {
    /// As messages show it: relative to the root file's folder, or beginning with `library/`.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    pub in_library: bool,
    line_starts: Vec<u32>,
}

/// The files read so far. [`At::file`] is an index into them.
pub struct Sources {
    pub files: Vec<Source>,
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

    /// Takes the library from a generated `SOURCES`, and all else from disk.
    pub fn with_library(embedded: &[(&str, &str)]) -> Self {
        Sources { root_folder: Some(PathBuf::new()), ..Self::embedded(embedded) }
    }

    /// Takes every file from a generated `SOURCES`, whose first entry is the root.
    pub fn embedded(embedded: &[(&str, &str)]) -> Self {
        let embedded = embedded.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        Sources { files: Vec::new(), embedded, root_folder: None }
    }

    pub(crate) fn load(&mut self, root: &Path) -> Result<Vec<Item>, Vec<Problem>> {
        if let Some(folder) = &mut self.root_folder {
            *folder = root.parent().unwrap_or(Path::new("")).to_owned();
        }
        self.load_from(root.file_name().unwrap_or_default().into(), false)
    }

    /// A file of the library, with all that it includes.
    pub(crate) fn load_from_library(&mut self, name: &str) -> Result<Vec<Item>, Vec<Problem>> {
        self.load_from(Path::new(LIBRARY).join(name), true)
    }

    fn load_from(&mut self, first: PathBuf, in_library: bool) -> Result<Vec<Item>, Vec<Problem>> {
        let mut pending = vec![(first, in_library, None)];
        let (mut items, mut problems) = (Vec::new(), Vec::new());
        while let Some((name, in_library, at)) = pending.pop() {
            let folder = name.parent().unwrap_or(Path::new("")).to_owned();
            match self.read(&name, in_library, at) {
                Ok(read) => {
                    let (includes, others): (Vec<_>, _) =
                        read.into_iter().partition(|item| matches!(item, Item::Include(..)));
                    items.extend::<Vec<_>>(others);
                    for item in includes.into_iter().rev() {
                        pending.push(match item {
                            Item::Include(Some(path), at) => (tidy(&folder.join(path)), in_library, Some(at)),
                            _ => (Path::new(LIBRARY).join("all.rules"), true, None),
                        });
                    }
                }
                Err(problem) => problems.push(*problem),
            }
        }
        if problems.is_empty() { Ok(items) } else { Err(problems) }
    }

    /// A file's items; none if it has been read before.
    fn read(&mut self, relative: &Path, in_library: bool, at: Option<At>) -> crate::problem::Result<Vec<Item>> {
        let name = relative.to_string_lossy().replace('\\', "/");
        if self.files.iter().any(|file| file.name == name && file.in_library == in_library) {
            return Ok(Vec::new());
        }
        let folder =
            if in_library { Some(Path::new(lowerdeck_rule_library::FOLDER)) } else { self.root_folder.as_deref() };
        let within = relative.strip_prefix(LIBRARY).ok().filter(|_| in_library).unwrap_or(relative);
        let path = folder.unwrap_or(Path::new("")).join(within);
        let text = match self.embedded.iter().find(|file| file.0 == name) {
            Some(file) if in_library || folder.is_none() => Ok(file.1.to_owned()),
            _ => read_within_limit(&path),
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

fn read_within_limit(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is longer than {MAX_FILE_BYTES} bytes; split it, and `include` the parts"
        )));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not saved as UTF-8"))
}

/// Without `.` and `..`, so that a file has one name however it is reached.
fn tidy(path: &Path) -> PathBuf {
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
