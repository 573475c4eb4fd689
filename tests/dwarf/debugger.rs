//! A debugger for the simulator. It reads the DWARF in the PTX, and adds code at a breakpoint that copies a variable out
//! of the place that the DWARF states.
//!
//! A label's address is its line, and any other name's is its place in a list.

#![allow(non_upper_case_globals)]

use std::collections::HashMap;

use gimli::constants::*;
use gimli::{AttributeValue, EndianSlice, LittleEndian, Operation, Reader as _};
use lowerdeck_simulator::Device;

type Bytes<'d> = EndianSlice<'d, LittleEndian>;
type Entry<'d> = gimli::DebuggingInformationEntry<Bytes<'d>>;

const FIRST_SYMBOL: u64 = 1 << 32;

pub struct Debugger {
    lines: Vec<String>,
    sections: HashMap<String, Vec<u8>>,
    symbols: Vec<String>,
}

/// Some bytes of a variable: the code that leaves their address in `%at`, unless they are optimised out.
struct Piece {
    code: Option<String>,
    size: usize,
}

impl Debugger {
    pub fn new(ptx: &str) -> Self {
        let lines: Vec<_> = ptx.lines().map(|line| line.trim().to_owned()).collect();
        let (mut sections, mut symbols) = (HashMap::new(), Vec::new());
        for section in ptx.split(".section ").skip(1) {
            let mut bytes = Vec::new();
            for (width, items) in section.lines().filter_map(|line| line.trim().strip_prefix(".b")?.split_once(' ')) {
                for item in items.split(',') {
                    let value = if let Some(line) = lines.iter().position(|line| line.strip_suffix(':') == Some(item)) {
                        line as u64
                    } else if item.starts_with('.') {
                        item.split_once('+').map_or(0, |(_, offset)| offset.parse().unwrap())
                    } else {
                        item.parse().unwrap_or_else(|_| {
                            symbols.push(item.to_owned());
                            FIRST_SYMBOL + symbols.len() as u64 - 1
                        })
                    };
                    bytes.extend(&value.to_le_bytes()[..width.parse::<usize>().unwrap() / 8]);
                }
            }
            sections.insert(section.lines().next().unwrap().to_owned(), bytes);
        }
        Debugger { lines, sections, symbols }
    }

    fn dwarf(&self) -> (gimli::Dwarf<Bytes<'_>>, gimli::UnitHeader<Bytes<'_>>, Vec<Entry<'_>>) {
        let section = |id: gimli::SectionId| self.sections.get(id.name()).map_or(&[][..], Vec::as_slice);
        let dwarf = gimli::Dwarf::load(|id| Ok::<_, ()>(Bytes::new(section(id), LittleEndian))).unwrap();
        let header = dwarf.units().next().unwrap().unwrap();
        let abbreviations = dwarf.abbreviations(&header).unwrap();
        let (mut cursor, mut entries) = (header.entries(&abbreviations), Vec::new());
        while let Some(entry) = cursor.next_dfs().unwrap() {
            entries.push(entry.clone());
        }
        (dwarf, header, entries)
    }

    /// The tree of entries, with what they say of the source.
    pub fn outline(&self) -> String {
        let (_, _, entries) = self.dwarf();
        let mut text = String::new();
        for entry in &entries {
            text += &format!("{}{}", "  ".repeat(entry.depth() as usize), &entry.tag().to_string()["DW_TAG_".len()..]);
            text.extend(name(entry).map(|name| format!(" {name}")));
            for (key, shown) in [(DW_AT_type, ":"), (DW_AT_abstract_origin, " of")] {
                if let Some(other) = referred(&entries, entry, key) {
                    text += &format!("{shown} {}", name(other).unwrap_or_else(|| other.tag().to_string()));
                }
            }
            for key in [DW_AT_decl_file, DW_AT_decl_line, DW_AT_call_line, DW_AT_count, DW_AT_const_value] {
                match entry.attr(key).map(|attribute| attribute.raw_value()) {
                    Some(AttributeValue::Udata(n)) => text += &format!(" {}={n}", &key.to_string()["DW_AT_".len()..]),
                    Some(AttributeValue::Sdata(n)) => text += &format!(" {}={n}", &key.to_string()["DW_AT_".len()..]),
                    _ => {}
                }
            }
            text.push('\n');
        }
        text
    }

    /// The bytes of a variable when the kernel last passed a breakpoint, or `None` if it is not in scope there.
    pub fn print(&self, stop: &str, variable: &str, launch: impl Fn(&mut Device)) -> Option<Vec<Option<u8>>> {
        let place = self.lines.iter().position(|line| line.ends_with(&format!("// stop {stop}"))).unwrap();
        let pieces = self.locate(place as u64, variable)?;
        let mut probe = "{ .reg .b64 %at; .reg .b16 %byte;\n".to_owned();
        let mut is_known = Vec::new();
        for Piece { code, size } in pieces {
            probe += code.as_deref().unwrap_or_default();
            for byte in 0..size {
                if code.is_some() {
                    probe += &format!("ld.u8 %byte, [%at+{byte}]; st.global.u8 [seen+{}], %byte;\n", is_known.len());
                }
                is_known.push(code.is_some());
            }
        }
        let mut lines = self.lines.clone();
        lines[place] = probe + "}";
        let ptx = lines.join("\n").replace(".address_size 64", ".address_size 64\n.global .b8 seen[64];");
        let mut device = Device::load(&ptx).unwrap();
        launch(&mut device);
        let seen = device.read(device.variable("seen").unwrap(), is_known.len()).unwrap();
        Some(seen.iter().zip(is_known).map(|(&byte, is_known)| is_known.then_some(byte)).collect())
    }

