//! Line information.
//!
//! A function's text names files and inlined functions by number, but the numbers belong to the whole module. So
//! each function leaves gaps, which are filled when the functions are joined in order.

use std::ops::Range;

use lowerdeck_ir::{Error, Location, Result, SourceLocation};
use lowerdeck_rules::{Construct, input};
use rustc_hash::FxHashMap;

use super::Unit;

/// An inlined-at chain is followed this far.
const LONGEST_CHAIN: usize = 1024;
/// Stand in the rules' text for the gaps. No other text has these bytes.
const FILE: u8 = 0xfe;
const FUNCTION: u8 = 0xff;

/// A gap in a function's text, with the module's handle for what goes there.
#[derive(Clone, Copy)]
pub struct Reference {
    pub offset: u32,
    pub handle: u32,
    pub is_file: bool,
}

/// Where a directive was first printed: its bytes and its gaps. An empty one has no line.
#[derive(Clone, Default)]
struct Printed {
    bytes: Range<usize>,
    gaps: Range<usize>,
    place: Option<SourceLocation>,
}

/// One function's directives.
///
/// One place can have several nodes, and which it has depends on the input's format. So the text depends only on
/// places, and nodes are a shortcut to them.
#[derive(Default)]
pub struct Lines<'b> {
    pub references: Vec<Reference>,
    pub error: Option<Error>,
    locations: &'b [Location],
    /// By a place, and the directive of the call that it was inlined at.
    by_place: FxHashMap<(SourceLocation, Range<usize>), Printed>,
    by_location: FxHashMap<Location, Printed>,
    /// The bytes of the directive in force, where it was first printed.
    current: Range<usize>,
    scratch: Vec<u8>,
}

impl<'b> Lines<'b> {
    pub fn new(locations: &'b [Location]) -> Self {
        Lines { locations, ..Lines::default() }
    }

    /// `number` is that of one of the body's locations, or 0.
    pub fn locate(&mut self, unit: &Unit, number: u32, out: &mut Vec<u8>) {
        let Some(location) = self.numbered(number) else { return };
        let Printed { bytes, gaps, .. } = self.first_mention(unit, location, out).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Printed::default()
        });
        if !bytes.is_empty() && bytes != self.current {
            let (shift, first_gap) = (out.len() - bytes.start, self.references.len());
            self.references.extend_from_within(gaps);
            self.references[first_gap..].iter_mut().for_each(|gap| gap.offset += shift as u32);
            out.extend_from_within(bytes.clone());
            self.current = bytes;
        }
    }

    fn numbered(&self, number: u32) -> Option<Location> {
        number.checked_sub(1).map(|index| self.locations[index as usize])
    }

    /// PTX wants each call that a location was inlined at to have had a directive of its own. The calls that the input
    /// had inlined come first in that chain, and then those that the optimiser did.
    fn first_mention(&mut self, unit: &Unit, location: Location, out: &mut Vec<u8>) -> Result<Printed> {
        let mut chain = smallvec::SmallVec::<[_; 4]>::new();
        let mut printed = Printed::default();
        let mut next = Some(location);
        while let Some(location) = next.filter(|_| chain.len() < LONGEST_CHAIN) {
            if let Some(known) = self.by_location.get(&location) {
                printed = known.clone();
                break;
            }
            let place = unit.debug.location(location.node)?;
            chain.push((location, place));
            next = match place.map(|place| place.inlined_at) {
                Some(_) if !unit.gpu.has(Construct::InlinedLocation) => None,
                Some(node @ 1..) => Some(Location { node, ..location }),
                _ => self.numbered(location.inlined_at),
            };
        }
        for (location, place) in chain.into_iter().rev() {
            if let Some(place) = place {
                printed = self.print_once(unit, SourceLocation { inlined_at: 0, ..place }, &printed, out);
            }
            self.by_location.insert(location, printed.clone());
        }
        Ok(printed)
    }

    fn print_once(&mut self, unit: &Unit, place: SourceLocation, call: &Printed, out: &mut Vec<u8>) -> Printed {
        let key = (place, call.bytes.clone());
        if let Some(known) = self.by_place.get(&key) {
            return known.clone();
        }
        let (start, first_gap) = (out.len(), self.references.len());
        self.directive(unit, place, call.place, out);
        self.current = start..out.len();
        let printed =
            Printed { bytes: self.current.clone(), gaps: first_gap..self.references.len(), place: Some(place) };
        self.by_place.insert(key, printed.clone());
        printed
    }

    fn directive(&mut self, unit: &Unit, location: SourceLocation, call: Option<SourceLocation>, out: &mut Vec<u8>) {
        let (target, text) = (&unit.gpu.target, &mut self.scratch);
        text.clear();
        text.extend_from_slice(&target.location(input::Location {
            file: &[FILE],
            line: location.line.into(),
            column: location.column.into(),
        }));
        if let Some(call) = call {
            text.extend_from_slice(&target.inlined_from(input::InlinedFrom {
                function: &[FUNCTION],
                file: &[FILE],
                line: call.line.into(),
                column: call.column.into(),
            }));
        }
        let mut file = location.file;
        for &byte in text.iter() {
            let handle = match byte {
                FILE => std::mem::replace(&mut file, call.map_or(0, |call| call.file)),
                FUNCTION => location.subprogram,
                _ => {
                    out.push(byte);
                    continue;
                }
            };
            self.references.push(Reference { offset: out.len() as u32, handle, is_file: byte == FILE });
        }
        out.push(b'\n');
    }
}

