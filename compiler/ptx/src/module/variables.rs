//! Variables and their initialisers.

use lowerdeck_ir::{Address, Definition, Error, Global, GlobalId, Initializer, Linkage, Result, Variable};
use lowerdeck_rules::{Construct, space};

use crate::directives::{Visibility, state_space};
use crate::function::{lacks_address, visibility, weak};
use crate::unit::Unit;

const HANDLES: [(&str, &str); 3] = [("texture", "tex"), ("surface", "surf"), ("sampler", "sampler")];
const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    /// Waiting for the variables that its initialiser names.
    Open,
    /// The same, but one of those names it in turn, so it has been declared ahead.
    Declared,
    Written,
}

struct Printer<'p, 'a, 's> {
    unit: &'p Unit<'a, 's>,
    out: &'p mut Vec<u8>,
    version: i64,
}

/// Each comes after those that its initialiser names. Gives the PTX version that they need.
pub fn write_all(unit: &Unit, is_needed: &[bool], out: &mut Vec<u8>) -> Result<i64> {
    let globals = &unit.module.globals;
    let variable = |id: GlobalId| {
        if let Definition::Variable(variable) = &globals[id as usize].definition { Some(variable) } else { None }
    };
    let mut printer = Printer { unit, out, version: 0 };
    let mut states = vec![State::Unseen; globals.len()];
    let mut stack: Vec<(GlobalId, usize)> =
        (0..globals.len() as u32).rev().filter(|&id| is_needed[id as usize]).map(|id| (id, 0)).collect();
    while let Some((id, done)) = stack.pop() {
        let (state, Some(this)) = (states[id as usize], variable(id)) else { continue };
        if done == 0 && state != State::Unseen {
            if state == State::Open {
                printer.variable(id, this, Visibility::Imported)?;
                states[id as usize] = State::Declared;
            }
        } else if let Some(relocation) = this.initializer.as_ref().and_then(|image| image.relocations.get(done)) {
            states[id as usize] = if done == 0 { State::Open } else { state };
            stack.extend([(id, done + 1), (unit.resolve(relocation.address.global), 0)]);
        } else {
            // Only a variable that other modules can see may be declared ahead.
            let own = weak::visibility(unit, id).unwrap_or_else(|| visibility(&globals[id as usize]));
            printer.variable(
                id,
                this,
                if state == State::Declared && own == Visibility::Internal { Visibility::Exported } else { own },
            )?;
            states[id as usize] = State::Written;
        }
    }
    Ok(printer.version)
}

/// A texture, a surface or a sampler, which has no address.
pub fn is_handle(global: &Global) -> bool {
    HANDLES.iter().any(|(key, _)| is_annotated(global, key))
}

fn is_annotated(global: &Global, key: &str) -> bool {
    global.annotations.iter().any(|entry| entry.0 == key && entry.1 != 0)
}

