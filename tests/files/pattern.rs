//! What one directive looks for.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::{Regex, escape};

/// `{{regex}}`, `[[@LINE+1]]`, `[[NAME]]` or `[[NAME:regex]]`.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) \{\{ (?<regex>.*?) \}\}
        | \[\[ @LINE (?<offset>[+-]\d+)? \]\]
        | \[\[ (?<name>[A-Za-z_]\w*) (?: : (?<definition> (?: \[[^\]]*\] | [^\]] )*? ) )? \]\]",
    )
    .unwrap()
});

pub type Variables = HashMap<String, String>;

/// Finds the first match of a pattern in a part of the output, and sets the variables that it defines. `line` is where
/// the pattern is written.
pub fn find(
    pattern: &str,
    line: usize,
    output: &str,
    within: Range<usize>,
    variables: &mut Variables,
) -> Result<Option<Range<usize>>, String> {
    let regex = compile(pattern, line, variables).map_err(|fault| format!("line {line}: {fault}"))?;
    let Some(found) = regex.captures_at(&output[..within.end], within.start) else { return Ok(None) };
    for name in regex.capture_names().flatten() {
        variables.insert(name.into(), found[name].into());
    }
    Ok(found.get(0).map(|whole| whole.range()))
}

fn compile(pattern: &str, line: usize, variables: &Variables) -> Result<Regex, String> {
    let mut regex = String::from("(?m)");
    let mut defined = Vec::new();
    let mut done = 0;
    for hole in HOLE.captures_iter(pattern) {
        let whole = hole.get(0).unwrap();
        regex += &literal(&pattern[done..whole.start()]);
        done = whole.end();
        let part = |name| hole.name(name).map(|part| part.as_str());
        regex += &match (part("regex"), part("name"), part("definition")) {
            (Some(inner), _, _) => format!("(?:{inner})"),
            (_, Some(name), Some(inner)) => {
                defined.push(name);
                format!("(?<{name}>{inner})")
            }
            (_, Some(name), None) if defined.contains(&name) => {
                return Err(format!("{name} is used on the line that defines it; go on with a -SAME line"));
            }
            (_, Some(name), None) => escape(variables.get(name).ok_or(format!("{name} is not defined"))?),
            (None, None, _) => {
                let offset = part("offset").unwrap_or("0").parse().map_err(|_| "the offset is too large")?;
                line.saturating_add_signed(offset).to_string()
            }
        };
    }
    regex += &literal(&pattern[done..]);
    Regex::new(&regex).map_err(|fault| fault.to_string())
}

/// A run of spaces and tabs matches any other.
fn literal(text: &str) -> String {
    static BLANKS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[ \t]+").unwrap());
    Vec::from_iter(BLANKS.split(text).map(escape)).join("[ \t]+")
}
