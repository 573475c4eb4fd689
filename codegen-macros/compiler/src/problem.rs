//! Faults in the rules, and how they are shown.

use std::fmt::{self, Display};

use lowerdeck_ir::notice::{Excerpt, Label, Notice};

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
        Problem::new(Some(self), message)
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
    pub fn new(at: Option<At>, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem { at, message: message.into(), notes: Vec::new(), wants_type: false })
    }

    #[must_use]
    pub fn note(mut self: Box<Self>, at: impl Into<Option<At>>, text: impl Into<String>) -> Box<Self> {
        self.notes.push((at.into(), text.into()));
        self
    }

    /// Each place as `file:line:column`, with its line and a mark. `{:#}` has a terminal's colours.
    pub fn display(&self, sources: &Sources) -> impl Display {
        self.labelled(Label::Error, sources)
    }

    /// As [`display`](Self::display), for one of [`RuleSet::warnings`](crate::RuleSet::warnings).
    pub fn as_warning(&self, sources: &Sources) -> impl Display {
        self.labelled(Label::Warning, sources)
    }

    /// As [`display`](Self::display), without the word `error`.
    pub fn render(&self, sources: &Sources) -> String {
        self.labelled(Label::None, sources).to_string()
    }

    fn labelled(&self, label: Label, sources: &Sources) -> impl Display {
        fmt::from_fn(move |f| {
            notice(sources, self.at, label, &self.message).fmt(f)?;
            self.notes.iter().try_for_each(|(at, note)| {
                f.write_str("\n")?;
                notice(sources, *at, Label::Note, note).fmt(f)
            })
        })
    }
}

fn notice<'n>(sources: &'n Sources, at: Option<At>, label: Label, message: &'n str) -> Notice<'n> {
    let Some(at) = at else { return Notice { source: "", excerpt: None, label, message } };
    let file = &sources.files[at.file as usize];
    let (line, text, offset) = file.line_at(at.start);
    let (before, rest) = text.split_at(offset.min(text.len()));
    let width = rest.char_indices().take_while(|&(n, _)| n < (at.end - at.start) as usize).count();
    let excerpt = Excerpt { line: line as usize, column: before.chars().count() + 1, width, text };
    Notice { source: &file.name, excerpt: Some(excerpt), label, message }
}
