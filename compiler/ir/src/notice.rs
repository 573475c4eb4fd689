//! How a message is shown, whether it is about IR, rules or C.

use std::fmt::{self, Write};

/// A line longer than this is shown in part.
const SHOWN_CHARACTERS: usize = 160;

/// Displays as `file:line:column: error: message`, and then the line with a mark. `{:#}` has a terminal's colours.
pub struct Notice<'n> {
    /// A file, or the program's name. It may be empty.
    pub source: &'n str,
    pub excerpt: Option<Excerpt<'n>>,
    pub label: Label,
    pub message: &'n str,
}

#[derive(Clone, Copy)]
pub enum Label {
    /// For a message that rustc will label.
    None,
    Error,
    Warning,
    Note,
}

/// A stretch of one line. Lines and columns count from 1, and columns are characters.
#[derive(Clone, Copy)]
pub struct Excerpt<'n> {
    pub line: usize,
    pub column: usize,
    pub width: usize,
    pub text: &'n str,
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [bold, red, yellow, cyan, green, plain] =
            ["\x1b[1m", "\x1b[1;31m", "\x1b[1;33m", "\x1b[1;36m", "\x1b[1;32m", "\x1b[0m"]
                .map(|code| if f.alternate() { code } else { "" });
        let (source, message) = (visible(self.source), visible(self.message));
        match self.excerpt {
            Some(Excerpt { line, column, .. }) => write!(f, "{bold}{source}:{line}:{column}:{plain} ")?,
            None if self.source.is_empty() => {}
            None => write!(f, "{bold}{source}:{plain} ")?,
        }
        match self.label {
            Label::None => {}
            Label::Error => write!(f, "{red}error:{plain} ")?,
            Label::Warning => write!(f, "{yellow}warning:{plain} ")?,
            Label::Note => write!(f, "{cyan}note:{plain} ")?,
        }
        write!(f, "{bold}{message}{plain}")?;

        let Some(Excerpt { column, width, text, .. }) = self.excerpt else { return Ok(()) };
        let before = column.saturating_sub(1);
        let skipped = if before < SHOWN_CHARACTERS { 0 } else { before - SHOWN_CHARACTERS / 2 };
        let shown: String = text.chars().skip(skipped).take(SHOWN_CHARACTERS).collect();
        let indent: String = shown.chars().take(before - skipped).map(|c| if c == '\t' { c } else { ' ' }).collect();
        let mark = "^".repeat(width.clamp(1, SHOWN_CHARACTERS - indent.len()));
        write!(f, "\n{}\n{indent}{green}{mark}{plain}", visible(&shown))
    }
}

/// The input's own control characters must not reach a terminal.
fn visible(text: &str) -> impl fmt::Display {
    let shown = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    fmt::from_fn(move |f| text.chars().try_for_each(|c| f.write_char(shown(c))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notice(text: &str, column: usize, width: usize) -> Notice<'_> {
        let excerpt = Some(Excerpt { line: 7, column, width, text });
        Notice { source: "a\nb", excerpt, label: Label::Error, message: "no \x07" }
    }

    #[test]
    fn the_mark_stands_under_its_place_and_no_control_character_gets_out() {
        assert_eq!(notice("\té\x1b[0m", 3, 2).to_string(), "a�b:7:3: error: no �\n\té�[0m\n\t ^^");
        assert!(format!("{:#}", notice("x", 1, 0)).ends_with("\nx\n\x1b[1;32m^\x1b[0m"));
    }

    #[test]
    fn a_long_line_is_shown_around_the_mark() {
        let text = format!("{}{}", "a".repeat(1000), "b".repeat(1000));
        let wanted = format!("\n{}{}\n{}{}", "a".repeat(80), "b".repeat(80), " ".repeat(80), "^".repeat(80));
        assert!(notice(&text, 1001, 1000).to_string().ends_with(&wanted));
    }
}
