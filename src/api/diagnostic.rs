use std::fmt;

use lowerdeck_ir::notice::{Excerpt, Label, Notice};
use lowerdeck_read::{Input, Place};

/// Why something can't be compiled. It displays as `file:line:column: error: cause`, then the line with a mark.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// `None` if the options are at fault.
    pub location: Option<Location>,
}

/// A place in an input.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The input's name.
    pub file: String,
    /// From 1; 0 in bitcode, which has no lines.
    pub line: u32,
    /// From 1, in characters; 0 in bitcode.
    pub column: u32,
    /// The whole line.
    pub text: String,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), location: None }
    }

    pub(crate) fn at(inputs: &[Input], error: &lowerdeck_ir::Error) -> Self {
        let Place { file, line, column, text } = Place::find(inputs, error.source);
        let location = Location { file: file.to_owned(), line, column, text: text.into_owned() };
        Diagnostic { message: error.message.to_string(), location: Some(location) }
    }
}

/// The alternate form, `{:#}`, has a terminal's colours.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.location.as_ref();
        let excerpt = place.filter(|place| place.line > 0).map(|Location { line, column, text, .. }| Excerpt {
            line: *line as usize,
            column: *column as usize,
            width: 1,
            text,
        });
        let source = place.map_or("", |place| &place.file);
        Notice { source, excerpt, label: Label::Error, message: &self.message }.fmt(f)
    }
}

impl std::error::Error for Diagnostic {}
