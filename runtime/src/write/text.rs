//! Appending the short texts and numbers that assembly is made of.
//!
//! Each appends a block of a fixed size and then cuts it back, which is several times as fast as an exact copy.

use crate::ir::Span;

#[inline(always)]
pub(super) fn append(out: &mut Vec<u8>, pool: &[u8], text: Span) {
    let (rest, len) = (&pool[text.start as usize..], text.len as usize);
    match rest.first_chunk::<16>() {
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

#[inline(always)]
pub(super) fn append_number(out: &mut Vec<u8>, number: i64) {
    if !(0..10_000).contains(&number) {
        return append_long_number(out, number);
    }
    // Two pairs of digits, side by side, are cut into their tens and units at once.
    let pairs = (number as u32 / 100) | (number as u32 % 100) << 16;
    let tens = (pairs * 103) >> 10 & 0x000f_000f;
    let digits = tens | (pairs - 10 * tens) << 8;
    let zeros = (digits | 1 << 24).trailing_zeros() / 8;
    append_start(out, &((digits | 0x3030_3030) >> (8 * zeros)).to_le_bytes(), 4 - zeros as usize);
}

#[inline(never)]
fn append_long_number(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_decimal() {
        for number in (-20..10_020).chain([i64::MIN, i64::MAX]) {
            let mut text = b"r".to_vec();
            super::append_number(&mut text, number);
            assert_eq!(text, format!("r{number}").as_bytes());
        }
    }
}
