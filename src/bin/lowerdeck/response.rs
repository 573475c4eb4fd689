//! `@FILE`, which stands for the arguments in that file.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;

use crate::input;

/// The arguments in a file are not expanded in turn.
pub fn expand(arguments: &[OsString]) -> Result<Cow<'_, [OsString]>, String> {
    let file = |argument: &OsString| Some(Path::new(argument.to_str()?.strip_prefix('@')?).to_owned());
    if !arguments.iter().any(|argument| file(argument).is_some()) {
        return Ok(arguments.into());
    }
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(path) = file(argument) else {
            expanded.push(argument.clone());
            continue;
        };
        let bytes = input::read_all(&[&path])?.concat();
        let words = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8").and_then(split);
        expanded.extend(words.map_err(|cause| format!("can't read the arguments in {}: {cause}", path.display()))?);
    }
    Ok(expanded.into())
}

/// As GCC and LLVM do: blanks part arguments, quotes keep blanks, and a backslash keeps the character after it.
fn split(text: &str) -> Result<Vec<OsString>, &'static str> {
    let mut characters = text.trim_start_matches('\u{feff}').chars();
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if quote.is_some() {
        return Err("a quote is never closed");
    }
    Ok(words.into_iter().chain(word).map(OsString::from).collect())
}
