//! The bitstream container: blocks, records and their abbreviations.

use crate::{Error, Result};

/// Far more than any writer uses. It keeps a record's cost in proportion to its bits.
const MOST_ABBREVIATED_FIELDS: u64 = 128;

#[cold]
pub(super) fn corrupt(at: u32, cause: &str) -> Error {
    Error::new(at, format!("this bitcode is corrupt: {cause}"))
}

/// One byte for each field.
pub(super) fn bytes(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

pub(super) fn text(fields: &[u64]) -> String {
    String::from_utf8_lossy(&bytes(fields)).into_owned()
}

/// A number that has its sign in its lowest bit.
#[inline]
pub(super) fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 1 => (field >> 1).wrapping_neg(),
        _ => field >> 1,
    }
}

/// Reading past the end gives zeros, so that it needs checking only once a record.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits<'s> {
    bytes: &'s [u8],
    place: usize,
}

impl<'s> Bits<'s> {
    pub fn new(bytes: &'s [u8]) -> Self {
        Bits { bytes, place: 0 }
    }

    fn remaining(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.place) as u64
    }

    /// At most 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> u64 {
        let start = self.place / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[_]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        let value = word >> (self.place % 8) & ((1 << width) - 1);
        self.place += width as usize;
        value
    }

    /// In chunks whose top bit says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> u64 {
        let (more, mut chunk) = (1 << (width - 1), self.fixed(width));
        let (mut value, mut shift) = (chunk & !more, width - 1);
        while chunk & more != 0 && shift < 64 {
            chunk = self.fixed(width);
            value |= (chunk & !more) << shift;
            shift += width - 1;
        }
        value
    }

    /// A count, and then that many fields. The copy of `self` stays in registers.
    #[inline(always)]
    fn array(&mut self, fields: &mut Vec<u64>, element: impl Fn(&mut Self) -> u64) -> Option<()> {
        let mut bits = *self;
        let count = Some(bits.variable(6)).filter(|&count| count <= bits.remaining())?;
        let first = fields.len();
        fields.resize(first + count as usize, 0);
        fields[first..].iter_mut().for_each(|field| *field = element(&mut bits));
        *self = bits;
        Some(())
    }

    #[inline]
    fn char6(&mut self) -> u64 {
        b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6) as usize].into()
    }

    /// Whole bytes that start and end on a multiple of 32 bits, with their offset.
    fn aligned(&mut self, len: u64) -> Option<(usize, &'s [u8])> {
        let start = self.place.next_multiple_of(32) / 8;
        let bytes = self.bytes.get(start..)?.get(..len.try_into().ok()?)?;
        self.place = (start + bytes.len()).next_multiple_of(4) * 8;
        Some((start, bytes))
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rfold(0, |high, &byte| high << 8 | u64::from(byte))
}

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// Of the encoding that follows.
    Array,
    Blob,
}

pub(super) type Abbreviation = Box<[Encoding]>;

/// The abbreviations that all blocks of a kind start with.
#[derive(Default)]
pub(super) struct Abbreviations([Vec<Abbreviation>; 32]);

impl Abbreviations {
    pub fn of(&self, block: u32) -> &[Abbreviation] {
        self.0.get(block as usize).map_or(&[], Vec::as_slice)
    }

    pub fn read(&mut self, span: Span) -> Result<()> {
        let (mut stream, mut record, mut block) = (span.enter(&[]), Record::default(), None);
        loop {
            let has_record = stream.next_record(&mut record)?;
            let defined = std::mem::take(&mut stream.own);
            if let Some(list) = block.and_then(|block: u64| self.0.get_mut(block as usize)) {
                list.extend(defined);
            }
            match record.code {
                _ if !has_record => return Ok(()),
                super::codes::SET_BLOCK_ID => block = record.fields.first().copied(),
                _ => {}
            }
        }
    }
}

/// A block that has not been entered.
#[derive(Clone, Copy, Default)]
pub(super) struct Span<'s> {
    bytes: &'s [u8],
    base: u32,
    /// The bits of the number that opens each entry.
    width: u32,
}

impl<'s> Span<'s> {
    pub fn at(self) -> u32 {
        self.base
    }

    pub fn len(self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn enter<'a>(self, shared: &'a [Abbreviation]) -> Stream<'a, 's> {
        Stream { bits: Bits::new(self.bytes), base: self.base, width: self.width, shared, own: Vec::new() }
    }
}

#[derive(Default)]
pub(super) struct Record<'s> {
    pub code: u32,
    pub fields: Vec<u64>,
    pub blob: &'s [u8],
    /// The position of its first byte among all inputs.
    pub at: u32,
}

impl Record<'_> {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields { rest: &self.fields, at: self.at }
    }
}

/// The fields of a record that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub rest: &'a [u64],
    pub at: u32,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.rest.split_off_first().copied().ok_or_else(|| self.corrupt("a record is too short"))
    }

    /// 0 for a field that older writers leave out.
    #[inline]
    pub fn optional(&mut self) -> u64 {
        self.rest.split_off_first().copied().unwrap_or(0)
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        self.rest.split_off(..count as usize).ok_or_else(|| self.corrupt("a record is too short"))
    }

    /// Moves past a range of integers of this width.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let count = if bits > 64 { self.next().map(|lens| (lens >> 32) + (lens & 0xffff_ffff))? } else { 2 };
        self.take(count).map(drop)
    }

    #[cold]
    pub fn corrupt(&self, cause: &str) -> Error {
        corrupt(self.at, cause)
    }
}

