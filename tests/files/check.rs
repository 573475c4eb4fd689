//! Holds an output to `CHECK` lines, which mean what they do in LLVM's FileCheck.

use std::ops::Range;
use std::sync::LazyLock;

use libtest_mimic::Failed;
use regex_lite::Regex;

use crate::pattern::{self, Variables};

/// A comment such as `; CHECK-NEXT: text`.
pub struct Directive<'t> {
    pub line: usize,
    pub prefix: &'t str,
    kind: Kind,
    pub text: &'t str,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It matches so many times, each after the last match.
    Count(usize),
    /// It matches so many lines below the last match: 1 for `-NEXT`, and 0 for `-SAME`.
    Below(usize),
    /// It does not match between the matches around it.
    Not,
    /// It is matched first, and no other directive looks past it.
    Label,
}

pub fn directives(text: &str) -> Result<Vec<Directive<'_>>, String> {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r";\s*([A-Z][A-Z0-9_]*)(-[A-Z0-9-]+)?:(.*)").unwrap());
    let mut directives = Vec::new();
    for (text, line) in text.lines().zip(1..) {
        let Some(parts) = DIRECTIVE.captures(text) else { continue };
        let [prefix, suffix, text] = [1, 2, 3].map(|n| parts.get(n).map_or("", |part| part.as_str().trim()));
        let kind = match suffix {
            "" => Kind::Count(1),
            "-NEXT" => Kind::Below(1),
            "-SAME" => Kind::Below(0),
            "-NOT" => Kind::Not,
            "-LABEL" => Kind::Label,
            _ if let Some(Ok(count @ 1..)) = suffix.strip_prefix("-COUNT-").map(str::parse) => Kind::Count(count),
            _ => return Err(format!("line {line}: expected -NEXT, -SAME, -NOT, -LABEL or -COUNT-n, not {suffix}")),
        };
        if text.is_empty() && prefix != "RUN" {
            return Err(format!("line {line}: the pattern is empty"));
        }
        directives.push(Directive { line, prefix, kind, text });
    }
    Ok(directives)
}

pub fn check(directives: &[&Directive], output: &str) -> Result<(), String> {
    let mut checker = Checker { output, place: 0, variables: Variables::new() };
    for section in directives.split_inclusive(|directive| directive.kind == Kind::Label) {
        match section {
            [others @ .., label] if label.kind == Kind::Label => {
                let found = checker.require(label, output.len())?;
                checker.check_section(others, found.start)?;
                checker.place = found.end;
            }
            _ => checker.check_section(section, output.len())?,
        }
    }
    Ok(())
}

struct Checker<'o> {
    output: &'o str,
    /// The end of the last match.
    place: usize,
    variables: Variables,
}

impl Checker<'_> {
    fn check_section(&mut self, directives: &[&Directive], end: usize) -> Result<(), String> {
        let mut forbidden = Vec::new();
        for &directive in directives {
            let count = match directive.kind {
                Kind::Not => {
                    forbidden.push(directive);
                    continue;
                }
                Kind::Count(count) => count,
                Kind::Below(_) | Kind::Label => 1,
            };
            for _ in 0..count {
                let found = self.require(directive, end)?;
                if let Kind::Below(lines) = directive.kind
                    && self.output[self.place..found.start].matches('\n').count() != lines
                {
                    return Err(self.failure(directive, "matches first on another line", found.start));
                }
                self.forbid(&std::mem::take(&mut forbidden), found.start)?;
                self.place = found.end;
            }
        }
        self.forbid(&forbidden, end)
    }

    fn find(&mut self, directive: &Directive, end: usize) -> Result<Option<Range<usize>>, String> {
        pattern::find(directive.text, directive.line, self.output, self.place..end, &mut self.variables)
    }

    fn require(&mut self, directive: &Directive, end: usize) -> Result<Range<usize>, String> {
        self.find(directive, end)?
            .ok_or_else(|| self.failure(directive, "has no match from the marked line on", self.place))
    }

    fn forbid(&mut self, directives: &[&Directive], end: usize) -> Result<(), String> {
        for directive in directives {
            if let Some(found) = self.find(directive, end)? {
                return Err(self.failure(directive, "must not match, but does", found.start));
            }
        }
        Ok(())
    }

    /// Shows the output, with a mark on the line of `place`.
    fn failure(&self, directive: &Directive, problem: &str, place: usize) -> String {
        let marked = self.output[..place].matches('\n').count();
        let show = |(number, line)| format!("{} {line}\n", if number == marked { ">>" } else { "  " });
        let output: String = self.output.lines().enumerate().map(show).collect();
        format!("line {}: `{}` {problem}:\n{output}", directive.line, directive.text)
    }
}

/// A checker that passed everything would leave all the file tests green.
pub fn test() -> Result<(), Failed> {
    const OUTPUT: &str = "first:\n\tadd %r1,  [%r2];\n\tsub %r3, %r1;\n\tsub %r4, 1;\nsecond:\n\tret;\n";
    let cases = [
        (true, "; A: add %r1, [%r2];\n; A-NEXT: sub\n; A-SAME: %r1;{{$}}\n; A-NOT: add"),
        (true, "; A: add [[X:%r[0-9]]], [[[Y:%r.]]]\n; A: sub {{%r\\d}}, [[X]];\n; A-NOT: [[Y]]"),
        (true, "; A-LABEL: first:\n; A-COUNT-2: sub\n; A-NOT: ret\n; A-LABEL: second:\n; A-NEXT: ret"),
        (true, "; A: %r[[@LINE+2]],"),
        (false, "; A: sub\n; A: add"),
        (false, "; A: add %r.,"),
        (false, "; A: first\n; A-NEXT: sub"),
        (false, "; A: add\n; A-NEXT: %r2"),
        (false, "; A: add\n; A-SAME: sub"),
        (false, "; A-COUNT-3: sub"),
        (false, "; A: add\n; A-NOT: sub\n; A: ret"),
        (false, "; A: add\n; A-NOT: ret"),
        (false, "; A-LABEL: first:\n; A: ret\n; A-LABEL: second:"),
        (false, "; A: add [[X:%r.]]\n; A: sub [[X]]"),
        (false, "; A: [[UNDEFINED]]"),
        (false, "; A-DAG: add"),
        (false, "; A:"),
    ];
    for (should_hold, text) in cases {
        let outcome = directives(text).and_then(|directives| check(&Vec::from_iter(&directives), OUTPUT));
        assert_eq!(outcome.is_ok(), should_hold, "{text}\n{outcome:?}");
    }
    Ok(())
}
