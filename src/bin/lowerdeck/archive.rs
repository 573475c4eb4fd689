//! The modules in an archive, such as a `.a` or one of rustc's `.rlib` files.

use std::borrow::Cow;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// A module's name, and its text or bitcode.
pub type Member<'f> = (Cow<'f, str>, &'f [u8]);

/// A file that is no archive is one module. As in llvm-link, every member counts, used or not.
pub fn modules<'f>(name: Cow<'f, str>, bytes: &'f [u8]) -> Result<Vec<Member<'f>>, String> {
    if bytes.starts_with(&THIN_MAGIC) {
        return Err(format!("{name} is a thin archive, which holds no modules; give its members as inputs"));
    }
    if !bytes.starts_with(&MAGIC) {
        return Ok(vec![(name, bytes)]);
    }
    let damaged = |cause: object::Error| format!("can't read the archive {name}: {cause}");
    let mut modules = Vec::new();
    let mut other_member = None;
    for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let own_name = String::from_utf8_lossy(member.name());
        let data = member.data(bytes).map_err(damaged)?;
        let is_text = own_name.to_ascii_lowercase().ends_with(".ll");
        if is_text || BITCODE_MAGICS.iter().any(|magic| data.starts_with(magic)) {
            modules.push((format!("{name}({own_name})").into(), data));
        } else if !own_name.contains(".rmeta") {
            // An `.rlib` may hold rustc's metadata alone.
            other_member = Some(own_name);
        }
    }
    // As with llvm-link, other members may lie beside the modules. An archive of nothing else is a mistake.
    match other_member {
        Some(member) if modules.is_empty() => Err(format!("{name} holds no LLVM IR; `{member}` is something else")),
        _ => Ok(modules),
    }
}
