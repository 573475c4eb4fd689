//! The macro that checks `.rules` files and generates a legalizer and selector from them.

use std::path::Path;

use lowerdeck_rule_compiler::{Sources, compile, generate};
use proc_macro::TokenStream;
use quote::quote_spanned;
use syn::{LitStr, parse_macro_input};

/// Compiles a `.rules` file, named relative to the calling source file, with all that it includes.
///
/// The calling crate must depend on `lowerdeck_runtime`. Each fault in the rules is a build error. The macro defines:
///
/// - `RULES`, the legalizer and selector, and `SOURCES`, the text that they come from;
/// - `Settings`, with a field for each `setting`, a Rust enum for each `enum`, and a module `space` of constants;
/// - `Target`, with a method for each `table`, `text` and `const`, whose structs are in `input` and `output`;
/// - `INTERFACE`, which describes all that to rules that are loaded later.
#[proc_macro]
pub fn rules(input: TokenStream) -> TokenStream {
    let name = parse_macro_input!(input as LitStr);
    let caller = name.span().unwrap().local_file().unwrap_or_default();
    let root = caller.parent().unwrap_or(Path::new("")).join(name.value());
    let mut sources = Sources::on_disk();
    match compile(&root, &mut sources) {
        Ok(rules) => generate(&rules, &sources).parse().expect("the generator writes Rust"),
        Err(problems) => {
            let errors = problems.iter().map(|problem| {
                let message = problem.render(&sources);
                quote_spanned!(name.span()=> compile_error!(#message);)
            });
            quote_spanned!(name.span()=> #(#errors)*).into()
        }
    }
}
