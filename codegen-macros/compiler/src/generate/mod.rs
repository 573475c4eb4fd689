//! Translates a rule set to Rust.
//!
//! Each expansion, selection and fold becomes a function, in a module for its operation (`rules`). Settings and
//! decision tables become structs and methods (`decisions`). Signatures and the catalogue stay data (`data`).

mod data;
mod decisions;
mod expressions;
pub(crate) mod listing;
mod names;
mod rules;
mod sets;
mod templates;

use std::cell::RefCell;
use std::collections::BTreeSet;

use lowerdeck_ir::Ty;

use crate::{At, RuleSet, Sources};
use listing::Listing;
use names::Names;
pub(crate) use names::{constant_name, type_name};

/// What all generated code can call, beside the runtime's functions.
const PRELUDE: &str = include_str!("prelude.rs.in");

struct Generator<'g> {
    set: &'g RuleSet,
    sources: &'g Sources,
    names: Names,
    /// The types that the code has named so far. Each gets a constant, which can stand in a pattern.
    types: RefCell<BTreeSet<Ty>>,
}

/// The source of the items that the `rules!` macro expands to.
pub fn generate(set: &RuleSet, sources: &Sources) -> String {
    let generator = Generator { set, sources, names: Names::new(set), types: RefCell::default() };
    let mut out = Listing::default();
    out.line("#[allow(unused_imports)]");
    out.line(
        "pub use generated::{INTERFACE, RULES, SOURCES, Settings, Target, enums, enums::*, input, output, space};",
    );
    out.line("");
    out.line("#[allow(warnings, unused, missing_docs, unreachable_pub, clippy::all)]");
    out.line("mod generated {");
    PRELUDE.lines().for_each(|line| out.line(line));
    generator.decisions(&mut out);
    let functions = generator.rules(&mut out);
    generator.data(&functions, &mut out);
    generator.type_constants(&mut out);

    // `include_str!` also makes cargo rebuild when a file changes.
    out.line("/// The name and the text of each file, the root first.");
    out.open("pub static SOURCES: &[(&str, &str)] = &[");
    for file in &sources.files {
        let path = std::path::absolute(&file.path).unwrap_or_default();
        out.line(format!("({:?}, include_str!({:?})),", file.name, path.display().to_string()));
    }
    out.close("];");
    out.line("}");
    out.finish()
}

impl Generator<'_> {
    fn ty(&self, ty: Ty) -> String {
        self.types.borrow_mut().insert(ty);
        format!("ty::{}", names::type_constant(ty))
    }

    fn type_constants(&self, out: &mut Listing) {
        out.open("mod ty {");
        out.line("use super::Ty;");
        for &ty in self.types.borrow().iter() {
            out.line(format!("pub const {}: Ty = Ty({:#x});", names::type_constant(ty), ty.0));
        }
        out.close("}");
    }

    /// A comment with the place of a rule, and its first line.
    fn place(&self, at: At) -> String {
        let file = &self.sources.files[at.file as usize];
        let (number, line, _) = file.line_at(at.start);
        let words: Vec<_> = line.split_whitespace().collect();
        // rustc refuses some other characters, even in a comment.
        let printable = |c: char| if c == ' ' || c.is_ascii_graphic() { c } else { '?' };
        format!("// {}:{number}: {}", file.name, words.join(" ")).chars().map(printable).collect()
    }
}
