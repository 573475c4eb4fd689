//! Line information.
//!
//! A function's text names files and inlined functions by number, but the numbers belong to the whole module. So
//! each function leaves gaps, which are filled when the functions are joined in order.

use std::ops::Range;

use lowerdeck_ir::{Error, Location, Result, SourceLocation};
use lowerdeck_rules::Construct;
use rustc_hash::FxHashMap;

use crate::unit::Unit;

/// An inlined-at chain is followed this far.
const LONGEST_CHAIN: usize = 1024;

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
                // With DWARF, its entries tell what was inlined where.
                Some(_) if unit.options.dwarf || !unit.gpu.has(Construct::InlinedLocation) => None,
                Some(node @ 1..) => Some(Location { node, ..location }),
                _ => self.numbered(location.inlined_at),
            };
        }
        for (location, place) in chain.into_iter().rev() {
            if let Some(place) = place {
                printed = self.print_once(SourceLocation { inlined_at: 0, ..place }, &printed, out);
            }
            self.by_location.insert(location, printed.clone());
        }
        Ok(printed)
    }

    fn print_once(&mut self, place: SourceLocation, call: &Printed, out: &mut Vec<u8>) -> Printed {
        let key = (place, call.bytes.clone());
        if let Some(known) = self.by_place.get(&key) {
            return known.clone();
        }
        let (start, first_gap) = (out.len(), self.references.len());
        self.directive(place, call.place, out);
        self.current = start..out.len();
        let printed =
            Printed { bytes: self.current.clone(), gaps: first_gap..self.references.len(), place: Some(place) };
        self.by_place.insert(key, printed.clone());
        printed
    }

    fn directive(&mut self, location: SourceLocation, call: Option<SourceLocation>, out: &mut Vec<u8>) {
        put!(out, "\t.loc ");
        self.place(location, out);
        if let Some(call) = call {
            put!(out, ", function_name ");
            self.references.push(Reference { offset: out.len() as u32, handle: location.subprogram, is_file: false });
            put!(out, ", inlined_at ");
            self.place(call, out);
        }
        out.push(b'\n');
    }

    fn place(&mut self, location: SourceLocation, out: &mut Vec<u8>) {
        self.references.push(Reference { offset: out.len() as u32, handle: location.file, is_file: true });
        put!(out, " ", location.line, " ", location.column);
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
            let number = self.number(unit, handle, is_file)?;
            let spelled = if is_file { number.to_string().into_bytes() } else { unit.names.string_label(number) };
            out.extend_from_slice(self.spelled.entry((handle, is_file)).or_insert(spelled));
        }
        out.extend_from_slice(&text[done..]);
        Ok(())
    }

    pub fn number(&mut self, unit: &Unit, handle: u32, is_file: bool) -> Result<usize> {
        let name = if is_file { unit.debug.file(handle)? } else { unit.debug.subprogram_name(handle)? };
        let numbers = &mut self.numbers[usize::from(!is_file)];
        let next = numbers.len() + 1;
        Ok(*numbers.entry(name).or_insert(next))
    }

    pub fn write_tables(self, unit: &Unit, out: &mut Vec<u8>) {
        let [files, functions] = self.numbers.map(|numbers| {
            let mut entries: Vec<_> = numbers.into_iter().map(|(name, number)| (number, name)).collect();
            entries.sort_unstable();
            entries
        });
        for (number, path) in files {
            put!(out, ".file ", number, " \"", &quoted(&path)[..], "\"\n");
        }
        if functions.is_empty() {
            return;
        }
        put!(out, ".section .debug_str\n{\n");
        for (number, name) in functions {
            put!(out, &unit.names.string_label(number)[..], ":\n\t.b8 ");
            name.iter().for_each(|&byte| put!(out, byte, ","));
            put!(out, "0\n");
        }
        put!(out, "}\n");
    }
}

/// Whatever could end the string or upset the assembler is written in octal.
fn quoted(path: &[u8]) -> Vec<u8> {
    let is_safe = |byte: u8| (byte.is_ascii_graphic() || byte == b' ') && byte != b'"' && byte != b'\\';
    path.iter()
        .flat_map(|&byte| if is_safe(byte) { vec![byte] } else { format!("\\{byte:03o}").into_bytes() })
        .collect()
}
