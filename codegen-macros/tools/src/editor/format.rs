//! Lays out a file. Its line breaks stay, and so do runs of blanks, since authors align their columns with those.

use std::ops::Range;

use lowerdeck_rule_compiler::{Problem, Syntax, syntax_tree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Pair;

const INDENT: usize = 2;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How a line that begins at some place is indented.
#[derive(Clone, Copy)]
enum Start {
    /// One step further in than the line that holds this offset.
    Within(usize),
    /// As the line that holds this offset.
    Closing(usize),
    TopLevel,
}

#[derive(Default)]
struct Layout {
    /// By the offsets at which items, statements and closing braces begin.
    starts: FxHashMap<usize, Start>,
    /// Each item and statement, outermost first.
    statements: Vec<Range<usize>>,
    /// Strings and words, in which nothing changes.
    literals: FxHashMap<usize, usize>,
    operators: FxHashMap<usize, usize>,
    /// The braces that open blocks, as against those inside names.
    openings: FxHashSet<usize>,
}

/// The text keeps its kind of line ending, and its byte-order mark. A problem's place is in the text without either.
pub fn format(text: &str) -> Result<String, Box<Problem>> {
    let plain = text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n").replace('\r', "\n");
    let file = syntax_tree(&plain)?;
    let mut layout = Layout::default();
    layout.visit(file.clone(), 0);
    let formatted = layout.apply(&plain);
    if !syntax_tree(&formatted).is_ok_and(|new| tokens(new).eq(tokens(file))) {
        return Err(Problem::new(None, "laying this file out would change its meaning; please report it"));
    }
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(format!("{mark}{}", formatted.replace('\n', ending)))
}

/// All of a tree that carries meaning.
fn tokens(file: Pair<'_>) -> impl Iterator<Item = (Syntax, &str)> {
    file.into_inner().flatten().map(|pair| {
        let is_token = pair.clone().into_inner().next().is_none() && !pair.as_str().starts_with(['(', '{', '#']);
        (pair.as_rule(), if is_token || pair.as_rule() == Syntax::literal { pair.as_str().trim() } else { "" })
    })
}

impl Layout {
    /// `owner` is where the construct begins that a block's braces belong to.
    fn visit(&mut self, pair: Pair, owner: usize) {
        let (span, kind) = (pair.as_span(), pair.as_rule());
        let children: Vec<_> = pair.into_inner().collect();
        let is_member = |child: Syntax| match kind {
            Syntax::file => child != Syntax::EOI,
            Syntax::block => true,
            Syntax::for_block | Syntax::when_block => !matches!(child, Syntax::for_head | Syntax::target),
            Syntax::table | Syntax::for_rows => matches!(child, Syntax::row | Syntax::for_rows),
            Syntax::match_of => child == Syntax::arm,
            Syntax::repeat => matches!(child, Syntax::binding | Syntax::repeat | Syntax::expr | Syntax::next_values),
            _ => false,
        };
        let base = if kind == Syntax::block { owner } else { span.start() };
        for child in children.iter().filter(|child| is_member(child.as_rule())) {
            let start = child.as_span().start();
            self.starts.insert(start, if kind == Syntax::file { Start::TopLevel } else { Start::Within(base) });
            self.statements.push(start..child.as_span().end());
        }
        match kind {
            Syntax::string | Syntax::plain | Syntax::word => {
                self.literals.insert(span.start(), span.end());
                return;
            }
            Syntax::infix => drop(self.operators.insert(span.start(), span.end())),
            Syntax::block
            | Syntax::for_block
            | Syntax::when_block
            | Syntax::table
            | Syntax::for_rows
            | Syntax::match_of
            | Syntax::repeat => {
                self.starts.insert(span.end() - 1, Start::Closing(base));
                let body = children
                    .iter()
                    .find(|child| is_member(child.as_rule()))
                    .map_or(span.end(), |it| it.as_span().start());
                let head = span.as_str()[..body - span.start()].trim_end();
                // A comment after the brace hides it here, and then it stays as it is.
                self.openings.extend(head.ends_with('{').then(|| span.start() + head.len() - 1));
            }
            _ => {}
        }
        // A condition may take several lines, and its block still goes by the `if`.
        let first_block = children.iter().position(|child| child.as_rule() == Syntax::block);
        for (n, child) in children.into_iter().enumerate() {
            let is_then = kind == Syntax::choice_of && Some(n) == first_block;
            let owner = if is_then { span.start() } else { child.as_span().start() };
            self.visit(child, owner);
        }
    }

    fn apply(&self, text: &str) -> String {
        let mut lines: Vec<Line> = Vec::new();
        let mut offset = 0;
        for written in text.split('\n') {
            let content = written.trim_start();
            let margin = &written[..written.len() - content.len()];
            let (start, old_indent) = (offset + margin.len(), margin.replace('\t', &" ".repeat(INDENT)).len());
            let (code, comment) = self.spaced(content.trim_end(), start);
            let indent = if code.is_empty() { 0 } else { self.indent(&lines, &code, start, old_indent) };
            lines.push(Line { offset, start, old_indent, indent, code, comment });
            offset += written.len() + 1;
        }
        self.indent_comments(&mut lines);

        let (mut formatted, mut is_apart) = (String::new(), false);
        for line in &lines {
            if line.code.is_empty() && line.comment.is_empty() {
                is_apart = !formatted.is_empty();
                continue;
            }
            if std::mem::take(&mut is_apart) {
                formatted.push('\n');
            }
            formatted += &format!("{}{}{}\n", " ".repeat(line.indent), line.code, line.comment);
        }
        formatted
    }

    /// `lines` are those before this one.
    fn indent(&self, lines: &[Line], code: &str, start: usize, old_indent: usize) -> usize {
        let holding = |offset: usize| &lines[lines.partition_point(|line| line.offset <= offset) - 1];
        match self.starts.get(&start) {
            Some(Start::TopLevel) => 0,
            // A row with no condition may align its arrow with those of the others.
            Some(&Start::Within(owner)) if code.starts_with("=>") => old_indent.max(holding(owner).indent + INDENT),
            Some(&Start::Within(owner)) => holding(owner).indent + INDENT,
            Some(&Start::Closing(owner)) => holding(owner).indent,
            // A line that goes on with a statement moves with it.
            None => {
                let around = self.statements.iter().filter(|it| it.start < start && start < it.end);
                around.max_by_key(|statement| statement.start).map_or(old_indent, |statement| {
                    let first = holding(statement.start);
                    let least = if first.indent == 0 && !code.starts_with([')', ']']) { INDENT } else { 0 };
                    first.indent + old_indent.saturating_sub(first.old_indent).max(least)
                })
            }
        }
    }

    /// A comment on a line of its own goes with the code after it, unless it goes on with one at the end of a line.
    fn indent_comments(&self, lines: &mut [Line]) {
        for n in 0..lines.len() {
            if !lines[n].code.is_empty() {
                continue;
            }
            let above = n.checked_sub(1).map(|above| &lines[above]).filter(|above| !above.comment.is_empty());
            let aligned = above.filter(|above| above.old_indent + above.code.chars().count() == lines[n].old_indent);
            let next = lines[n..].iter().find(|line| !line.code.is_empty());
            lines[n].indent = match (aligned, next) {
                (Some(above), _) => above.indent + above.code.chars().count(),
                (_, Some(next)) if matches!(self.starts.get(&next.start), Some(Start::Closing(_))) => {
                    next.indent + INDENT
                }
                (_, next) => next.map_or(0, |next| next.indent),
            };
        }
    }

    /// A line's code with the blanks that it lacks and without those before punctuation; and its comment.
    fn spaced(&self, line: &str, offset: usize) -> (String, String) {
        let (mut code, mut rest) = (String::new(), line);
        let mut wants_blank = false;
        while let Some(first) = rest.chars().next() {
            let at = offset + line.len() - rest.len();
            let arrow = ["=>", "->", "+=", "="].into_iter().find(|arrow| rest.starts_with(arrow));
            let operator = self.operators.get(&at).map(|end| end - at).or(arrow.map(str::len));
            let literal = self.literals.get(&at).map(|end| end - at);
            let length = literal.or(operator).unwrap_or(first.len_utf8()).min(rest.len());
            let is_punctuation = literal.is_none() && matches!(first, ',' | ';' | ':');
            let stands_apart = operator.is_some() || first == '#' || self.openings.contains(&at);
            if is_punctuation || matches!(first, ')' | ']') {
                code.truncate(code.trim_end().len());
            } else if (wants_blank || stands_apart)
                && !first.is_whitespace()
                && !code.is_empty()
                && !code.ends_with([' ', '(', '['])
            {
                code.push(' ');
            }
            match first {
                '#' => return (code, rest.into()),
                ' ' | '\t' if code.ends_with(['(', '[']) => {}
                '\t' => code.push(' '),
                _ => code += &rest[..length],
            }
            wants_blank = is_punctuation || operator.is_some();
            rest = &rest[length..];
        }
        (code, String::new())
    }
}

struct Line {
    /// Where it begins, and where its code does.
    offset: usize,
    start: usize,
    old_indent: usize,
    indent: usize,
    /// With the blanks before the comment.
    code: String,
    comment: String,
}
