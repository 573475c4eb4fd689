//! DWARF's sections as PTX spells them: lists of bytes, with names wherever the assembler must supply an address.

use gimli::write::{
    Address, DwarfUnit, EndianVec, Expression, LineProgram, LineString, RelocateWriter, Relocation, RelocationTarget,
    Sections,
};
use gimli::{DW_OP_bregx, DwOp, Encoding, Format, LineEncoding, LittleEndian, SectionId};
use lowerdeck_ir::{Error, Result};

/// The assembler reads and edits the entries, and knows only this version.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 2, address_size: 8 };
const BYTES_PER_LINE: usize = 32;

/// The names that stand for addresses.
#[derive(Default)]
pub struct Symbols(Vec<Vec<u8>>);

#[derive(Clone)]
struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Symbols {
    pub fn address(&mut self, name: Vec<u8>) -> Address {
        self.0.push(name);
        Address::Symbol { symbol: self.0.len() - 1, addend: 0 }
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

pub fn begin() -> DwarfUnit {
    let mut dwarf = DwarfUnit::new(ENCODING);
    // The assembler makes the table of lines. This one is never printed, and only has the unit refer to that section.
    let name = || LineString::String(b".".to_vec());
    dwarf.unit.line_program = LineProgram::new(ENCODING, LineEncoding::default(), name(), None, name(), None);
    dwarf.unit.line_program.begin_sequence(None);
    dwarf.unit.line_program.end_sequence(0);
    dwarf
}

/// Pushes the contents of a register. Its number is its name, read as a big-endian integer.
pub fn push_register(expression: &mut Expression, name: &[u8]) {
    let number = name.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    expression.op(DW_OP_bregx);
    // gimli's own register numbers are too short for that.
    for &byte in gimli::leb128::write::Leb128::unsigned(number).bytes().iter().chain(&[0]) {
        expression.op(DwOp(byte));
    }
}

pub fn write(mut dwarf: DwarfUnit, symbols: &Symbols, out: &mut Vec<u8>) -> Result<()> {
    let mut sections = Sections::new(Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf
        .write(&mut sections)
        .map_err(|cause| Error::new(0, format!("the debug information can't be written: {cause}")))?;
    for id in [SectionId::DebugAbbrev, SectionId::DebugLoc, SectionId::DebugInfo] {
        let Some(section) = sections.get_mut(id).filter(|section| !section.bytes.slice().is_empty()) else { continue };
        section.relocations.sort_by_key(|relocation| relocation.offset);
        put!(out, ".section ", id.name(), "\n{\n");
        let mut done = 0;
        for relocation in &section.relocations {
            write_bytes(&section.bytes.slice()[done..relocation.offset], out);
            done = relocation.offset + usize::from(relocation.size);
            let name = match relocation.target {
                RelocationTarget::Symbol(symbol) => &symbols.0[symbol],
                RelocationTarget::Section(other) => other.name().as_bytes(),
            };
            put!(out, "\t.b", 8 * relocation.size, " ", name);
            if relocation.addend != 0 {
                put!(out, "+", relocation.addend);
            }
            out.push(b'\n');
        }
        write_bytes(&section.bytes.slice()[done..], out);
        put!(out, "}\n");
    }
    Ok(())
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for line in bytes.chunks(BYTES_PER_LINE) {
        for (n, &byte) in line.iter().enumerate() {
            put!(out, if n == 0 { "\t.b8 " } else { "," }, byte);
        }
        out.push(b'\n');
    }
}
