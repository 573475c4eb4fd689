//! The command line. Each command has one table of flags, which drives its parser and gives its help text.
//!
//! As in llc, a flag takes one dash or two, and `=` or a space before its value.

pub mod llc;
pub mod target;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// The column at which a flag's help starts.
const HELP_COLUMN: usize = 32;

pub type Outcome = Result<(), String>;

/// A command whose arguments are gathered in a `T`.
pub struct Command<T: 'static> {
    /// As it is typed.
    pub name: &'static str,
    /// The start of its help text.
    pub introduction: &'static str,
    /// Each with a heading for the help text.
    pub groups: &'static [(&'static str, &'static [Flag<T>])],
    /// Takes an argument that is no flag.
    pub operand: fn(&mut T, &OsStr) -> Outcome,
}

pub struct Flag<T> {
    /// As the help text shows it, such as `-mcpu=sm_N`. Its first word is the flag's name.
    usage: &'static str,
    /// A flag that has none is left out of the help text.
    help: &'static str,
    action: Action<T>,
}

enum Action<T> {
    Bare(fn(&mut T)),
    Switch(fn(&mut T, bool)),
    Text(fn(&mut T, &str) -> Outcome),
    Path(fn(&mut T, PathBuf)),
}

impl<T> Flag<T> {
    /// It takes no value.
    pub const fn bare(usage: &'static str, help: &'static str, apply: fn(&mut T)) -> Self {
        Flag { usage, help, action: Action::Bare(apply) }
    }

    /// It is on, unless `=false` or `=0` follows it.
    pub const fn switch(usage: &'static str, help: &'static str, apply: fn(&mut T, bool)) -> Self {
        Flag { usage, help, action: Action::Switch(apply) }
    }

    pub const fn text(usage: &'static str, help: &'static str, apply: fn(&mut T, &str) -> Outcome) -> Self {
        Flag { usage, help, action: Action::Text(apply) }
    }

    pub const fn path(usage: &'static str, help: &'static str, apply: fn(&mut T, PathBuf)) -> Self {
        Flag { usage, help, action: Action::Path(apply) }
    }

    /// With its dashes.
    fn spelling(&self) -> &'static str {
        self.usage.split(['=', ' ']).next().unwrap_or_default()
    }

    fn name(&self) -> &'static str {
        self.spelling().trim_start_matches('-')
    }

    /// `attached` is what follows its `=`.
    fn apply(&self, to: &mut T, attached: Option<&str>, later: &mut std::slice::Iter<OsString>) -> Outcome {
        let mut value =
            || attached.map(OsStr::new).or_else(|| Some(later.next()?.as_os_str())).ok_or("it needs a value");
        match self.action {
            Action::Bare(_) if attached.is_some() => return Err("it takes no value".into()),
            Action::Bare(apply) => apply(to),
            Action::Switch(apply) => {
                let choices = [("0", false), ("false", false), ("1", true), ("true", true)];
                apply(to, one_of(&attached.unwrap_or("true").to_lowercase(), &choices)?);
            }
            Action::Text(apply) => apply(to, &value()?.to_string_lossy())?,
            Action::Path(apply) => apply(to, value()?.into()),
        }
        Ok(())
    }
}

impl<T: Default> Command<T> {
    /// Gives `None` if the arguments ask for [help](Self::help).
    pub fn parse(&self, arguments: &[OsString]) -> Result<Option<T>, String> {
        let mut parsed = T::default();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            match text.strip_prefix("--").or(text.strip_prefix('-')) {
                _ if text == "--" => arguments.try_for_each(|operand| (self.operand)(&mut parsed, operand))?,
                None | Some("") => (self.operand)(&mut parsed, argument)?,
                Some("help" | "h") => return Ok(None),
                Some(word) => {
                    let (name, attached) =
                        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
                    let applied = self.find(name).and_then(|flag| flag.apply(&mut parsed, attached, &mut arguments));
                    applied.map_err(|fault| format!("`{text}`: {fault}"))?;
                }
            }
        }
        Ok(Some(parsed))
    }

    pub fn help(&self) -> String {
        let mut text = self.introduction.to_owned();
        for (heading, flags) in self.groups.iter().filter(|(heading, _)| !heading.is_empty()) {
            text += &format!("\n{heading}:\n");
            for flag in flags.iter().filter(|flag| !flag.help.is_empty()) {
                let mut left = format!("  {} ", flag.usage);
                if left.len() > HELP_COLUMN {
                    text += std::mem::take(&mut left).trim_end();
                    text.push('\n');
                }
                for line in flag.help.lines() {
                    text += &format!("{:HELP_COLUMN$}{line}\n", std::mem::take(&mut left));
                }
            }
        }
        text
    }

    /// For a mistake that is no one flag's.
    pub fn misuse(&self, problem: &str) -> String {
        format!("{problem}; see `{} --help`", self.name)
    }

    fn find(&self, name: &str) -> Result<&Flag<T>, String> {
        let flags = || self.groups.iter().flat_map(|(_, flags)| *flags);
        flags().find(|flag| flag.name() == name).ok_or_else(|| {
            let known = flags().map(|flag| (flag.name(), flag.spelling())).chain([("help", "--help")]);
            let distances = known.map(|(known, spelling)| (strsim::damerau_levenshtein(name, known), spelling));
            match distances.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)) {
                // llc's other levels, such as `-Og`, are near to each of ours.
                _ if name.starts_with('O') && flags().any(|flag| flag.name() == "O") => {
                    "the levels are -O0, -O1, -O2 and -O3".into()
                }
                Some((_, nearest)) => format!("unknown flag; did you mean `{nearest}`?"),
                None => self.misuse("unknown flag"),
            }
        })
    }
}

/// What a value means.
pub fn one_of<M: Copy>(value: &str, choices: &[(&str, M)]) -> Result<M, String> {
    let found = choices.iter().find(|(name, _)| *name == value).map(|&(_, meaning)| meaning);
    found.ok_or_else(|| format!("expected one of {}", Vec::from_iter(choices.iter().map(|it| it.0)).join(", ")))
}
