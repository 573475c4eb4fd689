//! Bitcode says what its text says.

use crate::{FACTS_TEXT, OPAQUE_TEXT, TYPED_TEXT, chance, input, list};

const FACTS: &[u8] = include_bytes!("fixtures/facts.bc");
const OPAQUE: &[u8] = include_bytes!("fixtures/opaque.bc");
const TYPED: &[u8] = include_bytes!("fixtures/typed.bc");

#[test]
fn it_gives_the_same_module_as_text() {
    for (bitcode, text) in [(FACTS, FACTS_TEXT), (OPAQUE, OPAQUE_TEXT), (TYPED, TYPED_TEXT)] {
        assert_eq!(list(&[input(bitcode)]).unwrap(), list(&[input(text)]).unwrap());
    }
    assert_eq!(list(&[input(TYPED), input(OPAQUE)]).unwrap(), list(&[input(TYPED_TEXT), input(OPAQUE_TEXT)]).unwrap());
}

#[test]
fn a_wrapper_is_looked_through() {
    let header = [0x0b17_c0de, 0, 20, OPAQUE.len() as u32, 0].map(u32::to_le_bytes);
    let wrapped = [header.as_flattened(), OPAQUE, &[0; 12]].concat();
    assert_eq!(list(&[input(&wrapped)]).unwrap(), list(&[input(OPAQUE)]).unwrap());
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for len in 4..TYPED.len() {
        assert!(list(&[input(&TYPED[..len])]).unwrap_err().starts_with("in:0:0: this bitcode is corrupt"), "{len}");
    }
}

#[test]
fn damaged_bitcode_is_read_or_refused() {
    let mut below = chance(3);
    for bitcode in [FACTS, OPAQUE, TYPED] {
        for _ in 0..500 {
            let mut damaged = bitcode.to_vec();
            damaged[4 + below(bitcode.len() - 4)] ^= 1 << below(8);
            if let Err(error) = list(&[input(&damaged)]) {
                assert!(error.starts_with("in:0:0: "), "{error}");
            }
        }
    }
}
