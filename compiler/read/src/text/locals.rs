//! From the names and numbers of a function's values and labels to their locals.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Reader;
use super::cursor::{Name, is_name_byte};
use super::find::memchr2;
use crate::Result;
use crate::build::Local;

/// A name of up to 15 bytes and its length, which is hashed and compared without a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShortName(u64, u64);

/// The tables for the usual names, which outlive one function.
#[derive(Default)]
pub(super) struct Tables {
    numbered: Vec<Option<Local>>,
    short: FxHashMap<ShortName, Local>,
}

#[derive(Default)]
pub(super) struct Locals<'s> {
    long: FxHashMap<Cow<'s, [u8]>, Local>,
    /// Numbers below this are in [`Tables`], and the rest in `sparse`.
    dense_limit: usize,
    sparse: FxHashMap<u32, Local>,
    next_number: u32,
}

impl Locals<'_> {
    /// For a function of this many bytes.
    pub fn new(len: usize, tables: &mut Tables) -> Self {
        tables.numbered.clear();
        // Clearing a table costs as much as it is large, so one huge function must not tax all that follow.
        if tables.short.capacity() > len + 256 {
            tables.short = FxHashMap::default();
        }
        tables.short.clear();
        Locals { dense_limit: len, ..Locals::default() }
    }
}

#[inline]
fn short_name(window: [u8; 16], len: usize) -> ShortName {
    let bits = u128::from_le_bytes(window) & !(u128::MAX << (len * 8)) | (len as u128) << 120;
    ShortName(bits as u64, (bits >> 64) as u64)
}

impl<'s> Reader<'_, 's> {
    /// `%name` or `%7`, with its number if it has one.
    #[inline(always)]
    fn local_and_number(&mut self) -> Result<(Local, Option<u32>)> {
        if let Some(&window) = self.text.rest().get(1..).and_then(<[u8]>::first_chunk::<16>) {
            if window[0].is_ascii_digit() {
                let (number, len) = leading_digits(u128::from_le_bytes(window) as u64);
                if !is_name_byte(window[len]) {
                    self.text.advance(len + 1);
                    return Ok((self.numbered(number), Some(number)));
                }
            } else if let Some(len @ 1..) = window.iter().position(|&byte| !is_name_byte(byte)) {
                self.text.advance(len + 1);
                return Ok((self.short(short_name(window, len)), None));
            }
        }
        self.unusual_local()
    }

    #[inline(never)]
    fn unusual_local(&mut self) -> Result<(Local, Option<u32>)> {
        // Numba puts every name in quotes.
        if let [_, b'"', rest @ ..] = self.text.rest()
            && let Some(&window) = rest.first_chunk::<16>()
            && let Some(len) = memchr2(b'"', b'\\', &window)
            && window[len] == b'"'
        {
            self.text.advance(len + r#"%"""#.len());
            return Ok((self.short(short_name(window, len)), None));
        }
        self.text.name().map(|name| self.look_up(name))
    }

    fn look_up(&mut self, name: Name<'s>) -> (Local, Option<u32>) {
        let mut window = [0; 16];
        match name {
            Name::Number(number) => (self.numbered(number), Some(number)),
            Name::Text(text) if text.len() < window.len() => {
                window[..text.len()].copy_from_slice(&text);
                (self.short(short_name(window, text.len())), None)
            }
            Name::Text(text) => (*self.locals.long.entry(text).or_insert_with(|| self.build.add_local()), None),
        }
    }

    #[inline(always)]
    pub fn local(&mut self) -> Result<Local> {
        self.local_and_number().map(|(local, _)| local)
    }

    /// `%name` or `%7`, where it is defined.
    #[inline(always)]
    pub fn result_local(&mut self) -> Result<Local> {
        let (at, found) = (self.text.at(), self.local_and_number()?);
        self.claim(found, at)
    }

    /// The local that a definition names, or else the one with the next number.
    pub fn new_local(&mut self, name: Option<Name<'s>>, at: u32) -> Result<Local> {
        let found = self.look_up(name.unwrap_or(Name::Number(self.locals.next_number)));
        self.claim(found, at)
    }

    #[inline(always)]
    fn claim(&mut self, (local, number): (Local, Option<u32>), at: u32) -> Result<Local> {
        let next = self.locals.next_number;
        match number {
            Some(number) if number < next => {
                refuse!(at, "numbers must rise through a function, so this one should be %{next} or higher")
            }
            Some(number) => self.locals.next_number = number.saturating_add(1),
            None => {}
        }
        Ok(local)
    }

    #[inline(never)]
    fn short(&mut self, name: ShortName) -> Local {
        *self.scratch.locals.short.entry(name).or_insert_with(|| self.build.add_local())
    }

    #[inline(always)]
    fn numbered(&mut self, number: u32) -> Local {
        match self.scratch.locals.numbered.get_mut(number as usize) {
            Some(local) => *local.get_or_insert_with(|| self.build.add_local()),
            None => self.high_numbered(number),
        }
    }

    #[cold]
    fn high_numbered(&mut self, number: u32) -> Local {
        let (index, numbered) = (number as usize, &mut self.scratch.locals.numbered);
        if index >= self.locals.dense_limit {
            return *self.locals.sparse.entry(number).or_insert_with(|| self.build.add_local());
        }
        numbered.resize((index + 64).min(self.locals.dense_limit), None);
        *numbered[index].insert(self.build.add_local())
    }
}

/// The value and the count of the digits that open eight bytes, of which the first is one. It takes no branch,
/// since the lengths of numbers are hard to predict.
#[inline(always)]
fn leading_digits(bytes: u64) -> (u32, usize) {
    const EACH: u64 = u64::MAX / 0xff;
    let values = bytes ^ (EACH * u64::from(b'0'));
    let others = (values | values.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
    let len = others.trailing_zeros() / 8;
    // Neighbours are joined into numbers of two digits, then four, then eight.
    let digits = values << (64 - len * 8);
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    ((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, len as usize)
}
