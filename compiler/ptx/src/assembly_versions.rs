//! Finds the PTX version that a piece of assembly needs, by the patterns of the rules' table `assembly_patterns`.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::syntax::{Token, tokens};
use crate::target::Gpu;

/// The patterns of the versions above the one that is compiled for, by mnemonic. Those for any word are under "".
pub struct Versions(FxHashMap<Vec<u8>, Vec<Pattern>>);

#[derive(Clone)]
struct Pattern {
    version: i64,
    /// As the rules spell them, with dots between.
    modifiers: String,
    /// What follows a slash: a number of operands, `_` or `pred`.
    operands: Option<String>,
}

/// What patterns can ask of a statement's operands.
struct Operands {
    count: usize,
    has_sink: bool,
    has_predicate: bool,
}

/// How a sample of inline assembly spells an operand that is a predicate.
pub const PREDICATE_OPERAND: &[u8] = b"%pred";

/// A word of the text, and the version that it needs.
pub struct Need {
    pub version: i64,
    pub word: String,
}

impl Versions {
    pub fn new(gpu: &Gpu) -> Self {
        let mut patterns = FxHashMap::<_, Vec<_>>::default();
        for version in gpu.version() + 1..=gpu.target.newest_ptx() {
            let row = gpu.target.assembly_patterns(version);
            for text in String::from_utf8_lossy(&row).split_whitespace() {
                let (text, operands) = text.split_once('/').map_or((text, None), |(text, n)| (text, Some(n.into())));
                let (mnemonics, modifiers) = text.split_once('.').unwrap_or((text, ""));
                let pattern = Pattern { version, modifiers: modifiers.into(), operands };
                for mnemonic in mnemonics.split('|') {
                    patterns.entry(mnemonic.into()).or_default().push(pattern.clone());
                }
            }
        }
        Versions(patterns)
    }

    /// The word that needs the newest version, if any needs more than the one that is compiled for.
    pub fn needed_by(&self, text: &[u8]) -> Option<Need> {
        let mut newest: Option<Need> = None;
        let tokens: SmallVec<[_; 64]> = tokens(text).collect();
        let mut predicates = FxHashSet::default();
        for statement in tokens.split(|&token| token == Token::Sign(b';')) {
            if statement.iter().any(|token| matches!(token, Token::Word(b".pred" | b".reg.pred"))) {
                predicates.extend(statement.iter().copied().filter(|token| matches!(token, Token::Word(_))));
            }
            let mut after_commas = statement.windows(2).filter(|pair| pair[0] == Token::Sign(b','));
            let operands = Operands {
                count: 1 + after_commas.clone().count(),
                has_sink: statement.contains(&Token::Word(b"_")),
                has_predicate: after_commas
                    .any(|pair| pair[1] == Token::Word(PREDICATE_OPERAND) || predicates.contains(&pair[1])),
            };
            // A modifier may stand apart from its mnemonic.
            for parts in statement.chunk_by(|a, b| matches!((a, b), (Token::Word(_), Token::Word([b'.', ..])))) {
                let mut word = SmallVec::<[u8; 128]>::new();
                for part in parts {
                    if let Token::Word(part) = part {
                        word.extend_from_slice(part);
                    }
                }
                let version = self.version_of(&word, &operands);
                if version > newest.as_ref().map_or(0, |need| need.version) {
                    newest = Some(Need { version, word: String::from_utf8_lossy(&word).into_owned() });
                }
            }
        }
        newest
    }

    fn version_of(&self, word: &[u8], operands: &Operands) -> i64 {
        let pieces: SmallVec<[_; 16]> = word.split(|&byte| byte == b'.').collect();
        // A word with no dot and no `%` is the user's own name, even if an instruction has it too.
        if pieces.len() == 1 && !word.starts_with(b"%") {
            return 0;
        }
        let candidates = [pieces[0], b""].into_iter().filter_map(|mnemonic| self.0.get(mnemonic)).flatten();
        let matching = candidates.filter(|pattern| pattern.matches(&pieces[1..], operands));
        matching.map(|pattern| pattern.version).max().unwrap_or(0)
    }
}

impl Pattern {
    fn matches(&self, modifiers: &[&[u8]], operands: &Operands) -> bool {
        let is_present = |run: &str| {
            let starts_run = |start: usize| {
                let mut found = modifiers[start..].iter();
                run.split('+').all(|wanted| found.next() == Some(&wanted.as_bytes()))
            };
            (0..modifiers.len()).any(starts_run)
        };
        let holds = |term: &str| match term.strip_prefix('!') {
            Some(choices) => !choices.split('|').any(is_present),
            None => term.split('|').any(is_present),
        };
        let has_operands = match self.operands.as_deref() {
            None => true,
            Some("_") => operands.has_sink,
            Some("pred") => operands.has_predicate,
            Some(count) => count.parse() == Ok(operands.count),
        };
        has_operands && self.modifiers.split_terminator('.').all(holds)
    }
}
