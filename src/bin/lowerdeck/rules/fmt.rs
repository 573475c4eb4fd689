//! `lowerdeck rules fmt`: lays out files in place, or says which are not laid out.

use std::io::Read;
use std::path::{Path, PathBuf};

use lowerdeck_rule_compiler::{MAX_FILE_BYTES, Sources, compile};
use lowerdeck_rule_tools::editor::format;

use crate::own_rules::listed;
use crate::{error, output, print};

/// Stands for standard input, whose text goes to standard output.
const PIPE: &str = "-";

pub fn run(paths: &[&str], only_checks: bool) -> Result<(), String> {
    let mut files = Vec::new();
    for path in paths.iter().map(Path::new) {
        let before = files.len();
        gather(path, &mut files).map_err(|cause| error(format!("can't read {}: {cause}", path.display())))?;
        if files.len() == before {
            return Err(error(format!("{} holds no `.rules` file", path.display())));
        }
    }
    let faults: Vec<_> = files.iter().filter_map(|file| lay_out(file, only_checks).err()).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}

pub fn is_rule_file(path: &Path) -> bool {
    !is_hidden(path) && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// A file as it is, or a folder's files at any depth. Links to folders are not followed.
fn gather(path: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let mut entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    entries.sort();
    for entry in entries {
        if if entry.is_dir() { !is_hidden(&entry) && !entry.is_symlink() } else { is_rule_file(&entry) } {
            gather(&entry, files)?;
        }
    }
    Ok(())
}

pub fn read(source: impl Read) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is longer than {MAX_FILE_BYTES} bytes")));
    }
    String::from_utf8(bytes).map_err(|_| std::io::Error::other("it is not saved as UTF-8"))
}

fn lay_out(path: &Path, only_checks: bool) -> Result<(), String> {
    let is_piped = path == PIPE;
    let text = if is_piped { read(std::io::stdin()) } else { std::fs::File::open(path).and_then(read) };
    let text = text.map_err(|cause| error(format!("can't read {}: {cause}", path.display())))?;
    let formatted = format(&text).map_err(|problem| match problem.at {
        Some(_) => syntax_error(path, &text),
        None => error(format!("{}: {}", path.display(), problem.message)),
    })?;
    if only_checks && formatted != text {
        let same = text.split('\n').zip(formatted.split('\n')).take_while(|(old, new)| old == new).count();
        let line = (same + 1).min(text.lines().count());
        Err(format!("{}:{line}: not laid out as `lowerdeck rules fmt` would", path.display()))
    } else if is_piped && !only_checks {
        print(&formatted)
    } else if formatted != text {
        output::write(path, formatted.as_bytes()).map_err(error)
    } else {
        Ok(())
    }
}

/// As the build reports it, under the path that the user gave.
fn syntax_error(path: &Path, text: &str) -> String {
    const NAME: &str = "input";
    let mut sources = Sources::embedded(&[(NAME, text)]);
    let problems = compile(NAME.as_ref(), &mut sources).err().unwrap_or_default();
    sources.files[0].name = path.display().to_string();
    listed(&problems, &sources)
}
