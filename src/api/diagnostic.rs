use std::fmt;

use lowerdeck_frontend::{Input, Place};

/// A line longer than this is shown in part.
const SHOWN_CHARACTERS: usize = 160;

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

    pub(crate) fn at(inputs: &[Input], error: &lowerdeck_runtime::Error) -> Self {
        let Place { file, line, column, text } = Place::find(inputs, error.source);
        let location = Location { file: file.to_owned(), line, column, text: text.into_owned() };
        Diagnostic { message: error.message.to_string(), location: Some(location) }
    }
}

/// The alternate form, `{:#}`, has a terminal's colours.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [bold, red, green, plain] =
            ["\x1b[1m", "\x1b[1;31m", "\x1b[1;32m", "\x1b[0m"].map(|code| if f.alternate() { code } else { "" });
        // The input's own control characters must not reach a terminal.
        let visible = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        match &self.location {
            Some(Location { file, line: 0, .. }) => write!(f, "{bold}{file}:{plain} ")?,
            Some(Location { file, line, column, .. }) => write!(f, "{bold}{file}:{line}:{column}:{plain} ")?,
            None => {}
        }
        write!(f, "{red}error:{plain} {bold}{}{plain}", self.message.chars().map(visible).collect::<String>())?;
        let Some(Location { line: 1.., column, text, .. }) = &self.location else { return Ok(()) };
        let before = (*column as usize).saturating_sub(1);
        let skipped = if before < SHOWN_CHARACTERS { 0 } else { before - SHOWN_CHARACTERS / 2 };
        let shown: String = text.chars().skip(skipped).take(SHOWN_CHARACTERS).map(visible).collect();
        let indent: String = shown.chars().take(before - skipped).map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "\n{shown}\n{indent}{green}^{plain}")
    }
}

impl std::error::Error for Diagnostic {}
