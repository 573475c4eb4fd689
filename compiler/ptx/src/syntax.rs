//! Finds the slips in inline assembly that need no knowledge of its instructions: a lost comma, a stray bracket.
//!
//! The assembler would report them at a line of our output, which leads nobody to the source. Only whole instructions
//! are looked at, since a scope may open in one piece of assembly and close in another.

use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token<'t> {
    /// A name, a number or a mnemonic.
    Word(&'t [u8]),
    Sign(u8),
}

/// In `text`, each register is spelled as one. `opening_words` may only stand first in a statement.
pub fn check(text: &[u8], opening_words: &[u8]) -> Result<(), String> {
    // Macros and strings can hide anything.
    if text.contains(&b'#') || text.contains(&b'"') {
        return Ok(());
    }
    let (mut statement, mut has_directive) = (SmallVec::<[Token; 32]>::new(), false);
    for token in tokens(text) {
        has_directive |= matches!(token, Token::Word([b'.', ..]));
        if token == Token::Sign(b';') {
            check_statement(&statement, opening_words, has_directive)?;
            statement.clear();
        } else {
            statement.push(token);
        }
    }
    match statement.iter().find(|token| !matches!(token, Token::Sign(b'{' | b'}'))) {
        Some(&Token::Sign(sign)) if sign != b'@' => Err(stray(sign)),
        _ => Ok(()),
    }
}

fn stray(sign: u8) -> String {
    format!("a statement starts with `{}`", sign as char)
}

pub fn tokens(mut text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
    let until = |text: &[u8], end: &[u8]| text.windows(end.len()).position(|found| found == end);
    std::iter::from_fn(move || {
        loop {
            text = match text.trim_ascii_start() {
                [b'/', b'/', rest @ ..] => &rest[until(rest, b"\n")?..],
                [b'/', b'*', rest @ ..] => &rest[until(rest, b"*/")? + 2..],
                rest => break text = rest,
            };
        }
        let mut len = usize::from(*text.first()? == b'%' && text.get(1).is_some_and(is_part));
        while let Some(step) =
            if text[len..].starts_with(b"::") { Some(2) } else { text.get(len).is_some_and(is_part).then_some(1) }
        {
            len += step;
        }
        let token = text.split_off(..len.max(1))?;
        Some(if len == 0 { Token::Sign(token[0]) } else { Token::Word(token) })
    })
}

/// After a directive, any name may have been declared.
fn check_statement(mut statement: &[Token], opening_words: &[u8], has_directive: bool) -> Result<(), String> {
    use Token::{Sign, Word};
    let (mnemonic, operands) = loop {
        statement = match statement {
            // Scopes, labels and guards.
            [Sign(b'{' | b'}'), rest @ ..] | [Word(_), Sign(b':'), rest @ ..] => rest,
            [Sign(b'@'), Word(_), rest @ ..] | [Sign(b'@'), Sign(b'!'), Word(_), rest @ ..] => rest,
            [] | [Word([b'.', ..]), ..] => return Ok(()),
            [Word(mnemonic), operands @ ..] => break (*mnemonic, operands),
            [Sign(sign), ..] => return Err(stray(*sign)),
        };
    };
    let fault = |what: &str| Err(format!("{what} in `{}`", mnemonic.escape_ascii()));
    if let Some(word) = opening_words.split(|&byte| byte == b' ').find(|word| mnemonic.ends_with(word)) {
        return fault(&format!("something stands before `{}`", word.escape_ascii()));
    }
    let (mut closers, mut last) = (SmallVec::<[u8; 8]>::new(), None);
    for &token in operands {
        match (last, token) {
            // A modifier may stand apart, and `%` after a number is the remainder.
            (None, Word([b'.', ..])) => continue,
            (_, Word([b'.', ..])) | (Some(Word([b'0'..=b'9', ..])), Word([b'%', b'0'..=b'9', ..])) => {}
            (Some(Word(_) | Sign(b']' | b'}')), Word(_)) => return fault("a comma or a bracket is missing"),
            (None | Some(Sign(b',' | b'+' | b'[' | b'{')), Word(word @ [b'%', b'0'..=b'9', ..])) if !has_directive => {
                let number = word[1..].escape_ascii();
                return Err(format!("`%{number}` is how C names an operand; in IR it is `${number}`"));
            }
            (None | Some(Sign(b',' | b'+' | b'[' | b'{')), Sign(b',' | b']')) => return fault("an operand is missing"),
            (_, Sign(b'(')) => closers.push(b')'),
            (_, Sign(b'[')) => closers.push(b']'),
            (_, Sign(b'{')) => closers.push(b'}'),
            (_, Sign(closer @ (b')' | b']' | b'}'))) if closers.pop() != Some(closer) => {
                return fault(&format!("`{}` closes nothing", closer as char));
            }
            _ => {}
        }
        last = Some(token);
    }
    match (closers.last(), last) {
        (Some(&closer), _) => fault(&format!("a `{}` is missing", closer as char)),
        (_, Some(Sign(b','))) => fault("an operand is missing"),
        _ => Ok(()),
    }
}
