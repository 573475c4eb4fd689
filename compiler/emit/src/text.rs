//! Appending the short texts and numbers that assembly is made of.
//!
//! Each appends a block of a fixed size and then cuts it back, which is several times as fast as an exact copy.

use lowerdeck_ir::Span;

#[inline(always)]
pub(super) fn append(out: &mut Vec<u8>, pool: &[u8], text: Span) {
    let (rest, len) = (&pool[text.start as usize..], text.len as usize);
    match rest.first_chunk::<32>() {
        Some(block) if len <= block.len() => append_start(out, block, len),
        _ => out.extend_from_slice(&rest[..len]),
    }
}

#[inline(always)]
fn append_start<const N: usize>(out: &mut Vec<u8>, block: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(block);
    out.truncate(end);
}

/// Up to eight characters of ASCII, the first in the lowest byte.
#[inline(always)]
pub(super) fn append_word(out: &mut Vec<u8>, word: u64) {
    append_start(out, &word.to_le_bytes(), word_length(word));
}

#[inline(always)]
pub(super) fn word_length(word: u64) -> usize {
    (71 - (word | 1).leading_zeros() as usize) / 8
}

/// The digits of a number below 100,000, as a word.
#[inline(always)]
pub(super) fn digits(number: u32) -> u64 {
    // Two pairs of digits, side by side, are cut into their tens and units at once.
    let (first, rest) = (number / 10_000, number % 10_000);
    let pairs = (rest / 100) | (rest % 100) << 16;
    let tens = (pairs * 103) >> 10 & 0x000f_000f;
    let digits = u64::from(tens | (pairs - 10 * tens) << 8) << 8 | u64::from(first);
    (digits | 0x30_3030_3030) >> ((digits | 1 << 32).trailing_zeros() & !7)
}

#[inline]
pub(super) fn append_number(out: &mut Vec<u8>, number: i64) {
    if (0..100_000).contains(&number) {
        append_word(out, digits(number as u32))
    } else {
        append_long_number(out, number)
    }
}

#[inline(never)]
fn append_long_number(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_decimal() {
        for number in (-20..100_020).chain([i64::MIN, i64::MAX]) {
            let mut text = b"r".to_vec();
            super::append_number(&mut text, number);
            assert_eq!(text, format!("r{number}").as_bytes());
        }
    }
}
