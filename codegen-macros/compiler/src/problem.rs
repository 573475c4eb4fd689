//! Faults in the rules, and how they are shown.

use std::fmt::Write;

use crate::Sources;

/// A stretch of a source file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default, Debug)]
pub struct At {
    pub file: u16,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub at: Option<At>,
    pub message: String,
    pub notes: Vec<(Option<At>, String)>,
    /// The expression may yet be fine, once its context says what type it has.
    pub(crate) wants_type: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Problem>>;

impl At {
    pub fn problem(self, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem { at: Some(self), message: message.into(), notes: Vec::new(), wants_type: false })
    }

    /// For an unknown name, with the nearest known one.
    pub fn unknown<'k>(self, what: &str, name: &str, known: impl Iterator<Item = &'k str>) -> Box<Problem> {
        let distances =
            known.map(|known| (strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase()), known));
        match distances.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)) {
            Some((_, nearest)) => self.problem(format!("unknown {what} `{name}`; did you mean `{nearest}`?")),
            None => self.problem(format!("unknown {what} `{name}`")),
        }
    }
}

impl Problem {
    #[must_use]
    pub fn note(mut self: Box<Self>, at: impl Into<Option<At>>, text: impl Into<String>) -> Box<Self> {
        self.notes.push((at.into(), text.into()));
        self
    }

    /// Each place as `file:line:column`, with its line and a mark.
    pub fn render(&self, sources: &Sources) -> String {
        let mut text = String::new();
        let notes = self.notes.iter().map(|(at, note)| (*at, format!("note: {note}")));
        for (at, message) in std::iter::once((self.at, self.message.clone())).chain(notes) {
            let Some(at) = at else {
                let _ = writeln!(text, "{message}");
                continue;
            };
            let source = &sources.files[at.file as usize];
            let (number, line, offset) = source.line_at(at.start);
            let before = &line[..offset.min(line.len())];
            let marked = line[before.len()..].char_indices().take_while(|&(n, _)| n < (at.end - at.start) as usize);
            let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
            let (column, mark) = (before.chars().count() + 1, "^".repeat(marked.count().max(1)));
            let _ = writeln!(text, "{}:{number}:{column}: {message}\n    {line}\n    {indent}{mark}", source.name);
        }
        text.trim_end().to_owned()
    }
}
