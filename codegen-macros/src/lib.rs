//! The macro that checks `.rules` files and generates a legalizer and selector from them.

use std::path::Path;

use lowerdeck_rule_compiler::{Sources, compile, generate};
use proc_macro::TokenStream;
use quote::quote_spanned;
use syn::{LitStr, parse_macro_input};

/// Compiles a `.rules` file, named relative to the calling source file, with all that it includes.
///
/// It defines `TABLES` (for `lowerdeck_runtime`, which the calling crate must depend on), `SOURCES`, a Rust enum
/// for each `enum`, and modules `table`, `setting` and `space` of constants. Each fault in the rules is a build error.
#[proc_macro]
pub fn rules(input: TokenStream) -> TokenStream {
    let name = parse_macro_input!(input as LitStr);
    let caller = name.span().unwrap().local_file().unwrap_or_default();
    let root = caller.parent().unwrap_or(Path::new("")).join(name.value());
    let mut sources = Sources::on_disk();
    match compile(&root, &mut sources) {
        Ok(rules) => generate(&rules, &sources).into(),
        Err(problems) => {
            let errors = problems.iter().map(|problem| {
                let message = problem.render(&sources);
                quote_spanned!(name.span()=> compile_error!(#message);)
            });
            quote_spanned!(name.span()=> #(#errors)*).into()
        }
    }
}
