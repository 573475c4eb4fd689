//! Changes to whole words and lines. Unlike changes to bytes, many leave a text valid, and so reach the later stages.

use fastrand::Rng;

/// As a `fuzz_mutator!`. A word is replaced by one of the text's own, or by one from the line of `vocabulary` that it is on.
pub fn mutate_words(data: &mut [u8], size: usize, most: usize, seed: u32, vocabulary: &str) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let changed = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) != 0).and_then(|text| match rng.u8(..5) {
        0 => change_lines(text, &mut rng),
        _ => change_word(text, vocabulary, &mut rng),
    });
    match changed {
        Some(text) if text.len() <= most => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

fn change_lines(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let from = rng.choice(0..lines.len())?;
    let line = if rng.bool() { lines.remove(from) } else { lines[from] };
    if rng.bool() {
        lines.insert(rng.usize(..=lines.len()), line);
    }
    Some(lines.concat())
}

fn change_word(text: &str, vocabulary: &str, rng: &mut Rng) -> Option<String> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%@-".contains(byte);
    let pieces = text.as_bytes().chunk_by(|a, b| is_part(a) == is_part(b)).map(|piece| str::from_utf8(piece).ok());
    let mut pieces: Vec<_> = pieces.collect::<Option<_>>()?;
    let words: Vec<_> = (0..pieces.len()).filter(|&n| is_part(&pieces[n].as_bytes()[0])).collect();
    let place = *rng.choice(&words)?;
    let old = pieces[place];
    let kin = vocabulary.lines().map(|line| line.split('|').collect::<Vec<_>>()).filter(|kin| kin.contains(&old));
    let new = match rng.choice(kin.collect::<Vec<_>>()) {
        Some(kin) if rng.u8(..8) != 0 => rng.choice(kin)?,
        _ => rng.choice(words.iter().map(|&n| pieces[n]).filter(|word| word[..1] == old[..1]).collect::<Vec<_>>())?,
    };
    // A type must change everywhere at once for the text to stay valid.
    if rng.bool() {
        pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new);
    }
    pieces[place] = new;
    Some(pieces.concat())
}