impl Printer<'_, '_, '_> {
    fn variable(&mut self, id: GlobalId, variable: &Variable, mut visibility: Visibility) -> Result<()> {
        let (unit, global) = (self.unit, &self.unit.module.globals[id as usize]);
        let (gpu, types, name) = (&unit.gpu, &unit.module.types, unit.names.of(id));
        let is_annotated = |key: &str| is_annotated(global, key);
        if let Some((_, kind)) = HANDLES.iter().find(|(key, _)| is_annotated(key)) {
            put!(self.out, visibility.directive(), ".global .", *kind, "ref ", name, ";\n");
            return Ok(());
        }
        let image =
            variable.initializer.as_ref().filter(|image| !image.bytes.is_empty() || !image.relocations.is_empty());
        let (space, image) = (
            self.space_of(id, global, variable, image.is_some())?,
            image.filter(|_| visibility != Visibility::Imported),
        );
        if visibility == Visibility::Common && (space != space::GLOBAL || !gpu.has(Construct::CommonSymbol)) {
            visibility = Visibility::Overridable;
        }
        if is_annotated("managed") {
            self.require(Construct::ManagedVariable, "a managed variable", global.source)?;
        }

        let (size, align) = (types.size(variable.ty), variable.alignment(types));
        let is_scalar = variable.ty.aggregate_index().is_none()
            && !variable.ty.is_vector()
            && size <= POINTER_BYTES
            && align >= size;
        let relocations = variable.initializer.as_ref().map_or(&[][..], |image| &image.relocations);
        let are_words =
            relocations.iter().all(|each| each.offset % POINTER_BYTES == 0 && u64::from(each.size) == POINTER_BYTES);
        let width = match relocations {
            [] if is_scalar => size,
            [_, ..] if are_words && size % POINTER_BYTES == 0 => POINTER_BYTES,
            _ => 1,
        };
        // An array can't be empty, but one that is only declared can be of unknown length.
        let is_array = !is_scalar || width != size;
        let is_open = size / width == 0 && visibility == Visibility::Imported && !global.is_defined();
        let managed = if is_annotated("managed") { " .attribute(.managed)" } else { "" };
        put!(self.out, visibility.directive(), state_space(space).unwrap_or_default(), managed);
        // Only an integer can be a masked address.
        let is_bytes = width == 1 && is_array && relocations.is_empty();
        put!(self.out, " .align ", align.max(width), if is_bytes { " .b" } else { " .u" }, 8 * width, " ", name);
        if is_array && is_open {
            put!(self.out, "[]");
        } else if is_array {
            put!(self.out, "[", (size / width).max(1), "]");
        }
        if let Some(image) = image {
            self.out.extend_from_slice(if is_array { b" = {" } else { b" = " });
            self.contents(image, width, global.source)?;
            self.out.extend_from_slice(if is_array { b"}" } else { b"" });
        }
        self.out.extend_from_slice(b";\n");
        Ok(())
    }

    fn space_of(&self, id: GlobalId, global: &Global, variable: &Variable, has_contents: bool) -> Result<u32> {
        let fault = match global.space {
            _ if global.linkage == Linkage::Appending => "has appending linkage, which PTX lacks",
            _ if variable.is_thread_local => "is thread-local, which a GPU's variables can't be",
            _ if variable.alignment(&self.unit.module.types) > u32::MAX.into() => "is aligned more than PTX can say",
            space::GENERIC | space::GLOBAL => return Ok(space::GLOBAL),
            _ if is_annotated(global, "managed") => "is managed, which only a variable in global memory can be",
            space::LOCAL => "lies in local memory, where only a function can have variables; use an `alloca`",
            space::SHARED if has_contents => "lies in memory that can't be initialised; give it `undef`",
            space::CONSTANT | space::SHARED => return Ok(global.space),
            _ => "lies in an address space that has no variables",
        };
        Err(Error::new(global.source, format!("`{}` {fault}", self.unit.display_name(id))))
    }

    fn require(&mut self, construct: Construct, what: &str, source: u32) -> Result<()> {
        self.version = self.version.max(self.unit.gpu.require(construct, what, source)?);
        Ok(())
    }

    /// Elements of `width` bytes. The zeros at the end are left to the assembler.
    fn contents(&mut self, image: &Initializer, width: u64, source: u32) -> Result<()> {
        let end =
            image.relocations.last().map_or(0, |last| last.offset + u64::from(last.size)).max(image.bytes.len() as u64);
        let (mut relocations, mut digits) = (image.relocations.iter().peekable(), itoa::Buffer::new());
        let mut offset = 0;
        self.out.reserve(5 * image.bytes.len() + 16);
        while offset < end {
            if let Some(relocation) = relocations.next_if(|next| next.offset == offset) {
                let address = self.address(relocation.address, source)?;
                if width == 1 {
                    self.require(
                        Construct::MaskedAddress,
                        "an address that is not an aligned 64-bit word of its variable",
                        source,
                    )?;
                    for n in 0..relocation.size {
                        put!(self.out, "0xFF", &*"00".repeat(n.into()), "(", &address[..], "), ");
                    }
                } else {
                    self.out.extend(address.iter().chain(b", "));
                }
                offset += u64::from(relocation.size);
                continue;
            }
            let plain_end = relocations.peek().map_or(end, |next| next.offset).min(image.bytes.len() as u64);
            if width == 1 && offset < plain_end {
                list_bytes(&image.bytes[offset as usize..plain_end as usize], self.out);
                offset = plain_end;
                continue;
            }
            let bytes = image.bytes.get(offset as usize..).unwrap_or_default().iter().take(width as usize);
            self.out
                .extend_from_slice(digits.format(bytes.rfold(0, |word, &byte| word << 8 | u64::from(byte))).as_bytes());
            self.out.extend_from_slice(b", ");
            offset += width;
        }
        self.out.truncate(self.out.len() - 2);
        Ok(())
    }

    fn address(&self, address: Address, source: u32) -> Result<Vec<u8>> {
        let unit = self.unit;
        let (id, addend) = match &unit.module.globals[address.global as usize].definition {
            Definition::Alias(alias) => (alias.target.global, address.addend.wrapping_add(alias.target.addend)),
            _ => (address.global, address.addend),
        };
        let (name, own_space) = (unit.names.of(id), unit.module.globals[id as usize].space);
        let own_space = if own_space == space::GENERIC { space::GLOBAL } else { own_space };
        let mut text = match address.space {
            _ if let Some(fault) = lacks_address(unit, id) => return Err(Error::new(source, fault)),
            _ if unit.module.header(id).is_some() && addend == 0 => name.to_vec(),
            _ if unit.module.header(id).is_some() || !matches!(own_space, space::GLOBAL | space::CONSTANT) => {
                let message = format!(
                    "the address of `{}` is not known early enough to stand in an initialiser",
                    unit.display_name(id)
                );
                return Err(Error::new(source, message));
            }
            space::GENERIC => [b"generic(", name, b")"].concat(),
            other if other == own_space => name.to_vec(),
            other => {
                return Err(Error::new(
                    source,
                    format!("`{}` has no address in address space {other}", unit.display_name(id)),
                ));
            }
        };
        if addend != 0 {
            text.extend(format!("+{addend}").bytes());
        }
        Ok(text)
    }
}

/// Each in decimal, with a comma and a space after it.
fn list_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        let skipped = usize::from(byte < 100) + usize::from(byte < 10);
        let text =
            u64::from_le_bytes([b'0' + byte / 100, b'0' + byte / 10 % 10, b'0' + byte % 10, b',', b' ', 0, 0, 0]);
        // A copy of a fixed length, cut back, is much faster than an exact one.
        out.extend_from_slice(&(text >> (8 * skipped)).to_le_bytes());
        out.truncate(out.len() - 3 - skipped);
    }
}