/// The module's files and inlined functions, numbered as the text first names them.
#[derive(Default)]
pub struct Numbering {
    spelled: FxHashMap<(u32, bool), Vec<u8>>,
    /// Paths, and functions' names.
    numbers: [FxHashMap<Vec<u8>, usize>; 2],
}

impl Numbering {
    pub fn append(&mut self, unit: &Unit, text: &[u8], references: &[Reference], out: &mut Vec<u8>) -> Result<()> {
        let mut done = 0;
        for &Reference { offset, handle, is_file } in references {
            out.extend_from_slice(&text[std::mem::replace(&mut done, offset as usize)..offset as usize]);
            if let Some(known) = self.spelled.get(&(handle, is_file)) {
                out.extend_from_slice(known);
                continue;
            }
            let name = if is_file { unit.debug.file(handle)? } else { unit.debug.subprogram_name(handle)? };
            let numbers = &mut self.numbers[usize::from(!is_file)];
            let next = numbers.len() + 1;
            let number = numbers.entry(name).or_insert(next).to_string().into_bytes();
            let spelled = if is_file { number } else { unit.names.own(unit.gpu.target.string_label(&number)) };
            out.extend_from_slice(self.spelled.entry((handle, is_file)).or_insert(spelled));
        }
        out.extend_from_slice(&text[done..]);
        Ok(())
    }

    pub fn write_tables(self, unit: &Unit, out: &mut Vec<u8>) {
        let [files, functions] = self.numbers.map(|numbers| {
            let mut entries: Vec<_> = numbers.into_iter().map(|(name, number)| (number, name)).collect();
            entries.sort_unstable();
            entries.into_iter().map(|(number, name)| (number.to_string().into_bytes(), name))
        });
        for (number, path) in files {
            out.extend_from_slice(
                &unit.gpu.target.source_file(input::SourceFile { number: &number, path: &quoted(&path) }),
            );
            out.push(b'\n');
        }
        let mut entries = Vec::new();
        for (number, name) in functions {
            let label = unit.names.own(unit.gpu.target.string_label(&number));
            let mut bytes = Vec::with_capacity(4 * name.len() + 1);
            name.iter().for_each(|&byte| bytes.extend(itoa::Buffer::new().format(byte).bytes().chain(*b",")));
            bytes.push(b'0');
            entries
                .extend_from_slice(&unit.gpu.target.string_entry(input::StringEntry { label: &label, bytes: &bytes }));
        }
        if !entries.is_empty() {
            out.extend_from_slice(&unit.gpu.target.string_table(&entries));
            out.push(b'\n');
        }
    }
}

/// Whatever could end the string or upset the assembler is written in octal.
fn quoted(path: &[u8]) -> Vec<u8> {
    let is_safe = |byte: u8| (byte.is_ascii_graphic() || byte == b' ') && byte != b'"' && byte != b'\\';
    path.iter()
        .flat_map(|&byte| if is_safe(byte) { vec![byte] } else { format!("\\{byte:03o}").into_bytes() })
        .collect()
}
