//! Line information.
//!
//! A function's text names files and inlined functions by number, but the numbers belong to the whole module. So
//! each function leaves gaps, which are filled when the functions are joined in order.

use std::ops::Range;

use lowerdeck_frontend::Location;
use lowerdeck_rules::{Construct, table};
use lowerdeck_runtime::{Error, Result};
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

/// One function's directives.
#[derive(Default)]
pub struct Lines {
    pub references: Vec<Reference>,
    pub error: Option<Error>,
    /// Each location's directive, once printed: its bytes and its gaps. An empty one has no line.
    printed: FxHashMap<u32, (Range<usize>, Range<usize>)>,
    scratch: Vec<u8>,
}

impl Lines {
    pub fn locate(&mut self, unit: &Unit, debug: u32, out: &mut Vec<u8>) {
        if let Some((bytes, gaps)) = self.printed.get(&debug).cloned() {
            let shift = out.len() - bytes.start;
            let first_gap = self.references.len();
            self.references.extend_from_within(gaps);
            self.references[first_gap..].iter_mut().for_each(|gap| gap.offset += shift as u32);
            out.extend_from_within(bytes);
        } else if let Err(error) = self.first_mention(unit, debug, out) {
            self.error.get_or_insert(error);
        }
    }

    /// PTX wants each call that a location was inlined at to have had a directive of its own.
    fn first_mention(&mut self, unit: &Unit, debug: u32, out: &mut Vec<u8>) -> Result<()> {
        let (mut chain, mut outer, mut handle) = (smallvec::SmallVec::<[_; 4]>::new(), None, debug);
        while let Some(location) = unit.module.location(handle)? {
            if chain.len() == LONGEST_CHAIN || (handle != debug && self.printed.contains_key(&handle)) {
                outer = Some(location).filter(|_| chain.len() < LONGEST_CHAIN);
                break;
            }
            chain.push((handle, location));
            handle = location.inlined_at;
            if handle == 0 || !unit.gpu.has(Construct::InlinedLocation) {
                break;
            }
        }
        self.printed.insert(debug, (0..0, 0..0));
        for (handle, location) in chain.into_iter().rev() {
            let (start, first_gap) = (out.len(), self.references.len());
            self.directive(unit, location, outer.replace(location), out);
            self.printed.insert(handle, (start..out.len(), first_gap..self.references.len()));
        }
        Ok(())
    }

    fn directive(&mut self, unit: &Unit, location: Location, call: Option<Location>, out: &mut Vec<u8>) {
        let (target, text) = (&unit.gpu.target, &mut self.scratch);
        text.clear();
        target.write(text, table::LOCATION, &[location.line.into(), location.column.into()], &[&[FILE]]);
        if let Some(call) = call {
            target.write(text, table::INLINED_FROM, &[call.line.into(), call.column.into()], &[&[FUNCTION], &[FILE]]);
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
            let name = if is_file { unit.module.file(handle)? } else { unit.module.subprogram_name(handle)? };
            let numbers = &mut self.numbers[usize::from(!is_file)];
            let next = numbers.len() + 1;
            let number = numbers.entry(name).or_insert(next).to_string().into_bytes();
            let spelled =
                if is_file { number } else { unit.names.own(&unit.gpu, table::STRING_LABEL, &[], &[&number]) };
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
            unit.gpu.target.write(out, table::SOURCE_FILE, &[], &[&number, &quoted(&path)]);
            out.push(b'\n');
        }
        let mut entries = Vec::new();
        for (number, name) in functions {
            let label = unit.names.own(&unit.gpu, table::STRING_LABEL, &[], &[&number]);
            let mut bytes = Vec::with_capacity(4 * name.len() + 1);
            name.iter().for_each(|&byte| bytes.extend(itoa::Buffer::new().format(byte).bytes().chain(*b",")));
            bytes.push(b'0');
            unit.gpu.target.write(&mut entries, table::STRING_ENTRY, &[], &[&label, &bytes]);
        }
        if !entries.is_empty() {
            unit.gpu.target.write(out, table::STRING_TABLE, &[], &[&entries]);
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
