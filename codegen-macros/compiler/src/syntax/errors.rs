//! Saying what a text lacks. Each token is tried at the place where the parser gave up, and those that take it furthest
//! are named.

use std::sync::{Mutex, PoisonError};

use pest::Parser;

use super::{Grammar, Rule, start_of};

/// Where several would do equally well, the first is named.
const TOKENS: [&str; 17] =
    ["=>", "=", ")", "]", "}", ",", ":", "(", "{", "\"", "->", ">", "x", "in", "..", "until", "next"];
/// A trial reads so many lines past the fault.
const LINES_TRIED: usize = 12;
/// So many lines before the fault are tried as the start of its item.
const STARTS_TRIED: usize = 4;
const LONGEST_WORD: usize = 20;

/// Gives the fault's place and its message. `reported` and `wanted` are the parser's, which sees only whole rules fail.
pub fn explain(text: &str, reported: usize, wanted: &[Rule]) -> (usize, String) {
    let offset = furthest(text).unwrap_or(reported).max(reported);
    let (before, after) = text.split_at(offset);
    let word = after.lines().next().and_then(|line| line.split_whitespace().next());
    let found = match word {
        Some(word) => format!("`{}`", word.chars().take(LONGEST_WORD).collect::<String>()),
        None => "the end of the line".into(),
    };
    let after = &after[..after.split_inclusive('\n').take(LINES_TRIED).map(str::len).sum()];

    // The items before the faulty one need not be read again.
    let starts =
        before.rmatch_indices('\n').map(|(at, _)| at + 1).filter(|&at| before[at..].starts_with(char::is_alphabetic));
    let start = starts.take(STARTS_TRIED).find(|&at| Grammar::parse(Rule::file, &before[..at]).is_ok());
    let before = &before[start.unwrap_or(0)..];

    // A token is put before the next word, or in the place of the sign that stands there.
    let sign = after.len() - after.trim_start_matches(|c: char| "=-><:;,()[]{}".contains(c)).len();
    let mut best = None;
    for skipped in [0, sign.min(1), sign.min(2)] {
        for token in TOKENS {
            let rest = &after[skipped..];
            let trial = format!("{before}{}{token} {rest}", if token == "\"" { "" } else { " " });
            // `None`, for a text that is read whole, is less than any number.
            let unread = furthest(&trial).map(|stop| trial.len() - stop);
            if unread < Some(rest.trim_start().len()) && best.is_none_or(|(least, _)| unread < least) {
                best = Some((unread, token));
            }
        }
        if sign == 0 || matches!(best, Some((None, _))) {
            break;
        }
    }
    let mut expected: Vec<_> = wanted.iter().filter_map(|&rule| describe(rule)).collect();
    expected.sort_unstable();
    expected.dedup();
    let expected = match best {
        Some((_, "\"")) => "the string's closing quote".into(),
        Some((_, token)) => format!("`{token}`"),
        None if expected.is_empty() || offset != reported => return (offset, format!("bad syntax at {found}")),
        None => expected.join(", or "),
    };
    (offset, format!("bad syntax at {found}: expected {expected}"))
}

/// The furthest place that the parser reaches; `None` if it takes the whole text.
fn furthest(text: &str) -> Option<usize> {
    // Noting each token slows the parser, and pest has only one switch for it, for the whole process.
    static SWITCH: Mutex<()> = Mutex::new(());
    let _held = SWITCH.lock().unwrap_or_else(PoisonError::into_inner);
    pest::set_error_detail(true);
    let outcome = Grammar::parse(Rule::file, text);
    pest::set_error_detail(false);
    let error = outcome.err()?;
    Some(error.parse_attempts().map_or(0, |attempts| attempts.max_position).max(start_of(&error.location)))
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::file | Rule::EOI | Rule::rule_kind | Rule::operation_kind | Rule::definer => "a rule or a declaration",
        Rule::expr | Rule::term | Rule::prefix => "an expression",
        Rule::pattern | Rule::patterns | Rule::member => "a type or a pattern",
        Rule::ident | Rule::name | Rule::names | Rule::name_text | Rule::capture => "a name",
        Rule::guard | Rule::target | Rule::trait_word => "`where`, `when`, or the rule's `=>` or `=`",
        Rule::infix => "an operator or a closing bracket",
        Rule::string | Rule::plain => "a string",
        Rule::literal => "the string's closing quote",
        Rule::number => "a number",
        Rule::verdict => "Legal, Expand, Promote, Split or Reject",
        Rule::in_register => "`in`, `promote`, `halve`, `split` or `reject`",
        _ => return None,
    })
}