    fn locate(&self, place: u64, variable: &str) -> Option<Vec<Piece>> {
        let (dwarf, header, entries) = self.dwarf();
        let address = |entry: &Entry, key| match entry.attr_value(key) {
            Some(AttributeValue::Addr(address)) => Some(address),
            _ => None,
        };
        // Whether the entry at each depth, and all around it, hold the place.
        let mut holds = vec![true];
        let mut visible = Vec::new();
        for entry in &entries[1..] {
            holds.truncate(entry.depth() as usize);
            let range = address(entry, DW_AT_low_pc).zip(address(entry, DW_AT_high_pc));
            holds.push(holds[holds.len() - 1] && range.is_some_and(|(low, high)| (low..high).contains(&place)));
            if holds[holds.len() - 2] && name(entry).as_deref() == Some(variable) {
                visible.push(entry);
            }
        }
        let entry = visible.into_iter().max_by_key(|entry| entry.depth())?;
        let size = size_of(&entries, entry);
        let expression = match entry.attr_value(DW_AT_location) {
            Some(AttributeValue::Exprloc(expression)) => Some(expression),
            Some(AttributeValue::LocationListsRef(offset)) => {
                let addresses = (&dwarf.debug_addr, gimli::DebugAddrBase(0));
                let mut list =
                    dwarf.locations.locations(offset, header.encoding(), 0, addresses.0, addresses.1).unwrap();
                let mut all = std::iter::from_fn(|| list.next().unwrap());
                all.find(|it| (it.range.begin..it.range.end).contains(&place)).map(|it| it.data)
            }
            _ => None,
        };
        let Some(expression) = expression else { return Some(vec![Piece { code: None, size }]) };
        let class = entry.attr(DW_AT_address_class).and_then(|class| class.raw_value().udata_value()).unwrap();
        Some(self.evaluate(expression.0, header.encoding(), class, size))
    }

    fn evaluate(&self, mut rest: Bytes, encoding: gimli::Encoding, class: u64, size: usize) -> Vec<Piece> {
        let to_generic = match class {
            4 => "cvta.const.u64 %at, %at;\n",
            5 => "cvta.global.u64 %at, %at;\n",
            6 => "cvta.local.u64 %at, %at;\n",
            8 => "cvta.shared.u64 %at, %at;\n",
            12 => "",
            _ => panic!("the address class {class}"),
        };
        let (mut pieces, mut code) = (Vec::new(), String::new());
        while !rest.is_empty() {
            // gimli's register numbers are too short for PTX's.
            if rest[0] == DW_OP_bregx.0 {
                rest.skip(1).unwrap();
                let register = String::from_utf8(rest.read_uleb128().unwrap().to_be_bytes().into()).unwrap();
                code += &format!("add.s64 %at, {}, {};\n", register.trim_matches('\0'), rest.read_sleb128().unwrap());
                continue;
            }
            match Operation::parse(&mut rest, encoding).unwrap() {
                Operation::Address { address } => {
                    code += &format!("mov.u64 %at, {};\n", self.symbols[(address - FIRST_SYMBOL) as usize]);
                }
                Operation::PlusConstant { value } => code += &format!("add.s64 %at, %at, {value};\n"),
                Operation::Deref { .. } => code += "ld.local.u64 %at, [%at];\n",
                Operation::Piece { size_in_bits, .. } => {
                    let code = (!code.is_empty()).then(|| std::mem::take(&mut code) + to_generic);
                    pieces.push(Piece { code, size: size_in_bits as usize / 8 });
                }
                other => panic!("{other:?}"),
            }
        }
        if pieces.is_empty() { vec![Piece { code: Some(code + to_generic), size }] } else { pieces }
    }
}

fn name(entry: &Entry) -> Option<String> {
    let AttributeValue::String(name) = entry.attr_value(DW_AT_name)? else { return None };
    Some(name.to_string().unwrap().to_owned())
}

fn referred<'e, 'd>(entries: &'e [Entry<'d>], entry: &Entry, key: DwAt) -> Option<&'e Entry<'d>> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(key)? else { return None };
    entries.iter().find(|other| other.offset() == offset)
}

fn size_of(entries: &[Entry], entry: &Entry) -> usize {
    let number = |entry: &Entry, key| entry.attr(key).and_then(|it| it.udata_value()).map(|number| number as usize);
    number(entry, DW_AT_byte_size).unwrap_or_else(|| {
        let next = entries.iter().find(|other| other.offset() > entry.offset());
        let count = next.filter(|_| entry.tag() == DW_TAG_array_type).and_then(|range| number(range, DW_AT_count));
        count.unwrap_or(1) * size_of(entries, referred(entries, entry, DW_AT_type).unwrap())
    })
}
