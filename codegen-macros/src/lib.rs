//! The macro that checks `.rules` files and generates a legalizer and selector from them.

use std::path::{Path, PathBuf};

use lowerdeck_rule_compiler::{Problem, Sources, compile, generate};
use proc_macro::{Span, TokenStream};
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
    let mut sources = Sources::on_disk();
    let code = compile(&beside_caller(&name), &mut sources).map(|rules| generate(&rules, &sources));
    expansion(code, &sources, Some(&name))
}

/// Compiles a file of `rewrite`s, named as for [`rules!`], or with no argument the library's.
///
/// Each fault is a build error, and so is a rule that might not let rewriting end. The macro defines
/// `rewrite_instruction` and `SOURCES`. Its code calls `crate::matching`, a module of `lowerdeck_rewrites`.
#[proc_macro]
pub fn rewrites(input: TokenStream) -> TokenStream {
    use lowerdeck_rule_compiler::rewrites::{compile, generate};
    let name = parse_macro_input!(input as Option<LitStr>);
    let mut sources = Sources::on_disk();
    let rewrites = compile(name.as_ref().map(beside_caller).as_deref(), &mut sources);
    expansion(rewrites.map(|rewrites| generate(&rewrites, &sources)), &sources, name.as_ref())
}

fn beside_caller(name: &LitStr) -> PathBuf {
    let caller = name.span().unwrap().local_file().unwrap_or_default();
    caller.parent().unwrap_or(Path::new("")).join(name.value())
}

fn expansion(code: Result<String, Vec<Problem>>, sources: &Sources, name: Option<&LitStr>) -> TokenStream {
    let span = name.map_or_else(|| Span::call_site().into(), LitStr::span);
    match code {
        Ok(code) => code.parse().expect("the generator writes Rust"),
        Err(problems) => {
            let errors = problems.iter().map(|problem| {
                let message = problem.render(sources);
                quote_spanned!(span=> compile_error!(#message);)
            });
            quote_spanned!(span=> #(#errors)*).into()
        }
    }
}