pub(super) enum Entry<'s> {
    Record,
    Block(u32, Span<'s>),
    End,
}

/// The inside of one block.
pub(super) struct Stream<'a, 's> {
    bits: Bits<'s>,
    base: u32,
    width: u32,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
}

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

impl<'s> Stream<'_, 's> {
    /// The top level, after the magic number.
    pub fn file(bytes: &'s [u8], base: u32) -> Self {
        Stream { bits: Bits { bytes, place: 32 }, base, width: 2, shared: &[], own: Vec::new() }
    }

    /// The top level has no end marker, and may be padded.
    pub fn next_in_file(&mut self, record: &mut Record<'s>) -> Result<Entry<'s>> {
        if self.bits.remaining() <= 64 { Ok(Entry::End) } else { self.next(record) }
    }

    /// Steps over blocks. Returns whether there was a record.
    pub fn next_record(&mut self, record: &mut Record<'s>) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Block(..) => {}
                entry => return Ok(matches!(entry, Entry::Record)),
            }
        }
    }

    pub fn next(&mut self, record: &mut Record<'s>) -> Result<Entry<'s>> {
        loop {
            record.at = self.base + (self.bits.place / 8).min(self.bits.bytes.len().saturating_sub(1)) as u32;
            record.fields.clear();
            record.blob = &[];
            let entry = match self.bits.fixed(self.width) {
                END_BLOCK => Some(Entry::End),
                ENTER_BLOCK => self.block(),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation();
                    self.own.push(abbreviation.ok_or_else(|| corrupt(record.at, "an abbreviation is malformed"))?);
                    continue;
                }
                UNABBREVIATED => self.plain_record(record),
                id => self.abbreviated_record((id - FIRST_ABBREVIATION) as usize, record),
            };
            let is_inside = self.bits.place <= self.bits.bytes.len() * 8;
            return entry
                .filter(|_| is_inside)
                .ok_or_else(|| corrupt(record.at, "it is cut short, or a record is malformed"));
        }
    }

    fn block(&mut self) -> Option<Entry<'s>> {
        let (id, width) = (self.bits.variable(8), self.bits.variable(4));
        self.bits.aligned(0)?;
        let words = self.bits.fixed(32);
        let (start, bytes) = self.bits.aligned(words * 4)?;
        let span = Span { bytes, base: self.base + start as u32, width: width as u32 };
        (2..=32).contains(&width).then_some(Entry::Block(id.try_into().ok()?, span))
    }

    fn abbreviation(&mut self) -> Option<Abbreviation> {
        let count = Some(self.bits.variable(5)).filter(|count| (1..=MOST_ABBREVIATED_FIELDS).contains(count))?;
        let encoding = |_| {
            if self.bits.fixed(1) == 1 {
                return Some(Encoding::Literal(self.bits.variable(8)));
            }
            Some(match self.bits.fixed(3) {
                kind @ (1 | 2) => match (kind, self.bits.variable(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ ..=32) => Encoding::Fixed(width as u32),
                    (2, width @ 2..=32) => Encoding::Variable(width as u32),
                    _ => return None,
                },
                3 => Encoding::Array,
                4 => Encoding::Char6,
                5 => Encoding::Blob,
                _ => return None,
            })
        };
        (0..count).map(encoding).collect()
    }

    fn plain_record(&mut self, record: &mut Record) -> Option<Entry<'s>> {
        record.code = self.bits.variable(6).try_into().ok()?;
        self.bits.array(&mut record.fields, |bits| bits.variable(6)).map(|()| Entry::Record)
    }

    fn abbreviated_record(&mut self, number: usize, record: &mut Record<'s>) -> Option<Entry<'s>> {
        let abbreviation = self.shared.get(number).or_else(|| self.own.get(number - self.shared.len()))?;
        let (bits, mut encodings) = (&mut self.bits, abbreviation.iter().copied());
        record.code = scalar(bits, encodings.next()?)?.try_into().ok()?;
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => match encodings.next()? {
                    Encoding::Fixed(width) => bits.array(&mut record.fields, |bits| bits.fixed(width))?,
                    Encoding::Variable(width) => bits.array(&mut record.fields, |bits| bits.variable(width))?,
                    Encoding::Char6 => bits.array(&mut record.fields, Bits::char6)?,
                    _ => return None,
                },
                Encoding::Blob => {
                    let len = bits.variable(6);
                    record.blob = bits.aligned(len)?.1;
                }
                _ => record.fields.push(scalar(bits, encoding)?),
            }
        }
        Some(Entry::Record)
    }
}

#[inline(always)]
fn scalar(bits: &mut Bits, encoding: Encoding) -> Option<u64> {
    match encoding {
        Encoding::Literal(value) => Some(value),
        Encoding::Fixed(width) => Some(bits.fixed(width)),
        Encoding::Variable(width) => Some(bits.variable(width)),
        Encoding::Char6 => Some(bits.char6()),
        Encoding::Array | Encoding::Blob => None,
    }
}
